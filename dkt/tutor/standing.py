"""How each student stands in the class: who needs help and why, who has stopped, and who never started."""

from collections.abc import Iterable
from functools import partial

import numpy as np
import pandas as pd
import pyarrow as pa

from dkt.answers import labels, student_groups
from dkt.tutor.assessment import Assessment
from dkt.tutor.block import Block
from dkt.tutor.rules import Evidence, Rules, is_mastered

ENOUGH_CLASSMATES = 5  # to speak of how a class is doing
STILL_AT_WORK = 0.75  # the class goes on for as long as the students above this quantile do

STANDING_SCHEMA = pa.schema(
    [
        ("student", pa.string()),
        ("name", pa.string()),
        ("group", pa.string()),
        ("attempts", pa.int32()),
        ("correct", pa.int32()),
        ("probability", pa.float64()),  # the mean over the skills practised
        ("mastered", pa.int32()),
        ("standing", pa.float64()),  # null with too few answers
        ("needs_help", pa.bool_()),
        ("reason", pa.string()),
        ("activity", pa.string()),  # active, stopped or never started
        ("last_answer", pa.timestamp("us", tz="UTC")),
    ]
)
TOTALS = {
    "student": "str",
    "attempts": int,
    "correct": int,
    "last_answer": "datetime64[us, UTC]",
    "probability": float,  # the mean over the skills practised
    "on_main_skills": float,  # the mean over those that most of the class has practised
    "mastered": int,
}


def standings(assessment: Assessment) -> pa.Table:
    """A row for each student, the weakest first."""
    blocks = assessment.over_blocks(partial(_totals_of_block, assessment.rules, assessment.main_skills))
    table = pa.Table.from_pandas(judge(assessment, blocks), STANDING_SCHEMA, preserve_index=False)
    return table.replace_schema_metadata()


def _totals_of_block(rules: Rules, main_skills: np.ndarray, block: Block) -> pd.DataFrame:
    return totals(block, block.evidence(main_skills), rules, main_skills)


def totals(block: Block, evidence: Evidence, rules: Rules, main_skills: np.ndarray) -> pd.DataFrame:
    """[students] the columns of TOTALS."""
    cohort, practised = block.cohort, evidence.at(block.practised)
    student, count = block.practised // len(block.skills), len(cohort.students)
    columns = {
        "student": cohort.students.to_pandas(),
        "attempts": np.bincount(cohort.student, minlength=count),
        "correct": np.bincount(cohort.student, cohort.answers["correct"].to_numpy(), count),
        "last_answer": cohort.answers["time"].to_pandas().groupby(cohort.student).max(),
        "probability": pd.Series(practised.probability).groupby(student).mean(),
        "on_main_skills": pd.DataFrame(evidence.probability[:, main_skills]).mean(axis=1),
        "mastered": np.bincount(student, is_mastered(practised, rules), count),
    }
    return pd.DataFrame(columns, pd.RangeIndex(count)).astype(TOTALS)


def judge(assessment: Assessment, blocks: Iterable[pd.DataFrame]) -> pd.DataFrame:
    """The columns of STANDING_SCHEMA, from each block's `totals`. The index is a student's place among the blocks."""
    rules = assessment.rules
    names, groups = labels(assessment.labelled, "student_names"), student_groups(assessment.labelled)
    students = pd.concat([pd.DataFrame(columns=list(TOTALS)).astype(TOTALS), *blocks], ignore_index=True)
    ids = list(dict.fromkeys([*students["student"], *names, *groups]))  # a roster may name more
    students = students.reindex(range(len(ids))).assign(student=pd.Series(ids, dtype="str"))
    counts = ["attempts", "correct", "mastered"]
    students[counts] = students[counts].fillna(0).astype(int)
    students["name"] = students["student"].map(names)
    students["group"] = students["student"].map({id: ", ".join(theirs) for id, theirs in groups.items()})

    # Neither foretells the next period better on all real data, and their mean is never far behind the better one.
    share = (students["correct"] / students["attempts"]).where(students["attempts"] >= rules.help_answers)
    students["standing"] = (share + students["on_main_skills"].fillna(share)) / 2
    students["reason"] = reasons_for_help(share, students["standing"], rules)
    students["needs_help"] = students["reason"].notna()

    # Not since the very last answer, or one late resit would make everyone else seem to have stopped.
    class_went_on = students["last_answer"].quantile(STILL_AT_WORK, interpolation="higher")
    away = (class_went_on - students["last_answer"]) / pd.Timedelta(days=1)
    cases = [students["attempts"] == 0, away > rules.stopped_days]
    students["activity"] = np.select(cases, ["never started", "stopped"], "active")
    students = students.astype({"name": "str", "group": "str", "reason": "str"})
    return students.sort_values(["needs_help", "standing", "student"], ascending=[False, True, True])


def reasons_for_help(share: pd.Series, standing: pd.Series, rules: Rules) -> pd.Series:
    """A sentence or two for each student who needs help, and nothing for the others."""
    is_under = share < rules.help_line
    is_behind = (standing <= standing.quantile(rules.help_share)) & (standing.median() - standing > rules.help_gap)
    is_behind &= standing.count() >= ENOUGH_CLASSMATES and rules.help_share > 0
    under = f"Under {rules.help_line:.0%} of answers right."
    behind = f"Among the weakest {rules.help_share:.0%} of the class."
    reasons = np.select([is_under & is_behind, is_under, is_behind], [f"{under} {behind}", under, behind], "")
    return pd.Series(reasons, share.index, dtype="str").where(is_under | is_behind)
