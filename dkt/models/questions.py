"""Questions about single skills, with no item, which is what mastery asks of a model."""

from typing import NamedTuple

import numpy as np
import pyarrow as pa

from dkt.answers import SCHEMA

NO_SKILL = ""  # no export has it, so no model knows it


class SkillQuestions(NamedTuple):
    """Most skills of a large course are untried, so they are not listed one by one."""

    history: pa.Table
    listed: pa.Table  # rows that ask about one skill each
    moments: pa.Table  # rows that ask about NO_SKILL, and only say who is asked when
    untried: np.ndarray  # [moments, the model's skills] what to ask then. The student has no answer on any of these

    def untried_rows(self, skills: list[str]) -> pa.Table:
        """A row for each true place in `untried`."""
        moment, skill = np.nonzero(self.untried)
        student, step, time = self.moments.select(["student", "step", "time"]).take(moment)
        return question_rows(student, step.to_numpy(), pa.array(skills, pa.string()).take(skill), time)


def question_rows(student: pa.Array, step: np.ndarray, skill: pa.Array, time: pa.Array) -> pa.Table:
    """Rows that ask about one skill each and add nothing to the history."""
    count = len(step)
    skills = pa.ListArray.from_arrays(np.arange(count + 1, dtype=np.int32), skill)
    columns = [student, step.astype(np.int32), pa.nulls(count, pa.string()), skills, pa.nulls(count, pa.int8()), time]
    return pa.table(columns, schema=SCHEMA)
