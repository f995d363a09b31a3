"""The rows of all exports as arrays of numbers, which is what makes ten million of them quick to clean."""

from dataclasses import dataclass, fields, replace

import numpy as np
import pyarrow as pa
import pyarrow.compute as pc

from dkt.ingest.export import Part

ABSENT = -1  # of a code, a result or a step
LAST = np.iinfo(np.int64).max  # of a time or an event id: rows that lack one sort after those that have one
NAMED_EVENTS = -(2**62)  # event ids that are not numbers are numbered from here


@dataclass(frozen=True)
class Names:
    """The text of each code. Codes are in the order of their text, so sorting by one sorts by the other."""

    student: pa.Array
    item: pa.Array
    skills: pa.Array
    split: pa.Array
    voided: np.ndarray  # event ids


@dataclass(frozen=True)
class Rows:
    """In the order of the parts, and of the rows within each."""

    parts: list[Part]
    names: Names
    part: np.ndarray
    student: np.ndarray
    item: np.ndarray
    skills: np.ndarray
    split: np.ndarray
    correct: np.ndarray
    time: np.ndarray
    event: np.ndarray
    step: np.ndarray
    # False once event ids have turned out to start again in each file.
    shared_ids: bool = True

    def __len__(self) -> int:
        return len(self.student)

    def take(self, index: np.ndarray) -> "Rows":
        values = {field.name: getattr(self, field.name) for field in fields(self)}
        count = int(np.count_nonzero(index)) if index.dtype == bool else len(index)
        taken = {
            name: column[index] if column.strides[0] else np.broadcast_to(column[:1], count)
            for name, column in values.items()
            if isinstance(column, np.ndarray)
        }
        return replace(self, **taken)  # type: ignore[arg-type]

    def of_part(self, fact: str) -> np.ndarray:
        """For each row, a fact about its part."""
        return np.array([getattr(part, fact) for part in self.parts])[self.part]

    @property
    def numbered(self) -> np.ndarray:
        """Whether each row's event id is a number, which gives an order."""
        return (self.event != LAST) & (self.event > NAMED_EVENTS // 2)


def gather(parts: list[Part]) -> Rows:
    tables = [part.rows for part in parts]
    (student, students), (item, items), (skills, skill_sets), (split, sides) = (
        _codes(tables, name) for name in ("student", "item", "skills", "split")
    )
    event, voided = _numbers(tables, "order", LAST, np.int64), np.empty(0, np.int64)
    if any("event" in table.column_names for table in tables):
        named, events = _codes(tables, "event", sort=False)
        event = np.where(named == ABSENT, event, named.astype(np.int64) + NAMED_EVENTS)
        if withdrawn := [event for part in parts for event in part.voided]:
            voided = np.flatnonzero(pc.is_in(events, pa.array(withdrawn))) + NAMED_EVENTS
    return Rows(
        parts=parts,
        names=Names(students, items, skill_sets, sides, voided),
        part=_join([np.broadcast_to(np.int32(index), len(table)) for index, table in enumerate(tables)]),
        student=student,
        item=item,
        skills=skills,
        split=split,
        correct=_numbers(tables, "correct", ABSENT, np.int8),
        time=_numbers(tables, "time", LAST, np.int64),
        event=event,
        step=_numbers(tables, "step", ABSENT, np.int32),
    )


def recode(codes: np.ndarray, texts: pa.Array, sort: bool = True) -> tuple[np.ndarray, pa.Array]:
    """The same rows, with each text stored once."""
    encoded = texts.dictionary_encode()
    number, distinct = encoded.indices.to_numpy(), encoded.dictionary
    if sort:
        order = pc.sort_indices(distinct).to_numpy()
        number, distinct = np.argsort(order).astype(np.int32)[number], distinct.take(order)
    return np.append(number, np.int32(ABSENT))[codes], distinct


def _codes(tables: list[pa.Table], name: str, sort: bool = True) -> tuple[np.ndarray, pa.Array]:
    codes, texts, count = [], [], 0
    for table in tables:
        if name not in table.column_names or not len(table):
            codes.append(np.broadcast_to(np.int32(ABSENT), len(table)))
            continue
        column = table[name].chunk(0) if table[name].num_chunks == 1 else table[name].combine_chunks()
        indices = _filled(column.indices, ABSENT)
        codes.append(np.where(indices == ABSENT, indices, indices + count) if count else indices)
        texts.append(column.dictionary)
        count += len(column.dictionary)
    if not texts:
        return np.broadcast_to(np.int32(ABSENT), sum(map(len, tables))), pa.nulls(0, pa.string())
    if len(texts) == 1 and not sort:
        return _join(codes), texts[0]
    return recode(_join(codes), pa.concat_arrays(texts), sort)


def _numbers(tables: list[pa.Table], name: str, absent: int, dtype: type) -> np.ndarray:
    # A column that no part has takes no memory.
    if not any(name in table.column_names for table in tables):
        return np.broadcast_to(dtype(absent), sum(map(len, tables)))
    return _join(
        [
            _filled(table[name], absent) if name in table.column_names else np.full(len(table), absent, dtype)
            for table in tables
        ]
    )


def _filled(values: pa.Array | pa.ChunkedArray, absent: int) -> np.ndarray:
    return (values.fill_null(absent) if values.null_count else values).to_numpy()


def _join(arrays: list[np.ndarray]) -> np.ndarray:
    return arrays[0] if len(arrays) == 1 else np.concatenate(arrays)
