"""Simulated answers, and ways to change them."""

import numpy as np
import pyarrow as pa

from dkt.answers import SCHEMA
from dkt.evaluation import metrics


def with_column(answers, name, values):
    return answers.set_column(SCHEMA.names.index(name), SCHEMA.field(name), pa.array(values, SCHEMA.field(name).type))


def in_quizzes(answers):
    """In every ten answers, the last four are handed in together."""
    step = answers["step"].to_numpy()
    return with_column(answers, "step", np.minimum(step, step // 10 * 10 + 6))


def table(*rows):
    """From (student, step, item, skills, correct)."""
    return pa.Table.from_pylist([dict(zip(SCHEMA.names, row, strict=False)) for row in rows], SCHEMA)


def score(model, answers):
    predictions = answers.select(["student", "correct"]).to_pandas().assign(probability=model.predict(answers))
    return metrics.score(predictions)


def with_twins(answers):
    """Each student again as `new-...`, with nine in ten of their answers, in another order."""
    random = np.random.default_rng(0)
    again = answers.filter(random.random(len(answers)) < 0.9)
    again = with_column(again, "student", [f"new-{id}" for id in again["student"].to_pylist()])
    return pa.concat_tables([answers, with_column(again, "step", random.permutation(len(again)))])
