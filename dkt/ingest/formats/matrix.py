"""A teacher's own table of marks: a row for each student and a column for each question."""

import hashlib
import re
from contextlib import suppress
from dataclasses import replace

import numpy as np
import pyarrow as pa

from dkt.ingest import cells, roles
from dkt.ingest.column import BadCell, Column, joined
from dkt.ingest.export import Found
from dkt.ingest.options import ReadOptions
from dkt.ingest.quiz import LEFT_BLANK, NUMBERED, Question, Quiz, id_column
from dkt.ingest.sources.sheet import Sheet, Source

NAME = "matrix"
IDS = "student id|user id|id|sid|student number|id number|username|login|@|student|user|learner|pupil"
NO_QUESTION = re.compile(
    r"(total|overall|final|sum\b|score|grade|mark|result|percent|average|mean\b|%|sis\b).*|.*total"
)
TITLE = re.compile(r"(.*?)\s*(?:(?:/|out of)\s*(\d+)|\((\d+) ?(?:pts?|points?|marks?)\))?", re.DOTALL)
FULL_MARKS = re.compile(r"(max(imum)?|full|possible|points|marks|score|out of|\W)+")
FOOTER = re.compile(r"(class|totals?|sum|average|avg|mean|median|percent|correct|\W)+")


def read(source: Source, options: ReadOptions) -> Found | None:
    for sheet in map(_titled, source.sheets):
        student = sheet.choose(options, student=id_column(sheet, *IDS.split("|"))).get("student")
        if questions := _questions(sheet, student, options):
            return _found(sheet, student, questions, options)
    return None


def _found(sheet: Sheet, student: int | None, questions: list[Question], options: ReadOptions) -> Found:
    time = next(iter(roles.candidates(sheet, "time", options)), None)
    quiz = Quiz(sheet, questions, options, student=student, time=time, attempt="attempt", first=0)
    first, labelled = quiz.columns.pop("first"), questions[0].marks > 0
    maximum = first.each(lambda text: FULL_MARKS.fullmatch(text.lower()), bool) & labelled
    footer = first.each(lambda text: FOOTER.fullmatch(text.lower()), bool) & labelled
    if maximum.any():
        stated = [quiz.cells[one.marks].filter(maximum).each(cells.a_number, float)[0] for one in questions]
        quiz.questions = [replace(one, full_marks=marks) for one, marks in zip(questions, stated, strict=True)]
    known = quiz.columns.keys() & {"student", "name", "last_name"}
    if not known and labelled and not "".join(sheet.samples[0]).isdigit():
        quiz.columns["name"] = replace(first, name="1")
    elif not known:
        quiz.columns["student"] = _anonymous(list(quiz.cells.values()))
    empty = (LEFT_BLANK if options.blanks == "wrong" else np.nan, np.nan)
    found = quiz.found(~maximum & ~footer, lambda text: cells.a_score(text) if text else empty)
    found.anonymous = not known and "name" not in quiz.columns
    if student is not None and not {"time", "attempt"} & quiz.columns.keys() and " " in "".join(sheet.samples[student]):
        quiz.refuse_namesakes(found, ~maximum & ~footer)
    return found


def _questions(sheet: Sheet, student: int | None, options: ReadOptions) -> list[Question]:
    """The columns of marks, or none unless this can hardly be anything but a matrix."""
    results = [sheet.keys[at] for at in roles.candidates(sheet, "correct", options)]
    if any(roles.candidates(sheet, role, options) for role in ("item", "skill")) or set(results) - roles.IN_MARKS:
        return []
    others = {student, *sheet.choose(options, **roles.PEOPLE, attempt="attempt", ids=IDS).values()}
    titles = {at: title for at, name in enumerate(sheet.header) if (title := TITLE.fullmatch(name.strip()))}
    marks = {at: _marks(sheet.samples[at]) for at in titles if at not in others and (at or titles[at][1])}
    marks = {
        at: some
        for at, some in marks.items()
        if len(some) > len(sheet.samples[at]) / 2 or NUMBERED.fullmatch(titles[at][1])
    }
    numbered = [at for at in marks if NUMBERED.fullmatch(titles[at][1])]
    chosen = numbered if len(numbered) > 1 else [at for at in marks if not NO_QUESTION.fullmatch(titles[at][1].lower())]
    questions = [Question(titles[at][1], at, float(titles[at][2] or titles[at][3] or "nan")) for at in chosen]
    is_header = all(titles[at][1] for at in marks) and all(_marks(sheet.samples[at][:1]) for at in chosen[:1])
    if len(chosen) < 2 or not is_header or any(re.fullmatch(r"(?i)q(uestion)?\W*\d+", one) for one in sheet.samples[0]):
        return []  # the last has a row for each question, and students across the top
    scaled = options.max_score or any(FULL_MARKS.fullmatch(cell.lower()) for cell in sheet.samples[0])
    scaled = scaled or all(one.full_marks > 0 or np.median(marks[one.marks] or 0) <= 1 for one in questions)
    says_who = chosen[0] == 0 or others != {None}
    return questions if len(numbered) > 1 or options.format or (scaled and says_who) else []


def _marks(texts: list[str]) -> list[float]:
    found = []
    for text in texts:
        with suppress(BadCell):
            found.append(cells.a_score(text)[0])
    return found


def _titled(sheet: Sheet) -> Sheet:
    """If the first row holds marks and no titles, the same table under titles of dkt's own."""
    row = [cell.strip() for cell in sheet.header]
    marks = _marks(row[1:])
    counts = len(marks) > 1 and marks[-1] > 1 and marks == [marks[0] + number for number in range(len(marks))]
    if len(marks) < max(len(row) - 1, 2) or counts or np.isnan(marks).all():
        return sheet
    columns = [_marks([cell, *below]) for cell, below in zip(row, sheet.samples, strict=True)]
    low = [
        len(column) > len(below) / 2 and max(column) <= 1 for column, below in zip(columns, sheet.samples, strict=True)
    ]
    has_ids, has_total = not low[0] and (any(low) or not _marks(row[:1])), all(low[1:-1]) and not low[-1]
    header = (
        ["student"] * has_ids + [f"Q{at + 1}" for at in range(len(row) - has_ids - has_total)] + ["total"] * has_total
    )

    def load(indexes: list[int]) -> list[pa.ChunkedArray]:
        below = (pa.chunked_array([one]).cast(pa.string()).chunks for one in sheet.load(indexes))
        return [pa.chunked_array([pa.array([row[at]]), *rest]) for at, rest in zip(indexes, below, strict=True)]

    def place(at: int) -> str:
        return sheet.place(at - 1) if at else f"{sheet.name}, first row"

    return Sheet(sheet.name, header, load, place, lambda: [row, *sheet.top()])


def _anonymous(marks: list[Column]) -> Column:
    """Students named after the content, so that the first of one file is not the first of another."""
    digest = hashlib.blake2b(repr(joined(",", *marks).values.to_pylist()).encode(), digest_size=4).hexdigest()
    return Column("row", pa.array([f"{digest}-{row + 1:06d}" for row in marks[0].rows]), marks[0].place, marks[0].rows)
