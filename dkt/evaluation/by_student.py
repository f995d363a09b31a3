"""Scoring a model on students that it has not seen."""

import numpy as np
import pandas as pd
import pyarrow as pa

from dkt import sorting
from dkt.answers import codes, conventions, student_groups
from dkt.evaluation import metrics
from dkt.evaluation.groups import Groups, by_group
from dkt.mastery import reversals, timeline
from dkt.models.base import Model
from dkt.partitions import Answers, Partitions
from dkt.progress import with_progress
from dkt.threads import map_in_threads

# Reversals cost three predictions an answer, and this many answers fix their rate to a tenth of a percent.
REVERSAL_ANSWERS = 100_000


def scored(answers: Answers, probability: np.ndarray) -> pd.DataFrame:
    """The frame that `dkt.evaluation.metrics` takes."""
    table = Partitions.as_given(answers).map(lambda part: part.select(["student", "step", "correct"])).joined()
    return table.to_pandas().assign(probability=probability)


def evaluate(model: Model, answers: Answers) -> tuple[np.ndarray, dict[str, float]]:
    """The probability of each of the cleaned answers, and all the metrics."""
    parts = Partitions.as_given(answers)
    found = map_in_threads(lambda part: (model.predict(part), *_kinds(model, part)), parts)
    probability, earlier, unseen = map(np.concatenate, zip(*with_progress(found, "Testing", len(parts)), strict=True))
    predictions = scored(parts, probability)
    predictions["student"] = predictions["student"].factorize()[0].astype(np.int32)  # far less memory than ids
    results = metrics.score(predictions)
    if metrics.has_both_results(later := predictions[earlier > 0]):
        results["auc_after_first"] = metrics.auc(later).value
    for name, rows in ("first_ten", predictions[earlier < 10]), ("unseen_items", predictions[unseen]):
        if len(rows):
            results |= {f"{name}_{key}": value for key, value in metrics.score(rows).items()}
    results["reversals"] = reversals(timeline(model, parts[0].slice(0, REVERSAL_ANSWERS)))
    return probability, results


def _kinds(model: Model, answers: pa.Table) -> tuple[np.ndarray, np.ndarray]:
    """[rows] how many answers the student gave earlier, and whether the model has never seen the item."""
    item, items = codes(answers["item"])
    unseen = np.array([name not in model.item_slots for name in items.to_pylist()] + [False])[item]
    return sorting.occurrences(codes(answers["student"])[0]).astype(np.int32), unseen


def evaluate_groups(answers: Answers, probability: np.ndarray) -> Groups:
    """Empty unless the user named the column. Sections that an export merely happens to hold stay out of MLflow."""
    labelled = Partitions.as_given(answers)[0]
    named = conventions(labelled).get("columns", {}).get("group")
    return by_group(scored(answers, probability), student_groups(labelled)) if named else Groups({}, 0)
