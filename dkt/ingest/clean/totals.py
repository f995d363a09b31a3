"""What cleaning counts in a partition. Added up, the totals say what is true of all the data."""

from collections import Counter
from dataclasses import dataclass, field

import numpy as np
import pyarrow as pa

from dkt.ingest.workspace import Piece

Counts = np.ndarray | int  # for each part, or 0 before any were added


@dataclass
class Totals:
    rows: Counter[str] = field(default_factory=Counter)  # of each kind that the summary or a check asks about
    dropped: Counter[str] = field(default_factory=Counter)  # by reason
    # By part:
    no_student: Counts = 0
    no_skill: Counts = 0
    no_result: Counts = 0
    disputed: Counts = 0  # event ids that are both right and wrong
    steps_falling: Counts = 0  # to another step than 0
    steps_restarting: Counts = 0
    kept: Counts = 0
    right: Counts = 0
    # By code, whether it is used:
    students_read: Counts = 0
    students: Counts = 0
    items_merged: Counts = 0
    items: Counts = 0
    skills: Counter[str] = field(default_factory=Counter)
    # By pair of parts, the event ids that one student has in both:
    shared_ids: Counter[int] = field(default_factory=Counter)
    unrelated: Counter[int] = field(default_factory=Counter)
    regraded: Counter[int] = field(default_factory=Counter)
    # A table from each partition:
    first_ids: list[pa.Table] = field(default_factory=list)
    unplaced: list[Piece] = field(default_factory=list)
    sample: list[pa.Table] = field(default_factory=list)
    answers: list[Piece] = field(default_factory=list)

    def count(self, kind: str, holds: np.ndarray) -> None:
        self.rows[kind] += int(np.count_nonzero(holds))


def used(codes: np.ndarray, names: pa.Array) -> np.ndarray:
    seen = np.zeros(len(names) + 1, bool)  # the last is for rows that have none
    seen[codes.astype(np.intp)] = True  # twice as quick as with narrower indexes
    return seen[:-1]
