"""The questions, by each student's first answer to each: how hard they are, and which may have a wrong key."""

from collections.abc import Mapping

import numpy as np
import pandas as pd
import pyarrow as pa

from dkt.answers import codes
from dkt.models.base import item_skills
from dkt.reports.classroom import labels

ENOUGH_STUDENTS = 5  # to call a question hard
ENOUGH_TO_COMPARE = 10  # its stronger and weaker students
SUSPECT = -1.645  # the correlation with strength, in standard errors: chance gives this to one question in twenty


def questions(answers: pa.Table, skill_names: Mapping[str, str]) -> pd.DataFrame:
    """A row for each, the hardest first. Each student's answers are in order of step."""
    answers = answers.filter(answers["item"].is_valid())
    item, items = codes(answers["item"])
    first = pd.DataFrame({"student": codes(answers["student"])[0], "item": item, "correct": answers["correct"]})
    first = first.drop_duplicates(["student", "item"]).astype({"correct": float})

    found = pd.DataFrame({"id": pd.Series(items.to_pandas(), dtype="str")})
    found = found.join(labels.of_items(answers, found["id"])).join(_discrimination(first))
    found["students"], found["correct"] = first.groupby("item").size(), first.groupby("item")["correct"].sum()
    found["share"] = found["correct"] / found["students"]
    found["skills"] = [
        ", ".join(skill_names[skill] for skill in skills if skill != id) for id, skills in item_skills(answers).items()
    ]
    found["suspect"] = (found["score"] < SUSPECT) & (found["stronger"] < found["weaker"])
    found["unsure"] = found["students"] < min(ENOUGH_STUDENTS, found["students"].max())
    return found.sort_values(["unsure", "share", "students", "id"], ascending=[True, True, False, True])


def quizzes(questions: pd.DataFrame) -> pd.DataFrame:
    """A row for each, the hardest first."""
    found = questions.groupby("quiz").agg(
        questions=("id", "size"), attempts=("students", "sum"), correct=("correct", "sum")
    )
    return found.assign(share=found["correct"] / found["attempts"]).sort_values("share")


def _discrimination(first: pd.DataFrame) -> pd.DataFrame:
    """By item: the shares correct of its `stronger` and `weaker` half, and the `score` of the item-rest correlation."""
    # Students may get different questions, so each result is set against how others did. The item's own is left out.
    surprise = first["correct"] - first.groupby("item")["correct"].transform("mean")
    theirs = surprise.groupby(first["student"])
    others = theirs.transform("size") - 1
    rows = first.assign(strength=((theirs.transform("sum") - surprise) / others.where(others > 0)).round(9)).dropna()

    by_item = rows.groupby("item")
    halves = rows["strength"] - by_item["strength"].transform("median")
    centred = rows[["correct", "strength"]] - by_item[["correct", "strength"]].transform("mean")
    covariance = (centred["correct"] * centred["strength"]).groupby(rows["item"]).sum() / (by_item.size() - 1)
    correlation = covariance / (by_item["correct"].std() * by_item["strength"].std())
    found = {
        "stronger": rows[halves >= 0].groupby("item")["correct"].mean(),
        "weaker": rows[halves < 0].groupby("item")["correct"].mean(),
        "score": correlation * np.sqrt(by_item.size() - 1),
    }
    return pd.DataFrame(found).reindex(by_item.size().index)[by_item.size() >= ENOUGH_TO_COMPARE]
