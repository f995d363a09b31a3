"""The order in which students meet the skills."""

import numpy as np
import pyarrow as pa
import pyarrow.compute as pc

from dkt import sorting
from dkt.answers import codes


def earliness(answers: pa.Table) -> dict[str, float]:
    """For each skill, the mean over students of 1 / its place among the skills that they met. Greater is earlier.

    A student who never met it adds nothing, so a skill that two students began with does not come first.
    The skills of one quiz share a place.
    """
    answers = answers.select(["student", "step", "skills"]).filter(answers["correct"].is_valid())
    if not len(answers):
        return {}
    student, students = codes(answers["student"])
    skill, skills = codes(pc.list_flatten(answers["skills"]))
    row = pc.list_parent_indices(answers["skills"]).to_numpy()
    student, step = student[row], answers["step"].to_numpy()[row]

    order = sorting.sort_order(student, skill, step)
    firsts = order[sorting.starts(student[order], skill[order])]
    firsts = firsts[sorting.sort_order(student[firsts], step[firsts])]
    student, step, position = student[firsts], step[firsts], np.arange(len(firsts))
    first_of_step = np.maximum.accumulate(position * sorting.starts(student, step))
    first_of_student = np.maximum.accumulate(position * sorting.starts(student))
    means = np.bincount(skill[firsts], 1 / (1 + first_of_step - first_of_student)) / len(students)
    return dict(zip(skills.to_pylist(), means.round(9).tolist(), strict=True))  # rounded, so that ties stay ties
