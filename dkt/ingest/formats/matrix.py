"""A teacher's own table of marks: a row for each student and a column for each question."""

import hashlib
import re
from collections import Counter
from contextlib import suppress
from dataclasses import replace
from functools import reduce
from itertools import chain
from operator import or_
from statistics import median

import numpy as np
import pyarrow as pa

from dkt.errors import BadInput
from dkt.ingest import cells, roles
from dkt.ingest.column import BadCell, Column, joined
from dkt.ingest.documents.sheet import Document, Sheet
from dkt.ingest.export import Found
from dkt.ingest.options import ReadOptions
from dkt.ingest.quiz import LEFT_BLANK, NUMBERED, Question, Quiz, id_column

NAME = "matrix"
IDS = "student id|user id|id|sid|student number|id number|username|login|@|student|user|learner|pupil"
# Q1 /2, Q1 (2 pts), Q1 [2]
TITLE = re.compile(r"(?s)(.*?)\s*(?:(?:\s/|out of|[(\[])\s*(\d+)(?: ?(?:pts?|points?|marks?)[)\]]|\])?)?")
SUMS = "totals?|sum|average|avg|mean|median|percent|correct|summe|gesamt|durchschnitt|mittelwert|moyenne|promedio"
TOTAL = re.compile(rf"(?i)(overall|final|score|grade|marks?|result|sis|number correct|{SUMS})\b[^?]*|.*(total|%)[^?]*")
OF_THE_STUDENT = re.compile(r"(?i)gender|sex|(fe)?male|age|year|pass(ed)?|present|absent|late|completed?|submitted")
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
QUESTION = re.compile(r"(?i)(q|question|item)\W*\d+")


def read(document: Document, options: ReadOptions) -> Found | None:
    for number, sheet in enumerate(document.sheets):
        if _holds_marks(sheet.header):
            if number:
                return None  # the header is behind us, and was none of a matrix
            sheet = _titled(sheet)
        student = sheet.choose(options, student=id_column(sheet, *IDS.split("|"))).get("student")
        of_marks = _columns_of_marks(sheet, student, options) if _could_be_header(sheet, options) else []
        if questions := _questions(sheet, of_marks, options):
            found = _found(sheet, student, questions, options)
            if others := ", ".join(str(one.marks + 1) for one in of_marks if one not in questions):
                found.findings.inform(
                    "columns", f"A matrix's columns of totals or other numbers were left out: {others}."
                )
            return found
    return None


def _found(sheet: Sheet, student: int | None, questions: list[Question], options: ReadOptions) -> Found:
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
    anonymous = not named and (not has_labels or _counts(sheet.samples[0][:2], 0, 1))  # as R and pandas do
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
    if len(marks := _marks(said)) == len(said) and any(mark != 1 for mark in marks if mark >= 0):
        raise BadInput(
            f"{quiz.sheet.name} has a row with the key, so its cells are responses. A matrix needs marks, such as 1 "
            "for right and 0 for wrong. If they are marks, remove that row."
        )


def _could_be_header(sheet: Sheet, options: ReadOptions) -> bool:
    """Not that of a table with a row per answer, nor of one with a row per question and students across the top."""
    results = {sheet.keys[at] for at in roles.candidates(sheet, "correct", options)}
    if sum(bool(QUESTION.fullmatch(name)) for name in sheet.header) > 1:
        results -= {"correct"}  # a total
    per_answer = results - roles.IN_MARKS or any(roles.candidates(sheet, role, options) for role in ("item", "skill"))
    if len(sheet.header) < 2 or per_answer or any(map(QUESTION.fullmatch, sheet.samples[0])):
        return False
    if {"currentscore", "sisuserid"} <= set(sheet.keys) or sum(name.endswith("maxpoints") for name in sheet.keys) > 1:
        return False  # the gradebook of Canvas or of Gradescope, whose columns are whole assignments
    if any(re.search(r"\d /\d+[.,]\d\d$", name) for name in sheet.header):
        return False  # a Moodle report whose columns were moved, with its grade among the questions
    # A Google Form's sheet has a score like `3 / 5`, and then responses, which may be true, false or numbers.
    return "score" not in sheet.keys or " / " not in "".join(sheet.samples[sheet.keys.index("score")])


def _columns_of_marks(sheet: Sheet, student: int | None, options: ReadOptions) -> list[Question]:
    """None if the row is no header."""
    people = {student, *sheet.choose(options, **roles.PEOPLE, attempt="attempt", ids=IDS).values()} - {None}
    questions = []
    for at, (name, samples) in enumerate(zip(sheet.header, sheet.samples, strict=True)):
        title, full_marks = TITLE.fullmatch(name.strip()).groups("nan")  # type: ignore[union-attr]
        of_marks = len(_marks(samples)) > len(samples) / 2 or (not samples and NUMBERED.fullmatch(title))
        if at in people or not (of_marks or QUESTION.fullmatch(title)) or (not at and not title):
            continue
        questions.append(Question(title, at, float(full_marks)))
    row = slice(-1, None) if any(map(TOPICS.fullmatch, chain(*sheet.samples[:3]))) else slice(1)
    below = [cell for one in questions for cell in sheet.samples[one.marks][row]]
    titles = [str(one.item) for one in questions if not OF_THE_STUDENT.fullmatch(str(one.item))]
    numbers = [number for number in _marks(titles) if number >= 0]
    if not all(one.item for one in questions) or len(_marks(below)) < len(below) / 2:
        return []  # a title above the header
    has_titles = any(re.fullmatch(r"(?i)\d+[a-z]|q\d+", title) for title in titles)  # as in 1a, 1b, 2
    from_one = len(numbers) >= 2 and (1 <= numbers[0] < 2 or _is_from_pandas(sheet.header))
    if numbers and (numbers != sorted(set(numbers)) or not (has_titles or from_one)):
        return []  # a student's row below it
    return questions


