"""Tables about the course's content rather than its students: how hard each item is, and how each skill is learned."""

import numpy as np
import pandas as pd
import pyarrow as pa
import pyarrow.compute as pc
from scipy import sparse, special

from dkt.answers import labels, skill_names
from dkt.errors import BadInput
from dkt.models.base import Model, item_skills
from dkt.models.regression import fit_logistic

OPPORTUNITIES = 10  # the length of a learning curve
SOLVER_STEPS = 300


def items(answers: pa.Table) -> pa.Table:
    """A row for each item, hardest first. `difficulty` is in logits above the average item's, and comes from the Rasch
    model, so it allows for how able those who met the item were. Only a student's first answer to an item informs it.
    """
    answers = answers.filter(pc.and_(answers["correct"].is_valid(), answers["item"].is_valid()))
    if not len(answers):
        raise BadInput("These answers name no items. If a column does, pass --column item=NAME.")
    rows = answers.select(["student", "item", "correct"]).to_pandas()
    first = rows.drop_duplicates(["student", "item"])
    table = _rasch(first)
    table["answers"], table["students"] = rows["item"].value_counts(), first["item"].value_counts()
    table["share_correct"] = rows.groupby("item")["correct"].mean()
    table.insert(0, "skills", pd.Series(item_skills(answers)))
    for column, kind in ("quiz", "item_quizzes"), ("text", "item_texts"):
        if by_item := labels(answers, kind):
            table[column] = pd.Series(by_item)
    table = table.reset_index(names="item").sort_values(["difficulty", "item"], ascending=[False, True])
    return pa.Table.from_pandas(table, preserve_index=False)


def _rasch(rows: pd.DataFrame) -> pd.DataFrame:
    """logit = overall + ability - difficulty, with standard normal priors that keep rare items near the average."""
    student, students = pd.factorize(rows["student"])
    item, names = pd.factorize(rows["item"])
    design = sparse.hstack([np.ones((len(rows), 1)), _one_hot(student), -_one_hot(item)], format="csr")
    penalties = np.ones(design.shape[1])
    penalties[0] = 0.01  # hardly any, but enough for answers that are all right
    coefficients = fit_logistic(design, rows["correct"].to_numpy(), penalties, SOLVER_STEPS)

    probability = special.expit(design @ coefficients)
    information = probability * (1 - probability)
    # An answer says less about its item when the student's own ability is uncertain.
    ability_variance = 1 / (1 + np.bincount(student, information))
    information *= 1 - information * ability_variance[student]
    error = 1 / np.sqrt(1 + np.bincount(item, information))
    return pd.DataFrame({"difficulty": coefficients[1 + len(students) :], "difficulty_error": error}, names)


def _one_hot(code: np.ndarray) -> sparse.csr_array:
    return sparse.csr_array((np.ones(len(code)), code, np.arange(len(code) + 1)))


def skills(model: Model, answers: pa.Table) -> pa.Table:
    """A row for each skill: its counts, the model's own parameters if it has any, and its learning curve.

    The curve is the share correct at a student's first, second and later steps on the skill, observed and predicted.
    """
    rows = answers.select(["student", "step", "correct"]).to_pandas().assign(probability=model.predict(answers))
    rows = rows.take(pc.list_parent_indices(answers["skills"]).to_numpy()).reset_index(drop=True)
    rows = rows.assign(skill=pc.list_flatten(answers["skills"]).to_pandas()).dropna(subset="correct")
    if rows.empty:
        raise BadInput("These rows have no results, so there are no learning curves.")
    rows["opportunity"] = rows.groupby(["student", "skill"])["step"].rank(method="dense").astype(int)

    table = rows.groupby("skill").agg(
        students=("student", "nunique"), answers=("correct", "size"), share_correct=("correct", "mean")
    )
    names = model.skill_names | skill_names(answers)
    table.insert(0, "skill_name", [names.get(skill, skill) for skill in table.index])
    table["known"] = table.index.isin(model.skills)
    for name, values in model.skill_parameters().items():
        table[name] = pd.Series(values, model.skills)
    return pa.Table.from_pandas(table.join(_curves(rows)).reset_index(), preserve_index=False)


def _curves(rows: pd.DataFrame) -> pd.DataFrame:
    """By skill: observed_1, observed_2 and so on, then predicted_… and answers_…"""
    points = rows[rows["opportunity"] <= OPPORTUNITIES].groupby(["skill", "opportunity"])
    curves = points.agg(observed=("correct", "mean"), predicted=("probability", "mean"), answers=("correct", "size"))
    columns = pd.MultiIndex.from_product([curves.columns, range(1, OPPORTUNITIES + 1)])
    wide = curves.unstack().reindex(columns=columns).set_axis([f"{name}_{step}" for name, step in columns], axis=1)
    counts = wide.filter(like="answers_").fillna(0).astype(int)
    return wide.assign(**counts)
