"""From a benchmark's public files to one table with a row for each answer.

Published figures rest on these exact answers and splits, so a change here needs a new name for the set.
"""

from pathlib import Path

import numpy as np
import pandas as pd
from scipy import sparse

# The files count seconds from a start that they do not state. Any date will do, and these fit a school year.
ASSIST17_START, FORGET_SE_START = "2005-09-01", "2024-01-01"
FORGET_SE_SKILLS = [
    "Git", "Design Patterns", "Software Testing", "Data Structures", "Android", "Tokeniser & Parser",
    "Persistent Data", "Refactoring", "Design by Contract", "Intellectual Property",
]  # fmt: skip


def gervet(train: Path, test: Path, q_matrix: Path) -> pd.DataFrame:
    """Gervet et al.'s preparation and test split. Their times are all zero in these sets."""
    parts = (_gervet_answers(file, q_matrix).drop(columns="timestamp") for file in (train, test))
    return _with_published_split(*parts)


def gervet_test_students(test: Path, q_matrix: Path) -> pd.DataFrame:
    """The test students of Gervet et al.'s ASSISTments 2017, split anew 64/16/20."""
    answers = _gervet_answers(test, q_matrix)
    answers["timestamp"] = pd.to_datetime(answers["timestamp"], unit="s", origin=ASSIST17_START)
    students = np.random.default_rng(1).permutation(answers["user_id"].unique())
    cuts = [int(share * len(students)) for share in (0.64, 0.8)]
    sides = zip(["train", "validation", "test"], np.split(students, cuts), strict=True)
    answers["split"] = answers["user_id"].map({student: side for side, some in sides for student in some})
    return _numbered(answers)


def yeung(train: Path, test: Path) -> pd.DataFrame:
    """Yeung and Yeung's test split. Students have no ids there, so they are numbered, test students from 100,000."""
    return _with_published_split(_three_line_answers(train, 0), _three_line_answers(test, 100_000))


def forget_se(file: Path) -> pd.DataFrame:
    """Correct means full marks. The file's `sequence_id` is the skill, and its `log_id` is seconds."""
    rows = pd.read_csv(file).sort_values(["user_id", "log_id"], kind="stable")
    return pd.DataFrame(
        {
            "user_id": rows["user_id"],
            "problem_id": rows["qid"],
            "skill_id": rows["sequence_id"].map(dict(enumerate(FORGET_SE_SKILLS, 1))),
            "timestamp": pd.to_datetime(rows["log_id"], unit="s", origin=FORGET_SE_START),
            "correct": (rows["correct"] == 1).astype(int),
        }
    )


def _gervet_answers(file: Path, q_matrix: Path) -> pd.DataFrame:
    """The file's own `skill_id` numbers each combination of skills. The skills themselves are in the Q-matrix."""
    answers = pd.read_csv(file, sep="\t").rename(columns={"item_id": "problem_id"})
    skills = ["_".join(map(str, np.flatnonzero(item))) for item in sparse.load_npz(q_matrix).toarray()]
    answers["skill_id"] = np.array(skills)[answers["problem_id"]]
    return answers[["user_id", "problem_id", "skill_id", "timestamp", "correct"]]


def _three_line_answers(file: Path, first_id: int) -> pd.DataFrame:
    lines = [line.rstrip(",").split(",") for line in file.read_text().split()]
    students = pd.DataFrame({"skill_id": lines[1::3], "correct": lines[2::3]})
    students.insert(0, "user_id", first_id + students.index)
    return students.explode(["skill_id", "correct"])


def _with_published_split(train: pd.DataFrame, test: pd.DataFrame) -> pd.DataFrame:
    """The publishers set no students aside for validation, so a fixed fifth of the training students are."""
    students = np.random.default_rng(0).permutation(train["user_id"].unique())
    validating = train["user_id"].isin(students[: len(students) // 5])
    train = train.assign(split=np.where(validating, "validation", "train"))
    return _numbered(pd.concat([train, test.assign(split="test")]))


def _numbered(answers: pd.DataFrame) -> pd.DataFrame:
    """With each row's position as its id, which orders a student's answers and keeps their repeats apart."""
    answers.insert(0, "order_id", np.arange(1, len(answers) + 1))
    return answers
