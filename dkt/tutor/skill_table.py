"""The columns of mastery, and one student's table of them. A live call has no time for Arrow's conversions."""

from functools import cache
from typing import Any

import numpy as np
import pandas as pd
import pyarrow as pa
from pandas.api.internals import create_dataframe_from_blocks

from dkt.tutor.advice import REASONS, Advice, advise
from dkt.tutor.curriculum import Curriculum
from dkt.tutor.rules import STATUSES, Evidence, Rules, confidence, has_faded, status

TEXT = pd.StringDtype(na_value=np.nan)
STATUS_TEXTS, REASON_TEXTS = (pa.array(texts, pa.large_string()) for texts in (STATUSES, [*REASONS, None]))


def mastery_columns(
    student: pa.Array,
    skill: pa.Array,
    name: pa.Array,
    known: np.ndarray,
    evidence: Evidence,
    advice: Advice,
    rules: Rules,
) -> dict[str, Any]:
    """For a live call and a file alike. `status` and `reason` are still places in STATUSES and REASONS."""
    return {
        "student": student,
        "skill": skill,
        "probability": evidence.probability,
        "attempts": evidence.attempts,
        "correct": evidence.correct,
        "skill_name": name,
        "known": known,
        "practise_next": advice.rank,
        "status": status(evidence, rules),
        "confidence": confidence(evidence),
        "review": has_faded(evidence, rules),
        "reason": advice.reason,
    }


class SkillTable:
    def __init__(self, ids: list[str], names: list[str], known: int) -> None:
        """The first `known` skills are the model's."""
        self.ids, self.names, self._known = ids, names, np.arange(len(ids)) < known
        self._ids, self._names = pa.array(ids, pa.large_string()), pa.array(names, pa.large_string())

    def frame(self, student: str, evidence: Evidence, rules: Rules, curriculum: Curriculum) -> pd.DataFrame:
        columns = self._columns(student, evidence, rules, curriculum)
        rank = columns["practise_next"]
        columns["practise_next"] = pd.arrays.IntegerArray(rank.astype(np.int8), rank == 0)
        # The usual constructor would take longer than the model does.
        blocks = [(_block(column), np.array([place])) for place, column in enumerate(columns.values())]
        return create_dataframe_from_blocks(blocks, pd.RangeIndex(len(rank)), _header(*columns).copy())

    def rows(self, student: str, evidence: Evidence, rules: Rules, curriculum: Curriculum) -> list[dict[str, Any]]:
        """Plain values, with None for what is missing."""
        columns = self._columns(student, evidence, rules, curriculum)
        columns["practise_next"] = np.where(columns["practise_next"], columns["practise_next"], None)
        values = (np.asarray(column).tolist() for column in columns.values())
        return [dict(zip(columns, row, strict=True)) for row in zip(*values, strict=True)]

    def _columns(self, student: str, evidence: Evidence, rules: Rules, curriculum: Curriculum) -> dict[str, Any]:
        """Texts are Arrow's arrays, and numbers NumPy's."""
        advice = advise(evidence, rules, curriculum)
        ids = pa.repeat(pa.scalar(student, pa.large_string()), len(self.ids))
        columns = mastery_columns(ids, self._ids, self._names, self._known, evidence, advice, rules)
        reason = np.where(advice.rank > 0, advice.reason, len(REASONS))
        return columns | {"status": STATUS_TEXTS.take(columns["status"]), "reason": REASON_TEXTS.take(reason)}


@cache
def _header(*names: str) -> pd.Index:
    return pd.Index(names)


def _block(column: Any) -> Any:
    if isinstance(column, pa.Array):
        return pd.arrays.ArrowStringArray(column, dtype=TEXT)
    return column[None].copy() if isinstance(column, np.ndarray) else column
