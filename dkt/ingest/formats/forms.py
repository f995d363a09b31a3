"""Quizzes of Google Forms and Microsoft Forms. A question has three columns: the response, its points and feedback."""

import re

from dkt.ingest.documents.sheet import Document, Sheet
from dkt.ingest.export import Found
from dkt.ingest.options import ReadOptions
from dkt.ingest.quiz import Question, Quiz, id_column

NAME = "forms"
# In any language: `2+2? [Score]` from Google, and `Points - 2+2?` from Microsoft.
GOOGLE, MICROSOFT = r"{} \[[^\]]+\]", r"[^\d-]+ - {}"


def read(document: Document, options: ReadOptions) -> Found | None:
    if sheet := document.sheet(lambda sheet: _questions(sheet, GOOGLE)):
        student = id_column(sheet, "username", "email address", "@")
        return Quiz(
            sheet, _questions(sheet, GOOGLE), options, student=student, time=sheet.find("timestamp") or 0
        ).found()
    if sheet := document.sheet(lambda sheet: _questions(sheet, MICROSOFT)):
        student, time = id_column(sheet, "email", "@"), sheet.find("completion time") or 2
        name = id_column(sheet, "name")  # empty in a form that is open to anyone
        quiz = Quiz(sheet, _questions(sheet, MICROSOFT), options, student=student, time=time, name=name)
        return quiz.found(best_is_full=True)
    return None


def _questions(sheet: Sheet, shape: str) -> list[Question]:
    names = [name.strip() for name in sheet.header]
    return [
        Question(text, at + 1, more={"response": at})
        for at, text in enumerate(names[:-1])
        if at > 1 and text and text in names[at + 1] and re.fullmatch(shape.format(re.escape(text)), names[at + 1])
    ]
