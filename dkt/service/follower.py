"""A tutor that follows the log. It holds only the students who have been active, and recalls the others when needed."""

import itertools
from collections.abc import Iterable

import numpy as np

from dkt.answers import SCHEMA
from dkt.models.base import Model
from dkt.models.live import IN_MODEL, MET_BEFORE, NEW, Answer, Moment, Topic, as_table
from dkt.service.log import AnswerLog, Logged
from dkt.tutor.curriculum import Prerequisites
from dkt.tutor.live import Tutor
from dkt.tutor.rules import Rules

Version = int | str

CHUNK = 5000  # answers at a time
MOST_HELD = 400_000  # answers, which take about 250 MB
STUDENT_WEIGHT = 6  # a student takes as much memory as this many answers
UNCHECKED, LEARNED, NOT_LEARNED = range(3)


class Follower:
    """Replicas take the log's answers in one order, and so give the same replies. It is for one thread at a time."""

    def __init__(
        self, model: Model, version: Version, log: AnswerLog, rules: Rules, prerequisites: Prerequisites
    ) -> None:
        self.model, self.version, self.log = model, version, log
        self.tutor = Tutor(model, SCHEMA.empty_table(), rules, prerequisites)
        self.position, self.held = 0, 0
        self._erasures = log.head().erasures
        self._learned = np.zeros(0, np.int8)  # by sequence, whether the model learned from that answer

    def warm_up(self) -> None:
        """Load all compiled code now, on a tutor that is thrown away, so that no request waits for it."""
        tutor = Tutor(self.model, SCHEMA.empty_table(), self.tutor.rules, self.tutor.course.prerequisites)
        tutor.record("anyone", 0, "anything", self.model.skills[0])
        tutor.next("anyone")
        self.model.warm_up()

    def catch_up(self) -> None:
        head = self.log.head()
        if head.erasures != self._erasures:
            self._erasures = head.erasures
            self._put_students_aside()
        if head.sequence >= len(self._learned):
            self._learned = np.concatenate([self._learned, np.zeros(head.sequence + 1, np.int8)])
        while self.position < head.sequence:
            last = min(self.position + CHUNK, head.sequence)
            rows = self.log.between(self.position + 1, last)
            self._check_learned(rows, head.sequence)
            news = [IN_MODEL if self._learned[row.sequence] == LEARNED else NEW for row in rows]
            # What the model has learned can stay in the log until its student turns up.
            teaching = {row.submission.student for row, is_news in zip(rows, news, strict=True) if is_news == NEW}
            self.recall(teaching)
            wanted = [row.submission.student in teaching or row.submission.student in self.tutor for row in rows]
            self.position = last
            self._record(list(itertools.compress(rows, wanted)), itertools.compress(news, wanted))

    def recall(self, students: Iterable[str]) -> None:
        """Have these students in memory, if they have any answers."""
        if self.held > MOST_HELD:
            self._put_students_aside()
        absent = {student for student in students if student not in self.tutor}
        rows = [row for row in self.log.of_students(absent) if row.sequence <= self.position]
        self._record(rows, (IN_MODEL if self._learned[row.sequence] == LEARNED else MET_BEFORE for row in rows))

    def _record(self, rows: list[Logged], news: Iterable[int]) -> None:
        students = self.tutor.students_held
        self.tutor.record_all([row.submission for row in rows], news)
        self.held += len(rows) + STUDENT_WEIGHT * (self.tutor.students_held - students)

    def _put_students_aside(self) -> None:
        self.tutor.put_students_aside()
        self.held = 0

    def _check_learned(self, rows: list[Logged], head: int) -> None:
        """A model knows what it learned by a student's whole days, so a student's answers are checked together."""
        if not (learned := self.model.learned).answers:
            return
        until = -np.inf if learned.until is None else learned.until * 1e6 + 1

        def could_be_learned(row: Logged) -> bool:
            return row.sequence <= head and (row.submission.time is None or row.submission.time <= until)

        students = {
            row.submission.student for row in rows if self._learned[row.sequence] == UNCHECKED and could_be_learned(row)
        }
        theirs = sorted(filter(could_be_learned, self.log.of_students(students)), key=_by_student_and_time)
        if theirs:
            answers = [
                Answer(
                    Moment(student, step, submission.time),
                    Topic(submission.item, submission.skills),
                    submission.correct,
                )
                for student, own in itertools.groupby(theirs, lambda row: row.submission.student)
                for step, (_, submission) in enumerate(own)
            ]
            verdicts, sequences = learned.among(as_table(answers)), np.array([row.sequence for row in theirs])
            ahead = sequences > self.position
            self._learned[sequences[ahead]] = np.where(verdicts[ahead], LEARNED, NOT_LEARNED)


def _by_student_and_time(row: Logged) -> tuple[str, int]:
    return row.submission.student, row.submission.time or 0
