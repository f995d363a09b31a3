"""The rules: mastery, what to practise next, and who needs help."""

from datetime import UTC, date, datetime, timedelta

import numpy as np
import pandas as pd
import pyarrow.compute as pc
import pytest

import dkt
from dkt.answers import with_labels
from dkt.datasets.simulate import simulate, simulate_class
from dkt.errors import BadInput
from dkt.models.recipe import Recipe
from dkt.models.skill_order import earliness
from dkt.tutor import tally
from dkt.tutor.assessment import Assessment
from dkt.tutor.curriculum import read_prerequisites
from dkt.tutor.rules import Rules
from dkt.tutor.standing import standings
from tests.models.learners import in_quizzes
from tests.tutor.by_hand import Counting, by_cell, mastery, table

MODEL = Counting(dict.fromkeys("abcdef", 0.9))
CHAIN = {"b": ["a"], "c": ["b"]}


def day(number):
    return datetime(2026, 1, 1, 12, tzinfo=UTC) + timedelta(days=number)


def work(text, student="x", on=None):
    """ "a110 b0" is right, right and wrong on skill a, and then wrong on b."""
    results = [(word[0], int(result)) for word in text.split() for result in word[1:]]
    more = {} if on is None else {"time": day(on)}
    return [(student, 1000 * (on or 0) + step, skill, correct, more) for step, (skill, correct) in enumerate(results)]


def column(found, name):
    return dict(zip(found["skill"].to_pylist(), found[name].to_pylist(), strict=True))


def advice(rows, model=MODEL, **terms):
    found = mastery(model, table(*rows), **terms).filter(pc.field("practise_next").is_valid()).sort_by("practise_next")
    return [f"{skill} {reason}" for skill, reason in column(found, "reason").items()]


@pytest.mark.parametrize(
    ("text", "expected"),
    [
        ("a1", "learning"),
        ("a11", "learning"),
        ("a111", "mastered"),
        ("a000111", "learning"),
        ("a" + "1" * 30 + "0", "learning"),
        ("a" + "0" * 5 + "1" * 9, "learning"),
        ("a" + "0" * 5 + "1" * 10, "mastered"),
        ("a" + "0" * 40 + "1" * 10, "learning"),  # the model still expects a wrong answer
        ("b" + "1" * 10, "not started"),
    ],
)
def test_mastery_needs_a_high_probability_and_a_streak(text, expected):
    assert column(mastery(MODEL, table(*work(text))), "status")["a"] == expected


def test_a_quiz_may_have_one_slip_in_five_wherever_it_stands():
    for results, expected in ("11110", "mastered"), ("01111", "mastered"), ("00111", "learning"):
        quiz = [("x", 99, "a", int(result)) for result in results]
        assert column(mastery(MODEL, table(*work("a" + "1" * 20), *quiz)), "status")["a"] == expected


def test_thresholds_are_settings():
    history = pd.DataFrame({"student": "x", "skill": "Area", "correct": [1, 1]})
    model = dkt.fit(dkt.sample(30), "pfa")
    assert "mastered" not in set(model.mastery(history)["status"])
    assert model.mastery(history, streak=2, mastered=0.1).query("status == 'mastered'")["skill"].tolist() == ["Area"]
    with pytest.raises(BadInput, match="mastered"):
        model.mastery(history, mastered=85)


def test_confidence_grows_with_answers_and_wanes_with_time():
    answers = table(*work("a1 b111 c101010101", on=0))
    fresh, later = (column(mastery(MODEL, answers, at=day(days)), "confidence") for days in (0, 30))
    assert [fresh[skill] for skill in "dabc"] == [0, 0.25, 0.5, 0.75]
    assert later["b"] == pytest.approx(1 / 3)


def test_a_mastered_skill_fades_and_comes_up_for_review():
    rows = work("c111", on=0)
    assert column(mastery(MODEL, table(*rows), at=day(7)), "status")["c"] == "mastered"
    later = mastery(MODEL, table(*rows), at="2026-02-01")
    assert (column(later, "status")["c"], column(later, "review")["c"]) == ("learning", True)
    assert advice(rows, at="2026-02-01") == ["c review", "a new", "b new"]
    assert column(mastery(MODEL, table(*rows, *work("c1", on=40))), "status")["c"] == "mastered"


@pytest.fixture(scope="module")
def default_model():
    return Recipe.of("dkt-context", {"epochs": 1}).fit(simulate(200), simulate(20))


def test_ten_right_make_up_for_ten_wrong(default_model):
    rows = [("x", step, ["Area"], int(step >= 10)) for step in range(20)]
    statuses = column(mastery(default_model, table(*rows)), "status")
    assert statuses.pop("Area") == "mastered" and set(statuses.values()) == {"not started"}


