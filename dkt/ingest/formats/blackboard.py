"""Blackboard's test results, by user or by question and user. `Question ID 1` is only a place in a shuffled test."""

import pyarrow as pa

from dkt.ingest.documents.sheet import Document, Sheet
from dkt.ingest.export import Found
from dkt.ingest.options import ReadOptions
from dkt.ingest.quiz import Question, Quiz
from dkt.sorting import groups, occurrences

NAME = "blackboard"
COLUMNS = ("question", "autoscore", "answer", "possiblepoints", "manualscore")


def read(document: Document, options: ReadOptions) -> Found | None:
    sheet = document.sheet(_questions)
    if not sheet:
        return None
    quiz = Quiz(sheet, _questions(sheet), options, student="username", place="question id")
    if not {"student", "place"} <= quiz.columns.keys():
        return quiz.found()
    # By question and user: a student's next attempt begins when a place comes round again.
    places = groups(quiz.columns["student"].distinct()[0], quiz.columns.pop("place").distinct()[0])
    return quiz.found(attempt=pa.array(occurrences(places)))


def _questions(sheet: Sheet) -> list[Question]:
    questions = []
    for number in [name.removeprefix("autoscore") for name in sheet.keys if name.startswith("autoscore")]:
        if all(name + number in sheet.keys for name in COLUMNS):
            text, marks, response, possible, manual = (sheet.keys.index(name + number) for name in COLUMNS)
            questions.append(Question(text, marks, more={"response": response, "possible": possible, "manual": manual}))
    return questions
