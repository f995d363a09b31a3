"""Cleaned answers as files that can be read again."""

from pathlib import Path

import numpy as np
import pyarrow as pa
import pyarrow.compute as pc

from dkt.answers import SCHEMA
from dkt.tables import write_table


def write_answers(answers: pa.Table, path: Path, **extra_columns: np.ndarray | pa.Array | pa.ChunkedArray) -> None:
    """CSV, Parquet or xlsx by extension. The answers' own further columns, such as `split`, come last."""
    columns = {name: answers[name] for name in SCHEMA.names} | extra_columns
    columns |= {name: answers[name] for name in answers.column_names if name not in columns}
    write_table(pa.table(columns), path)


def skills_template(answers: pa.Table) -> pa.Table:
    """A row for each item and skill, to edit and pass as `--skills`. Blank where an item is only its own skill."""
    item = answers["item"].take(pc.list_parent_indices(answers["skills"]))
    skill = pc.list_flatten(answers["skills"])
    pairs = pa.table({"item": item, "skill": pc.if_else(pc.equal(item, skill), None, skill)}).filter(item.is_valid())
    return pairs.group_by(["item", "skill"]).aggregate([]).sort_by([("item", "ascending"), ("skill", "ascending")])
