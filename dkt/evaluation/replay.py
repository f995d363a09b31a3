"""Scoring forward in time: fit on the past, then predict each answer of the next period from earlier answers only."""

from dataclasses import dataclass
from datetime import UTC, datetime
from typing import Any

import numpy as np
import pandas as pd
import pyarrow as pa
import pyarrow.compute as pc

from dkt.answers import SCHEMA
from dkt.errors import BadInput, Diverged
from dkt.evaluation import metrics
from dkt.evaluation.by_student import scored
from dkt.evaluation.split import positions, split
from dkt.models.average import running_average
from dkt.models.base import Model
from dkt.models.histories import Histories
from dkt.models.recipe import Recipe
from dkt.partitions import Answers, Partitions

CUTS = (0.2, 0.4, 0.6, 0.8)  # shares of the answers, in order of time
SAMPLE_ANSWERS = 300_000  # beyond this, the next-period figure is taken on a sample of the students


@dataclass(frozen=True)
class Period:
    """In seconds. It includes its start, and not its stop."""

    start: float
    stop: float

    @property
    def since(self) -> str:
        return datetime.fromtimestamp(self.start, UTC).isoformat(timespec="seconds")


def times(answers: pa.Table) -> np.ndarray:
    """[rows] seconds, the same throughout a step and never running back within a student. -inf if unknown."""
    histories, seconds = Histories.of(answers, {}, {}), np.empty(len(answers))
    seconds[histories.row] = histories.step_times()
    return seconds


def periods(answers: pa.Table) -> list[Period]:
    """The last four fifths of the time line. Answers of one moment stay together, so there may be fewer, or none."""
    if answers["time"].null_count > len(answers) / 2:
        return []
    seconds = times(answers)
    seconds = seconds[np.isfinite(seconds)]
    starts = [float(cut) for cut in np.unique(np.quantile(seconds, CUTS, method="higher")) if cut > seconds.min()]
    return [Period(start, stop) for start, stop in zip(starts, [*starts[1:], np.inf], strict=False)]


def replay(recipe: Recipe, answers: pa.Table, period: Period) -> pd.DataFrame:
    """The period's answers, as predicted by the model that `dkt.fit` would have given at its start."""
    answers, seconds = answers.select(SCHEMA.names), times(answers)
    past = answers.filter(seconds < period.start)
    try:
        sides = split(past)
    except BadInput as error:
        raise BadInput(f"No model can be fitted on the answers before {period.since}. {error}") from None
    model = recipe.fit(sides.train, sides.validation).with_everyone(past)
    happened = seconds < period.stop
    return going_on(model, answers.filter(happened), seconds[happened] >= period.start)


def going_on(model: Model, answers: pa.Table, new: np.ndarray) -> pd.DataFrame:
    """The answers marked `new`, as a live tutor on this model predicts them, beside the running `average`."""
    past, later = answers.filter(~new), answers.filter(new)
    share_correct = pc.mean(past["correct"]).as_py() if len(past) else 0.5
    return scored(later, model.replay(answers, new)).assign(
        average=running_average(answers, share_correct)[new],
        new_item=later["item"].is_valid().to_numpy() & ~_is_in(later["item"], past["item"]),
        new_student=~_is_in(later["student"], past["student"]),
    )


def next_period(recipe: Recipe, everyone: Answers) -> tuple[Period, pd.DataFrame] | None:
    """The last period, replayed. None if the data has no times, or too little before that period or in it.

    Students whom a split column names as test students take no part.
    """
    answers = Partitions.of(everyone)[0]  # any partition is a random sample of the students
    if "split" in answers.column_names:
        answers = answers.filter(pc.not_equal(answers["split"], "test"))
    answers = sample(answers)
    if not (found := periods(answers)):
        return None
    try:
        predictions = replay(recipe, answers, found[-1])
    except Diverged:
        raise
    except BadInput:
        return None
    return (found[-1], predictions) if metrics.has_both_results(predictions) else None


def sample(everyone: Answers) -> pa.Table:
    """Whole students with about SAMPLE_ANSWERS answers in all, or everyone if they have no more."""
    answers = Partitions.of(everyone)[0]
    if len(answers) <= SAMPLE_ANSWERS:
        return answers
    # Not the lowest positions, which are the test students of the split that follows.
    return answers.filter(positions(answers) * 997 % 1 < SAMPLE_ANSWERS / len(answers))


def score(predictions: pd.DataFrame) -> dict[str, Any]:
    """The metrics of a replay: of all its answers, against the running average, on new items and from new students."""
    figures = metrics.score(predictions) | {"students": predictions["student"].nunique()}
    if metrics.has_both_results(predictions):
        average = average_auc(predictions)
        figures |= {"average_auc": average.value, **metrics.difference_interval(metrics.auc(predictions) - average)}
    for name in "new_item", "new_student":
        if len(rows := predictions[predictions[name]]):
            figures |= {f"{name}s_{key}": value for key, value in metrics.score(rows).items()}
    return figures


def average_auc(predictions: pd.DataFrame) -> metrics.Estimate:
    return metrics.auc(predictions.assign(probability=predictions["average"]))


def against_average(figures: dict[str, Any]) -> str:
    """In words, from what `score` gave."""
    average = f"the running average ({figures['average_auc']:.4f})"
    if figures["difference_low"] > 0:
        return f"beats {average}"
    return f"is worse than {average}" if figures["difference_high"] < 0 else f"is not shown to beat {average}"


def _is_in(ids: pa.ChunkedArray, known: pa.ChunkedArray) -> np.ndarray:
    return pc.is_in(ids, pc.unique(known)).to_numpy()
