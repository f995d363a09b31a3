"""The tutor as an app calls it."""

from datetime import UTC, datetime

import numpy as np
import pandas as pd
import pytest

import dkt
from dkt import models

ANSWERS = dkt.sample(students=60)
NOW = datetime(2026, 3, 2, 9, tzinfo=UTC)


@pytest.fixture(scope="module")
def model():
    return dkt.fit(ANSWERS, epochs=3)


@pytest.fixture
def tutor(model):
    return model.live(ANSWERS)


def test_a_new_question_is_typical_until_a_handful_of_answers_tell(tutor):
    def asked(item):
        return tutor.predict("ada", item, ["Area"], NOW)

    assert asked("hard") == asked("easy") == asked(None)
    for student in ANSWERS["student"].unique()[:6]:
        tutor.record(student, 0, "hard", ["Area"], NOW)
        tutor.record(student, 1, "easy", ["Area"], NOW)
    assert asked("hard") < asked(None) - 0.15 < asked(None) + 0.15 < asked("easy")


def test_a_skill_is_learned_from_other_students(tutor):
    before = tutor.predict("ada", skills="Calculus")
    for student in ANSWERS["student"].unique()[:10]:
        tutor.record(student, 0, skills="Calculus")
    assert tutor.predict("ada", skills="Calculus") < before - 0.1


def test_a_result_moves_its_student(tutor):
    for _ in range(3):
        tutor.record("ada", True, skills="Area")
        tutor.record("bob", False, skills="Area")
    assert (
        tutor.predict("ada", skills="Area") > tutor.predict("new", skills="Area") > tutor.predict("bob", skills="Area")
    )


def test_a_known_item_brings_its_skills(model, tmp_path):
    model.save(tmp_path)
    tutor, row = dkt.load(tmp_path).live(), ANSWERS.iloc[0]
    assert tutor.predict("ada", row["item"]) == tutor.predict("ada", row["item"], row["skills"])
    assert tutor.predict("ada", row["item"]) != tutor.predict("ada", row["item"], "Calculus")
    tutor.record("bob", 1, "new", ["Area", "Volume"])
    assert tutor.predict("ada", "new") == tutor.predict("ada", "new", ["Volume", "Area"])


def test_an_id_makes_a_repeat_harmless(model):
    once, twice = model.live(), model.live()
    for tutor in once, twice, twice:
        tutor.record("ada", 1, "q1", id="event-1")
    assert once.predict("ada", "q2") == twice.predict("ada", "q2") != model.live().predict("ada", "q2")


@pytest.mark.parametrize(
    "spelling",
    [NOW.replace(tzinfo=None), "2026-03-02T10:00:00+01:00", NOW.timestamp(), np.datetime64("2026-03-02T09:00")],
)
def test_answers_with_one_time_share_a_step(model, spelling):
    wrong, right, later = model.live(), model.live(), NOW + pd.Timedelta(seconds=1)
    before = wrong.predict(7, "q17", time=NOW)
    wrong.record("7", 0, "q1", time=spelling)
    right.record("7", 1, "q1", time=spelling)
    assert wrong.predict(7, "q17", time=NOW) == right.predict(7, "q17", time=NOW) == before
    assert wrong.predict(7, "q17", time=later) < right.predict(7, "q17", time=later)


def test_empty_cells_of_a_frame_are_left_out(tutor):
    assert tutor.predict("ada", np.nan, "Area", pd.NaT) == tutor.predict("ada", skills="Area")


@pytest.mark.parametrize(
    ("mistake", "cause"),
    [
        ({"correct": 0.5}, "correct"),
        ({"correct": None}, "correct"),
        ({"correct": "1"}, "correct"),
        ({"student": ""}, "student"),
        ({"student": ["ada"]}, "student"),
        ({"item": 1.5}, "item"),
        ({"skills": [["Area"]]}, "skill"),
        ({"time": "02/03/2026"}, "time"),
        ({"time": NOW.timestamp() * 1000}, "time"),
    ],
)
def test_a_mistake_is_named_and_leaves_no_trace(model, mistake, cause):
    tutor = model.live()
    before = tutor.predict("ada", "q1")
    with pytest.raises(dkt.BadInput, match=cause):
        tutor.record(**{"student": "ada", "correct": 1, "item": "q1"} | mistake)
    assert tutor.predict("ada", "q1") == before


def test_a_late_answer_is_the_next_step_at_the_latest_time(model):
    late, in_order, later = model.live(), model.live(), NOW + pd.Timedelta(days=2)
    for tutor, time in (late, NOW - pd.Timedelta(days=9)), (in_order, NOW + pd.Timedelta(microseconds=1)):
        tutor.record("ada", 1, "q1", time=NOW)
        tutor.record("ada", 0, "q17", time=time)
    assert late.predict("ada", "q33", time=later) == pytest.approx(in_order.predict("ada", "q33", time=later), abs=1e-6)


