"""Cleaned answers as files that can be read again, and the table of items that becomes a skills file."""

from collections.abc import Iterable, Mapping
from itertools import chain
from pathlib import Path

import pyarrow as pa
import pyarrow.compute as pc

from dkt.answers import SCHEMA, conventions, labels, with_version
from dkt.files.tables import write_table
from dkt.ingest.clean.skills import skills_sheets
from dkt.ingest.options import ReadOptions
from dkt.partitions import Partitions

FIRST_COLUMNS = [*SCHEMA.names, "probability", "known_skills", "known_item"]


def write_answers(answers: pa.Table | Iterable[pa.Table], path: Path) -> None:
    """CSV, Parquet or xlsx by extension, from a table or a partition at a time. Any names and groups come last."""
    tables = map(_as_written, [answers] if isinstance(answers, pa.Table) else answers)
    first = next(tables)
    batches = (batch for table in chain([first], tables) for batch in table.to_batches())
    write_table(pa.RecordBatchReader.from_batches(first.schema, batches), path)


def _as_written(answers: pa.Table) -> pa.Table:
    columns = {name: answers[name] for name in FIRST_COLUMNS + answers.column_names if name in answers.column_names}
    for role, kind in ("name", "student_names"), ("group", "student_groups"):
        if by_student := labels(answers, kind):
            columns[role] = _looked_up(answers["student"], by_student)
    return with_version(pa.table(columns, metadata=answers.schema.metadata))


def skills_template(answers: pa.Table | Partitions) -> pa.Table:
    """A row for each item and skill, with all that the skills file in use has. Blank where there is one to fill in."""
    partitions = Partitions.of(answers)
    found, answers = {pair for table in partitions for pair in _item_skill_pairs(table)}, partitions[0]
    listed, quizzes = conventions(answers).get("item_skills", {}), labels(answers, "item_quizzes")
    rows = {(item, skill) for item, skills in listed.items() for skill in skills.split("~~")}
    for item, skill in found:
        if item not in listed:
            rows.add((item, "" if skill == item or (listed and skill == quizzes.get(item)) else skill))
    ordered = sorted(rows, key=lambda row: (quizzes.get(row[0], ""), len(row[0]), row))  # Q2 before Q10
    items, skills = (pa.array([row[side] or None for row in ordered], pa.string()) for side in (0, 1))
    about = {"quiz": _looked_up(items, quizzes), "text": _looked_up(items, labels(answers, "item_texts"))}
    return pa.table({"item": items, "skill": skills} | about)


def _item_skill_pairs(answers: pa.Table) -> Iterable[tuple[str, str]]:
    item = answers["item"].take(pc.list_parent_indices(answers["skills"]))
    pairs = pa.table({"item": item, "skill": pc.list_flatten(answers["skills"])}).drop_null()
    return zip(*pairs.group_by(["item", "skill"]).aggregate([]).to_pydict().values(), strict=True)


def can_bring_up_to_date(path: Path, options: ReadOptions) -> bool:
    """Whether this is the skills file in use, and has no columns of the user's own that writing it anew would lose."""
    if not (options.skills and options.skills.exists() and path.samefile(options.skills)):
        return False
    headers = [set(sheet.keys) for sheet in skills_sheets(path, options)]
    return len(headers) == 1 and headers[0] <= {"item", "skill", "quiz", "text"}


def _looked_up(ids: pa.Array | pa.ChunkedArray, by_id: Mapping[str, str]) -> pa.Array | pa.ChunkedArray:
    return pa.array(by_id.values(), pa.string()).take(pc.index_in(ids, pa.array(by_id.keys(), pa.string())))
