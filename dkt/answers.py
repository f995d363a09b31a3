"""The answers table, which every part of dkt speaks, and its Parquet file."""

import json
from collections.abc import Mapping
from pathlib import Path
from typing import Any

import numpy as np
import pyarrow as pa
import pyarrow.compute as pc
import pyarrow.parquet as pq

from dkt.errors import BadInput
from dkt.files import atomic_write

FORMAT_VERSION = 1

SCHEMA = pa.schema(
    [
        ("student", pa.string()),
        # Order within the student. Answers that share a step never see each other's results.
        ("step", pa.int32()),
        ("item", pa.string()),  # null where the export has none
        ("skills", pa.list_(pa.string())),  # at least one
        ("correct", pa.int8()),  # 1, 0, or null for a question to predict, which adds nothing to the history
        ("time", pa.timestamp("us", tz="UTC")),  # null where the export has none
    ]
)
# These follow where the exports give them:
#   credit     the share of full marks, if any answer has partial credit
#   blank      whether the question was left blank, if any was
#   event_id   the export's id of the answer
#   file, row  in a history to predict from, where the answer came from; rows count from 0, below the header
#   split      train, validation or test, if a column was named for it

# What travels beside the table, in its metadata. Students' names and groups never reach a model, MLflow or a log.
LABELS = ("skill_names", "student_names", "student_groups", "item_texts", "item_quizzes")


def codes(column: pa.Array | pa.ChunkedArray) -> tuple[np.ndarray, pa.Array]:
    """Number a column's values in order of first appearance: (a code per row, -1 for null; the values)."""
    encoded = pc.dictionary_encode(column)
    if isinstance(encoded, pa.ChunkedArray):
        encoded = encoded.combine_chunks()
    return encoded.indices.fill_null(-1).to_numpy(), encoded.dictionary


def labels(answers: pa.Table, kind: str) -> dict[str, str]:
    """One of the `LABELS`, by id. Empty where the exports have none."""
    return json.loads((answers.schema.metadata or {}).get(f"dkt.{kind}".encode(), "{}"))


def with_labels(answers: pa.Table, kind: str, by_id: Mapping[str, str]) -> pa.Table:
    return _with_metadata(answers, f"dkt.{kind}".encode(), json.dumps(by_id))


def skill_names(answers: pa.Table) -> dict[str, str]:
    return labels(answers, "skill_names")


def with_skill_names(answers: pa.Table, names: dict[str, str]) -> pa.Table:
    return with_labels(answers, "skill_names", names)


def student_groups(answers: pa.Table) -> dict[str, list[str]]:
    """The groups, or sections, of each student who has any."""
    return {student: joined.split("~~") for student, joined in labels(answers, "student_groups").items()}


def without_roster(answers: pa.Table) -> pa.Table:
    """Without the names and groups of students who have no answers."""
    for kind in "student_names", "student_groups":
        if by_id := labels(answers, kind):
            students = pc.unique(answers["student"]).to_pylist()
            answers = with_labels(answers, kind, {id: by_id[id] for id in students if id in by_id})
    return answers


def conventions(answers: pa.Table) -> dict[str, Any]:
    """How the answers were read, which a model keeps and applies to later histories. It names no student.

    It holds the options in force, such as `pass_mark`; `item_skills`; the `readings`; and the names of `quizzes`.
    """
    return json.loads((answers.schema.metadata or {}).get(b"dkt.conventions", "{}"))


def with_conventions(answers: pa.Table, decided: Mapping[str, Any]) -> pa.Table:
    return _with_metadata(answers, b"dkt.conventions", json.dumps(decided, sort_keys=True))


def with_version(answers: pa.Table) -> pa.Table:
    return _with_metadata(answers, b"dkt.format_version", str(FORMAT_VERSION))


def write_parquet(answers: pa.Table, path: Path) -> None:
    with atomic_write(path) as partial:
        pq.write_table(with_version(answers), partial)


def read_parquet(path: Path, columns: list[str] | None = None) -> pa.Table:
    with pq.ParquetFile(path) as file:
        check_answers_version(file.schema_arrow, path)
        return file.read(columns)


def check_answers_version(schema: pa.Schema, path: Path | str) -> None:
    check_version(int((schema.metadata or {}).get(b"dkt.format_version", 1)), FORMAT_VERSION, path)


def check_version(found: int, known: int, path: Path | str) -> None:
    if found > known:
        raise BadInput(f"{path} has format version {found}, and this dkt reads up to version {known}. Upgrade dkt.")


def _with_metadata(answers: pa.Table, key: bytes, value: str) -> pa.Table:
    return answers.replace_schema_metadata({**(answers.schema.metadata or {}), key: value})
