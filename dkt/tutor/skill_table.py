"""One student's mastery as a table. A live call has no time for the general way, through Arrow."""

from typing import Any

import numpy as np
import pandas as pd

from dkt.tutor.advice import REASONS, advise
from dkt.tutor.curriculum import Curriculum
from dkt.tutor.rules import STATUSES, Evidence, Rules, confidence, has_faded, status

STATUS_TEXTS, REASON_TEXTS = pd.array(STATUSES, "str"), pd.array([*REASONS, None], "str")


class SkillTable:
    """Its columns are those of `dkt.mastery.MASTERY_SCHEMA`."""

    def __init__(self, ids: list[str], names: list[str], known: int) -> None:
        """The first `known` skills are the model's."""
        self.ids, self.names, self._known = ids, names, np.arange(len(ids)) < known
        self._ids, self._names, self._index = pd.array(ids, "str"), pd.array(names, "str"), pd.RangeIndex(len(ids))

    def frame(self, student: str, evidence: Evidence, rules: Rules, curriculum: Curriculum) -> pd.DataFrame:
        return pd.DataFrame(self._columns(student, evidence, rules, curriculum), self._index, copy=False)

    def rows(self, student: str, evidence: Evidence, rules: Rules, curriculum: Curriculum) -> list[dict[str, Any]]:
        """Plain values, with None for what is missing."""
        columns = self._columns(student, evidence, rules, curriculum)
        plain = (
            one if isinstance(one, np.ndarray) else one.to_numpy(object, na_value=None) for one in columns.values()
        )
        return [dict(zip(columns, row, strict=True)) for row in zip(*(one.tolist() for one in plain), strict=True)]

    def _columns(self, student: str, evidence: Evidence, rules: Rules, curriculum: Curriculum) -> dict[str, Any]:
        rank, reason = advise(evidence, rules, curriculum)
        return {
            "student": pd.array([student], "str").take(np.zeros(len(rank), np.intp)),
            "skill": self._ids.copy(),
            "probability": evidence.probability,
            "attempts": evidence.attempts.copy(),
            "correct": evidence.correct.copy(),
            "skill_name": self._names.copy(),
            "known": self._known.copy(),
            "practise_next": pd.arrays.IntegerArray(rank.astype(np.int8), rank == 0),
            "status": STATUS_TEXTS.take(status(evidence, rules)),
            "confidence": confidence(evidence),
            "review": has_faded(evidence, rules),
            "reason": REASON_TEXTS.take(np.where(rank > 0, reason, len(REASONS))),
        }
