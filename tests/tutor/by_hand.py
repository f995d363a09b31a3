"""A model and histories that can be checked by hand."""

import numpy as np
import pyarrow as pa

import dkt.mastery
from dkt.answers import SCHEMA
from dkt.models.base import Model
from dkt.tutor.assessment import Assessment


class Counting:
    """A model simple enough to check by hand: a skill's prior, counted as one answer, plus the earlier answers."""

    name, item_slots, item_skills = "counting", {"q1": 1}, {}
    predict_skills = Model.predict_skills

    def __init__(self, priors, skill_names=None):
        self.priors, self.skills, self.skill_names = priors, sorted(priors), skill_names or {}
        self.skill_slots = dict.fromkeys(priors, 1)
        self.earliness = {skill: 1 / place for place, skill in enumerate(priors, 1)}

    def predict(self, answers):
        self.rows = answers.to_pylist()
        return np.array([self.probability(row) for row in self.rows])

    def probability(self, row):
        skill = row["skills"][0]
        earlier = [
            other["correct"]
            for other in self.rows
            if other["student"] == row["student"] and other["step"] < row["step"]
            if skill in other["skills"] and other["correct"] is not None
        ]
        return (self.priors.get(skill, 0.5) + sum(earlier)) / (1 + len(earlier))


def table(*rows):
    """Rows of (student, step, skills as letters, correct), and perhaps a dict of other columns."""
    return pa.Table.from_pylist(
        [
            {"student": student, "step": step, "skills": list(skills), "correct": correct, **dict(*more)}
            for student, step, skills, correct, *more in rows
        ],
        SCHEMA,
    )


def by_cell(found, *columns):
    return {(row["student"], row["skill"]): tuple(row[name] for name in columns) for row in found.to_pylist()}


def mastery(model, answers, *terms, **more):
    return dkt.mastery.mastery_table(Assessment(model, answers, *terms, **more))
