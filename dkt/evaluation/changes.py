"""What has come since the last retraining, and how the model that was in use did on it."""

from collections.abc import Mapping, Sequence
from typing import Any

import numpy as np
import pandas as pd
import pyarrow as pa

from dkt.evaluation import metrics, replay
from dkt.models.base import Model
from dkt.partitions import Partitions

FORWARD = ("auc", "auc_low", "auc_high", "log_loss", "calibration_error", "average_auc", "answers")

READING_DEFAULTS = {"pass_mark": 1, "blanks": "wrong", "where": {}, "columns": {}, "timezone": "UTC", "min_answers": 1}
MEANING_OF_CORRECT = {"pass_mark", "blanks", "max_score"}


def fingerprints(answers: pa.Table) -> np.ndarray:
    """A number for each answer that stays the same as the history grows around it."""
    alike = pd.util.hash_pandas_object(answers.select(["student", "item", "time", "correct"]).to_pandas(), index=False)
    return alike.to_numpy() + alike.groupby(alike).cumcount().to_numpy().astype(np.uint64)


def volume(answers: Partitions, arrived: Sequence[np.ndarray]) -> dict[str, float]:
    """Figures on the answers that have `arrived`, which has an array for each partition, and on those before them."""
    rows, rights = np.zeros((2, 2))  # each [earlier, arrived]
    for part, is_new in zip(answers, arrived, strict=True):
        rows += np.bincount(is_new, minlength=2)
        rights += np.bincount(is_new, part["correct"].to_numpy(), minlength=2)
    figures: dict[str, float] = {"answers": int(rows.sum()), "new_answers": int(rows[1])}
    for name, count, right in zip(("earlier_share_correct", "new_share_correct"), rows, rights, strict=True):
        if count:
            figures[name] = float(right / count)
    return figures


def going_forward(model: Model, answers: pa.Table, new: np.ndarray, arrived: np.ndarray) -> dict[str, Any]:
    """How the model did on the answers that are `new` to it and have `arrived` since the last retraining.

    The plain figures are a live tutor's. The `saved_` ones are those of `dkt predict`, which learns nothing of items.
    """
    if not (new & arrived).any():
        return {}
    live = replay.going_on(model, answers, new)[arrived[new]]
    saved = live.assign(probability=model.predict(answers)[new & arrived])
    figures = {name: value for name, value in replay.score(live).items() if name in FORWARD}
    figures |= {f"saved_{name}": value for name, value in metrics.score(saved).items() if name in FORWARD[:5]}
    return figures | {"saved_mean_prediction": float(saved["probability"].mean())}


def of_reading(before: Mapping[str, Any], after: Mapping[str, Any]) -> dict[str, str]:
    """How two models' conventions differ, in words for each option."""
    said = {}
    for name, default in READING_DEFAULTS.items():
        if (old := before.get(name, default)) != (new := after.get(name, default)):
            said[name] = f"{name.replace('_', ' ')} was {old} and is now {new}"
    old, new = (_full_marks(conventions) for conventions in (before, after))
    for column in sorted(old.keys() & new.keys()):
        if old[column] != new[column]:
            said["max_score"] = f"the column {column} was out of {old[column]:g} and is now out of {new[column]:g}"
    old, new = before.get("item_skills", {}), after.get("item_skills", {})
    if moved := sum(old.get(item) != skills for item, skills in new.items()) + len(old.keys() - new.keys()):
        said["item_skills"] = f"the skills file differs in {moved:,} items"
    return said


def _full_marks(conventions: Mapping[str, Any]) -> dict[str, float]:
    return {
        one["columns"]["correct"]: one["max_score"] for one in conventions.get("readings", []) if "max_score" in one
    }
