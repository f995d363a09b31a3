"""The `Reading` of a layout, and `infer`, which makes every choice about its cells that the options leave open."""

from collections.abc import Iterable
from typing import Any

import numpy as np
import pyarrow as pa
from pydantic import BaseModel, ConfigDict

from dkt.ingest import cells, days
from dkt.ingest.export import Found
from dkt.ingest.options import ReadOptions
from dkt.ingest.roles import IN_MARKS
from dkt.ingest.sources.sheet import key
from dkt.ingest.times import EARLIEST, UNITS, Times
from dkt.sorting import groups

SAMPLE = 5_000  # rows that are looked at for copies


class Reading(BaseModel):
    """How one layout of export is read. A model keeps it, and later files with the same columns are read alike."""

    model_config = ConfigDict(frozen=True)

    format: str
    columns: dict[str, str]  # the file's name for each role
    where: list[str] = []  # the columns that rows were chosen by
    max_score: float = 1  # full marks where the file does not say
    full_marks: dict[str, float] = {}  # by item, where they are the best marks seen
    pass_mark: float = 1
    blanks: str = "wrong"
    copies: bool = False  # an answer takes several rows that are alike, such as one for each option
    time_unit: str | None = None
    from_start: bool = False  # the times are no dates, but count from some start
    dates: str | None = None
    language: str | None = None
    timezone: str | None = None


def infer(format: str, found: Found, times: Times | None, options: ReadOptions) -> Reading:
    """The options come first, then what the cells show for certain, then the model's readings of a like column."""
    columns = {role: column.name for role, column in found.columns.items()}
    readings = [Reading(**kept) for kept in options.kept.get("readings", []) if kept["format"] == format]

    def kept(role: str) -> list[Reading]:
        return [reading for reading in readings if not found.cleaned and reading.columns.get(role) == columns.get(role)]

    return Reading(
        format=format,
        columns=columns,
        where=found.sheet.filters,
        pass_mark=options.pass_mark or found.pass_mark,
        blanks=options.blanks or ("drop" if found.plain and not found.cleaned else "wrong"),
        copies=found.has_copies or any(reading.copies for reading in kept("item")) or _mostly_copies(found),
        timezone=options.timezone,
        **_scale(found, options, kept("correct")),
        **_spelling(times, options, kept("time")) if times else {},
    )


def _scale(found: Found, options: ReadOptions, kept: list[Reading]) -> dict[str, Any]:
    max_score = options.max_score or max(
        (reading.max_score for reading in kept if reading.max_score != 1), default=None
    )
    if found.best_is_full and found.items is not None and not max_score:
        return {"full_marks": _best_marks(found, found.items, options, kept)}
    if found.cleaned or not max_score or not (unknown := np.isnan(found.full_marks)).any():
        return {}
    says_whether = key(found.columns["correct"].name) not in IN_MARKS
    if says_whether and (found.marks[unknown & (found.marks > 0)] == 1).all():
        return {}  # a column such as `correct`, of 0 and 1, is on its own scale beside files that need --max-score
    return {"max_score": max_score}


def _best_marks(found: Found, items: pa.DictionaryArray, options: ReadOptions, kept: list[Reading]) -> dict[str, float]:
    names = items.dictionary.to_pylist()
    best = np.array([max((reading.full_marks.get(item, 0.0) for reading in kept), default=0.0) for item in names])
    of_student = cells.ids(found.columns["student"]).is_valid().take(found.row_of)  # not a row of totals
    np.fmax.at(best, items.indices.to_numpy(), found.marks * np.asarray(of_student))
    if found.total == len(names) and (best <= 1).all():
        return dict.fromkeys(names, 1.0)
    message = "A quiz gives no full marks for its questions, so the best marks that anyone got were taken for them."
    if found.total is None or not best.all():
        found.findings.inform("best-is-full", message)
    elif best.sum() < found.total - 0.01:
        message += " They fall short of the quiz's points."
        found.findings.stop("best-is-full", options, message, "If all are worth the same, give that with --max-score.")
    return {item: float(marks) for item, marks in zip(names, best, strict=True) if marks}


def _spelling(times: Times, options: ReadOptions, kept: list[Reading]) -> dict[str, Any]:
    def earlier(values: Iterable[str | None]) -> str | None:
        known = set(values) - {None}
        return known.pop() if len(known) == 1 else None

    counted = earlier(reading.time_unit for reading in kept if reading.from_start)
    order = options.dates or days.order_shown(times.days) or earlier(reading.dates for reading in kept)
    language = options.language or days.language_shown(times.days) or earlier(reading.language for reading in kept)
    unit = (options.time_unit or counted or times.unit) if times.values.type == pa.float64() else None
    latest = np.nanmax(times.values.to_numpy(zero_copy_only=False), initial=0) if unit in UNITS else np.inf
    return {
        "time_unit": unit,
        "from_start": bool(latest * UNITS.get(unit or "", 1) < EARLIEST),
        "dates": order if times.days else None,
        "language": language if times.days else None,
    }


def _mostly_copies(found: Found) -> bool:
    """Whether most rows come in sets with one student, item and time that never differ in result, as practice would."""
    if not found.plain or found.cleaned or len(found.marks) < 10 or not {"item", "time"} <= found.columns.keys():
        return False
    columns = [found.columns[role] for role in ("student", "item", "time", "skill") if role in found.columns]
    alike = groups(*(column.holding(column.values[:SAMPLE]).distinct()[0] for column in columns))
    several, marks = np.bincount(alike)[alike] > 1, np.nan_to_num(found.marks[:SAMPLE])
    sets, results = (len(set(one[several])) for one in (alike, marks))
    return (
        sets >= 5
        and results > 1
        and several.mean() > 0.5
        and len(set(zip(alike[several], marks[several], strict=True))) == sets
    )
