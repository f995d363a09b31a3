import numpy as np
import pytest

from dkt.datasets.simulate import simulate
from dkt.models.learned import Learned
from tests.models.learners import with_column

TIMED = simulate(students=40)
UNTIMED = with_column(TIMED, "time", [None] * len(TIMED))
EARLY = TIMED["step"].to_numpy() < 30


@pytest.mark.parametrize("answers", [TIMED, UNTIMED], ids=["timed", "untimed"])
def test_a_grown_history_is_recognised_up_to_where_it_was(answers):
    order = np.random.default_rng(0).permutation(len(answers))
    np.testing.assert_array_equal(Learned.of(answers.filter(EARLY)).among(answers.take(order)), EARLY[order])


def test_one_week_of_it_is_recognised():
    week = TIMED["time"].to_numpy().astype("datetime64[W]")
    assert Learned.of(TIMED).among(TIMED.filter(week == week[100])).all()


@pytest.mark.parametrize("timed", [True, False])
def test_other_answers_under_the_same_ids_are_not(timed):
    others = simulate(students=40, seed=1)
    others = others if timed else with_column(others, "time", [None] * len(others))
    assert not Learned.of(TIMED if timed else UNTIMED).among(others).any()


def test_no_id_and_no_timed_result_can_be_tested_against_it():
    renamed = with_column(TIMED, "student", ["x" + student for student in TIMED["student"].to_pylist()])
    flipped = with_column(renamed, "correct", 1 - TIMED["correct"].to_numpy())
    np.testing.assert_array_equal(Learned.of(flipped).digests, Learned.of(TIMED).digests)


def test_a_few_short_histories_that_coincide_are_not_counted():
    first = UNTIMED.filter(UNTIMED["step"].to_numpy() == 0)
    assert Learned.of(first).among(UNTIMED).sum() == 40
    assert (Learned.of(first).count_among(UNTIMED), Learned.of(first).count_among(first)) == (0, 40)
