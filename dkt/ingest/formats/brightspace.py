"""Brightspace's Attempt Details: a row for each option of each question, and each repeats the question's score."""

import numpy as np
import pyarrow as pa
import pyarrow.compute as pc

from dkt.ingest.column import Column, joined
from dkt.ingest.documents.sheet import Document
from dkt.ingest.export import Found
from dkt.ingest.options import ReadOptions
from dkt.ingest.quiz import Question, Quiz, id_column
from dkt.sorting import groups

NAME = "brightspace"


def read(document: Document, options: ReadOptions) -> Found | None:
    sheet = document.sheet(lambda sheet: {"qtext", "answermatch", "score", "outof"} <= set(sheet.keys))
    if not sheet:
        return None
    text, marks, possible = map(sheet.keys.index, ("qtext", "score", "outof"))
    question = Question(text, marks, more={"possible": possible})
    usual = {"student": id_column(sheet, "username", "org defined id"), "time": "attempt end", "attempt": "attempt"}
    quiz = Quiz(sheet, [question], options, **usual, group=None, number="q", section="section")
    if numbers := [quiz.columns.pop(role) for role in ("section", "number") if role in quiz.columns]:
        attempt = [quiz.columns[role] for role in ("student", "attempt") if role in quiz.columns]
        quiz.cells[text] = _told_apart(quiz.cells[text], joined(".", *numbers), attempt)
    handed_in = quiz.columns["time"].each(bool, bool) if "time" in quiz.columns else None
    return quiz.found(handed_in, has_copies=True)


def _told_apart(texts: Column, numbers: Column, attempt: list[Column]) -> Column:
    """A picture may be all that tells two questions apart, and they must not pass for options of one."""
    untitled = pc.binary_join_element_wise("Question", pc.utf8_trim(numbers.values, "."), " ")
    texts = texts.holding(pc.if_else(texts.each(bool, bool), texts.text(), untitled))
    same_text = groups(*(column.distinct()[0] for column in [*attempt, texts]))
    question = groups(same_text, numbers.distinct()[0])
    first = np.full(len(question), len(question))
    np.minimum.at(first, same_text, question)
    nth = question - first[same_text] + 1
    if (nth == 1).all():
        return texts
    numbered = pc.binary_join_element_wise(texts.values, " (", pa.array(nth).cast(pa.string()), ")", "")
    return texts.holding(pc.if_else(nth > 1, numbered, texts.values))
