"""What cleaning gives: the answers table with its labels and conventions, and a summary."""

import json
import re
from collections.abc import Callable, Mapping
from functools import partial
from typing import Any

import numpy as np
import pyarrow as pa
import pyarrow.compute as pc
from pydantic import BaseModel, computed_field

from dkt.answers import LABELS, SCHEMA, with_conventions, with_labels
from dkt.ingest.cells import BLANK
from dkt.ingest.clean.rows import ABSENT, LAST, NAMED_EVENTS, Names, Rows, labels
from dkt.ingest.clean.totals import Totals, used
from dkt.ingest.documents.sheet import key
from dkt.ingest.export import Part
from dkt.ingest.findings import Findings
from dkt.ingest.options import KEPT, ReadOptions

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


def answers_table(rows: Rows, columns: set[str], options: ReadOptions, totals: Totals) -> pa.Table:
    """Of rows in order. It has every column that parts with these `columns` may need, and the students' codes."""
    names, lists = rows.names, pc.split_pattern(rows.names.skills, "~~")
    totals.skills.update(pc.unique(lists.filter(used(rows.skills, lists)).flatten()).to_pylist())
    core = [names.student.take(rows.student), pa.array(rows.step), names.item.take(_or_null(rows.item, ABSENT))]
    core += [lists.take(rows.skills), _or_null(rows.correct, ABSENT), _or_null(rows.time, LAST)]
    table = dict(zip(SCHEMA.names, map(pc.cast, core, SCHEMA.types, strict=True), strict=True))
    if "credit" in columns:
        totals.count("credit", is_partial := (rows.credit > 0) & (rows.credit < 1))
        totals.count("blank", blank := rows.credit == BLANK)
        table |= {"credit": _or_null(np.where(is_partial, rows.credit, rows.correct), ABSENT), "blank": pa.array(blank)}
    if {"event", "event_name"} & columns:
        totals.count("event_id", rows.event != LAST)
        table["event_id"] = event_ids(rows).cast(pa.string() if "event_name" in columns else pa.int64())
    if options.questions:  # not for training, where a renamed or overlapping file must change nothing
        table |= {"file": pa.array(rows.parts.name, pa.string()).take(rows.part), "row": rows.row}
    if len(names.split):
        table["split"] = names.split.take(_or_null(rows.split, ABSENT))
    return pa.table(table | {"code": rows.student})


def event_ids(rows: Rows) -> pa.Array:
    numbers = pa.array(rows.event, mask=~rows.numbered)
    if not len(rows.names.event):
        return numbers
    named = rows.names.event.take(pa.array(rows.event - NAMED_EVENTS, mask=rows.event > NAMED_EVENTS // 2))
    return pc.coalesce(named, numbers.cast(pa.string()))


def _or_null(values: np.ndarray, absent: int) -> pa.Array:
    missing = values == absent
    return pa.array(values, mask=missing if missing.any() else None)


def finisher(
    parts: list[Part], names: Names, totals: Totals, decided: dict[str, Any]
) -> Callable[[pa.Table], pa.Table]:
    """What gives each partition the labels and conventions of all, and takes away the columns that none needs."""
    described = with_conventions(pa.table({}), decided)
    for kind in LABELS:
        if by_id := labels(parts, kind):
            if kind.startswith("student"):
                ids = names.student.filter(totals.students).to_pylist() + _not_started(parts, names, kind)
            else:
                ids = sorted(totals.skills) if kind == "skill_names" else names.item.filter(totals.items).to_pylist()
            described = with_labels(described, kind, {id: by_id[id] for id in ids if id in by_id})
    unused = {"code", *(name for name in ("credit", "blank", "event_id") if not totals.rows[name])}
    return partial(_finish, unused, described.schema.metadata)


def _finish(unused: set[str], metadata: dict[bytes, bytes], answers: pa.Table) -> pa.Table:
    return answers.select([name for name in answers.column_names if name not in unused]).replace_schema_metadata(
        metadata
    )


def _not_started(parts: list[Part], names: Names, kind: str) -> list[str]:
    """The students who are on a roster and have no rows. A report names them."""
    enrolled = {id for part in parts if part.roster for id in part.labels.get(kind, {})}
    return sorted(enrolled.difference(names.student.to_pylist() if enrolled else []))


def summarise(parts: list[Part], totals: Totals, findings: Findings, looks_leaky: bool) -> Summary:
    kept = int(np.sum(totals.kept))
    return Summary(
        rows=sum(part.size + sum(part.dropped.values()) for part in parts),
        answers=kept - totals.rows["questions"],
        students=int(np.sum(totals.students)),
        skills=len(totals.skills),
        items=int(np.sum(totals.items)),
        correct=int(np.sum(totals.right)),
        merged=totals.rows["merged"],
        dropped=dict(sorted(totals.dropped.items())),
        questions=totals.rows["questions"],
        raw_students=int(np.sum(totals.students_read)),
        readings=list({json.dumps(part.reading): part.reading for part in parts}.values()),
        findings=[finding._asdict() for finding in dict.fromkeys(findings)],
        looks_leaky=looks_leaky,
    )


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