def test_a_break_lowers_the_probability_as_predict_does(default_model):
    model, rows = default_model, [("x", step, ["Area"], 1, {"time": day(0)}) for step in range(5)]
    now, later = (column(mastery(model, table(*rows), at=at), "probability")["Area"] for at in (None, day(30)))
    assert later < now
    assert later == pytest.approx(model.predict(table(*rows, ("x", 5, ["Area"], None, {"time": day(30)})))[-1], 1e-4)


def test_a_day_means_its_end_and_leaves_out_later_answers():
    answers = table(*work("a11", on=0), *work("a000", on=1))
    for at in "2026-01-01", date(2026, 1, 1), "2026-01-02T13:00:00+02:00":
        assert column(mastery(MODEL, answers, at=at), "attempts")["a"] == 2
    assert Assessment(MODEL, answers, at="today").at >= datetime.now(UTC) - timedelta(minutes=1)
    with pytest.raises(BadInput, match="2026-01-05"):
        mastery(MODEL, answers, at="1/2/2026")
    with pytest.raises(BadInput, match="times"):
        mastery(MODEL, table(*work("a1")), at="2026-01-01")


def test_a_wrong_answer_never_raises_its_skill_in_a_quiz():
    answers = in_quizzes(simulate(30, answers_each=30))
    model, results = Recipe.of("elo").fit(answers, answers), []
    for step in 6, 16:
        before, after = (mastery(model, answers.filter(pc.field("step") < last)) for last in (step, step + 1))
        before, after = (by_cell(found, "probability", "attempts", "correct") for found in (before, after))
        failed = [cell for cell in after if after[cell][1] > before[cell][1] and after[cell][2] == before[cell][2]]
        results += [after[cell][0] - before[cell][0] for cell in failed]
    assert len(results) > 20 and max(results) < 1e-9 and min(results) < 0


class Generous(Counting):
    """Any answer raises every skill."""

    def probability(self, row):
        return 0.1 + 0.1 * sum(other["correct"] is not None and other["step"] < row["step"] for other in self.rows)


def test_only_a_right_answer_lifts_a_skill_above_where_it_stood_before_a_wrong_one():
    model = Generous(dict.fromkeys("ab", 0))
    for text, expected in ("b1 a0", 0.2), ("b1 a00 b11", 0.2), ("b1 a001", 0.5), ("b1 a0010", 0.5):
        assert column(mastery(model, table(*work(text))), "probability")["a"] == pytest.approx(expected)


def test_a_tally_is_the_same_for_a_history_and_an_answer_at_a_time():
    random = np.random.default_rng(0)
    step = np.sort(random.integers(100, size=300))
    rows = random.integers(4, size=300), step, random.integers(2, size=300), step * 60.0, 1 / (2.0 + step % 7)
    whole, single, shuffled = (np.zeros(4, tally.TALLY) for _ in range(3))
    tally.add(whole, *rows)
    for row in range(300):
        tally.add(single, *(values[row : row + 1] for values in rows))
    within_steps = np.lexsort([random.random(300), step])
    tally.add(shuffled, *(values[within_steps] for values in rows))
    assert (whole == single).all() and (whole == shuffled).all() and whole["attempts"].sum() == 300


