"""Which answers a model learned from, kept in a form that says nothing of who gave them."""

import hashlib
from dataclasses import dataclass, field
from typing import Self

import numpy as np
import pyarrow as pa
import pyarrow.compute as pc

from dkt import sorting
from dkt.answers import codes

DAY = 86_400
COINCIDENCE = 0.25  # with no times, up to this share of strangers' answers may match: short histories are often alike


@dataclass(frozen=True)
class Learned:
    """A digest for each day of each student, or for the whole of a history that has no times.

    No digest includes an id, and one that includes a time includes no result, so nobody can be looked up in them.
    """

    answers: int = 0
    until: float | None = None  # the latest time, in seconds
    digests: np.ndarray = field(default_factory=lambda: np.empty(0, np.uint64))

    @classmethod
    def of(cls, answers: pa.Table) -> Self:
        _, opens, running = _running_digests(answers)
        latest = pc.max(answers["time"]).as_py()
        return cls(len(running), latest and latest.timestamp(), np.unique(running[np.roll(opens, -1)]))

    @classmethod
    def joined(cls, parts: list[Self]) -> Self:
        until = max((part.until for part in parts if part.until is not None), default=None)
        return cls(sum(part.answers for part in parts), until, np.unique(np.concatenate([p.digests for p in parts])))

    def among(self, answers: pa.Table) -> np.ndarray:
        """[rows] whether each was learned from. A day that has gone on since is still recognised, up to there."""
        rows, opens, running = _running_digests(answers)
        day, matches = opens.cumsum(), np.flatnonzero(np.isin(running, self.digests))
        last_match = np.full(len(rows) + 1, -1)
        last_match[day[matches]] = matches
        learned = np.zeros(len(answers), bool)
        learned[rows] = np.arange(len(rows)) <= last_match[day]
        return learned

    def count_among(self, answers: pa.Table) -> int:
        """How many of these were learned from, unless so few match that it may be chance."""
        learned, timed = self.among(answers), answers["time"].is_valid().to_numpy()
        return int(learned.sum()) if (learned & timed).any() or learned.mean() > COINCIDENCE else 0


def _running_digests(answers: pa.Table) -> tuple[np.ndarray, np.ndarray, np.ndarray]:
    """The rows with a result in order, whether each opens a student's day, and the day's digest so far.

    Saved models hold these digests, so they must never change.
    """
    rows = np.flatnonzero(answers["correct"].is_valid().to_numpy())
    student, step = codes(answers["student"])[0], answers["step"].to_numpy()
    rows = rows[sorting.sort_order(student[rows], step[rows])]
    question, names = codes(pc.coalesce(answers["item"], pc.binary_join(answers["skills"], "~~")))
    hashes = b"".join(hashlib.blake2b(name.encode(), digest_size=8).digest() for name in names.to_pylist())

    timed = answers["time"].is_valid().to_numpy()[rows]
    seconds = answers["time"].cast(pa.int64()).fill_null(0).to_numpy()[rows] // 1_000_000
    placed_result = 2 * step[rows].astype(np.int64) + answers["correct"].fill_null(0).to_numpy()[rows]
    mixed = np.frombuffer(hashes, "<u8")[question[rows]] + np.where(timed, seconds, placed_result).astype(np.uint64)
    for _ in range(3):
        mixed *= np.uint64(0x9E3779B97F4A7C15)
        mixed ^= mixed >> np.uint64(29)

    opens, total = sorting.starts(student[rows], seconds // DAY), mixed.cumsum()
    return rows, opens, total - (total - mixed)[opens][opens.cumsum() - 1]
