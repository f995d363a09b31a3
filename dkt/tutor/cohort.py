"""Some students, with the answers that they had given by some time."""

from collections.abc import Iterator, Sequence
from dataclasses import dataclass
from typing import Self

import numpy as np
import pandas as pd
import pyarrow as pa
import pyarrow.compute as pc

from dkt import sorting
from dkt.answers import SCHEMA, codes

# A block holds about this many answers, or this many pairs of a student and a skill, which bounds its memory.
BLOCK_ANSWERS = 200_000
BLOCK_CELLS = 2_000_000


@dataclass(frozen=True)
class Cohort:
    students: pa.Array  # their ids
    answers: pa.Table  # those with a result, by student and step
    student: np.ndarray  # [answers] a place in `students`

    @classmethod
    def of(cls, answers: pa.Table, at: pd.Timestamp | None) -> Self:
        """The students are in order of first appearance. One who has no answer by then is still among them."""
        student, students = codes(answers["student"])
        happened = answers["correct"].is_valid().to_numpy()
        if at is not None:
            happened &= ~pc.greater(answers["time"], at).fill_null(False).to_numpy()
        rows = np.flatnonzero(happened)
        rows = rows[sorting.sort_order(student[rows], answers["step"].to_numpy()[rows])]
        unlabelled = answers.select(SCHEMA.names).replace_schema_metadata()
        return cls(students, unlabelled.take(rows), student[rows].astype(np.int64))

    @classmethod
    def joined(cls, cohorts: Sequence[Self]) -> Self:
        firsts = np.cumsum([0, *(len(cohort.students) for cohort in cohorts[:-1])])
        return cls(
            pa.concat_arrays([cohort.students for cohort in cohorts]),
            pa.concat_tables([cohort.answers for cohort in cohorts]),
            np.concatenate([first + cohort.student for first, cohort in zip(firsts, cohorts, strict=True)]),
        )

    def take(self, among: np.ndarray) -> Cohort:
        """For some ascending places in `students`."""
        start, stop = np.searchsorted(self.student, [among[0], among[-1] + 1])
        rows = start + np.flatnonzero(np.isin(self.student[start:stop], among))
        return Cohort(self.students.take(among), self.answers.take(rows), np.searchsorted(among, self.student[rows]))

    def cut(self, skills: int, among: np.ndarray | None = None) -> list[np.ndarray]:
        """These places in `students`, or all, in runs that are small enough for a block."""
        among = np.arange(len(self.students)) if among is None else among
        answers = np.bincount(self.student, minlength=len(self.students))[among]
        share_of_block = np.maximum(answers / BLOCK_ANSWERS, skills / BLOCK_CELLS)
        block = (share_of_block.cumsum() - share_of_block).astype(int)
        return np.split(among, np.flatnonzero(sorting.starts(block)))[1:]

    def parts(self, skills: int) -> Iterator[Cohort]:
        return map(self.take, self.cut(skills))

    def entries(self, skills: pa.Array) -> tuple[np.ndarray, np.ndarray]:
        """For each skill of each answer: the answer's row, and the skill's place among `skills`."""
        lists = self.answers["skills"]
        return pc.list_parent_indices(lists).to_numpy(), pc.index_in(pc.list_flatten(lists), skills).to_numpy()
