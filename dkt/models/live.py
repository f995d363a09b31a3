"""What a model at work offers, and the plainest way to offer it."""

from collections.abc import Callable
from typing import Any, NamedTuple, Protocol

import numpy as np
import pyarrow as pa

from dkt import sorting
from dkt.answers import SCHEMA, codes

# Every answer informs its own student. What it teaches of items and skills depends on who has met it before:
IN_MODEL = 0  # the saved model learned from it
MET_BEFORE = 1  # the tutor learned from it, and has since put its student aside
NEW = 2

ASKED = -1  # in place of a result


class Topic(NamedTuple):
    """What a question is about."""

    item: str | None
    skills: list[str]


class Moment(NamedTuple):
    """When a student is asked: at their last step, or a later one."""

    student: str
    step: int
    time: int | None  # microseconds


class Answer(NamedTuple):
    moment: Moment
    topic: Topic
    correct: int  # or ASKED
    news: int = NEW


class Live(Protocol):
    def prepare(self, topics: list[Topic], lasting: bool = False) -> Any:
        """The topics in the form that `predict` takes. Unless `lasting`, it holds only until the next `record`."""

    def predict(self, moment: Moment, prepared: Any) -> np.ndarray:
        """A probability for each topic. Asking leaves no trace."""

    def record(self, answers: list[Answer]) -> np.ndarray:
        """Many at once give what they would one at a time, in this order.

        Rows that are only ASKED may come before an answer of the same student and step. Returns their probabilities.
        """

    def put_students_aside(self) -> None:
        """Free all that is held about students, and keep what they have shown of items and skills."""


class Rereading:
    """Serves any model, by giving its `predict` the student's whole history each time. It learns nothing of items."""

    def __init__(self, predict: Callable[[pa.Table], np.ndarray], history: pa.Table) -> None:
        self.predict_table, self.history = predict, history.select(SCHEMA.names)
        student, students = codes(history["student"])
        first = np.flatnonzero(sorting.starts(student))
        self.rows = dict(zip(students.to_pylist(), map(slice, first, [*first[1:], None], strict=False), strict=False))
        self.recorded: dict[str, list[Answer]] = {}

    def prepare(self, topics: list[Topic], lasting: bool = False) -> list[Topic]:
        return topics

    def predict(self, moment: Moment, prepared: list[Topic]) -> np.ndarray:
        return self._predict([Answer(moment, topic, ASKED) for topic in prepared])

    def record(self, answers: list[Answer]) -> np.ndarray:
        for answer in answers:
            if answer.correct != ASKED:
                self.recorded.setdefault(answer.moment.student, []).append(answer)
        return self._predict([answer for answer in answers if answer.correct == ASKED])

    def _predict(self, questions: list[Answer]) -> np.ndarray:
        if not questions:
            return np.empty(0)
        students = dict.fromkeys(question.moment.student for question in questions)
        earlier = [self.history[self.rows[student]] for student in students if student in self.rows]
        later = [answer for student in students for answer in self.recorded.get(student, [])]
        return self.predict_table(pa.concat_tables([*earlier, as_table(later + questions)]))[-len(questions) :]

    def put_students_aside(self) -> None:
        self.rows, self.recorded = {}, {}


def as_table(answers: list[Answer]) -> pa.Table:
    """As the answers table, in the same order."""
    moments, topics, results, _ = zip(*answers, strict=True)
    (student, step, time), (item, skills) = zip(*moments, strict=True), zip(*topics, strict=True)
    correct = [None if result == ASKED else result for result in results]
    return pa.table(list(map(list, (student, step, item, skills, correct, time))), schema=SCHEMA)
