"""Scoring a model on students that it has not seen."""

import numpy as np
import pandas as pd
import pyarrow as pa

from dkt.answers import codes, conventions, student_groups
from dkt.evaluation import metrics
from dkt.evaluation.groups import Groups, by_group
from dkt.mastery import reversals, timeline
from dkt.models.base import Model

# Reversals cost three predictions an answer, and this many answers fix their rate to a tenth of a percent.
REVERSAL_ANSWERS = 100_000


def scored(answers: pa.Table, probability: np.ndarray) -> pd.DataFrame:
    """The frame that `dkt.evaluation.metrics` takes."""
    return answers.select(["student", "step", "correct"]).to_pandas().assign(probability=probability)


def evaluate(model: Model, answers: pa.Table) -> tuple[np.ndarray, dict[str, float]]:
    """The probability of each of the cleaned answers, and all the metrics."""
    probability = model.predict(answers)
    predictions = scored(answers, probability)
    results = metrics.score(predictions)
    earlier = predictions.groupby("student").cumcount().to_numpy()
    item, items = codes(answers["item"])
    unseen = np.array([name not in model.item_slots for name in items.to_pylist()] + [False])[item]
    if metrics.has_both_results(later := predictions[earlier > 0]):
        results["auc_after_first"] = metrics.auc(later).value
    for name, rows in ("first_ten", predictions[earlier < 10]), ("unseen_items", predictions[unseen]):
        if len(rows):
            results |= {f"{name}_{key}": value for key, value in metrics.score(rows).items()}
    results["reversals"] = reversals(timeline(model, answers.slice(0, REVERSAL_ANSWERS)))
    return probability, results


def evaluate_groups(answers: pa.Table, probability: np.ndarray) -> Groups:
    """Empty unless the user named the column. Sections that an export merely happens to hold stay out of MLflow."""
    named = conventions(answers).get("columns", {}).get("group")
    return by_group(scored(answers, probability), student_groups(answers)) if named else Groups({}, 0)