def _questions(sheet: Sheet, of_marks: list[Question], options: ReadOptions) -> list[Question]:
    """None, unless their titles or their marks leave little doubt that they are questions."""
    titles = {str(one.item) for one in of_marks if NUMBERED.fullmatch(str(one.item))}
    # Q1_time is about Q1.
    of_marks = [one for one in of_marks if re.sub(r"[\W_]+[^\W\d]{2,}$", "", str(one.item)) not in titles - {one.item}]
    numbered = [one for one in of_marks if one.item in titles]
    if len(numbered) > max(len(of_marks) / 2, 1):
        return _without_subtotals(numbered)
    questions = [one for one in of_marks if not any(name.fullmatch(str(one.item)) for name in (TOTAL, OF_THE_STUDENT))]
    if len(questions) < 2:
        return []
    shares = all(one.full_marks > 0 or median(_marks(sheet.samples[one.marks]) or [0]) <= 1 for one in questions)
    scale_known = shares or options.max_score or any(map(FULL_MARKS.fullmatch, chain(*sheet.samples[:3])))
    # Words beside a first column of unknown things may be students' names across the top.
    rows_are_students = not questions[0].marks or sheet.choose(options, **roles.PEOPLE, student=IDS + "|email")
    return questions if options.format or (scale_known and rows_are_students) else []


def _without_subtotals(numbered: list[Question]) -> list[Question]:
    """Those such as `1` beside `1a` and `1b`, and `Part 1` or `Year 7` among Q1, Q2 and Q3."""
    parts = Counter(part[1] for one in numbered if (part := re.fullmatch(r"(.*\d)([._]\d+|[a-z])", str(one.item))))
    questions = [one for one in numbered if parts[str(one.item)] < 2]
    called_so = [one for one in questions if QUESTION.match(str(one.item))]
    return called_so if len(called_so) > len(questions) / 2 else questions


def _marks(texts: list[str]) -> list[float]:
    """Of those texts that are marks."""
    found = []
    for text in texts:
        with suppress(BadCell):
            found.append(cells.a_score(text)[0])
    return found


def _counts(row: list[str], *starts: int) -> bool:
    texts = [cell.strip() for cell in row]
    return len(row) > 1 and any(texts == [str(start + number) for number in range(len(row))] for start in starts)


def _is_from_pandas(header: list[str]) -> bool:
    return len(header) > 2 and _counts(header if header[0] else header[1:], 0)


def _holds_marks(row: list[str]) -> bool:
    """Whether this is a student's row. `1, 2, 3` are titles."""
    marks = _marks([cell.strip() for cell in row[1:]])
    are_titles = _counts(row, 1) or _counts(row[1:], 1) or _is_from_pandas(row)
    return len(marks) == len(row) - 1 > 1 and not (np.isnan(marks).all() or are_titles)


def _titled(sheet: Sheet) -> Sheet:
    """The same table, with its first row, under titles of dkt's own."""
    row = [cell.strip() for cell in sheet.header]
    columns = [[cell, *below] for cell, below in zip(row, sheet.samples, strict=True)]
    up_to_one = [len(_marks(column)) > len(column) / 2 and max(_marks(column)) <= 1 for column in columns]
    has_ids = not _marks(row[:1]) or (not up_to_one[0] and any(up_to_one))
    has_total = all(up_to_one[1:-1]) and not up_to_one[-1]
    titles = [f"Q{number + 1}" for number in range(len(row) - has_ids - has_total)]
    header = ["student"] * has_ids + titles + ["total"] * has_total

    def load(indexes: list[int]) -> list[pa.ChunkedArray]:
        below = (pa.chunked_array([one]).cast(pa.string()).chunks for one in sheet.load(indexes))
        return [pa.chunked_array([pa.array([row[at]]), *rest]) for at, rest in zip(indexes, below, strict=True)]

    def place(at: int) -> str:
        return sheet.place(at - 1) if at else f"{sheet.name}, first row"

    return Sheet(sheet.name, header, load, place, lambda: [row, *sheet.top()])


def _anonymous(marks: list[Column]) -> Column:
    """Students named after the content, so that the first of one file is not the first of another."""
    digest = hashlib.blake2b(repr(joined(",", *marks).values.to_pylist()).encode(), digest_size=4).hexdigest()
    return replace(
        marks[0], name="row", values=pa.array([f"{digest}-{row + 1:06d}" for row in marks[0].rows], pa.string())
    )
