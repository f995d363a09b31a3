"""Brightspace's Attempt Details: a row for each option of each question, and each repeats the question's score."""

from dkt.ingest.documents.sheet import Document
from dkt.ingest.export import Found
from dkt.ingest.options import ReadOptions
from dkt.ingest.quiz import Question, Quiz, id_column

NAME = "brightspace"


def read(document: Document, options: ReadOptions) -> Found | None:
    sheet = document.sheet(lambda sheet: {"qtext", "answermatch", "score", "outof"} <= set(sheet.keys))
    if not sheet:
        return None
    text, marks, possible = map(sheet.keys.index, ("qtext", "score", "outof"))
    question = Question(text, marks, more={"possible": possible})
    usual = {"student": id_column(sheet, "username", "org defined id"), "time": "attempt end", "attempt": "attempt"}
    return Quiz(sheet, [question], options, **usual, group=None).found(has_copies=True)
