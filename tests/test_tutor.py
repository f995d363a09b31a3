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
