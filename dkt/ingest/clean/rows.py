"""Rows as arrays of numbers, which is what makes them quick to clean."""

from collections.abc import Iterable
from dataclasses import dataclass, replace
from functools import partial, reduce
from typing import Any

import numpy as np
import pyarrow as pa
import pyarrow.compute as pc

from dkt.ingest import cells
from dkt.ingest.export import Part
from dkt.ingest.workspace import Piece, load_all
from dkt.sorting import groups

ABSENT = -1  # of a code, a result or a step
LAST = np.iinfo(np.int64).max  # of a time or an event id: rows that lack one sort after those that have one
NAMED_EVENTS = -(2**62)  # event ids that are not numbers are numbered from here
CODED = ("student", "item", "skills", "split")
WHERE_ABSENT: dict[str, np.generic] = dict.fromkeys([*CODED, "part", "row", "step"], np.int32(ABSENT))
WHERE_ABSENT |= {"correct": np.int8(ABSENT), "credit": np.float64("nan")}
WHERE_ABSENT |= {"time": np.int64(LAST), "event": np.int64(LAST)}
NO_NAMES = pa.array([], pa.string())
Batch = list[tuple[int, Piece]]  # pieces that are loaded together, each with the number of its part


@dataclass(frozen=True)
class Names:
    """The text of each code. Except for events, codes are in the order of their text, so either sorts the other."""

    student: pa.Array
    item: pa.Array
    skills: pa.Array
    split: pa.Array
    event: pa.Array

    @classmethod
    def of(cls, dictionaries: Iterable[list[pa.Array]]) -> Names:
        def united(one: list[pa.Array], other: list[pa.Array]) -> list[pa.Array]:
            return [pc.unique(pa.concat_arrays(both)) for both in zip(one, other, strict=True)]

        return cls(*(texts.sort() for texts in reduce(united, dictionaries)), NO_NAMES)  # type: ignore[call-arg]

    def encode(self, table: pa.Table) -> pa.Table:
        """With these codes in place of the table's own."""
        for name in set(CODED).intersection(table.column_names):
            column = table[name].combine_chunks()
            codes = pc.index_in(column.dictionary, getattr(self, name)).take(column.indices)
            table = table.drop_columns(name).append_column(name, codes)
        return table


@dataclass(frozen=True)
class Traits:
    """What cleaning needs to know of the parts: an array for each trait."""

    name: np.ndarray
    plain: np.ndarray
    cleaned: np.ndarray
    has_copies: np.ndarray
    steps_by_time: np.ndarray
    has_skills: np.ndarray
    has_own_steps: np.ndarray
    has_seconds: np.ndarray
    age: np.ndarray  # 0 for the part that reaches furthest, whose result counts where an answer was regraded

    @classmethod
    def of(cls, parts: list[Part]) -> Traits:
        newest_first = sorted(range(len(parts)), key=lambda at: (parts[at].reach, parts[at].size, at), reverse=True)
        return cls(
            name=np.array([part.name for part in parts], object),
            plain=np.array([part.plain for part in parts]),
            cleaned=np.array([part.cleaned for part in parts]),
            has_copies=np.array([part.has_copies for part in parts]),
            steps_by_time=np.array([part.steps_by_time for part in parts]),
            has_skills=np.array(["skills" in part.columns for part in parts]),
            has_own_steps=np.array(["step" in part.reading["columns"] for part in parts]),
            has_seconds=np.array([part.counts.get("timed with seconds", 0) > 0 for part in parts]),
            age=np.argsort(newest_first),
        )

    def __len__(self) -> int:
        return len(self.name)


