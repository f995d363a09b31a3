"""A model at work on one answer at a time."""

from collections.abc import Iterable
from typing import TYPE_CHECKING, NamedTuple, Protocol

import numpy as np
import pyarrow as pa
import pyarrow.compute as pc

from dkt import sorting
from dkt.answers import SCHEMA, codes
from dkt.models.histories import Histories

if TYPE_CHECKING:
    from dkt.models.base import Model


class Answer(NamedTuple):
    """A row of the answers table. Its step is the student's last one, or a later one."""

    student: str
    step: int
    item: str | None
    skills: list[str]
    correct: int | None
    time: int | None  # microseconds


class Live(Protocol):
    def predict(self, question: Answer) -> float: ...

    def record(self, answer: Answer) -> None: ...


class Rereading:
    """Serves any model, by giving its `predict` the student's whole history each time. It learns nothing of items."""

    def __init__(self, model: "Model", history: pa.Table) -> None:
        self.model, self.history = model, history.select(SCHEMA.names)
        self.recorded: dict[str, list[Answer]] = {}

    def predict(self, question: Answer) -> float:
        earlier = self.history.filter(pc.equal(self.history["student"], question.student))
        later = [answer._asdict() for answer in (*self.recorded.get(question.student, []), question)]
        return float(self.model.predict(pa.concat_tables([earlier, pa.Table.from_pylist(later, SCHEMA)]))[-1])

    def record(self, answer: Answer) -> None:
        self.recorded.setdefault(answer.student, []).append(answer)


class Encoder:
    """Makes `Histories` of single answers, whose codes and steps go on from those of a history."""

    def __init__(self, model: "Model", history: pa.Table) -> None:
        self.model = model
        self.histories = histories = Histories.of(history, model.skill_slots, model.item_slots)
        self.students, self.items, self.skills = (
            _numbered(codes(ids)[1].to_pylist())
            for ids in (history["student"], history["item"], pc.list_flatten(history["skills"]))
        )
        last = np.flatnonzero(np.roll(sorting.starts(histories.student), -1))
        own_steps = history["step"].to_numpy()[histories.row[last]]
        # By student: the number of their last step in the table, and its number among all students' steps.
        self.last_steps = dict(enumerate(zip(own_steps.tolist(), histories.step[last].tolist(), strict=True)))
        self.steps = int(histories.step.max(initial=0))

    def encode(self, answer: Answer) -> Histories:
        """A question leaves no trace here: its new ids get codes that nothing has been stored under."""
        keep = answer.correct is not None
        (student,) = _codes(self.students, [answer.student], keep)
        own_step, step = self.last_steps.get(student, (None, 0))
        if answer.step != own_step:
            step = self.steps + 1
            if keep:
                self.steps, self.last_steps[student] = step, (answer.step, step)
        return Histories(
            row=np.zeros(1, np.int64),
            student=np.array([student], np.int32),
            step=np.array([step], np.int32),
            correct=np.array([answer.correct if keep else -1], np.int8),
            time=np.array([np.nan if answer.time is None else answer.time / 1e6]),
            item=np.array([self.model.item_slots.get(answer.item or "", 0)], np.int32),
            item_code=np.array(_codes(self.items, [answer.item], keep) if answer.item else [-1], np.int32),
            skill_count=np.array([len(answer.skills)], np.int32),
            skill=np.array([self.model.skill_slots.get(skill, 0) for skill in answer.skills], np.int32),
            skill_code=np.array(_codes(self.skills, answer.skills, keep), np.int32),
        )


def _numbered(ids: Iterable[str]) -> dict[str, int]:
    return {id: code for code, id in enumerate(ids)}


def _codes(known: dict[str, int], ids: list[str], keep: bool) -> list[int]:
    return [known.setdefault(id, len(known)) if keep else known.get(id, len(known)) for id in ids]
