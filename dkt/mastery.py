"""What a model says of a history, as tables: predictions, mastery, and each skill's probability over time."""

from collections.abc import Iterable
from functools import partial

import numpy as np
import pandas as pd
import pyarrow as pa
import pyarrow.compute as pc

from dkt.answers import SCHEMA
from dkt.models.base import Model
from dkt.models.questions import question_rows
from dkt.tutor.advice import REASONS, Advice, advise, untried_that_matter
from dkt.tutor.assessment import Assessment
from dkt.tutor.block import Block, spread
from dkt.tutor.curriculum import Curriculum
from dkt.tutor.rules import STATUSES, Rules
from dkt.tutor.skill_table import mastery_columns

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
# With each text held once, which is several times as quick to make and to write.
_ENCODED_SCHEMA = pa.schema(
    field.with_type(pa.dictionary(pa.int32(), pa.string())) if field.type == pa.string() else field
    for field in MASTERY_SCHEMA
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


def mastery(model: Model, answers: pa.Table) -> pa.Table:
    """By the default rules. It is part of a stored format: the versions that release 0.1 registered call it."""
    return mastery_table(Assessment(model, answers))


def mastery_table(assessment: Assessment, only_practised: bool = False) -> pa.Table:
    """A row for each student and skill, or only for the skills that a student has practised or is advised to."""
    return mastery_batches(assessment, only_practised).read_all().cast(MASTERY_SCHEMA)


def mastery_batches(assessment: Assessment, only_practised: bool = False) -> pa.RecordBatchReader:
    """The same, a block of students at a time."""
    names = pa.array(assessment.names, pa.string())
    of_block = partial(_mastery_of_block, assessment.rules, assessment.curriculum, names, only_practised)
    return pa.RecordBatchReader.from_batches(_ENCODED_SCHEMA, assessment.over_blocks(of_block))


def _mastery_of_block(
    rules: Rules, curriculum: Curriculum, names: pa.Array, only_practised: bool, block: Block
) -> pa.RecordBatch:
    evidence = block.evidence(untried_that_matter(block, rules, curriculum) if only_practised else True)
    rank, reason = advise(evidence, rules, curriculum)
    cells = np.flatnonzero(evidence.attempts + rank) if only_practised else slice(None)
    student, skill, rank, reason = (grid.ravel()[cells] for grid in (*np.indices(block.shape, np.int32), rank, reason))
    about = _texts(student, block.cohort.students), _texts(skill, block.skills), names.dictionary_encode().take(skill)
    columns = mastery_columns(*about, skill < len(block.model.skills), evidence.at(cells), Advice(rank, reason), rules)
    columns |= {
        "probability": pa.array(columns["probability"], from_pandas=True),
        "practise_next": pa.array(rank.astype(np.int8), mask=rank == 0),
        "status": _texts(columns["status"], STATUSES),
        "reason": _texts(reason, REASONS, missing=rank == 0),
    }
    return pa.record_batch(columns, _ENCODED_SCHEMA)


def _texts(places: np.ndarray, texts: Iterable[str], missing: np.ndarray | None = None) -> pa.DictionaryArray:
    indices = pa.array(places.astype(np.int32, copy=False), mask=missing)
    return pa.DictionaryArray.from_arrays(indices, pa.array(texts, pa.string()), safe=False)


def _is_among(column: pa.ChunkedArray, ids: dict[str, int]) -> np.ndarray:
    # Only the ids in use become an array: converting a model's 100,000 items would outlast a small request.
    present = [id for id in pc.unique(column).to_pylist() if id in ids]
    return pc.is_in(column, pa.array(present, pa.string())).to_numpy()


def timeline(model: Model, answers: pa.Table) -> pd.DataFrame:
    """A row per answer and skill: `student, step, time, skill, correct`, and `predict` `before` and `after` it."""
    answers = answers.select(SCHEMA.names).filter(answers["correct"].is_valid())
    skill = pc.list_flatten(answers["skills"]).combine_chunks()
    rows = answers.select(["student", "step", "time", "correct"]).take(pc.list_parent_indices(answers["skills"]))
    asked = [
        question_rows(rows["student"], 2 * rows["step"].to_numpy() + after, skill, rows["time"]) for after in (0, 1)
    ]
    before, after = model.predict(pa.concat_tables([spread(answers), *asked]))[len(answers) :].reshape(2, -1)
    return rows.append_column("skill", skill).to_pandas().assign(before=before, after=after)


def reversals(timeline: pd.DataFrame) -> float:
    """How often a skill's probability falls after a right answer on it, or rises after a wrong one."""
    steps = timeline.groupby(["student", "step", "skill"], sort=False)[["correct", "before", "after"]].mean()
    steps = steps[steps["correct"].isin([0, 1])]  # a quiz with mixed results on a skill may move it either way
    moved = (steps["after"] - steps["before"]) * (2 * steps["correct"] - 1)
    return float((moved < -1e-6).mean()) if len(steps) else 0.0
