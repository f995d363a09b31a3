import numpy as np
import pandas as pd
from scipy.special import expit
from sklearn.metrics import roc_auc_score

from dkt.evaluation.groups import by_group
from flows.cli.lines import group_lines


def predictions(students, seed=0, answers=20):
    """The model misses each student's own ability, so their errors are not independent. On the whole it is right."""
    random = np.random.default_rng(seed)
    student = np.repeat(np.arange(students), answers)
    logit = random.normal(size=len(student))
    correct = random.random(len(student)) < expit(logit + random.normal(size=students)[student])
    return pd.DataFrame({"student": student.astype(str), "correct": correct.astype(int), "probability": expit(logit)})


def test_a_group_needs_ten_students_and_a_student_may_be_in_two():
    rows = predictions(30)
    groups = {str(n): ["ten"] if n < 10 else ["nine"] if n < 19 else [] for n in range(25)}
    groups = {student: [*names, "most"] for student, names in groups.items()} | {"in training": ["untested"]}
    found = by_group(rows, groups)
    assert ({name: one["students"] for name, one in found.shown.items()}, found.too_small) == (
        {"most": 25, "ten": 10},
        2,
    )
    ten = rows[rows["student"].astype(int) < 10]
    assert found.shown["ten"]["auc"] == roc_auc_score(ten["correct"], ten["probability"])


def test_the_calibration_interval_covers_a_fair_model_and_shows_an_unfair_one():
    def gap(rows):
        return by_group(rows, dict.fromkeys(rows["student"], ["all"])).shown["all"]

    fair = [gap(predictions(12, seed)) for seed in range(200)]
    assert 0.91 <= np.mean([one["calibration_gap_low"] < 0 < one["calibration_gap_high"] for one in fair]) <= 0.99
    rows = predictions(100)
    assert gap(rows.assign(probability=rows["probability"] ** 0.6))["calibration_gap_low"] > 0


def test_a_name_cannot_steer_the_terminal_and_a_group_that_is_always_right_has_no_auc():
    rows = predictions(10).assign(correct=1)
    ((_, text),) = group_lines(by_group(rows, dict.fromkeys(rows["student"], ["\x1b[2Jé"])).shown, 0)
    assert text.isprintable() and "AUC undefined" in text
