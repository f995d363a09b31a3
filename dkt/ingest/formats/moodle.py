"""Moodle's quiz Grades report, in any language: the columns are found by their places and their `/1.00`."""

import hashlib
import math
import re

import numpy as np
import pyarrow as pa
import pyarrow.compute as pc

from dkt.errors import BadInput
from dkt.ingest import cells
from dkt.ingest.column import BadCell, Column
from dkt.ingest.export import Part
from dkt.ingest.options import ReadOptions
from dkt.ingest.quiz import answer_rows
from dkt.ingest.sources.sheet import Sheet, Source
from dkt.ingest.times import times

NAME = "moodle"
GRADE = re.compile(r"[^\d/]{1,40}/\s*\d+([.,]\d+)?")
QUESTION = re.compile(r"[^\d/]{0,40}(\d[^/]{0,20}?)\s*/\s*(\d+(?:[.,]\d+)?)")
RESPONSE = re.compile(r"\D{1,40}\d+")
# Before the grade come two columns of names at least, then the state, the start, the end and the duration.
BEFORE_GRADE = 6


def read(source: Source, options: ReadOptions) -> Part | None:
    sheet = source.sheet(_is_header)
    if not sheet:
        return None
    questions = {index: match for index, name in enumerate(sheet.header) if (match := QUESTION.fullmatch(name.strip()))}
    if not questions:
        raise BadInput(
            f"{sheet.name} is a Moodle report with no marks for each question, such as the Responses report. "
            "Download Results > Grades, with Marks for each question set to Yes."
        )
    # The total of a part of the quiz, such as `Part 1/5.00`, lacks the space that a question has before its slash.
    questions = {index: match for index, match in questions.items() if re.search(r"\s/", match[0])} or questions
    grade = _grade(sheet) or 0
    start, end = sheet.find("started on", "started"), sheet.find("completed")
    if start is None or end is None:
        start, end = grade - 3, grade - 2
    identity = [index for index in range(len(sheet.header)) if index not in questions and index not in (start, end)]
    columns = sheet.read({index: index for index in [*identity, start, end, *questions]})

    notes: list[str] = []
    student = _student(sheet, {index: columns[index] for index in identity}, options, notes)
    students = cells.ids(student)
    # One column, so that the starts and the ends together show whether the day or the month comes first.
    count = len(students)
    both = pa.chunked_array([pa.chunked_array([columns[index].text()]).combine_chunks() for index in (end, start)])
    moments = times(Column(columns[end].name, both, lambda row: student.place(row % count)), options, notes)
    ended, started = moments[:count], moments[count:]

    finished = ended.is_valid().to_numpy(zero_copy_only=False)
    shares = []
    for index, match in questions.items():
        full_marks = cells.a_number(match[2]) or math.nan
        shares.append(columns[index].filter(finished).each(_mark, float) / full_marks)
    attempts = {"student": students, "time": ended, "step": cells.steps(ended, started)}
    attempts = {name: values.filter(finished) for name, values in attempts.items()}
    return Part(
        answer_rows(attempts, [f"Q{match[1]}" for match in questions.values()], shares, options),
        NAME,
        {"student": student.name, "time": columns[end].name, "correct": "each question's mark"},
        dropped={"not a finished attempt": int((~finished).sum()) * len(questions)},
        notes=notes,
        quiz=_quiz_name(students, started, len(questions)),
    )


def _grade(sheet: Sheet) -> int | None:
    return next(
        (index for index, name in enumerate(sheet.header) if "/" in name and GRADE.fullmatch(name.strip())), None
    )


def _is_header(sheet: Sheet) -> bool:
    grade = _grade(sheet)
    if grade is None:
        return False
    if sheet.find("completed") is not None and sheet.find("started on", "started") is not None:
        return True
    after = [name.strip() for name in sheet.header[grade + 1 :]]
    return grade >= BEFORE_GRADE and any(QUESTION.fullmatch(name) or RESPONSE.fullmatch(name) for name in after)


def _student(sheet: Sheet, columns: dict[int, Column], options: ReadOptions, notes: list[str]) -> Column:
    """The email address, which its @ gives away in any language; else another id; else the name."""
    if (named := sheet.named("student", options)) in columns:
        return columns[named or 0]
    at_signs = {index: pc.sum(pc.match_substring(column.text(), "@")).as_py() or 0 for index, column in columns.items()}
    if at_signs[email := max(at_signs, key=lambda index: (at_signs[index], "mail" in sheet.keys[index]))]:
        return columns[email]
    for name in ("username", "id number", "email address"):
        if (index := sheet.find(name)) in columns and cells.ids(columns[index or 0]).is_valid().true_count:
            return columns[index or 0]
    notes.append("A Moodle report has no email addresses, so students of one name are one. See --column student=NAME.")
    last, first = list(columns.values())[:2]
    full_name = pc.binary_join_element_wise(first.text(), last.text(), " ")
    return Column(f"{first.name} and {last.name}", full_name, first.place)


def _mark(text: str) -> float:
    """Words, such as `Requires grading` in any language, are no mark."""
    try:
        return cells.a_number(text.removeprefix("'"))  # Moodle guards a minus sign against spreadsheets
    except BadCell:
        if re.search(r"\d", text):
            raise
        return math.nan


def _quiz_name(students: pa.DictionaryArray, started: pa.Array, questions: int) -> str:
    """After the quiz's first attempt, which stays the same as the report grows, is regraded or is sorted anew."""
    first = pc.min(started)
    if not first.is_valid:
        return "quiz"
    student = min(students.filter(pc.equal(started, first)).cast(pa.string()).fill_null("").to_pylist())
    # Two bytes tell apart quizzes that opened on one day, and are too few to tell who the student was.
    digest = hashlib.blake2b(f"{first.as_py()} {student} {questions}".encode(), digest_size=2).hexdigest()
    return f"quiz-{np.datetime64(first.as_py(), 'us').astype('datetime64[D]')}-{digest}"
