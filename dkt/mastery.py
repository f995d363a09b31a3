"""What a model says of a history, as tables: predictions, mastery, and each skill's probability over time."""

from collections.abc import Iterator

import numpy as np
import pandas as pd
import pyarrow as pa
import pyarrow.compute as pc

from dkt.answers import SCHEMA
from dkt.models.base import Model
from dkt.tutor.advice import REASONS, advise
from dkt.tutor.assessment import Assessment
from dkt.tutor.block import questions, spread
from dkt.tutor.rules import STATUSES, confidence, has_faded, status

MASTERY_SCHEMA = pa.schema(
    [
        ("student", pa.string()),
        ("skill", pa.string()),
        ("probability", pa.float64()),  # null for a skill that the model does not know
        ("attempts", pa.int32()),
        ("correct", pa.int32()),
        ("skill_name", pa.string()),
        ("known", pa.bool_()),
        ("practise_next", pa.int8()),  # 1 to 3, or null
        ("status", pa.string()),
        ("confidence", pa.float64()),
        ("review", pa.bool_()),
        ("reason", pa.string()),  # for practising it next
    ]
)


def predictions(model: Model, answers: pa.Table) -> pa.Table:
    """The answers plus `probability`, `known_skills` (all of the row's) and `known_item` (null with no item)."""
    skills = answers["skills"]
    unknown = ~_is_among(pc.list_flatten(skills), model.skill_slots)
    known_skills = np.ones(len(answers), bool)
    known_skills[pc.list_parent_indices(skills).to_numpy()[unknown]] = False
    known_item = pa.array(_is_among(answers["item"], model.item_slots), mask=answers["item"].is_null().to_numpy())
    return (
        answers.append_column("probability", pa.array(model.predict(answers), pa.float64()))
        .append_column("known_skills", pa.array(known_skills))
        .append_column("known_item", known_item)
    )


def mastery(assessment: Assessment) -> pa.Table:
    """A row for each student and skill."""
    return pa.Table.from_batches(mastery_batches(assessment), MASTERY_SCHEMA)


def mastery_batches(assessment: Assessment) -> Iterator[pa.RecordBatch]:
    rules, by_skill = assessment.rules, None
    for block in assessment.blocks():
        evidence = block.evidence()
        student, skill = np.indices(evidence.attempts.shape, np.int32).reshape(2, -1)
        if by_skill is None:  # the first block is the largest, and the others share its memory
            by_skill = {
                "skill": assessment.skills.take(skill),
                "skill_name": pa.array(assessment.names, pa.string()).take(skill),
                "known": pa.array(skill < len(assessment.model.skills)),
            }
        rank, reason = (values.ravel() for values in advise(evidence, rules, assessment.curriculum))
        columns = {name: column[: len(skill)] for name, column in by_skill.items()} | {
            "student": block.students.take(student),
            "probability": pa.array(evidence.probability.ravel(), from_pandas=True),
            "attempts": evidence.attempts.ravel(),
            "correct": evidence.correct.ravel(),
            "practise_next": pa.array(rank.astype(np.int8), mask=rank == 0),
            "status": pa.array(STATUSES).take(status(evidence, rules).ravel()),
            "confidence": confidence(evidence).ravel(),
            "review": has_faded(evidence, rules).ravel(),
            "reason": pa.array(REASONS).take(pa.array(reason, mask=rank == 0)),
        }
        yield pa.record_batch(columns, MASTERY_SCHEMA)


def _is_among(column: pa.ChunkedArray, ids: dict[str, int]) -> np.ndarray:
    # Only the ids in use become an array: converting a model's 100,000 items would outlast a small request.
    present = [id for id in pc.unique(column).to_pylist() if id in ids]
    return pc.is_in(column, pa.array(present, pa.string())).to_numpy()


def timeline(model: Model, answers: pa.Table) -> pd.DataFrame:
    """A row per answer and skill: `student, step, time, skill, correct`, and `predict` `before` and `after` it."""
    answers = answers.select(SCHEMA.names).filter(answers["correct"].is_valid())
    skill = pc.list_flatten(answers["skills"]).combine_chunks()
    rows = answers.select(["student", "step", "time", "correct"]).take(pc.list_parent_indices(answers["skills"]))
    asked = [questions(rows["student"], 2 * rows["step"].to_numpy() + after, skill, rows["time"]) for after in (0, 1)]
    before, after = model.predict(pa.concat_tables([spread(answers), *asked]))[len(answers) :].reshape(2, -1)
    return rows.append_column("skill", skill).to_pandas().assign(before=before, after=after)


def reversals(timeline: pd.DataFrame) -> float:
    """How often a skill's probability falls after a right answer on it, or rises after a wrong one."""
    steps = timeline.groupby(["student", "step", "skill"], sort=False)[["correct", "before", "after"]].mean()
    steps = steps[steps["correct"].isin([0, 1])]  # a quiz with mixed results on a skill may move it either way
    moved = (steps["after"] - steps["before"]) * (2 * steps["correct"] - 1)
    return float((moved < -1e-6).mean()) if len(steps) else 0.0
