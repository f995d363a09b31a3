"""Moodle's quiz Grades report, in any language: the columns are found by their places and their `/1.00`."""

import math
import re

from dkt.errors import BadInput
from dkt.ingest import cells
from dkt.ingest.column import cell_text
from dkt.ingest.documents.sheet import Document, Sheet
from dkt.ingest.export import Found
from dkt.ingest.options import ReadOptions
from dkt.ingest.quiz import LEFT_BLANK, Question, Quiz, id_column

NAME = "moodle"
GRADE = re.compile(r"[^\d/]{1,40}(/\s*\d+([.,]\d+)?|\d+00)")  # Grade/10.00, or in JSON grade1000
QUESTION = re.compile(r"[^\d/]{0,40}(\d[^/]{0,20}?)\s*/\s*(\d+(?:[.,]\d+)?)")
RESPONSE = re.compile(r"\D{1,40}\d+")
# Before the grade come two columns of names at least, then the state, the start, the end and the duration.
BEFORE_GRADE = 6


def read(document: Document, options: ReadOptions) -> Found | None:
    sheet = document.sheet(_grade)
    if not sheet:
        return None
    grade = _grade(sheet)
    questions = _questions(sheet) or _questions_in_json(sheet, grade)
    if not questions:
        raise BadInput(
            f"{sheet.name} is a Moodle report with no marks for each question, such as the Responses report. "
            "Download Results > Grades, with Marks for each question set to Yes."
        )
    places = {"last_name": 0, "first_name": 1, "started": grade - 3, "time": grade - 2}
    student = id_column(sheet, "@", "username", "id number", "email address")
    usual = {"started": "started on|started", "time": "completed"} if _is_english(sheet) else places
    quiz = Quiz(sheet, questions, options, student=student, **usual)
    if "time" not in quiz.columns:
        raise BadInput(f"{sheet.name} needs its times, which show the finished attempts. Leave out --column time=.")
    found = quiz.found(~quiz.columns["time"].each(cells.is_missing, bool), _score, quiz="numbered")
    if quiz.columns["started"].each(cells.is_missing, bool)[-2:].sum() == 2:  # a group's average, then the class's
        found.averages = str([_score(cell_text(cell))[0] for cell in quiz.last_row])
    return found


def _is_english(sheet: Sheet) -> bool:
    return sheet.find("completed") is not None and sheet.find("started on", "started") is not None


def _grade(sheet: Sheet) -> int:
    """The column of the grade if this is the header of a quiz report, else 0."""
    names = [name.strip() for name in sheet.header]
    grade = next((at for at, name in enumerate(names) if GRADE.fullmatch(name)), 0)
    if _is_english(sheet):
        return grade or next((at for at, name in enumerate(sheet.keys) if re.fullmatch(r"grade\d+", name)), 0)
    questions = any(QUESTION.fullmatch(name) or RESPONSE.fullmatch(name) for name in names[grade + 1 :])
    return grade if grade >= BEFORE_GRADE and questions else 0


def _questions(sheet: Sheet) -> list[Question]:
    found = {at: match for at, name in enumerate(sheet.header) if (match := QUESTION.fullmatch(name.strip()))}
    # The total of a part of the quiz, such as `Part 1/5.00`, lacks the space that a question has before its slash.
    found = {at: match for at, match in found.items() if re.search(r"\s/", match[0])} or found
    return [Question(f"Q{one[1]}", at, cells.a_number(one[2]), one[0].split("/")[0]) for at, one in found.items()]


def _questions_in_json(sheet: Sheet, grade: int) -> list[Question]:
    """A JSON download has `q1143` for `Q. 1 /1.43`. The marks show how many of the digits are decimals."""
    marks = (cell for column in sheet.samples[grade + 1 :] for cell in column)
    decimals = next((len(match[1]) for cell in marks if (match := re.fullmatch(r"\d+[.,](\d\d+)", cell))), 2)
    found = [re.fullmatch(rf"\D+{number}(\d{{3,}})", name) for number, name in enumerate(sheet.keys[grade + 1 :], 1)]
    return [
        Question(f"Q{number}", grade + number, int(match[1]) / 10**decimals, f"Q. {number}")
        for number, match in enumerate(found, 1)
        if match
    ]


def _score(text: str) -> tuple[float, float]:
    """A dash is a question left blank. Words, such as `Requires grading` in any language, are no mark."""
    text = text.removeprefix("'")  # Moodle guards a minus sign against spreadsheets
    return LEFT_BLANK if text == "-" else cells.a_number(text) if re.search(r"\d", text) else math.nan, math.nan
