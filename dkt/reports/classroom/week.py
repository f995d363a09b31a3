"""What changed in the last seven days."""

from dataclasses import dataclass
from functools import partial

import numpy as np
import pandas as pd
import pyarrow as pa

from dkt.tutor.assessment import Assessment
from dkt.tutor.block import Block
from dkt.tutor.cohort import Cohort
from dkt.tutor.rules import Rules, is_mastered
from dkt.tutor.standing import judge, totals

WEEK = pd.Timedelta(days=7)


@dataclass(frozen=True)
class Week:
    """The tables have `week_` and `previous_` before `attempts` and `correct`, for this week and the one before it."""

    start: pd.Timestamp
    last_day: pd.Timestamp
    students: pd.DataFrame  # the page's, with those columns and `needed_help`
    skills: pd.DataFrame  # the page's, with those columns and `had_mastered`


def changes(assessment: Assessment, cohort: Cohort, students: pd.DataFrame, skills: pd.DataFrame) -> Week | None:
    """The week ends with the assessment's day, or else with that of the last answer. None with no times."""
    if pd.isna(last_answer := students["last_answer"].max()):
        return None
    last_day = (assessment.at or last_answer).floor("D")
    start = last_day + pd.Timedelta(days=1) - WEEK

    answers, time = cohort.answers, cohort.answers["time"].to_pandas()
    row, skill = cohort.entries(assessment.skills)
    correct = answers["correct"].to_numpy()
    for name, since in ("week", start), ("previous", start - WEEK):
        within = time.between(since, since + WEEK, inclusive="left").to_numpy()
        for column, counted in (f"{name}_attempts", within), (f"{name}_correct", within * correct):
            students = students.assign(**{column: _sums(cohort.student, counted, len(students))})
            skills = skills.assign(**{column: _sums(skill, counted[row], len(skills))})

    needed_help, had_mastered = _as_it_stood(assessment, answers.filter(~(time >= start).to_numpy()))
    students["needed_help"], skills["had_mastered"] = students["student"].isin(needed_help), had_mastered
    return Week(start, last_day, students, skills)


def _as_it_stood(now: Assessment, earlier: pa.Table) -> tuple[pd.Series, pd.Series]:
    """A week before: the students who needed help, and how many had mastered each skill."""
    at = now.at - WEEK if now.at else None
    then = Assessment(now.model, earlier, now.rules.model_copy(update={"known_share": 0}), at, map=now.map)
    blocks = list(then.over_blocks(partial(_totals_and_mastered, then.rules, then.main_skills)))
    known = len(now.model.skills)  # no other skill can be mastered, and the others may differ between the two
    mastered = np.zeros(len(now.skills), int)
    mastered[:known] = sum(counts[:known] for _, counts in blocks)
    return judge(then, [students for students, _ in blocks]).query("needs_help")["student"], pd.Series(mastered)


def _totals_and_mastered(rules: Rules, main_skills: np.ndarray, block: Block) -> tuple[pd.DataFrame, np.ndarray]:
    evidence = block.evidence(main_skills)
    return totals(block, evidence, rules, main_skills), is_mastered(evidence, rules).sum(axis=0)


def _sums(place: np.ndarray, values: np.ndarray, size: int) -> pd.Series:
    return pd.Series(np.bincount(place, values, size).astype(int))
