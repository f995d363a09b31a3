"""Gradescope's scores of one assignment, with a column for each question, such as `1: Limits (2.0 pts)`."""

import re

from dkt.ingest import cells
from dkt.ingest.documents.delimited import Delimited
from dkt.ingest.documents.sheet import Document
from dkt.ingest.export import Found
from dkt.ingest.options import ReadOptions
from dkt.ingest.quiz import Question, Quiz, id_column

NAME = "gradescope"
QUESTION = re.compile(r"\s*(\d.*?)\s*\((\d+(?:[.,]\d+)?) pts?\)\s*", re.DOTALL | re.IGNORECASE)


def read(document: Document, options: ReadOptions) -> Found | None:
    sheet = document.sheet(lambda sheet: "totalscore" in sheet.keys and any(map(QUESTION.fullmatch, sheet.header)))
    if not sheet:
        return None
    if isinstance(document, Delimited) and (status := sheet.find("status")):
        sheet = document.padded(sheet, status, "Missing")
    found = {at: match for at, name in enumerate(sheet.header) if (match := QUESTION.fullmatch(name))}
    questions = [Question(one[1], at, cells.a_number(one[2])) for at, one in found.items()]
    quiz = Quiz(sheet, questions, options, student=id_column(sheet, "email", "sid"), time="submission time")
    return quiz.found(quiz="numbered")
