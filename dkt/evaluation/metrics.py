"""How good predictions are. They come as a frame of `student`, `correct` and `probability`."""

from collections.abc import Sequence
from dataclasses import dataclass

import numpy as np
import pandas as pd
from scipy import special
from sklearn import metrics

CALIBRATION_BINS = 10


@dataclass(frozen=True)
class Estimate:
    """A figure, such as an AUC or a sum of AUCs, with each student's share of its sampling error.

    A student's answers are not independent, so the error is summed by student (DeLong's method for clustered data).
    Shares of the same students subtract, which makes a difference paired.
    """

    value: float
    shares: pd.Series

    def __sub__(self, other: Estimate) -> Estimate:
        return Estimate(self.value - other.value, self.shares.sub(other.shares, fill_value=0))


def auc(predictions: pd.DataFrame) -> Estimate:
    right, probability = predictions["correct"].to_numpy() == 1, predictions["probability"].to_numpy()
    value = float(metrics.roc_auc_score(right, probability))
    rank = np.unique(probability, return_inverse=True)[1]
    rights, wrongs = (np.bincount(rank, side) / side.sum() for side in (right, ~right))
    # The share of the other class that each answer is ranked correctly against; a tie counts half.
    placed = np.where(right, (wrongs.cumsum() - wrongs / 2)[rank], (1 - rights.cumsum() + rights / 2)[rank])
    share = (placed - value) / np.where(right, right.sum(), (~right).sum())
    return Estimate(value, pd.Series(share, predictions.index).groupby(predictions["student"]).sum())


def mean(estimates: Sequence[Estimate]) -> Estimate:
    shares = pd.concat([estimate.shares for estimate in estimates]).groupby(level=0).sum()
    return Estimate(float(np.mean([estimate.value for estimate in estimates])), shares / len(estimates))


def margin(*seeds: Estimate, confidence: float = 0.95) -> float:
    """Half the width of the interval of the mean over seeds: students' error plus the seeds' own."""
    shares = mean(seeds).shares
    students = len(shares)
    if students < 2:
        return 1.0
    # The jackknife's factor and Student's t keep the interval honest for the six test students of a class.
    variance = (shares**2).sum() * (students / (students - 1)) ** 2
    if len(seeds) > 1:
        variance += np.var([seed.value for seed in seeds], ddof=1) / len(seeds)
    return float(special.stdtrit(students - 1, (1 + confidence) / 2) * np.sqrt(variance))


def auc_interval(*seeds: Estimate) -> dict[str, float]:
    value, half = mean(seeds).value, margin(*seeds)
    return {"auc": value, "auc_low": max(value - half, 0.0), "auc_high": min(value + half, 1.0)}


def difference_interval(*seeds: Estimate) -> dict[str, float]:
    value, half = mean(seeds).value, margin(*seeds)
    return {"difference": value, "difference_low": max(value - half, -1.0), "difference_high": min(value + half, 1.0)}


def calibration(predictions: pd.DataFrame) -> pd.DataFrame:
    """For each tenth of the probability scale: `answers`, mean `predicted` and share `observed` right."""
    bins = np.minimum(predictions["probability"].to_numpy() * CALIBRATION_BINS, CALIBRATION_BINS - 1).astype(int)
    return predictions.groupby(bins).agg(
        answers=("correct", "size"), predicted=("probability", "mean"), observed=("correct", "mean")
    )


def calibration_error(predictions: pd.DataFrame) -> float:
    bins = calibration(predictions)
    return float(np.average((bins["predicted"] - bins["observed"]).abs(), weights=bins["answers"]))


def calibration_noise(predictions: pd.DataFrame) -> float:
    """The calibration error that perfect probabilities would show by chance on so few answers."""
    bins = calibration(predictions)
    expected_gap = np.sqrt(2 / np.pi * bins["predicted"] * (1 - bins["predicted"]) / bins["answers"])
    return float(np.average(expected_gap, weights=bins["answers"]))


def calibration_gap(predictions: pd.DataFrame) -> Estimate:
    """The mean probability less the share correct: above zero, the model expects too much of these students."""
    gap = predictions["probability"].astype(float) - predictions["correct"].astype(float)
    return Estimate(float(gap.mean()), (gap - gap.mean()).groupby(predictions["student"]).sum() / len(gap))


def has_both_results(predictions: pd.DataFrame) -> bool:
    return predictions["correct"].nunique() == 2


def score(predictions: pd.DataFrame) -> dict[str, float]:
    """The headline metrics. AUC is left out where it is undefined: all right, or all wrong."""
    correct, probability = predictions["correct"].to_numpy(int), predictions["probability"].to_numpy(float)
    return {
        **(auc_interval(auc(predictions)) if has_both_results(predictions) else {}),
        "log_loss": float(metrics.log_loss(correct, probability, labels=[0, 1])),
        "accuracy": float(metrics.accuracy_score(correct, probability >= 0.5)),
        "rmse": float(metrics.root_mean_squared_error(correct, probability)),
        "calibration_error": calibration_error(predictions),
        "answers": len(predictions),
    }
