"""The Student Analysis of a Canvas quiz, Classic or New. Its headers repeat, so questions are found by their places."""

import re

import pyarrow as pa

from dkt.errors import BadInput
from dkt.ingest import cells
from dkt.ingest.documents.sheet import Document, Sheet
from dkt.ingest.export import Found
from dkt.ingest.options import ReadOptions
from dkt.ingest.quiz import Question, Quiz

NAME = "canvas-quiz"
QUESTION = re.compile(r"\s*(\d+):(?:\s|$)(.*)", re.DOTALL)
POINTS = re.compile(r"\s*(\d+(?:[.,]\d+)?)?(\.\d+)?\s*")  # pandas numbers the repeats of a header: 1.0.1


def read(document: Document, options: ReadOptions) -> Found | None:
    if sheet := document.sheet(lambda sheet: {"itemid", "itemtype", "earnedpoints"} <= set(sheet.keys)):
        return _new(sheet, options)
    if sheet := document.sheet(lambda sheet: _questions(sheet, options)):
        return _classic(sheet, options)
    return None


def _new(sheet: Sheet, options: ReadOptions) -> Found:
    """Each question has the columns ItemID, ItemType, its text, EarnedPoints and Status."""
    starts = [at for at, name in enumerate(sheet.keys) if re.fullmatch(r"itemid\d*", name)]
    if not all("".join(sheet.keys[at + 3 : at + 4]).startswith("earnedpoints") for at in starts):
        raise BadInput(
            f"{sheet.name}: EarnedPoints must be three columns after ItemID. Use the file as Canvas wrote it."
        )
    questions = []
    for at in starts:
        status = {"status": at + 4} if "".join(sheet.keys[at + 4 : at + 5]).startswith("status") else {}
        questions.append(Question(at, at + 3, text=sheet.header[at + 2], more={"response": at + 2} | status))
    quiz = Quiz(sheet, questions, options, student="id", time="submitted", attempt="attempt", total="points possible")
    totals = cells.scores(quiz.columns.pop("total"))[0] if "total" in quiz.columns else list[float]()
    return quiz.found(quiz="named", best_is_full=True, total=max((one for one in totals if one > 0), default=None))


def _classic(sheet: Sheet, options: ReadOptions) -> Found:
    questions = _questions(sheet, options)
    marks = [question.marks for question in questions]
    for index, name in enumerate(sheet.header):  # a header that was edited must not lose its question unnoticed
        is_points = name.strip() and POINTS.fullmatch(name)
        if (QUESTION.match(name) and index + 1 not in marks) or (is_points and index not in marks):
            raise BadInput(
                f"{sheet.name}, column {index + 1}: a question needs two columns, headed by `id: text` and by its "
                "points. Use the file as Canvas wrote it."
            )
    time, attempt, before = sheet.find("submitted"), sheet.find("attempt"), marks[0] - 2
    if time is None:  # another language
        time, attempt = (before - 1, before) if "".join(sheet.samples[before]).isdigit() else (before, None)
    quiz = Quiz(sheet, questions, options, student="id", time=time, attempt=attempt)
    newest_first = {} if {"time", "attempt"} & quiz.columns.keys() else {"attempt": pa.array(-quiz.rows)}
    return quiz.found(quiz="named", **newest_first)


def _questions(sheet: Sheet, options: ReadOptions) -> list[Question]:
    questions = []
    for at, name in enumerate(sheet.header[2:-1], 3):
        if (question := QUESTION.match(name)) and (points := POINTS.fullmatch(sheet.header[at])):
            # Canvas gives a blank no points, so the long responses are read only if blanks are to be dropped.
            more = {"response": at - 1} if options.blanks == "drop" else {}
            questions.append(Question(question[1], at, cells.a_number(points[1] or "0"), question[2], more))
    # A row of data could hold one such pair of cells by chance, but would not end in three words.
    totals = [name for name in sheet.keys[questions[-1].marks + 1 :] if name.isalpha()] if questions else []
    return questions if len(totals) >= 3 and not any(name.isdigit() for name in sheet.keys[:3]) else []
