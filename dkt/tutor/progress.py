"""What a tutor keeps of each student beside the model's state: their last step, and a tally for each skill."""

import itertools
from dataclasses import dataclass, field
from typing import NamedTuple

import numpy as np
import pyarrow as pa

from dkt import sorting
from dkt.models.base import Model
from dkt.models.live import Moment
from dkt.tutor import tally
from dkt.tutor.assessment import Assessment
from dkt.tutor.cohort import Cohort
from dkt.tutor.rules import Rules

JUST_SEEN = 20  # a student's last items


@dataclass(slots=True)
class Student:
    step: int = -1
    stamp: int | None = None  # the time that their last answer was given with, in microseconds
    latest: int | None = None  # the latest of all such times
    previous: int | None = None  # what that was before their last step
    cells: dict[int, int] = field(default_factory=dict)  # by a skill's column, its place among the tallies
    seen: list[str] = field(default_factory=list)  # the last one last

    def moment(self, id: str, time: int | None) -> Moment:
        """Answers in a row with one time share a step. One that comes late is the next step, at the latest time."""
        step = self.step if time is not None and time == self.stamp else self.step + 1
        return Moment(id, step, time if time is None or self.latest is None else max(time, self.latest))

    def go_on(self, moment: Moment, stamp: int | None, item: str | None) -> None:
        if moment.step != self.step:
            self.previous = self.latest
        self.step, self.stamp = moment.step, stamp
        if moment.time is not None:
            self.latest = moment.time
        if item:
            self.seen = [*self.seen[1 - JUST_SEEN :], item]


class Tallied(NamedTuple):
    """One skill of one answer."""

    cell: int
    step: int
    correct: int
    seconds: float
    questions: int  # how many the model was asked about the skill just before


class Progress:
    def __init__(self) -> None:
        self.students: dict[str, Student] = {}
        self.tallies, self.used = np.zeros(0, tally.TALLY), 0

    def start_from(self, model: Model, history: pa.Table) -> None:
        """The history's skills have the columns that an `Assessment` gives them."""
        for block in Assessment(model, history, Rules(known_share=0)).blocks():
            students = [Student(step) for step in block.last_step.tolist()]
            who, columns = np.divmod(block.practised, len(block.skills))
            cells = [
                self.cell(students[one], column) for one, column in zip(who.tolist(), columns.tolist(), strict=True)
            ]
            self.tallies[cells] = block.tallies()
            for student, seconds in zip(students, block.last_time.tolist(), strict=True):
                student.latest = student.previous = round(seconds * 1e6) if np.isfinite(seconds) else None
            self.students.update(zip(block.cohort.students.to_pylist(), students, strict=True))
            self._note_last_answers(block.cohort)

    def _note_last_answers(self, cohort: Cohort) -> None:
        from_end = sorting.occurrences(cohort.student[::-1])[::-1]
        last = cohort.answers.filter(from_end < JUST_SEEN)
        fields = last["student"], last["item"], last["time"].cast(pa.int64())
        for id, item, stamp in zip(*(one.to_pylist() for one in fields), strict=True):
            self.students[id].stamp = stamp
            self.students[id].seen += [item] if item else []

    def cell(self, student: Student, column: int) -> int:
        if column not in student.cells:
            student.cells[column], self.used = self.used, self.used + 1
            if self.used > len(self.tallies):
                self.tallies = np.concatenate([self.tallies, np.zeros(self.used, tally.TALLY)])
        return student.cells[column]

    def count(self, tallied: list[Tallied], asked: np.ndarray) -> None:
        """`asked` holds the model's replies to all the questions, in order."""
        if tallied:
            cell, step, correct, seconds, questions = zip(*tallied, strict=True)
            replies = iter(asked.tolist())
            before = [min(itertools.islice(replies, count), default=np.nan) for count in questions]
            tally.add(self.tallies, *map(np.array, (cell, step, correct, seconds, before)))

    def tallies_of(self, student: Student, skills: int) -> np.ndarray:
        """[skills]"""
        tallies = np.zeros(skills, tally.TALLY)
        tallies.put(list(student.cells), self.tallies.take(list(student.cells.values())))
        return tallies
