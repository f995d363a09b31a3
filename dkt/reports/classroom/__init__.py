"""The class report: one offline page for a teacher. It names the students, so it is never logged."""

from datetime import UTC, datetime
from pathlib import Path
from typing import Any

import numpy as np
import pandas as pd
import pyarrow as pa

from dkt.answers import student_groups
from dkt.errors import BadInput
from dkt.reports.classroom import questions, tables, week
from dkt.reports.pages import write_page
from dkt.tutor.advice import REASONS
from dkt.tutor.assessment import Assessment
from dkt.tutor.cohort import Cohort
from dkt.tutor.rules import STATUSES

# These keep the page to about 30 MB at most, whatever the data.
MOST_STUDENTS = 20_000
MOST_CELLS = 400_000

STUDENT_COLUMNS = ["student", "name", "group", "attempts", "correct", "probability", "reason", "activity", "last_day"]


def write(
    path: Path, assessment: Assessment, course: str | None = None, data: str | None = None, simulated: bool = False
) -> None:
    """`course` and `data` are what the page calls them."""
    # The questions are ranked against every student's strength, so a page needs all of its own answers in memory.
    cohort = Cohort.joined(list(assessment.cohorts()))
    if not len(cohort.answers) and assessment.group is None:
        by_then = f" by {assessment.at:%Y-%m-%d}" if assessment.at else ""
        raise BadInput(f"A class report needs answers that have a result, and there are none{by_then}.")
    students, cells = tables.students_and_cells(assessment)
    skills = tables.skills(assessment, cells)

    # The page has a place for as many students as fit, weakest first.
    sizes = cells["student"].value_counts().reindex(students.index, fill_value=0)
    students["shown"] = np.arange(len(students)) < np.clip((sizes.cumsum() <= MOST_CELLS).sum(), 1, MOST_STUDENTS)
    labelled = cohort.answers.replace_schema_metadata(assessment.labelled.schema.metadata)
    items = questions.questions(labelled, dict(zip(skills["id"], skills["name"], strict=True)))

    write_page(
        path,
        "classroom/page.html",
        title="Class report",
        course=course,
        groups=[assessment.group] if assessment.group else _groups(assessment.labelled),
        source=data,
        simulated=simulated,
        model=assessment.model.name,
        at=assessment.at,
        today=datetime.now(UTC),
        rules=assessment.rules,
        findings=assessment.findings,
        students=students,
        skills=skills,
        questions=items,
        quizzes=questions.quizzes(items),
        week=week.changes(assessment, cohort, students, skills),
        data=_for_script(assessment, cohort, students[students["shown"]], skills, cells),
    )


def _groups(answers: pa.Table) -> list[str]:
    return sorted({group for theirs in student_groups(answers).values() for group in theirs})


def _for_script(
    assessment: Assessment, cohort: Cohort, students: pd.DataFrame, skills: pd.DataFrame, cells: pd.DataFrame
) -> dict[str, Any]:
    """Here students and skills go by their place on the page."""

    def placed(rows: pd.DataFrame) -> pd.DataFrame:
        places = {
            "student": students.index.get_indexer(rows["student"]),
            "skill": skills.index.get_indexer(rows["skill"]),
        }
        return rows.assign(**places).sort_values(["student", "skill"], kind="stable")

    cells = cells[cells["student"].isin(students.index)]
    points, latest = tables.points(assessment, cohort, cells)
    students = students.assign(last_day=tables.days(students["last_answer"]))
    return {
        "students": _columns(students[STUDENT_COLUMNS].assign(label=students["label"])),
        "skills": _columns(skills[["name", "known"]]),
        "cells": _columns(placed(cells)),
        "points": _columns(placed(points).drop(columns=["student", "skill"])),
        "latest": latest,
        "line": round(100 * assessment.rules.mastered),
        "statuses": STATUSES,
        "reasons": REASONS,
    }


def _columns(frame: pd.DataFrame) -> dict[str, list[Any]]:
    """Shares are in whole percent, rounded down so that they never seem to pass a threshold."""
    percents = {name: np.floor(100 * frame[name]).astype("Int64") for name in frame.select_dtypes("floating")}
    flags = {name: frame[name].astype(int) for name in frame.select_dtypes("bool")}
    return pa.Table.from_pandas(frame.assign(**percents, **flags), preserve_index=False).to_pydict()
