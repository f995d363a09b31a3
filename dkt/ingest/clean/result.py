"""What cleaning gives: the answers table with its labels and conventions, and a summary."""

import json
import re
from collections.abc import Mapping
from typing import Any

import numpy as np
import pyarrow as pa
import pyarrow.compute as pc
from pydantic import BaseModel, computed_field

from dkt.answers import LABELS, SCHEMA, with_labels
from dkt.ingest import limits
from dkt.ingest.cells import BLANK
from dkt.ingest.clean.rows import ABSENT, LAST, NAMED_EVENTS, Rows
from dkt.ingest.export import Part
from dkt.ingest.options import KEPT, ReadOptions
from dkt.ingest.sources.sheet import key

# Columns that say who a student is. A filter on one is not kept.
PERSONAL = re.compile(
    r"(?!.*(class|group|section|course))(.*(student|user|learner|pupil|mail|login|actor).*|sis.*|[su]?id(number)?)"
    r"|(first|last|sur|full)?name"
)


class Summary(BaseModel):
    """Holds no student's id. rows = answers + questions + merged + dropped; in a quiz report each mark is a row."""

    rows: int
    answers: int
    students: int
    skills: int
    items: int
    correct: int
    merged: int
    dropped: dict[str, int]  # by reason
    questions: int
    raw_students: int  # before cleaning dropped any row
    readings: list[dict[str, Any]]  # of each layout, less what is as by default
    findings: list[dict[str, str]]  # each with its kind and its message
    looks_leaky: bool

    @computed_field
    def formats(self) -> list[str]:
        return list(dict.fromkeys(reading["format"] for reading in self.readings))

    @computed_field
    def columns(self) -> dict[str, str]:
        pairs = dict.fromkeys(pair for reading in self.readings for pair in reading["columns"].items())
        return {role: ", ".join(name for other, name in pairs if other == role) for role, _ in pairs}

    @computed_field
    def notes(self) -> list[str]:
        return [finding["message"] for finding in self.findings]


def answers_table(rows: Rows, order: np.ndarray, step: np.ndarray, options: ReadOptions) -> tuple[pa.Table, int]:
    """The answers, and how many skills they use."""

    def ordered(values: np.ndarray, absent: int) -> pa.Array:
        values = values[order]
        return pa.array(values, mask=values == absent)

    names, lists = rows.names, pc.split_pattern(rows.names.skills, "~~")
    skills = pc.unique(lists.take(np.flatnonzero(np.bincount(rows.skills))).flatten())
    if len(skills) > limits.SKILLS:
        raise limits.too_many_skills()
    columns = [names.student.take(rows.student[order]), pa.array(step), names.item.take(ordered(rows.item, ABSENT))]
    columns += [lists.take(rows.skills[order]), ordered(rows.correct, ABSENT), ordered(rows.time, LAST)]
    table = dict(zip(SCHEMA.names, map(pc.cast, columns, SCHEMA.types), strict=True))
    if (partial := (rows.credit > 0) & (rows.credit < 1)).any():
        table["credit"] = ordered(np.where(partial, rows.credit, rows.correct), ABSENT)
    if (blank := rows.credit == BLANK).any():
        table["blank"] = pa.array(blank[order])
    if len(names.event):
        named = names.event.take(ordered(np.where(rows.event < NAMED_EVENTS // 2, rows.event - NAMED_EVENTS, -1), -1))
        table["event_id"] = pc.coalesce(
            named, ordered(np.where(rows.numbered, rows.event, LAST), LAST).cast(pa.string())
        )
    elif rows.numbered.any():
        table["event_id"] = ordered(rows.event, LAST)
    if options.questions:  # not for training, where a renamed or overlapping file must change nothing
        table |= {"file": pa.array([part.name for part in rows.parts]).take(rows.part[order]), "row": rows.row[order]}
    if len(names.split):
        table["split"] = names.split.take(ordered(rows.split, ABSENT))

    def used(kind: str) -> pa.Array:
        codes, ids = (rows.student, names.student) if kind.startswith("student") else (rows.item, names.item)
        return skills if kind == "skill_names" else ids.filter(np.bincount(codes + 1, minlength=len(ids) + 1)[1:] > 0)

    answers = pa.table(table)
    for kind in LABELS:
        if labels := rows.labels(kind):
            ids = used(kind).to_pylist() + _not_started(rows, kind)
            answers = with_labels(answers, kind, {id: labels[id] for id in ids if id in labels})
    return answers, len(skills)


def _not_started(rows: Rows, kind: str) -> list[str]:
    """The students who are on a roster and have no rows. A report names them."""
    enrolled = {id for part in rows.parts if part.roster and "student" in kind for id in part.labels.get(kind, {})}
    with_rows = rows.names.student.to_pylist() if enrolled else []
    return sorted(enrolled.difference(with_rows))


def readings(parts: list[Part]) -> list[dict[str, Any]]:
    return list({json.dumps(part.reading): part.reading for part in parts}.values())


def conventions(
    parts: list[Part], options: ReadOptions, item_skills: Mapping[str, str], quizzes: dict[str, str]
) -> dict[str, Any]:
    """What a model keeps of how these answers were read."""
    inherited = {name: value for part in parts for name, value in part.inherited.items()}
    said = options.model_dump(mode="json", include=KEPT)
    said |= {name: getattr(options, name) or options.kept.get(name) for name in ("format", "encoding")}
    said["columns"].pop("split", None)
    students = {key(part.reading["columns"]["student"]) for part in parts}
    personal = {name for name in said["where"] if key(name) in students or PERSONAL.fullmatch(key(name))}
    said["where"] = {name: values for name, values in said["where"].items() if values and name not in personal}
    if (pass_mark := min(part.reading.get("pass_mark", 1) for part in parts)) < 1:
        said["pass_mark"] = pass_mark
    every = [part.reading for part in parts if not part.cleaned]
    every += [reading for part in parts for reading in part.inherited.get("readings", [])]
    said["readings"] = [json.loads(one) for one in sorted({json.dumps(one, sort_keys=True) for one in every})]
    said |= {"item_skills": item_skills, "quizzes": options.kept.get("quizzes", {}) | quizzes}
    return inherited | {name: value for name, value in said.items() if value}
