"""How each student stands in the class: who needs help and why, who has stopped, and who never started."""

import numpy as np
import pandas as pd
import pyarrow as pa

from dkt.answers import labels, student_groups
from dkt.tutor.assessment import Assessment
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


def standings(assessment: Assessment) -> pa.Table:
    """A row for each student, the weakest first."""
    blocks = [over_skills(assessment, block.evidence(assessment.main_skills)) for block in assessment.blocks()]
    table = pa.Table.from_pandas(judge(assessment, blocks), STANDING_SCHEMA, preserve_index=False)
    return table.replace_schema_metadata()


def over_skills(assessment: Assessment, evidence: Evidence) -> pd.DataFrame:
    """[students] mean probabilities on the skills that they practised and on the class's, and how many are mastered."""
    practised = pd.DataFrame(np.where(evidence.attempts > 0, evidence.probability, np.nan))
    main = pd.DataFrame(evidence.probability[:, assessment.main_skills])
    mastered = is_mastered(evidence, assessment.rules).sum(axis=1)
    return pd.DataFrame(
        {"probability": practised.mean(axis=1), "on_main_skills": main.mean(axis=1), "mastered": mastered}
    )


def judge(assessment: Assessment, blocks: list[pd.DataFrame]) -> pd.DataFrame:
    """The columns of STANDING_SCHEMA, from each block's `over_skills`. The index is the place in `students`."""
    rules, answers = assessment.rules, assessment.answers
    names, groups = labels(assessment.history, "student_names"), student_groups(assessment.history)
    ids = list(dict.fromkeys([*assessment.students.to_pylist(), *names, *groups]))  # a roster may name more
    nobody = pd.DataFrame(columns=["probability", "on_main_skills", "mastered"], dtype=float)
    students = pd.concat([nobody, *blocks], ignore_index=True).reindex(range(len(ids)))
    students["mastered"] = students["mastered"].fillna(0).astype(int)
    students["student"] = pd.Series(ids, dtype="str")
    students["name"] = students["student"].map(names)
    students["group"] = students["student"].map({id: ", ".join(theirs) for id, theirs in groups.items()})
    students["attempts"] = np.bincount(assessment.student, minlength=len(ids))
    students["correct"] = np.bincount(assessment.student, answers["correct"].to_numpy(), len(ids)).astype(int)
    students["last_answer"] = answers["time"].to_pandas().groupby(assessment.student).max()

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
