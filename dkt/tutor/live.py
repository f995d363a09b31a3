"""A tutor that starts from a model and learns from each answer."""

import math
import threading
from collections.abc import Iterable
from datetime import datetime
from numbers import Integral, Real

import numpy as np
import pandas as pd
import pyarrow as pa

from dkt import sorting
from dkt.answers import codes
from dkt.errors import BadInput
from dkt.models.base import Model, item_skills
from dkt.models.live import Answer

Id = str | int
Time = datetime | str | float  # a number is Unix seconds, and a time with no zone is in UTC
NO_SKILL = ""  # no export has it, so no model knows it
LATEST = 10**11  # seconds, thousands of years away. A greater number is in another unit


class Tutor:
    """It holds students' states and what they have shown of items and skills. The model itself never changes."""

    def __init__(self, model: Model, history: pa.Table) -> None:
        history = history.filter(history["correct"].is_valid())
        self._live = model.live(history, ~model.learned.among(history))
        listed = {item: skills.split("~~") for item, skills in model.conventions.get("item_skills", {}).items()}
        self._item_skills = model.item_skills | item_skills(history) | listed
        self._last_steps = _last_steps(history)
        self._recorded: set[tuple[str, str, str | None]] = set()
        self._lock = threading.Lock()

    def predict(
        self, student: Id, item: Id | None = None, skills: Id | Iterable[Id] | None = None, time: Time | None = None
    ) -> float:
        """The probability of a right answer. With no item, the question is a typical one of its skills."""
        with self._lock:
            return self._live.predict(self._answer(student, None, item, skills, time))

    def record(
        self,
        student: Id,
        correct: int,
        item: Id | None = None,
        skills: Id | Iterable[Id] | None = None,
        time: Time | None = None,
        id: Id | None = None,
    ) -> None:
        """Learn from an answer. One that repeats a recorded answer's student, item and `id` is ignored."""
        if pd.api.types.is_list_like(correct) or pd.isna(correct) or correct not in (0, 1):
            raise BadInput("`correct` is 1 or 0.")
        with self._lock:
            answer = self._answer(student, int(correct), item, skills, time)
            if not _is_missing(id):
                if (key := (answer.student, _text(id, "id"), answer.item)) in self._recorded:
                    return
                self._recorded.add(key)
            self._live.record(answer)
            self._last_steps[answer.student] = answer.step, answer.time
            if answer.item:
                self._item_skills[answer.item] = answer.skills

    def _answer(self, student: Id, correct: int | None, item: object, skills: object, time: object) -> Answer:
        student, when = _text(student, "student"), _microseconds(time)
        question = None if _is_missing(item) else _text(item, "item")
        given = list(skills) if isinstance(skills, Iterable) and not isinstance(skills, str) else [skills]
        names = sorted({_text(skill, "skill") for skill in given if not _is_missing(skill)})
        if not names:  # as in an export, an item that has no skills is its own
            names = self._item_skills.get(question, [question]) if question else [NO_SKILL]
        step, last_time = self._last_steps.get(student, (-1, None))
        return Answer(
            student, step if when is not None and when == last_time else step + 1, question, names, correct, when
        )


def _last_steps(history: pa.Table) -> dict[str, tuple[int, int | None]]:
    """Each student's last step and its time. Cleaned answers are sorted by student and step."""
    last = history.filter(np.roll(sorting.starts(codes(history["student"])[0]), -1))
    steps = zip(last["step"].to_pylist(), last["time"].cast(pa.int64()).to_pylist(), strict=True)
    return dict(zip(last["student"].to_pylist(), steps, strict=True))


def _is_missing(value: object) -> bool:
    """None, an empty text, or an empty cell of a DataFrame."""
    return not value.strip() if isinstance(value, str) else pd.isna(value) is True


def _text(value: object, what: str) -> str:
    if _is_missing(value) or isinstance(value, bool) or not isinstance(value, str | Integral):
        raise BadInput(f"`{what}` is a text that is not empty, or a whole number.")
    return str(value).strip()


def _microseconds(time: object) -> int | None:
    if _is_missing(time):
        return None
    try:
        if isinstance(time, str):
            time = datetime.fromisoformat(time)
        if not isinstance(time, Real):
            return int(pd.Timestamp(time).as_unit("us").asm8.view("i8"))
        if math.fabs(time) < LATEST:
            return round(float(time) * 1e6)
    except (ValueError, TypeError):
        pass
    raise BadInput("`time` is a datetime, an ISO 8601 text such as 2026-01-05T09:30:00Z, or Unix seconds.")
