import numpy as np
import pandas as pd
import pytest

from dkt.evaluation import metrics


def predictions(students, seed, noise=1.0):
    random = np.random.default_rng(seed)
    student = np.repeat(np.arange(students), 60)
    logit = random.normal(0.5, 1, students)[student] + random.normal(0, 1, len(student))
    correct = random.random(len(student)) < 1 / (1 + np.exp(-logit))
    guess = logit + noise * random.normal(0, 1, students)[student]
    return pd.DataFrame({"student": student, "correct": correct.astype(int), "probability": 1 / (1 + np.exp(-guess))})


@pytest.mark.parametrize("students", [6, 100])
def test_the_interval_covers_the_truth_95_times_in_100(students):
    truth = metrics.auc(predictions(5000, seed=1000)).value
    intervals = [metrics.auc_interval(metrics.auc(predictions(students, seed))) for seed in range(200)]
    assert 0.91 <= np.mean([one["auc_low"] <= truth <= one["auc_high"] for one in intervals]) <= 0.99


def test_a_paired_difference_is_sharper_than_either_auc():
    better, worse = (metrics.auc(predictions(100, 0, noise)) for noise in (0.0, 0.4))
    assert metrics.difference_interval(better - worse)["difference_low"] > 0
    assert metrics.margin(better - worse) < metrics.margin(better) / 2
    assert metrics.margin(better - better) == 0


def test_seeds_that_disagree_widen_the_interval():
    one = metrics.auc(predictions(100, 0))
    assert metrics.margin(one, one) == pytest.approx(metrics.margin(one))
    assert metrics.margin(one, metrics.Estimate(one.value + 0.1, one.shares)) > 2 * metrics.margin(one)


def test_scores_of_a_worked_example():
    frame = pd.DataFrame({"student": list("aabb"), "correct": [1, 0, 1, 0], "probability": [0.75, 0.75, 0.75, 0.25]})
    expected = {"auc": 0.75, "accuracy": 0.75, "rmse": 0.1875**0.5, "calibration_error": 0.125}
    assert {name: metrics.score(frame)[name] for name in expected} == pytest.approx(expected)
