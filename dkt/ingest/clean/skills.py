"""Skills for items: from the user's skills file, or else each item is its own."""

from collections.abc import Mapping
from dataclasses import replace
from pathlib import Path

import numpy as np
import pyarrow as pa

from dkt.errors import BadInput
from dkt.ingest import cells
from dkt.ingest.clean.rows import ABSENT, Rows, recode
from dkt.ingest.options import ReadOptions
from dkt.ingest.roles import candidates
from dkt.ingest.sources.opening import open_files


def listed_skills(rows: Rows, listed: Mapping[str, str], options: ReadOptions, notes: list[str]) -> pa.Array | None:
    """For each item, what the skills file gives it, or null."""
    has_items = any("item" in part.rows.column_names for part in rows.parts)
    if options.skills and not has_items:
        raise BadInput("--skills gives skills to items, and the data has none. Name them with --column item=NAME.")
    if not (listed and has_items):
        return None
    skills = pa.array([listed.get(item) for item in rows.names.item.to_pylist()], pa.string())
    if skills.null_count:
        notes.append(f"The skills file leaves out {skills.null_count:,} items. They keep the export's skills, if any.")
    return skills


def fill_in_skills(rows: Rows, listed: pa.Array | None, notes: list[str]) -> Rows:
    """Give skills to the rows that have none."""
    if listed is not None:
        return relabel(rows, listed, rows.skills == ABSENT)
    without = np.array(["skills" not in part.rows.column_names for part in rows.parts])
    if not without.any():
        return rows
    notes.append("Where an export names no skills, each item is its own skill. Pass --skills FILE to group them.")
    return relabel(rows, rows.names.item, without[rows.part])


def relabel(rows: Rows, by_item: pa.Array, where: np.ndarray | bool = True) -> Rows:
    """Give rows the skills of their item, unless those are null."""
    known = np.append(by_item.is_valid().to_numpy(zero_copy_only=False), False)[rows.item] & where
    codes = np.where(known, rows.item + len(rows.names.skills), rows.skills)
    codes, texts = recode(codes, pa.concat_arrays([rows.names.skills, by_item.fill_null("")]))
    return replace(rows, skills=codes, names=replace(rows.names, skills=texts))


def read_skills(path: Path, options: ReadOptions) -> dict[str, str]:
    """Each item's skills, joined. An item has several in one cell or on several rows."""
    usual = ReadOptions(encoding=options.encoding)
    listed: dict[str, list[str]] = {}
    found = False
    for source in (source for sources in open_files(path, usual) for source in sources):
        if sheet := source.sheet(lambda sheet: candidates(sheet, "item", usual) and candidates(sheet, "skill", usual)):
            found = True
            columns = sheet.read({role: candidates(sheet, role, usual)[0] for role in ("item", "skill")})
            pairs = zip(cells.ids(columns["item"]).to_pylist(), cells.skills(columns["skill"]).to_pylist(), strict=True)
            for item, skills in pairs:
                if item and skills:
                    listed.setdefault(item, []).extend(skills.split("~~"))
    if not found:
        raise BadInput(f"{path.name}: a skills file needs a header with the columns item and skill.")
    if not listed:
        raise BadInput(f"{path.name} gives no item a skill. Fill in its skill column.")
    return {item: cells.join_skills(skills) for item, skills in listed.items()}
