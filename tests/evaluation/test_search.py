from dkt import models
from dkt.evaluation.search import Search, falls_behind


def test_the_published_grid_is_covered_once_and_replays():
    def tried():
        search = Search(models.find("dkt"), {"epochs": 1}, seed=0)
        while numbers := search.ask(4):
            for number in numbers:
                search.tell(number, search.tried[number]["dropout"])
        return search.tried

    grid = tried()
    assert len({(one["optimizer"], one["batch"], one["dropout"], one["units"]) for one in grid}) == len(grid) == 54
    assert {one["epochs"] for one in grid} == {1}
    assert tried() == grid


def test_a_trial_is_pruned_below_the_median_after_a_fair_start():
    rivals = [[0.6, 0.7, 0.7, 0.7]] * 3
    assert falls_behind([0.5, 0.6, 0.6], rivals)
    assert not falls_behind([0.5, 0.6], rivals)
    assert not falls_behind([0.5, 0.6, 0.75], rivals)
