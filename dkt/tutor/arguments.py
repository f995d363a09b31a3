"""Ids, results and times as an app gives them."""

from collections.abc import Iterable
from datetime import UTC, datetime, timedelta
from numbers import Integral, Real
from typing import NamedTuple

import numpy as np
import pandas as pd

from dkt.errors import BadInput

Id = str | int
Skills = Id | Iterable[Id]
Time = datetime | str | float  # a number is Unix seconds, and a time with no zone is in UTC
JOIN = "~~"  # between the skills in one text, as in an export
EPOCH, MICROSECOND = datetime(1970, 1, 1, tzinfo=UTC), timedelta(microseconds=1)
LATEST = 9e9  # seconds, centuries away. A greater number is in another unit


class Submission(NamedTuple):
    """An answer that has been checked."""

    student: str
    correct: int
    item: str | None
    skills: list[str]  # empty if none were given
    time: int | None  # microseconds
    id: str | None = None


def submission(student: object, correct: object, item: object, skills: object, time: object, id: object) -> Submission:
    if not isinstance(correct, Real | np.bool_) or correct not in (0, 1):
        raise BadInput("`correct` is 1 or 0.")
    about = optional_text(item, "item"), skill_ids(skills), microseconds(time), optional_text(id, "id")
    return Submission(text(student, "student"), int(correct == 1), *about)


def text(value: object, what: str) -> str:
    if not (found := optional_text(value, what)):
        raise BadInput(f"`{what}` is a text that is not empty, or a whole number.")
    return found


def optional_text(value: object, what: str) -> str | None:
    if isinstance(value, str):
        return value.strip() or None
    if _is_missing(value):
        return None
    if isinstance(value, bool) or not isinstance(value, Integral):
        raise BadInput(f"`{what}` is a text that is not empty, or a whole number.")
    return str(value)


def skill_ids(skills: object) -> list[str]:
    given = skills if isinstance(skills, Iterable) and not isinstance(skills, str) else [skills]
    return sorted(
        {part.strip() for skill in given for part in (optional_text(skill, "skill") or "").split(JOIN)} - {""}
    )


def microseconds(time: object) -> int | None:
    if _is_missing(time):
        return None
    try:
        if isinstance(time, str):
            time = datetime.fromisoformat(time.strip())
        if isinstance(time, Real):
            found = round(float(time) * 1e6)
        else:
            when = time if type(time) is datetime else pd.Timestamp(time).to_pydatetime(warn=False)
            found = ((when if when.tzinfo else when.replace(tzinfo=UTC)) - EPOCH) // MICROSECOND
        if abs(found) < LATEST * 1e6 and not isinstance(time, bool):
            return found
    except ValueError, TypeError, OverflowError:
        pass
    raise BadInput("`time` is a datetime, an ISO 8601 text such as 2026-01-05T09:30:00Z, or Unix seconds.")


def _is_missing(value: object) -> bool:
    """None, an empty text, or an empty cell of a DataFrame."""
    return value is None or (not value.strip() if isinstance(value, str) else pd.isna(value) is True)
