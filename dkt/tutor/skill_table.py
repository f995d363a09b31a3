"""One student's mastery as a table. A live call has no time for the general way, through Arrow's conversions."""

from functools import cache
from typing import Any

import numpy as np
import pandas as pd
import pyarrow as pa
from pandas.api.internals import create_dataframe_from_blocks

from dkt.tutor.advice import REASONS, advise
from dkt.tutor.curriculum import Curriculum
from dkt.tutor.rules import STATUSES, Evidence, Rules, confidence, has_faded, status

TEXT = pd.StringDtype(na_value=np.nan)
STATUS_TEXTS, REASON_TEXTS = (pa.array(texts, pa.large_string()) for texts in (STATUSES, [*REASONS, None]))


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
        """Those of `Tracer.mastery`. Texts are Arrow's arrays, and numbers NumPy's."""
        rank, reason = advise(evidence, rules, curriculum)
        return {
            "student": pa.repeat(pa.scalar(student, pa.large_string()), len(rank)),
            "skill": self._ids,
            "probability": evidence.probability,
            "attempts": evidence.attempts,
            "correct": evidence.correct,
            "skill_name": self._names,
            "known": self._known,
            "practise_next": rank,
            "status": STATUS_TEXTS.take(status(evidence, rules)),
            "confidence": confidence(evidence),
            "review": has_faded(evidence, rules),
            "reason": REASON_TEXTS.take(np.where(rank > 0, reason, len(REASONS))),
        }


@cache
def _header(*names: str) -> pd.Index:
    return pd.Index(names)


def _block(column: Any) -> Any:
    if isinstance(column, pa.Array):
        return pd.arrays.ArrowStringArray(column, dtype=TEXT)
    return column[None].copy() if isinstance(column, np.ndarray) else column
