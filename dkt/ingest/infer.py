"""Making every choice about a table's cells that the options leave open."""

from collections.abc import Iterable
from dataclasses import dataclass
from typing import Any

import numpy as np
import pyarrow as pa

from dkt.ingest import cells, days
from dkt.ingest.documents.sheet import key
from dkt.ingest.export import Found
from dkt.ingest.options import ReadOptions
from dkt.ingest.reading import Reading
from dkt.ingest.roles import IN_MARKS
from dkt.ingest.times import EARLIEST, UNITS, unit_shown
from dkt.sorting import groups

SAMPLE = 5_000  # rows that are looked at for copies


@dataclass(frozen=True)
class Clues:
    """What the cells show of how to read them. Those of a table's pieces add up to those of the table."""

    days: list[str]  # of times that are spelled out
    numbers: list[float]  # the extremes of times that are not
    event_types: list[pa.DataType]
    skill_words: list[str]  # a few of the skills that are no numbers
    skill_numbers: int  # how many are
    unscaled: int  # rows whose full marks are not given
    unscaled_marks: int  # those of them with other marks than 0 and 1
    passed: list[float]  # the partial credits of cleaned answers that are correct
    failed: list[float]

    @classmethod
    def of(cls, found: Found) -> Clues:
        skills = found.skills.dictionary.to_pylist() if found.skills is not None else []
        words = [skill for skill in skills if not skill.replace("~~", "").isdigit()]
        unscaled = np.isnan(found.full_marks)
        credit = np.broadcast_to(np.nan, len(found.marks)) if found.credit is None else found.credit
        return cls(
            days=list(found.times.days) if found.times else [],
            numbers=found.times.extremes if found.times else [],
            event_types=[] if found.events is None else [found.events.type],
            skill_words=words[:2],
            skill_numbers=len(skills) - len(words),
            unscaled=int(np.count_nonzero(unscaled)),
            unscaled_marks=int(np.count_nonzero(unscaled & (found.marks > 0) & (found.marks != 1))),
            passed=np.unique(credit[(found.marks == 1) & (credit > 0)]).tolist(),
            failed=np.unique(credit[(found.marks == 0) & (credit > 0)]).tolist(),
        )


def infer(format: str, found: Found, clues: Clues, options: ReadOptions) -> Reading:
    """The options come first, then what the cells show for certain, then the model's readings of a like column.

    `found` may be only the first piece of the table.
    """
    columns = {role: column.name for role, column in found.columns.items() if role != "other_id"}
    readings = [Reading(**kept) for kept in options.kept.get("readings", []) if kept["format"] == format]

    def kept(role: str) -> list[Reading]:
        return [reading for reading in readings if not found.cleaned and reading.columns.get(role) == columns.get(role)]

    # Among numbers, NA is how R writes a blank.
    word = clues.skill_words[0] if clues.skill_numbers and len(set(clues.skill_words)) == 1 else ""
    types = clues.event_types
    return Reading(
        format=format,
        columns=columns,
        where=found.sheet.filters,
        blanks=options.blanks or ("drop" if found.plain and not found.cleaned else "wrong"),
        copies=found.has_copies or any(reading.copies for reading in kept("item")) or _mostly_copies(found),
        no_skill=word if word and cells.is_missing(word) else None,
        event_ids="text" if pa.string() in types else "fractions" if pa.float64() in types else "whole",
        timezone=options.timezone,
        **_passing(found, clues, options),
        **_scale(found, clues, options, kept("correct")),
        **_spelling(clues, options, kept("time")),
    )


def _passing(found: Found, clues: Clues, options: ReadOptions) -> dict[str, Any]:
    passed, failed = min(clues.passed, default=1), max(clues.failed, default=0)
    by_credit = found.credit is not None and failed < passed
    pass_mark = passed if by_credit and not failed < found.pass_mark <= passed else found.pass_mark
    return {"pass_mark": options.pass_mark or pass_mark, "by_credit": by_credit}


def _scale(found: Found, clues: Clues, options: ReadOptions, kept: list[Reading]) -> dict[str, Any]:
    max_score = options.max_score or max(
        (reading.max_score for reading in kept if reading.max_score != 1), default=None
    )
    if found.best_is_full and found.items is not None and not max_score:
        return {"full_marks": _best_marks(found, found.items, options, kept)}
    if found.cleaned or not max_score or not clues.unscaled:
        return {}
    if key(found.columns["correct"].name) not in IN_MARKS and not clues.unscaled_marks:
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


def _spelling(clues: Clues, options: ReadOptions, kept: list[Reading]) -> dict[str, Any]:
    def earlier(values: Iterable[str | None]) -> str | None:
        known = set(values) - {None}
        return known.pop() if len(known) == 1 else None

    counted = earlier(reading.time_unit for reading in kept if reading.from_start)
    order = options.dates or days.order_shown(clues.days) or earlier(reading.dates for reading in kept)
    language = options.language or days.language_shown(clues.days) or earlier(reading.language for reading in kept)
    unit = (options.time_unit or counted or unit_shown(clues.numbers)) if clues.numbers else None
    latest = max(clues.numbers) if unit in UNITS else np.inf
    return {
        "time_unit": unit,
        "from_start": bool(latest * UNITS.get(unit or "", 1) < EARLIEST),
        "dates": order if clues.days else None,
        "language": language if clues.days else None,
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
