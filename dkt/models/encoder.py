"""A live model's answers and questions as `Histories`, whose codes and steps go on from one call to the next."""

from collections.abc import Iterator
from typing import NamedTuple

import numpy as np
import pyarrow as pa
import pyarrow.compute as pc

from dkt import sorting
from dkt.answers import codes
from dkt.models.base import Model
from dkt.models.histories import BLOCK_ROWS, Histories
from dkt.models.live import IN_MODEL, NEW, Answer, Moment, Topic


class Topics(NamedTuple):
    """The last fields of `Histories`."""

    item: np.ndarray
    item_code: np.ndarray
    skill_count: np.ndarray
    skill: np.ndarray
    skill_code: np.ndarray


class Encoder:
    """The rows that it gives are in the order in which they happened, and not student by student."""

    def __init__(self, model: Model) -> None:
        self.model = model
        self.items: dict[str, int] = {}
        self.skills: dict[str, int] = {}
        self.steps = 0  # of all students
        self.put_students_aside()

    def put_students_aside(self) -> None:
        self.students: dict[str, int] = {}
        # By student: the number of their last step as they count it, and its number among all students' steps.
        self.last_steps: dict[int, tuple[int, int]] = {}

    def history(self, answers: pa.Table, new: np.ndarray) -> Iterator[tuple[Histories, np.ndarray]]:
        """The answers to start from, in blocks, each with its rows' `news`. This call comes before any other."""
        histories = self.model.histories(answers)
        self.students, self.items, self.skills = (
            {id: code for code, id in enumerate(codes(ids)[1].to_pylist())}
            for ids in (answers["student"], answers["item"], pc.list_flatten(answers["skills"]))
        )
        last = np.flatnonzero(np.roll(sorting.starts(histories.student), -1))
        own_steps = answers["step"].to_numpy()[histories.row[last]]
        self.last_steps = dict(enumerate(zip(own_steps.tolist(), histories.step[last].tolist(), strict=True)))
        self.steps = int(histories.step.max(initial=0))
        order = histories.time_order()
        for start in range(0, len(order), BLOCK_ROWS):
            block = histories.take(order[start : start + BLOCK_ROWS])
            yield block, np.where(new[block.row], NEW, IN_MODEL).astype(np.int8)

    def answers(self, answers: list[Answer]) -> tuple[Histories, np.ndarray]:
        """The rows, and their `news`."""
        students, steps, times = [], [], []
        for moment, *_ in answers:
            student, step, time = self._place(moment)
            self.students[moment.student], self.last_steps[student] = student, (moment.step, step)
            self.steps = max(self.steps, step)
            students.append(student)
            steps.append(step)
            times.append(time)
        correct = np.array([answer.correct for answer in answers], np.int8)
        by_row = np.arange(len(answers)), np.array(students, np.int32), np.array(steps), correct, np.array(times)
        histories = Histories(*by_row, *self.topics([answer.topic for answer in answers], lasting=True))
        return histories, np.array([answer.news for answer in answers], np.int8)

    def questions(self, moment: Moment, topics: Topics) -> Histories:
        (student, step, time), count = self._place(moment), len(topics.item)
        same = np.array([student], np.int32), np.array([step]), np.array([-1], np.int8), np.array([time])
        return Histories(*[np.arange(count), *(value.repeat(count) for value in same), *topics])

    def topics(self, topics: list[Topic], lasting: bool) -> Topics:
        """Unless `lasting`, an id that is new here leaves no trace: it gets a code that nothing is stored under."""
        items, skills = [topic.item for topic in topics], [skill for topic in topics for skill in topic.skills]
        item_code, skill_code = (
            (self.items.setdefault, self.skills.setdefault) if lasting else (self.items.get, self.skills.get)
        )
        return Topics(
            np.array([self.model.item_slots.get(item or "", 0) for item in items], np.int32),
            np.array([item_code(item, len(self.items)) if item else -1 for item in items], np.int32),
            np.array([len(topic.skills) for topic in topics], np.int32),
            np.array([self.model.skill_slots.get(skill, 0) for skill in skills], np.int32),
            np.array([skill_code(skill, len(self.skills)) for skill in skills], np.int32),
        )

    def _place(self, moment: Moment) -> tuple[int, int, float]:
        student = self.students.get(moment.student, len(self.students))
        own_step, step = self.last_steps.get(student, (None, 0))
        seconds = np.nan if moment.time is None else moment.time / 1e6
        return student, step if moment.step == own_step else self.steps + 1, seconds
