"""Which skill comes after which: the order in which students meet them, and a course's prerequisites."""

import graphlib
import os
from collections.abc import Mapping, Sequence
from dataclasses import dataclass
from pathlib import Path
from typing import Self

import numpy as np
import pandas as pd

from dkt.errors import BadInput
from dkt.ingest import cells
from dkt.ingest.documents import open_files
from dkt.ingest.options import ReadOptions

COLUMNS = ("skill", "needs")
Prerequisites = Mapping[str, Sequence[str]]  # for a skill, those that it needs; by id or by name


@dataclass(frozen=True)
class Curriculum:
    place: np.ndarray  # [skills] from 0; skills that are met together share one
    needs: np.ndarray  # [pairs, 2] a skill and one that it needs, with a skill's own needs before any need of it
    absent: list[str]  # named in the prerequisites, but not among the skills

    @classmethod
    def of(cls, skills: list[str], names: list[str], earliness: Mapping[str, float], needs: Prerequisites) -> Self:
        """A skill with no earliness comes last."""
        place = np.unique([-earliness.get(skill, 0) for skill in skills], return_inverse=True)[1]
        pairs, absent = _pairs(skills, names, needs)
        return cls(place, np.array(pairs, np.int64).reshape(-1, 2), absent)


def read_prerequisites(source: str | os.PathLike[str] | pd.DataFrame | None) -> Prerequisites:
    """From a file or a frame with the columns `skill` and `needs`. A cell may join several skills with ~~."""
    if source is None:
        return {}
    if not isinstance(source, str | os.PathLike | pd.DataFrame):
        raise BadInput("The prerequisites are a file or a DataFrame, with the columns `skill` and `needs`.")
    frame = source if isinstance(source, pd.DataFrame) else _read(Path(source).expanduser())
    frame = frame.rename(columns=lambda name: str(name).strip().lower())
    if any(list(frame.columns).count(name) != 1 for name in COLUMNS):
        raise BadInput("The prerequisites need the columns `skill` and `needs`, with a row for each pair of skills.")
    needs: dict[str, list[str]] = {}
    for skills, needed in zip(frame["skill"], frame["needs"], strict=True):
        for skill in _names(skills):
            needs.setdefault(skill, []).extend(_names(needed))
    _in_order(needs)
    return needs


def _read(path: Path) -> pd.DataFrame:
    """Read as exports are, so that a workbook, a semicolon or another encoding will do."""
    for sources in open_files(path, ReadOptions()):
        for source in sources:
            if sheet := source.sheet(lambda sheet: None not in map(sheet.find, COLUMNS)):
                columns = sheet.read({name: sheet.keys.index(name) for name in COLUMNS}, ReadOptions())
                return pd.DataFrame({name: cells.ids(column).to_pylist() for name, column in columns.items()})
    return pd.DataFrame()


def _names(cell: object) -> list[str]:
    if pd.isna(cell):
        return []
    if isinstance(cell, float) and cell.is_integer():  # pandas makes floats of ids in a column with an empty cell
        cell = int(cell)
    return [name.strip() for name in str(cell).split("~~") if name.strip()]


def _in_order(needs: Prerequisites) -> list[str]:
    """Each skill after all that it needs."""
    try:
        return list(graphlib.TopologicalSorter(needs).static_order())
    except graphlib.CycleError as error:
        cycle = ", which needs ".join(reversed(error.args[1])).replace(", which needs", " needs", 1)
        raise BadInput(f"The prerequisites have a cycle: {cycle}. Remove one of these rows.") from None


def _pairs(skills: list[str], names: list[str], needs: Prerequisites) -> tuple[list[tuple[int, int]], list[str]]:
    if not needs:
        return [], []
    ids = dict(zip(names, skills, strict=True)) | {skill: skill for skill in skills}
    by_id: dict[str, list[str]] = {}
    for skill, needed in needs.items():
        by_id.setdefault(ids.get(skill, skill), []).extend(ids.get(one, one) for one in needed)
    ordered, column = _in_order(by_id), {skill: number for number, skill in enumerate(skills)}

    absent = [skill for skill in ordered if skill not in column]
    if len(absent) == len(ordered):
        raise BadInput(f"No skill of the prerequisites, such as {absent[0]!r}, is in the model or the answers.")

    # A skill that nobody has met yet passes its own needs on.
    present: dict[str, set[str]] = {}
    for skill in ordered:
        present[skill] = set().union(*({one} if one in column else present[one] for one in by_id.get(skill, [])))
    pairs = [(column[skill], column[one]) for skill in ordered if skill in column for one in sorted(present[skill])]
    return pairs, absent
