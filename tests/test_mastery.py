from datetime import UTC, datetime

import numpy as np
import pyarrow as pa
import pytest

from dkt.answers import SCHEMA, with_skill_names
from dkt.datasets.simulate import SKILLS, simulate
from dkt.mastery import MASTERY_SCHEMA, predictions, reversals, timeline
from dkt.tutor import cohort
from tests.tutor.by_hand import Counting, by_cell, mastery, table


def test_mastery_counts_every_answer_up_to_the_last():
    answers = table(("007", 5, "a", 0), ("7", 0, "b", 1), ("007", 0, "ab", 1), ("007", 9, "a", None))
    assert by_cell(mastery(Counting({"a": 0.5, "b": 0.2}), answers), "probability", "attempts", "correct") == {
        ("007", "a"): (0.5, 2, 1),
        ("007", "b"): (0.6, 1, 1),
        ("7", "a"): (0.5, 0, 0),
        ("7", "b"): (0.6, 1, 1),
    }


def test_questions_are_asked_at_the_time_of_the_last_answer():
    first, last, later = ({"time": datetime(2025, 9, day, tzinfo=UTC)} for day in (1, 2, 3))
    model = Counting({"a": 0.5})
    mastery(model, table(("x", 1, "a", 1, last), ("x", 0, "a", 1, first), ("x", 2, "a", None, later), ("y", 0, "a", 1)))
    asked = {row["student"]: row["time"] for row in model.rows if row["correct"] is None}
    assert asked == {"x": last["time"], "y": None}


def test_an_unknown_skill_has_no_probability_and_is_never_advised():
    found = mastery(Counting({"b": 0.5}), table(("x", 0, "a", 0)))
    assert by_cell(found, "known", "probability", "attempts", "practise_next") == {
        ("x", "b"): (True, 0.5, 0, 1),
        ("x", "a"): (False, None, 1, None),
    }


def test_a_student_with_only_questions_gets_the_prior():
    assert mastery(Counting({"a": 0.3}), table(("x", 0, "a", None)))["probability"].to_pylist() == [0.3]


def test_no_answers_give_no_rows():
    assert mastery(Counting({"a": 0.3}), table()).equals(MASTERY_SCHEMA.empty_table())


def test_names_come_from_the_answers_then_the_model_then_the_id():
    model = Counting(dict.fromkeys("abc", 0.5), {"a": "Old", "b": "Fractions"})
    found = mastery(model, with_skill_names(table(("x", 0, "a", 1)), {"a": "New"}))
    assert found["skill_name"].to_pylist() == ["New", "Fractions", "c"]


def test_blocks_and_row_order_change_nothing(monkeypatch):
    answers, model = simulate(students=7, answers_each=10), Counting(dict.fromkeys(SKILLS[:12], 0.4))
    expected = by_cell(mastery(model, answers), *MASTERY_SCHEMA.names)
    monkeypatch.setattr(cohort, "BLOCK_CELLS", 70)
    found = mastery(model, answers.take(np.random.default_rng(0).permutation(len(answers))))
    assert found["student"].num_chunks > 1
    assert by_cell(found, *MASTERY_SCHEMA.names) == expected


def test_predictions_flag_what_the_model_does_not_know():
    first, rest = table(("x", 0, "a", 1, {"item": "q1"})), table(("x", 1, "az", 0, {"item": "q2"}), ("x", 2, "a", None))
    found = predictions(Counting({"a": 0.5}), pa.concat_tables([first, rest]))
    assert found.drop_columns(SCHEMA.names).to_pydict() == {
        "probability": [0.5, 0.75, 0.5],
        "known_skills": [True, False, True],
        "known_item": [True, False, None],
    }


def test_the_timeline_ends_at_mastery():
    found = timeline(Counting({"a": 0.5}), table(("x", 0, "a", 1), ("x", 1, "a", 0), ("x", 2, "a", None)))
    assert found[["step", "before", "after"]].to_numpy().tolist() == [[0, 0.5, 0.75], [1, 0.75, 0.5]]


def test_reversals_are_moves_against_the_result():
    answers = table(("x", 0, "a", 1), ("x", 1, "a", 0), ("x", 2, "a", 1), ("x", 3, "a", 1), ("x", 3, "a", 0))
    found = timeline(Counting({"a": 0.5}), answers)
    assert reversals(found) == 0
    found.loc[found["step"].isin([0, 3]), "after"] = 0.0
    assert reversals(found) == pytest.approx(1 / 3)
