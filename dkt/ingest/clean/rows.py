"""The rows of all exports as arrays of numbers, which is what makes ten million of them quick to clean."""

from dataclasses import dataclass, replace
from typing import Any

import numpy as np
import pyarrow as pa
import pyarrow.compute as pc

from dkt.ingest.cells import join_skills
from dkt.ingest.export import Part

ABSENT = -1  # of a code, a result or a step
LAST = np.iinfo(np.int64).max  # of a time or an event id: rows that lack one sort after those that have one
NAMED_EVENTS = -(2**62)  # event ids that are not numbers are numbered from here


@dataclass(frozen=True)
class Names:
    """The text of each code. Except for events, codes are in the order of their text, so either sorts the other."""

    student: pa.Array
    item: pa.Array
    skills: pa.Array
    split: pa.Array
    event: pa.Array
    voided: np.ndarray  # event ids


@dataclass(frozen=True)
class Rows:
    """In the order of the parts, and of the rows within each."""

    parts: list[Part]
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
    shared_ids: bool = True  # False once event ids have turned out to start again in each file

    def __len__(self) -> int:
        return len(self.student)

    def take(self, index: np.ndarray) -> "Rows":
        count = int(np.count_nonzero(index)) if index.dtype == bool else len(index)
        taken: dict[str, Any] = {
            name: column[index] if column.strides[0] else np.broadcast_to(column[:1], count)
            for name, column in vars(self).items()
            if isinstance(column, np.ndarray)
        }
        return replace(self, **taken)

    def of_part(self, fact: str) -> np.ndarray:
        """For each row, whether its part has this fact."""
        holds = np.array([bool(getattr(part, fact)) for part in self.parts])
        return holds[self.part] if holds.any() != holds.all() else np.full(len(self), holds[0])

    def labels(self, kind: str) -> dict[str, str]:
        """The last part's for each id, except that a student's groups add up."""
        labels: dict[str, str] = {}
        for more in (part.labels.get(kind, {}) for part in self.parts):
            both = labels.keys() & more.keys() if kind == "student_groups" else []
            labels |= more | {id: join_skills(f"{labels[id]}~~{more[id]}".split("~~")) for id in both}
        return labels

    @property
    def numbered(self) -> np.ndarray:
        """Whether each row's event id is a number, which gives an order."""
        return (self.event != LAST) & (self.event > NAMED_EVENTS // 2)


def gather(parts: list[Part]) -> Rows:
    table = pa.concat_tables([part.rows for part in parts], promote_options="default")

    def numbers(name: str, absent: np.generic) -> np.ndarray:
        if name not in table.column_names:
            return np.broadcast_to(absent, len(table))  # which takes no memory
        return table[name].fill_null(absent).to_numpy()

    def codes(name: str) -> tuple[np.ndarray, pa.Array]:
        if name not in table.column_names or not len(table):
            return np.broadcast_to(np.int32(ABSENT), len(table)), pa.nulls(0, pa.string())
        column = table[name].chunk(0) if table[name].num_chunks == 1 else table[name].combine_chunks()
        coded = column.indices.fill_null(ABSENT).to_numpy(), column.dictionary
        return coded if name == "event" else recode(*coded)

    (student, item, skills, split, named), texts = zip(
        *map(codes, ("student", "item", "skills", "split", "event")), strict=True
    )
    event = numbers("order", np.int64(LAST))
    if len(texts[-1]):
        event = np.where(named == ABSENT, event, _event_numbers(texts[-1], event)[named])
    withdrawn = pa.array([event for part in parts for event in part.voided], pa.string())
    return Rows(
        parts,
        Names(*texts, np.flatnonzero(pc.is_in(texts[-1], withdrawn)) + NAMED_EVENTS),  # type: ignore[call-arg]
        part=np.arange(len(parts), dtype=np.int32).repeat([len(part.rows) for part in parts]),
        row=numbers("row", np.int32(0)),
        student=student,
        item=item,
        skills=skills,
        split=split,
        correct=numbers("correct", np.int8(ABSENT)),
        credit=numbers("credit", np.float64("nan")),
        time=numbers("time", np.int64(LAST)),
        event=event,
        step=numbers("step", np.int32(ABSENT)),
    )


def _event_numbers(named: pa.Array, numbered: np.ndarray) -> np.ndarray:
    """A number for each id that is text. A 7 among such ids is the 7 of a file that has only numbers."""
    numbers = np.arange(len(named)) + NAMED_EVENTS
    if not len(known := np.unique(numbered[numbered != LAST])):
        return numbers
    at = pc.index_in(named, pa.array(known).cast(pa.string())).fill_null(ABSENT).to_numpy()
    return np.where(at == ABSENT, numbers, known[at])


def recode(codes: np.ndarray, texts: pa.Array) -> tuple[np.ndarray, pa.Array]:
    """The same rows, with each text stored once and in order."""
    encoded = texts.dictionary_encode()
    order = pc.sort_indices(encoded.dictionary).to_numpy()
    number = np.argsort(order).astype(np.int32)[encoded.indices.to_numpy()]
    return np.append(number, np.int32(ABSENT))[codes], encoded.dictionary.take(order)


def renamed(part: Part, column: str, names: dict[str, str]) -> Part:
    """The part with other names for some of its students or items."""
    ids = part.rows[column].combine_chunks()
    texts = pa.array([names.get(id, id) for id in ids.dictionary.to_pylist()], pa.string())
    rows = part.rows.drop_columns(column).append_column(column, texts.dictionary_encode().take(ids.indices))
    labels = {kind: by_id for kind, by_id in part.labels.items() if kind.startswith(column)}
    labels = {kind: {names.get(id, id): label for id, label in by_id.items()} for kind, by_id in labels.items()}
    return replace(part, rows=rows, labels=part.labels | labels)
