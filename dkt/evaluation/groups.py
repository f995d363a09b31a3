"""Whether a model serves each group of students alike."""

from collections.abc import Mapping, Sequence
from dataclasses import dataclass

import pandas as pd

from dkt.evaluation import metrics

FEWEST_STUDENTS = 10  # with fewer, a figure says more about single students than about their group


@dataclass(frozen=True)
class Groups:
    shown: dict[str, dict[str, float]]  # metrics by the group's name, the largest group first
    too_small: int  # how many groups are left out


def by_group(predictions: pd.DataFrame, groups: Mapping[str, Sequence[str]]) -> Groups:
    """`groups` lists each student's. A student counts in every group of theirs."""
    rows = predictions.assign(group=predictions["student"].map(groups)).explode("group", ignore_index=True)
    scores = {
        str(name): _score(answers)
        for name, answers in rows.groupby("group")
        if answers["student"].nunique() >= FEWEST_STUDENTS
    }
    everyone = {name for names in groups.values() for name in names}
    return Groups(dict(sorted(scores.items(), key=lambda pair: -pair[1]["students"])), len(everyone) - len(scores))


def _score(predictions: pd.DataFrame) -> dict[str, float]:
    gap = metrics.calibration_gap(predictions)
    half = metrics.margin(gap)
    return {
        "students": predictions["student"].nunique(),
        **metrics.score(predictions),
        "calibration_noise": metrics.calibration_noise(predictions),
        "calibration_gap": gap.value,
        "calibration_gap_low": gap.value - half,
        "calibration_gap_high": gap.value + half,
    }
