"""Skills for items: from the user's skills file, or else each item is its own."""

from collections.abc import Iterator, Mapping
from dataclasses import replace
from pathlib import Path

import numpy as np
import pyarrow as pa
import pyarrow.compute as pc

from dkt.errors import BadInput
from dkt.ingest import cells
from dkt.ingest.clean.rows import ABSENT, Names, Rows, recode
from dkt.ingest.clean.totals import Totals
from dkt.ingest.documents import open_files
from dkt.ingest.documents.sheet import Sheet
from dkt.ingest.export import Part
from dkt.ingest.findings import Findings
from dkt.ingest.options import ReadOptions
from dkt.ingest.roles import candidates

USUAL = ReadOptions()  # the user's columns and filters are meant for the exports


def listed_skills(parts: list[Part], options: ReadOptions) -> dict[str, str]:
    """Those of the skills file, or else those that the model keeps."""
    if not options.skills:
        return options.kept.get("item_skills", {})
    listed = _read_skills(options.skills, options)
    if not any("item" in part.columns for part in parts):
        raise BadInput("--skills gives skills to items, and the data has none. Name them with --column item=NAME.")
    return listed


def fill_in_skills(rows: Rows, listed: Mapping[str, str]) -> Rows:
    """Give skills to the rows that have none: the listed ones, or else, if the export has none at all, the item."""
    if listed:
        rows = _relabel(rows, list(map(listed.get, rows.names.item.to_pylist())), rows.skills == ABSENT)
    return (
        rows if rows.parts.has_skills.all() else _relabel(rows, rows.names.item, ~rows.in_part(rows.parts.has_skills))
    )


def with_listed_skills(rows: Rows, listed: Mapping[str, str], quizzes: Mapping[str, str]) -> Rows:
    """The skills file replaces the export's skills. An item that has none in either goes under its quiz."""
    if not listed or not len(rows.names.item):
        return rows
    items = rows.names.item.to_pylist()
    is_own_skill = np.append(pc.index_in(rows.names.item, rows.names.skills).fill_null(ABSENT), ABSENT)[rows.item]
    rows = _relabel(rows, list(map(quizzes.get, items)), is_own_skill == rows.skills)
    return _relabel(rows, list(map(listed.get, items)), True)


def explain(
    parts: list[Part], names: Names, listed: Mapping[str, str], totals: Totals, options: ReadOptions, findings: Findings
) -> None:
    if not listed and not options.questions and not all("skills" in part.columns for part in parts):
        findings.inform("skills", "Where an export names no skills, each item is its own. --skills FILE groups them.")
    if listed and (missing := sum(item not in listed for item in names.item.filter(totals.items_merged).to_pylist())):
        findings.inform(
            "skills-file",
            f"The skills file lacks {missing:,} of the items. They keep the export's skills, or else their quiz is "
            "their skill. To add them: dkt inspect SOURCE --skills FILE --write-skills FILE",
        )


def _relabel(rows: Rows, skills: list[str | None] | pa.Array, where: np.ndarray | bool) -> Rows:
    """Give rows the skills of their item, unless those are None."""
    by_item = pa.array(skills, pa.string())
    known = np.append(by_item.is_valid().to_numpy(zero_copy_only=False), False)[rows.item] & where
    codes = np.where(known, rows.item + len(rows.names.skills), rows.skills)
    codes, texts = recode(codes, pa.concat_arrays([rows.names.skills, by_item.fill_null("")]))
    return replace(rows, skills=codes, names=replace(rows.names, skills=texts))


def _read_skills(path: Path, options: ReadOptions) -> dict[str, str]:
    """Each item's skills, joined. An item has several in one cell or on several rows."""
    listed: dict[str, list[str]] = {}
    for sheet in skills_sheets(path, options):
        columns = sheet.read({role: candidates(sheet, role, USUAL)[0] for role in ("item", "skill")}, USUAL)
        pairs = zip(cells.ids(columns["item"]).to_pylist(), cells.skills(columns["skill"]).to_pylist(), strict=True)
        for item, skills in pairs:
            if item and skills:
                listed.setdefault(item, []).extend(skills.split("~~"))
    if not listed:
        raise BadInput(f"{path.name}: a skills file needs the columns item and skill, and a skill for some item.")
    return {item: cells.join_skills(skills) for item, skills in listed.items()}


def skills_sheets(path: Path, options: ReadOptions) -> Iterator[Sheet]:
    for document in (document for documents in open_files(path, options) for document in documents):
        if sheet := document.sheet(
            lambda sheet: candidates(sheet, "item", USUAL) and candidates(sheet, "skill", USUAL)
        ):
            yield sheet
