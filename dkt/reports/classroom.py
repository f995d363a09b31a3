"""The class report: one offline page for a teacher. It names the students, so it is never logged."""

from bisect import bisect_right
from collections.abc import Sequence
from pathlib import Path
from typing import Any

import numpy as np
import pandas as pd
import pyarrow as pa
import pyarrow.compute as pc
from plotly.offline import get_plotlyjs

from dkt.errors import BadInput
from dkt.mastery import timeline
from dkt.models.base import Model
from dkt.reports.pages import write_page
from dkt.tutor.advice import advise
from dkt.tutor.assessment import Assessment
from dkt.tutor.rules import is_mastered

NEEDS_HELP = 0.6  # a student's mean mastery of the skills that they have practised
ENOUGH_ANSWERS = 5  # before a student is said to need help
ENOUGH_STUDENTS = 3  # before a skill is said to be weak

# These keep the page to about 30 MB at most, whatever the data.
MOST_STUDENTS = 20_000
MOST_CELLS = 400_000
MOST_POINTS = 1_200_000
MOST_POINTS_A_CHART = 60


def write(path: Path, assessment: Assessment, sources: Sequence[str] = (), course: str | None = None) -> None:
    model, answers, mastered = assessment.model, assessment.history, assessment.rules.mastered
    if answers["correct"].null_count == len(answers):
        raise BadInput("A class report needs answers that have a result, and there are none.")
    student_ids, skill_ids, cells = _cells(assessment)
    practised = cells[cells["attempts"] > 0]
    students = _students(student_ids, practised, answers)
    skills = _skills(skill_ids, assessment.names, practised)
    skills["known"] = skills.index < len(model.skills)

    # From here on, students and skills go by their place on the page: weakest first.
    cells = cells.assign(student=students.index.get_indexer(cells["student"]))
    cells = cells.assign(skill=skills.index.get_indexer(cells["skill"])).sort_values(["student", "skill"])
    fit = np.searchsorted(np.bincount(cells["student"]).cumsum(), MOST_CELLS, side="right")
    shown = students.head(int(np.clip(fit, 1, MOST_STUDENTS)))
    cells = cells[cells["student"] < len(shown)]
    points, latest = _points(model, answers, shown, skills, cells["attempts"].to_numpy())

    write_page(
        path,
        "classroom.html",
        title=", ".join(filter(None, ["Class report", course, assessment.group])),
        model=model.name,
        students=students,
        skills=skills,
        shown=len(shown),
        rules={"mastered": mastered, "help": NEEDS_HELP, "answers": ENOUGH_ANSWERS, "students": ENOUGH_STUDENTS},
        plotly=get_plotlyjs(),
        data={
            "students": _columns(shown[["id", "mastery", "answers", "right", "help"]]),
            "skills": _columns(skills[["name", "known"]]),
            "cells": _columns(cells),
            "points": _columns(points),
            "latest": latest,
            "mastered": round(100 * mastered),
        },
    )


def _cells(assessment: Assessment) -> tuple[pa.Array, pa.Array, pd.DataFrame]:
    """The students, the skills, and a row for each pair that has been practised or is to be practised next."""
    students, blocks, first = [], [], 0
    for block in assessment.blocks():
        grid = block.evidence()
        ranks = advise(grid, assessment.rules, assessment.curriculum).rank
        student, skill = np.nonzero(grid.attempts + ranks)
        values = {"mastery": grid.probability, "attempts": grid.attempts, "right": grid.correct, "next": ranks}
        values["mastered"] = is_mastered(grid, assessment.rules)
        columns = {name: value[student, skill] for name, value in values.items()}
        blocks.append(pd.DataFrame({"student": first + student, "skill": skill, **columns}))
        students.append(block.students)
        first += len(block.students)
    return pa.concat_arrays(students), assessment.skills, pd.concat(blocks, ignore_index=True)


def _students(ids: pa.Array, practised: pd.DataFrame, answers: pa.Table) -> pd.DataFrame:
    """Weakest first, then those with too few answers to judge."""
    counts = answers.group_by("student").aggregate([("correct", "count"), ("correct", "sum")])
    counts = counts.take(pc.index_in(ids, counts["student"]))
    students = pd.DataFrame({"id": ids.to_pandas(), "answers": counts["correct_count"].to_numpy()})
    students["right"] = counts["correct_sum"].fill_null(0).to_numpy()
    students["mastery"] = practised.groupby("student")["mastery"].mean()
    students["unsure"] = students["mastery"].isna() | (students["answers"] < ENOUGH_ANSWERS)
    students["help"] = ~students["unsure"] & (students["mastery"] < NEEDS_HELP)
    return students.sort_values(["unsure", "mastery", "id"])


def _skills(ids: pa.Array, names: list[str], practised: pd.DataFrame) -> pd.DataFrame:
    """Weakest first, then those that too few students have practised to judge, then the unknown."""
    by_skill = practised.groupby("skill")
    skills = pd.DataFrame(
        {"id": ids.to_pandas(), "name": [f"Skill {name}" if name.isdigit() else name for name in names]}
    )
    skills["name"] = skills["name"].mask(skills["name"].duplicated(keep=False), skills["name"] + " #" + skills["id"])
    skills["mastery"] = by_skill["mastery"].mean()
    skills["students"] = by_skill.size().reindex(skills.index, fill_value=0)
    skills["mastered"] = by_skill["mastered"].sum()
    skills["unsure"] = skills["mastery"].isna() | (skills["students"] < min(ENOUGH_STUDENTS, skills["students"].max()))
    return skills.sort_values(["unsure", "mastery", "name"])


def _points(
    model: Model, answers: pa.Table, students: pd.DataFrame, skills: pd.DataFrame, attempts: np.ndarray
) -> tuple[pd.DataFrame, int]:
    """The latest answers of each cell, in the cells' order, and how many a cell has at most."""
    lengths = range(1, MOST_POINTS_A_CHART + 1)
    latest = max(bisect_right(lengths, MOST_POINTS, key=lambda length: np.minimum(attempts, length).sum()), 1)
    theirs = answers.filter(pc.is_in(answers["student"], pa.array(students["id"], pa.string())))
    points = timeline(model, theirs, latest)
    points["student"] = pd.Index(students["id"]).get_indexer(points["student"])
    points["skill"] = pd.Index(skills["id"]).get_indexer(points["skill"])
    points["day"] = (points["time"] - pd.Timestamp(0, tz="UTC")).dt.days.astype("Int64")
    points = points.sort_values(["student", "skill", "step"]).rename(columns={"after": "mastery", "correct": "right"})
    points["before"] = points["before"].mask(points.duplicated(["student", "skill", "step"]))  # a quiz moves it once
    return points[["before", "mastery", "right", "day"]], latest


def _columns(frame: pd.DataFrame) -> dict[str, list[Any]]:
    """For the page's script. Mastery is in whole percent, rounded down so that it never seems to pass a threshold."""
    percents = {name: np.floor(100 * frame[name]).astype("Int64") for name in frame.select_dtypes("floating")}
    return pa.Table.from_pandas(frame.assign(**percents), preserve_index=False).to_pydict()
