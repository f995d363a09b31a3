"""What the page calls students, quizzes, questions and skills."""

import re
from datetime import date

import pandas as pd
import pyarrow as pa

from dkt.answers import labels
from dkt.reports.pages import day

UNNAMED_QUIZ = re.compile(r"quiz-(\d{4}-\d\d-\d\d)-[0-9a-f]{4}")  # as reading calls one, after its first attempt
LONGEST = 120  # characters of a question's text


def of_students(ids: pd.Series, names: pd.Series) -> pd.Series:
    return _told_apart(names.fillna(ids), ids)


def of_items(answers: pa.Table, ids: pd.Series) -> pd.DataFrame:
    """The `quiz`, if it has one, and the `text` of each of these items."""
    quizzes = labels(answers, "item_quizzes")
    distinct = pd.Series(sorted(set(quizzes.values())), dtype="str")
    titles = dict(zip(distinct, _told_apart(distinct.map(_quiz_title), distinct), strict=True))
    texts = labels(answers, "item_texts")
    text = [_short(texts.get(id) or (f"Question {id}" if id.isdigit() else id)) for id in ids]
    return pd.DataFrame({"quiz": [titles.get(quizzes.get(id, "")) for id in ids], "text": text}, ids.index, dtype="str")


def of_skills(answers: pa.Table, ids: pd.Series, names: pd.Series) -> pd.Series:
    """With no skills file, each question of a quiz is its own skill, and goes by the question's label."""
    items = of_items(answers, ids)
    question = (items["quiz"] + ": ").fillna("") + items["text"] if items["quiz"].nunique() > 1 else items["text"]
    is_question = (names == ids) & ids.isin(list(labels(answers, "item_texts")))
    return _told_apart(names.mask(names.str.isdigit(), "Skill " + names).mask(is_question, question), ids)


def _quiz_title(quiz: str) -> str:
    match = UNNAMED_QUIZ.fullmatch(quiz)
    return f"Quiz of {day(date.fromisoformat(match[1]))}" if match else quiz


def _short(text: str) -> str:
    text = " ".join(text.split())
    return text if len(text) <= LONGEST else text[: LONGEST - 1] + "…"


def _told_apart(names: pd.Series, ids: pd.Series) -> pd.Series:
    return names.mask(names.duplicated(keep=False), names.astype("str") + " (" + ids + ")")
