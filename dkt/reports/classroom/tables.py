"""The page's students, skills, cells and points. Students and skills are numbered as in the assessment."""

from bisect import bisect_right
from functools import partial

import numpy as np
import pandas as pd

from dkt.reports.classroom import labels
from dkt.tutor.advice import advise, untried_that_matter
from dkt.tutor.assessment import Assessment
from dkt.tutor.block import Block
from dkt.tutor.cohort import Cohort
from dkt.tutor.curriculum import Curriculum
from dkt.tutor.rules import DAY, STATUSES, Rules, confidence, has_faded, status
from dkt.tutor.standing import judge, totals

ENOUGH_STUDENTS = 3  # before a skill is said to be weak
MOST_POINTS = 1_200_000
MOST_POINTS_A_CHART = 60
CELL_COLUMNS = [
    "student",
    "skill",
    "probability",
    "attempts",
    "correct",
    "status",
    "review",
    "confidence",
    "rank",
    "reason",
]


def students_and_cells(assessment: Assessment) -> tuple[pd.DataFrame, pd.DataFrame]:
    """The standings, weakest first, and a cell for each skill that a student has practised or is to practise next."""
    of_block = partial(_students_and_cells, assessment.rules, assessment.curriculum, assessment.main_skills)
    blocks, cells, first = [], [], 0
    for some_students, their_cells in assessment.over_blocks(of_block):
        blocks.append(some_students)
        cells.append(their_cells.assign(student=first + their_cells["student"]))
        first += len(some_students)
    students = judge(assessment, blocks)
    students["label"] = labels.of_students(students["student"], students["name"])
    return students, pd.concat(cells or [pd.DataFrame(columns=CELL_COLUMNS, dtype=int)], ignore_index=True)


def _students_and_cells(
    rules: Rules, curriculum: Curriculum, main_skills: np.ndarray, block: Block
) -> tuple[pd.DataFrame, pd.DataFrame]:
    evidence = block.evidence(main_skills | untried_that_matter(block, rules, curriculum))
    rank, reason = advise(evidence, rules, curriculum)
    cells = np.flatnonzero(evidence.attempts + rank)
    shown = evidence.at(cells)
    columns = [*np.divmod(cells, len(block.skills)), shown.probability, shown.attempts, shown.correct]
    columns += [status(shown, rules), has_faded(shown, rules), confidence(shown), rank.take(cells), reason.take(cells)]
    return totals(block, evidence, rules, main_skills), pd.DataFrame(dict(zip(CELL_COLUMNS, columns, strict=True)))


def skills(assessment: Assessment, cells: pd.DataFrame) -> pd.DataFrame:
    """Weakest first, then those that too few students have practised to judge, then the unknown."""
    found = pd.DataFrame({"id": assessment.skills.to_pandas(), "name": assessment.names})
    found["name"] = labels.of_skills(assessment.labelled, found["id"], found["name"])
    found["known"] = found.index < len(assessment.model.skills)

    practised = cells[cells["attempts"] > 0]
    counts = practised.assign(students=1, mastered=practised["status"] == STATUSES.index("mastered"))
    sums = counts.groupby("skill")[["students", "attempts", "correct", "mastered"]].sum()
    found = found.join(sums.reindex(found.index, fill_value=0))
    found["probability"] = practised.groupby("skill")["probability"].mean()
    found["weakness"] = found["probability"].fillna(found["correct"] / found["attempts"])
    found["unsure"] = found["students"] < np.clip(found["students"].max(), 1, ENOUGH_STUDENTS)
    return found.sort_values(["unsure", "weakness", "name"])


def points(assessment: Assessment, cohort: Cohort, cells: pd.DataFrame) -> tuple[pd.DataFrame, int]:
    """The latest answers of each of the cells, in order of step, and how many a cell has at most."""
    lengths, attempts = range(1, MOST_POINTS_A_CHART + 1), cells["attempts"].to_numpy()
    latest = max(bisect_right(lengths, MOST_POINTS, key=lambda length: np.minimum(attempts, length).sum()), 1)
    found = []
    for among in cohort.cut(len(assessment.skills), np.unique(cells["student"])):
        block = assessment.block(cohort.take(among))
        student, skill = np.divmod(block.cell, len(block.skills))
        before, after = block.timeline()
        rows = pd.DataFrame({"student": among[student], "skill": skill, "before": before, "after": after})
        rows["correct"], rows["day"] = block.correct, pd.Series(block.time / DAY).replace(-np.inf, np.nan) // 1
        in_quiz = rows.assign(step=block.step).duplicated(["student", "skill", "step"])
        rows["before"] = rows["before"].mask(in_quiz)  # a quiz moves the skill once
        found.append(rows.groupby(["student", "skill"]).tail(latest).astype({"day": "Int64"}))
    return pd.concat(found or [pd.DataFrame(columns=["student", "skill"])], ignore_index=True), latest


def days(times: pd.Series) -> pd.Series:
    """Since 1970, in UTC."""
    return (times - pd.Timestamp(0, tz="UTC")).dt.days.astype("Int64")
