"""The answers table as arrays of numbers, each student's rows together and in order."""

from collections.abc import Callable, Iterator
from dataclasses import dataclass, fields
from functools import cached_property
from itertools import repeat

import numpy as np
import pyarrow as pa
import pyarrow.compute as pc

from dkt import sorting
from dkt.answers import codes
from dkt.errors import BadInput

BLOCK_ROWS = 100_000


@dataclass(frozen=True)
class Histories:
    """A slot is an id's place in the model's vocabulary, 0 if it has none. A code tells any two ids apart."""

    row: np.ndarray  # [rows] where the row is in the table
    student: np.ndarray  # [rows] ascending
    step: np.ndarray  # [rows] ascending from 1, and never shared by two students
    correct: np.ndarray  # [rows] 1, 0, or -1 for a question
    time: np.ndarray  # [rows] seconds, or NaN
    item: np.ndarray  # [rows] slot
    item_code: np.ndarray  # [rows] -1 for no item
    skill_count: np.ndarray  # [rows]
    skill: np.ndarray  # [entries] slot; an entry is one skill of one row, as in a sparse matrix
    skill_code: np.ndarray  # [entries]

    @classmethod
    def of(cls, answers: pa.Table, skill_slots: dict[str, int], item_slots: dict[str, int]) -> Histories:
        student, step = codes(answers["student"])[0], answers["step"].to_numpy()
        correct = answers["correct"].fill_null(-1).to_numpy()
        row, step = _order(answers, student, step, correct >= 0)
        item_code, item = _number(answers["item"], item_slots)
        skill_code, skill = _number(pc.list_flatten(answers["skills"]), skill_slots)
        count = pc.list_value_length(answers["skills"]).fill_null(0).to_numpy()
        if not count.all():
            raise BadInput("Every answer and question needs at least one skill.")
        entry = spans((count.cumsum() - count)[row], count[row])
        time = answers["time"].cast(pa.int64()).to_numpy()[row] / 1e6
        by_row = (student[row], step, correct[row], time, item[row], item_code[row], count[row])
        return cls(row, *by_row, skill[entry], skill_code[entry])

    def __len__(self) -> int:
        return len(self.row)

    @cached_property
    def answered(self) -> np.ndarray:
        return self.correct >= 0

    @cached_property
    def skill_offsets(self) -> np.ndarray:
        """[rows + 1] where each row's entries start."""
        if len(self.skill) == len(self.row):
            return np.arange(len(self.row) + 1)
        return np.concatenate([[0], self.skill_count.cumsum()])

    @cached_property
    def skill_row(self) -> np.ndarray:
        """[entries] the row that each entry belongs to."""
        return np.repeat(np.arange(len(self), dtype=np.int32), self.skill_count)

    @cached_property
    def combination(self) -> np.ndarray:
        return combinations(self.skill, self.skill_count)

    def step_times(self) -> np.ndarray:
        """[rows] when each row's step was taken: never before the student's earlier steps, and -inf if unknown."""
        import pandas as pd  # loading a model does without it

        latest = pd.Series(np.where(np.isnan(self.time), -np.inf, self.time)).groupby(self.student).cummax().to_numpy()
        return latest[np.searchsorted(self.step, self.step, side="right") - 1]

    def time_order(self) -> np.ndarray:
        """All students' rows as they happened. Those of one moment, or with no time, go student by student."""
        return np.argsort(self.step_times(), kind="stable")

    def mean_over_skills(self, values: np.ndarray) -> np.ndarray:
        """[..., entries] -> [..., rows]"""
        if len(self.skill) == len(self):
            return values
        return np.add.reduceat(values, self.skill_offsets[:-1], axis=-1) / self.skill_count.astype(values.dtype)

    def take(self, rows: np.ndarray) -> Histories:
        """The rows at these positions. They stay student by student if the positions ascend."""
        entries = spans(self.skill_offsets[rows], self.skill_count[rows])
        picks = {field.name: rows for field in fields(self)} | {"skill": entries, "skill_code": entries}
        return Histories(**{name: getattr(self, name)[pick] for name, pick in picks.items()})

    def without_questions(self) -> Histories:
        return self if self.answered.all() else self.take(np.flatnonzero(self.answered))

    def blocks(self) -> Iterator[Histories]:
        """Whole students, about BLOCK_ROWS rows at a time, which bounds the memory of whatever is computed on them."""
        if len(self) <= BLOCK_ROWS:
            yield from [self] if len(self) else []
            return
        cuts = np.unique([*np.searchsorted(self.student, self.student[::BLOCK_ROWS]), len(self)])
        for start, stop in zip(cuts[:-1], cuts[1:], strict=True):
            yield self.take(np.arange(start, stop))

    def in_table_order(self, compute: Callable[[Histories], np.ndarray]) -> np.ndarray:
        """One number a row, computed block by block."""
        values = np.empty(len(self))
        for block in self.blocks():
            values[block.row] = compute(block)
        return values


def combinations(skill: np.ndarray, skill_count: np.ndarray) -> np.ndarray:
    """[rows] a 64-bit hash of each row's set of skill slots. Saved models hold these, so it must never change."""
    mixed = skill.astype(np.uint64) + np.uint64(1)
    for _ in range(3):
        mixed *= np.uint64(0x9E3779B97F4A7C15)
        mixed ^= mixed >> np.uint64(29)
    return np.add.reduceat(mixed, skill_count.cumsum() - skill_count)


def combination_slots(combination: np.ndarray, known: np.ndarray) -> np.ndarray:
    """The place of each combination among the sorted known ones, from 1, or else 0."""
    place = np.minimum(known.searchsorted(combination), len(known) - 1)
    return np.where(known[place] == combination, place + 1, 0).astype(np.int32)


def spans(starts: np.ndarray, lengths: np.ndarray) -> np.ndarray:
    """The ranges [start, start + length), end to end."""
    return np.repeat(starts - (lengths.cumsum() - lengths), lengths) + np.arange(lengths.sum())


def _number(ids: pa.ChunkedArray, slots: dict[str, int]) -> tuple[np.ndarray, np.ndarray]:
    code, values = codes(ids)
    slot = np.fromiter(map(slots.get, values.to_numpy(zero_copy_only=False), repeat(0)), np.int32)
    return code, np.append(slot, np.int32(0))[code]


def _order(
    answers: pa.Table, student: np.ndarray, step: np.ndarray, answered: np.ndarray
) -> tuple[np.ndarray, np.ndarray]:
    """The rows by student and step, and their steps renumbered through all students."""
    key = (student.astype(np.int64) << 32) + step
    row = np.argsort(key, kind="stable")
    step = sorting.starts(key[row]).cumsum()
    # A recurrent model reads a quiz's answers one by one. Their content decides the order, so the table's cannot.
    answered = answered[row]
    tied = np.flatnonzero(answered & (np.bincount(step, answered)[step] > 1))
    if len(tied):
        quizzes = answers.select(["item", "skills", "correct", "time"]).take(row[tied])
        quizzes = quizzes.set_column(1, "skills", pc.binary_join(quizzes["skills"], "\0"))
        quizzes = quizzes.add_column(0, "step", pa.array(step[tied]))
        row[tied] = row[tied][pc.sort_indices(quizzes, [(name, "ascending") for name in quizzes.column_names])]
    return row, step