@dataclass(frozen=True)
class Rows:
    """In the order of the parts, and of the rows within each."""

    parts: Traits
    names: Names
    part: np.ndarray
    row: np.ndarray
    student: np.ndarray
    item: np.ndarray
    skills: np.ndarray
    split: np.ndarray
    correct: np.ndarray
    credit: np.ndarray  # NaN if it says no more than `correct`
    time: np.ndarray
    event: np.ndarray
    step: np.ndarray

    @classmethod
    def of(cls, table: pa.Table, names: Names, parts: Traits) -> Rows:
        """From a table that has the codes of these names."""
        columns = {
            name: (table[name].fill_null(absent) if table[name].null_count else table[name]).to_numpy()
            if name in table.column_names
            else np.broadcast_to(absent, len(table))  # which takes no memory
            for name, absent in WHERE_ABSENT.items()
        }
        rows = cls(parts, names, **columns)
        return _with_named_events(rows, table["event_name"]) if "event_name" in table.column_names else rows

    def table(self, *columns: str) -> pa.Table:
        return pa.table({name: getattr(self, name) for name in columns})

    def __len__(self) -> int:
        return len(self.student)

    def take(self, index: np.ndarray) -> Rows:
        index = np.flatnonzero(index) if index.dtype == bool else index
        taken: dict[str, Any] = {
            name: column.take(index) if column.strides[0] else np.broadcast_to(column[:1], len(index))
            for name, column in vars(self).items()
            if isinstance(column, np.ndarray)
        }
        return replace(self, **taken)

    def in_part(self, trait: np.ndarray) -> np.ndarray:
        """For each row, whether its part has this trait."""
        return trait[self.part] if trait.any() != trait.all() else np.full(len(self), trait[0])

    def by_part(self, holds: np.ndarray) -> np.ndarray:
        """For each part, of how many rows this holds."""
        if len(self.parts) == 1:
            return np.array([np.count_nonzero(holds)])
        return np.bincount(self.part[holds], minlength=len(self.parts))

    @property
    def numbered(self) -> np.ndarray:
        """Whether each row's event id is a number, which gives an order."""
        return (self.event != LAST) & (self.event > NAMED_EVENTS // 2)


def load(batch: Batch) -> pa.Table:
    table = load_all(piece for _, piece in batch)
    part = np.array([number for number, _ in batch], np.int32).repeat([piece.size for _, piece in batch])
    return table.append_column("part", pa.array(part)).combine_chunks()


def dictionaries(table: pa.Table) -> list[pa.Array]:
    return [table[name].combine_chunks().dictionary if name in table.column_names else NO_NAMES for name in CODED]


def gather(parts: list[Part]) -> Rows:
    """All their rows in memory."""
    table = load([(number, piece) for number, part in enumerate(parts) for piece in part.pieces])
    names = Names.of([dictionaries(table)])
    return Rows.of(names.encode(table), names, Traits.of(parts))


def _with_named_events(rows: Rows, texts: pa.ChunkedArray) -> Rows:
    """A number for each id that is text. A student's 7 among such ids is their 7 in a file that has only numbers."""
    encoded = texts.combine_chunks().dictionary_encode()
    code = encoded.indices.fill_null(ABSENT).to_numpy()
    event = np.where(code == ABSENT, rows.event, code + np.int64(NAMED_EVENTS))
    if (numbered := rows.numbered).any():
        digits = pc.if_else(
            pc.match_substring_regex(encoded.dictionary, r"^[1-9]\d{0,17}$|^0$"), encoded.dictionary, None
        )
        number = np.append(digits.cast(pa.int64()).fill_null(LAST).to_numpy(), LAST)[code]
        alike = groups(rows.student, np.minimum(number, rows.event))
        event = np.where((code != ABSENT) & (np.bincount(alike, numbered) > 0)[alike], number, event)
    return replace(rows, event=event, names=replace(rows.names, event=encoded.dictionary))


def recode(codes: np.ndarray, texts: pa.Array) -> tuple[np.ndarray, pa.Array]:
    """The same rows, with each text stored once and in order."""
    distinct = pc.unique(texts).sort()
    return np.append(pc.index_in(texts, distinct).to_numpy(), np.int32(ABSENT))[codes], distinct


def labels(parts: list[Part], kind: str) -> dict[str, str]:
    """The last part's for each id, except that a student's groups add up."""
    found: dict[str, str] = {}
    for more in (part.labels.get(kind, {}) for part in parts):
        found |= cells.united({id: found[id] for id in more if id in found}, more) if kind == "student_groups" else more
    return found


def renamed(part: Part, column: str, names: dict[str, str]) -> Part:
    """The part with other names for some of its students or items."""
    pieces = [replace(piece, changes=(*piece.changes, partial(_rename, column, names))) for piece in part.pieces]
    labels = {kind: by_id for kind, by_id in part.labels.items() if kind.startswith(column)}
    labels = {kind: {names.get(id, id): label for id, label in by_id.items()} for kind, by_id in labels.items()}
    return replace(part, pieces=pieces, labels=part.labels | labels)


def _rename(column: str, names: dict[str, str], rows: pa.Table) -> pa.Table:
    ids = rows[column].combine_chunks()
    texts = pa.array([names.get(id, id) for id in ids.dictionary.to_pylist()], pa.string())
    return rows.drop_columns(column).append_column(column, texts.dictionary_encode().take(ids.indices))
