"""The Student Analysis of a Canvas Classic Quiz. Its headers repeat, so questions are found by their places."""

import re

import numpy as np
import pyarrow as pa

from dkt.errors import BadInput
from dkt.ingest import cells
from dkt.ingest.export import Part
from dkt.ingest.options import ReadOptions
from dkt.ingest.quiz import answer_rows
from dkt.ingest.sources.sheet import Sheet, Source
from dkt.ingest.times import times

NAME = "canvas-quiz"
QUESTION = re.compile(r"\s*(\d+):(\s|$)")
POINTS = re.compile(r"\s*(\d+(?:[.,]\d+)?)?(\.\d+)?\s*")  # pandas numbers the repeats of a header: 1.0.1


def read(source: Source, options: ReadOptions) -> Part | None:
    sheet = source.sheet(_questions)
    if not sheet:
        return None
    questions = _questions(sheet)
    _check_pairs(sheet, questions)
    chosen = _attempt_columns(sheet, min(questions) - 1, options)
    wanted: dict[str | int, int] = {**chosen, **{index: index for index in questions}}  # type: ignore[dict-item]
    columns = sheet.read(wanted)

    notes: list[str] = []
    students = cells.ids(columns["student"])
    attempts = {"student": students}
    if "time" in columns:
        attempts["time"] = times(columns["time"], options, notes)
    keys = [attempts["time"]] if "time" in attempts else []
    keys += [cells.whole_numbers(columns["attempt"])] if "attempt" in columns else []
    attempts["step"] = cells.steps(*keys or [pa.array(-np.arange(len(students)))])  # the rows are newest first

    marks = [columns[index].each(cells.a_number, float) for index in questions]
    possible = [points for _, points in questions.values()]
    shares = [mark / (points or np.nan) for mark, points in zip(marks, possible, strict=True)]
    rows = answer_rows(attempts, [item for item, _ in questions.values()], shares, options)
    given = ~np.isnan(np.column_stack(marks)).ravel()
    graded = np.tile(np.array(possible) > 0, len(students))
    dropped = {"question not given": int((~given).sum()), "question with no points": int((given & ~graded).sum())}
    names = sheet.names(chosen) | {"correct": "each question's points"}
    return Part(rows.filter(given & graded), NAME, names, dropped, notes)


def _questions(sheet: Sheet) -> dict[int, tuple[str, float]]:
    """By the column of each question's marks: its id, and its points."""
    questions = {}
    for index, name in enumerate(sheet.header[2:-1], 3):
        if (question := QUESTION.match(name)) and (points := POINTS.fullmatch(sheet.header[index])):
            questions[index] = question[1], cells.a_number(points[1] or "0")
    # A row of data could hold one such pair of cells by chance, but would not end in three words.
    totals = [name for name in sheet.keys[max(questions, default=0) + 1 :] if name.isalpha()] if questions else []
    return questions if len(totals) >= 3 and not any(name.isdigit() for name in sheet.keys[:3]) else {}


def _check_pairs(sheet: Sheet, questions: dict[int, tuple[str, float]]) -> None:
    """A header that was edited must not lose its question unnoticed."""
    for index, name in enumerate(sheet.header):
        is_points = name.strip() and POINTS.fullmatch(name)
        if (QUESTION.match(name) and index + 1 not in questions) or (is_points and index not in questions):
            raise BadInput(
                f"{sheet.name}, column {index + 1}: a question needs two columns, headed by `id: text` and by its "
                "points. Use the file as Canvas wrote it."
            )


def _attempt_columns(sheet: Sheet, first_question: int, options: ReadOptions) -> dict[str, int]:
    time, attempt = sheet.find("submitted"), sheet.find("attempt")
    if time is None:  # another language
        before = sheet.first_row[first_question - 1 : first_question]
        numbered = bool(before) and before[0].strip().isdigit()
        time, attempt = (first_question - 2, first_question - 1) if numbered else (first_question - 1, None)
    chosen = sheet.choose(options, student=sheet.find("id"), time=time, attempt=attempt)
    if "student" not in chosen:
        raise BadInput(
            f"{sheet.name} has no column id. An anonymous survey cannot be traced; "
            "otherwise name the students' column with --column student=NAME."
        )
    return chosen
