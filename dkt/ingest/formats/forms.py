"""Quizzes of Google Forms and Microsoft Forms. A question has three columns: the response, its points and feedback."""

import re

from dkt.ingest import cells
from dkt.ingest.documents.sheet import Document, Sheet
from dkt.ingest.export import Found
from dkt.ingest.options import ReadOptions
from dkt.ingest.quiz import Question, Quiz, id_column

NAME = "forms"
# In any language: `2+2? [Score]` from Google, and `Points - 2+2?` from Microsoft.
GOOGLE, MICROSOFT = r"{} (\[[^\]]+\])", r"([^\d-]+ [-–]) {}"
UNTITLED = re.compile(r"(?i)((untitled )?question ?\d*)?")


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
    """Found by the word for points, since a title may be missing, cut short or numbered in only some of its columns."""
    names = [" ".join(name.split()) for name in sheet.header]
    if not (word := _first_word(names, shape, 1)):
        return []
    choices = [_marked(names, word, 1)]
    if word := _first_word(names, shape, 2):  # the points may come after the feedback
        choices.append(_marked(names, word, 2))

    def scores(questions: list[Question]) -> int:
        return sum(bool(cells.NUMBER.match(cell)) for one in questions for cell in sheet.samples[one.marks])

    return max(choices, key=scores)


def _first_word(names: list[str], shape: str, distance: int) -> str | None:
    """What the first question that has a title adds to it, this many columns on."""
    for title, later in zip(names[2:], names[2 + distance :], strict=False):
        if title and title in later and (match := re.fullmatch(shape.format(re.escape(title)), later)):
            return match[1]
    return None


def _marked(names: list[str], word: str, distance: int) -> list[Question]:
    questions: list[Question] = []
    for at in range(2 + distance, len(names)):
        # Where a title holds the word too, the column of its points holds it more often than those beside it.
        if names[at].count(word) > max(name.count(word) for name in [names[at - 1], *names[at + 1 : at + 2]]):
            title = names[at - distance]
            item = f"Question {len(questions) + 1}" if UNTITLED.fullmatch(title) else title
            questions.append(Question(item, at, more={"response": at - distance}))
    return questions