@pytest.mark.parametrize("at", [None, "2026-06-01"])
def test_mastery_starts_out_as_the_models(model, tutor, at):
    expected = model.mastery(ANSWERS, at=at)
    for student, rows in list(expected.groupby("student"))[:10]:
        pd.testing.assert_frame_equal(tutor.mastery(student, at=at), rows.reset_index(drop=True), atol=1e-5)
    assert set(tutor.mastery("nobody yet")["status"]) == {"not started"}
    with pytest.raises(dkt.BadInput, match="back in time"):
        tutor.mastery(student, at="2020-01-01")


def test_a_wrong_answer_never_raises_its_skill_and_right_ones_master_it(tutor):
    def row(skill):
        return tutor.mastery("ada").set_index("skill").loc[skill]

    before = row("Area")
    for number in range(8):  # a good quiz
        tutor.record("ada", int(number > 0), skills="Ratios" if number else "Area", time=NOW)
    assert row("Area")["probability"] <= before["probability"] + 1e-6
    for _ in range(10):
        tutor.record("ada", 1, skills="Calculus")
    assert row("Calculus")[["status", "known", "attempts"]].tolist() == ["mastered", False, 10]


def test_next_is_on_the_skills_to_practise_near_the_target_and_not_just_seen(model, tutor):
    area = [item for item, skills in model.model.item_skills.items() if skills == ["Area"]]
    for item in area[:3]:
        tutor.record("ada", 0, item)
    advised = tutor.mastery("ada").dropna().sort_values("practise_next")["skill"]
    questions = tutor.next("ada", explore=0)
    assert all(skill in question["skills"] for skill, question in zip(advised, questions, strict=True))
    assert "struggling with Area" in questions[0]["reason"]

    on_area = [item for item, skills in model.model.item_skills.items() if "Area" in skills and item not in area[:3]]
    for target in 0.2, 0.6:
        (first,) = tutor.next("ada", n=1, target=target, explore=0)
        assert first["item"] == min(on_area, key=lambda item: abs(tutor.predict("ada", item) - target))
        assert first["probability"] == pytest.approx(tutor.predict("ada", first["item"]), abs=1e-6)


def test_next_keeps_to_the_candidates_and_repeats_only_as_a_last_resort(tutor):
    for item in "q2", "q1":
        tutor.record("ada", 0, item)
    offered = ["q1", "q2", "q3", "q3", {"item": "fresh", "skills": ["Calculus"]}, 77]
    chosen = [question["item"] for question in tutor.next("ada", n=10, candidates=offered)]
    assert (sorted(chosen[:3]), chosen[3:]) == (["77", "fresh", "q3"], ["q2", "q1"])
    assert tutor.next("ada", candidates=[]) == []
    assert "Calculus" not in set(tutor.mastery("ada")["skill"])


def test_a_new_item_is_tried_now_and_then_until_it_is_known(tutor):
    offered = [{"item": "fresh", "skills": "Area"}, *(f"q{number}" for number in range(13, 320, 16))]

    def tried():
        firsts = [tutor.next(student, 1, offered, target=0.99)[0] for student in range(300)]
        return np.mean([first["item"] == "fresh" for first in firsts])

    assert 0.1 < tried() < 0.3
    for student in range(10):
        tutor.record(f"other {student}", 0, "fresh", "Area")
    assert tried() == 0


def test_a_skill_rests_after_a_long_spell_and_comes_back_after_a_break(tutor):
    def first(at=None):
        return tutor.next("ada", 1, ["q13", "q14"], at=at)[0]["item"]

    for minute in range(20):
        tutor.record("ada", 0, skills="Area", time=NOW + pd.Timedelta(minutes=minute))
        assert first() == "q13" or minute >= 14
    assert (first(), first("2026-03-16")) == ("q14", "q13")


def test_next_follows_the_prerequisites(model):
    tutor = model.live(prerequisites=pd.DataFrame({"skill": ["Volume"], "needs": ["Area"]}))
    for _ in range(3):
        tutor.record("ada", 0, skills="Volume")
    first = tutor.next("ada")[0]
    assert "Area" in first["skills"] and "needed for another" in first["reason"]


@pytest.mark.parametrize("name", models.NAMES)
def test_a_fitted_model_knows_every_skill_and_item(name):
    own = ANSWERS[ANSWERS["step"] < 10].assign(
        skills=lambda rows: rows["student"], item=lambda rows: rows["student"] + rows["item"]
    )
    fitted = dkt.fit(own, name, **{"epochs": 1, "units": 4} if "dkt" in name else {})
    predicted = fitted.predict(own)
    assert predicted["known_skills"].all() and predicted["known_item"].all()
    assert fitted.test["unseen_items_answers"] == fitted.test["answers"]  # it was scored before it knew them


def test_a_named_split_keeps_its_test_students_out():
    side = ANSWERS["student"].str[-1].map(lambda digit: {"0": "test", "1": "validation"}.get(digit, "train"))
    named = ANSWERS.assign(part=side, item=ANSWERS["item"].where(side != "test", "only in test"))
    assert "only in test" not in dkt.fit(named, "elo", columns={"split": "part"}).model.items
