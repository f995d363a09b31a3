"""Counts that describe some answers, taken a partition at a time."""

from dataclasses import dataclass
from functools import reduce

import numpy as np
import pandas as pd
import pyarrow as pa
import pyarrow.compute as pc

from dkt.partitions import Answers, Partitions


@dataclass(frozen=True)
class Census:
    answers_of_student: np.ndarray
    rights: int
    skills: frozenset[str]
    skills_of_item: pd.Series  # how many each item has at most
    answers_by_skill_count: pd.Series

    @classmethod
    def of(cls, answers: Answers) -> Census:
        return reduce(cls.plus, map(cls._of_table, Partitions.as_given(answers)))

    @classmethod
    def _of_table(cls, answers: pa.Table) -> Census:
        skill_counts = pc.list_value_length(answers["skills"])
        items = pa.table({"item": answers["item"], "skills": skill_counts}).group_by("item")
        return cls(
            pc.value_counts(answers["student"]).field("counts").to_numpy(),
            pc.sum(answers["correct"]).as_py(),
            frozenset(pc.unique(pc.list_flatten(answers["skills"])).to_pylist()),
            items.aggregate([("skills", "max")]).drop_null().to_pandas().set_index("item")["skills_max"],
            skill_counts.to_pandas().value_counts(),
        )

    def plus(self, other: Census) -> Census:
        """With other students' answers."""
        return Census(
            np.concatenate([self.answers_of_student, other.answers_of_student]),
            self.rights + other.rights,
            self.skills | other.skills,
            pd.concat([self.skills_of_item, other.skills_of_item]).groupby(level=0, sort=False).max(),
            self.answers_by_skill_count.add(other.answers_by_skill_count, fill_value=0),
        )

    def counts(self) -> dict[str, float]:
        answers = int(self.answers_of_student.sum())
        return {
            "students": len(self.answers_of_student),
            "answers": answers,
            "skills": len(self.skills),
            "items": len(self.skills_of_item),
            "share_correct": self.rights / answers,
        }