def test_the_timeline_ends_where_mastery_stands():
    answers = in_quizzes(simulate(20, answers_each=30))
    block = next(Assessment(Recipe.of("elo").fit(answers, answers), answers).blocks())
    (before, after), evidence = block.timeline(), block.evidence()
    last = block.step == block.last_step[block.cell // block.shape[1]]
    np.testing.assert_allclose(after[last], evidence.probability.flat[block.cell[last]])
    failed = block.tallies_around(before)[1]["step_correct"] == 0
    assert (after[failed] <= before[failed]).all()


@pytest.mark.parametrize(
    ("text", "expected"),
    [
        ("a000 b000 c000", ["a struggling", "b struggling", "c struggling"]),
        ("a1 b" + "001" * 35, ["b struggling", "a unfinished", "c new"]),
        ("a111 b1110", ["b missed", "c new", "d new"]),
        ("a00 b00 c00 d00 f000", ["a struggling", "b struggling", "f struggling"]),
        ("a111 b111 c111 d111 e111 f111", []),
        ("z000", ["z struggling", "a new", "b new"]),  # which the model does not know
    ],
)
def test_advice(text, expected):
    assert advice(work(text)) == expected


def test_a_new_student_starts_where_students_start():
    answers = simulate_class(weeks=12)
    model = Recipe.of("pfa").fit(answers, answers)
    assert advice([("new", 0, ["Topic 9"], None)], model) == ["Topic 1 new", "Topic 2 new", "Topic 3 new"]


def test_a_skill_that_few_began_with_is_not_the_first():
    order = earliness(table(*work("z1 a1", "odd"), *(row for one in "pqrs" for row in work("a1 b1", one))))
    assert sorted(order, key=order.get, reverse=True) == ["a", "b", "z"]


@pytest.mark.parametrize(
    ("text", "expected"),
    [
        ("c000 b000 a000", ["a struggling", "b struggling", "c struggling"]),
        ("c000", ["a prerequisite", "c struggling", "d new"]),
        ("a111 c000", ["b prerequisite", "c struggling", "d new"]),
        ("d1", ["d unfinished", "a new", "e new"]),
    ],
)
def test_advice_follows_prerequisites(text, expected):
    assert advice(work(text), Counting(dict.fromkeys("cbdaef", 0.9)), prerequisites=CHAIN) == expected


def test_prerequisites_are_read_as_spreadsheets_save_them(tmp_path):
    (tmp_path / "needs.csv").write_text("Skill;Needs\r\n007; a~~b \r\na;\r\n", encoding="utf-8-sig")
    assert read_prerequisites(tmp_path / "needs.csv") == {"007": ["a", "b"], "a": []}


@pytest.mark.parametrize(
    ("text", "cause"),
    [
        ("skill,needs\na,b\nb,c\nc,a\n", "cycle: a needs b, which needs c, which needs a"),
        ("skill,needs\na,a\n", "cycle: a needs a"),
        ("topic,before\na,b\n", "`skill` and `needs`"),
        ("skill,needs\ny,z\n", "No skill of the prerequisites"),
    ],
)
def test_bad_prerequisites_name_the_cause(tmp_path, text, cause):
    (tmp_path / "needs.csv").write_text(text)
    with pytest.raises(BadInput, match=cause):
        advice(work("a1"), prerequisites=read_prerequisites(tmp_path / "needs.csv"))


def test_a_prerequisite_that_nobody_has_met_is_told_of_and_passes_its_needs_on():
    needs = {"a": ["typo"], "typo": ["f"]}
    assert "'typo'" in Assessment(MODEL, table(*work("a00")), prerequisites=needs).findings[0]["message"]
    assert advice(work("a00"), prerequisites=needs)[:2] == ["f prerequisite", "a struggling"]


def test_another_courses_model_is_refused():
    with pytest.raises(BadInput, match="does not fit these answers: it knows 1 of their 3 skills"):
        Assessment(MODEL, table(*work("y1111 z0000 a1")))
    with pytest.raises(BadInput, match="does not fit"):
        Assessment(MODEL, table(*(row for student in "pqrst" for row in work("z1", student))))


def test_a_course_with_the_same_numbers_for_other_things_is_refused():
    ours, theirs = simulate(30), simulate(30, skills=15)
    with pytest.raises(BadInput, match="had other skills in training"):
        Assessment(Recipe.of("pfa").fit(ours, ours), theirs)


def standing(rows, roster=None, **terms):
    answers = with_labels(table(*rows), "student_groups", roster or {})
    return standings(Assessment(MODEL, answers, **terms)).to_pandas().set_index("student")


def test_help_is_judged_against_a_line_and_against_the_class():
    strong = [row for student in "pqrstu" for row in work("a" + "1" * 10, student)]
    rows = [*strong, *work("a1010101101", "behind"), *work("a0001000100", "both"), *work("a00", "new")]
    found = standing(rows)
    assert list(found.index[found["needs_help"]]) == ["both", "behind"]
    assert "Under 50%" in found["reason"]["both"] and "Under" not in found["reason"]["behind"]
    assert found["reason"]["behind"] == "Among the weakest 25% of the class."
    assert not standing(strong)["needs_help"].any()
    assert standing(rows, rules=Rules(help_answers=2))["needs_help"]["new"]


def test_students_who_stopped_or_never_started_are_listed():
    rows = [row for student in "pqrs" for row in work("a1", student, on=20)]
    rows += [*work("a1", "gone", on=1), *work("a1", "resit", on=90)]
    found = standing(rows, {"absent": "A"})["activity"]
    assert found[found != "active"].to_dict() == {"absent": "never started", "gone": "stopped"}


def test_a_group_holds_its_own_students_only():
    rows, roster = [*work("a1", "p"), *work("a1", "q")], {"p": "A~~B", "q": "B", "r": "A", "s": "C"}
    assert set(standing(rows, roster, group="A").index) == {"p", "r"}
    assert standing(rows, roster, group="C")["activity"].to_dict() == {"s": "never started"}
    with pytest.raises(BadInput, match="There are: A, B, C"):
        standing(rows, roster, group="D")
