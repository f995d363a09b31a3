"""Which rows of a matrix are students', and what the others say."""

import hashlib
import re
from dataclasses import replace
from functools import reduce
from operator import or_

import numpy as np
import pyarrow as pa

from dkt.errors import BadInput
from dkt.ingest import cells, roles
from dkt.ingest.column import Column, joined
from dkt.ingest.documents.sheet import Sheet
from dkt.ingest.export import Found
from dkt.ingest.formats.matrix.untitled import counts, marks_among
from dkt.ingest.options import ReadOptions
from dkt.ingest.quiz import LEFT_BLANK, Question, Quiz

SUMS = "totals?|sum|average|avg|mean|median|percent|correct|summe|gesamt|durchschnitt|mittelwert|moyenne|promedio"
# What a row has in place of a student, if it is no student's. Max alone is a student.
FULL_MARKS = re.compile(
    r"(?i)(?!max$)(total(?=.*(possible|available)))?"
    r"(\W*(max(imum)?|full|possible|available|worth|points|marks|score|out of))+\W*"
)
KEY = re.compile(r"(?i)((answer )?key|(correct )?answers?|solutions?)\W*")
TOPICS = re.compile(r"(?i)(topic|skill|standard|objective|concept)s?\W*")
FOOTER = re.compile(
    rf"(?i)(\W*(class|question|item|number|points|marks|score|{SUMS}"
    r"|(difficulty|facility|discrimination)( index)?|st(an?dar)?d?\W*dev(iation)?))+\W*"
)


def found_in(sheet: Sheet, student: int | None, questions: list[Question], options: ReadOptions) -> Found:
    name = sheet.find(*roles.PEOPLE["name"].split("|"), "student")
    usual = {"name": None if name == student else name, "time": roles.dates_column(sheet), "attempt": "attempt"}
    quiz = Quiz(sheet, questions, options, student=student, first=0, **usual)
    first, has_labels = quiz.columns.pop("first"), questions[0].marks > 0
    labels = _row_labels(quiz, first) if has_labels else []

    def labelled(label: re.Pattern[str]) -> np.ndarray:
        return reduce(or_, (column.each(label.fullmatch, bool) for column in labels), np.zeros(len(quiz.rows), bool))

    maximum, key, topics = map(labelled, (FULL_MARKS, KEY, TOPICS))
    of_students = ~(maximum | key | topics | labelled(FOOTER))
    if key.any():
        _refuse_responses(quiz, key)
    if maximum.any():
        stated = [quiz.cells[one.marks].filter(maximum).each(cells.a_number, float)[0] for one in questions]
        quiz.questions = [replace(one, full_marks=marks) for one, marks in zip(questions, stated, strict=True)]

    named = bool(quiz.columns.keys() & {"student", "name", "first_name", "last_name"})
    anonymous = not named and (not has_labels or counts(sheet.samples[0][:2], 0, 1))  # as R and pandas do
    if anonymous:
        quiz.columns["student"] = _anonymous(list(quiz.cells.values()))
    elif not named:
        quiz.columns["name"] = replace(first, name="1")

    def score(text: str) -> tuple[float, float]:
        marks, full_marks = cells.a_score(text)
        if text and marks != cells.BLANK:
            return marks, full_marks
        return LEFT_BLANK if options.blanks == "wrong" else np.nan, np.nan

    found = quiz.found(of_students, score, anonymous=anonymous)
    if topics.any():
        found.findings.inform("skills", "A matrix's row of topics was left out. Give them with --skills FILE.")
    by_name = student is not None and not re.search(r"[\d@]", "".join(sheet.samples[student]))
    if by_name and not {"time", "attempt"} & quiz.columns.keys():
        quiz.refuse_namesakes(found, of_students)
    return found


def _row_labels(quiz: Quiz, first: Column) -> list[Column]:
    """The columns that may say that a row is no student's. A surname such as Key has a first name beside it."""
    names = [quiz.columns[role] for role in ("first_name", "last_name") if role in quiz.columns]
    others = [quiz.columns[role] for role in ("student", "name") if role in quiz.columns]
    return [joined(" ", *names) if names else first, *others]


def _refuse_responses(quiz: Quiz, key: np.ndarray) -> None:
    """Under a key such as `true, false, true`, the cells are what students said, which look just like marks."""
    said = [column.filter(key).each(str, object)[0] for column in quiz.cells.values()]
    if len(marks := marks_among(said)) == len(said) and any(mark != 1 for mark in marks if mark >= 0):
        raise BadInput(
            f"{quiz.sheet.name} has a row with the key, so its cells are responses. A matrix needs marks, such as 1 "
            "for right and 0 for wrong. If they are marks, remove that row."
        )


def _anonymous(marks: list[Column]) -> Column:
    """Students named after the content, so that the first of one file is not the first of another."""
    digest = hashlib.blake2b(repr(joined(",", *marks).values.to_pylist()).encode(), digest_size=4).hexdigest()
    return replace(
        marks[0], name="row", values=pa.array([f"{digest}-{row + 1:06d}" for row in marks[0].rows], pa.string())
    )
