"""A table of answers on its way: `Found` by a format, then read into a `Part`. A file's parts are its `Export`."""

import json
from collections import Counter
from collections.abc import Callable
from dataclasses import dataclass, field, replace
from functools import cached_property
from pathlib import Path
from typing import Any

import numpy as np
import pyarrow as pa

from dkt.ingest import cells
from dkt.ingest.column import Column
from dkt.ingest.documents.sheet import Sheet
from dkt.ingest.findings import Finding, Findings
from dkt.ingest.times import Times
from dkt.ingest.workspace import Piece, load_all


@dataclass(kw_only=True)
class Facts:
    """What a format knows about its rows."""

    dropped: dict[str, int] = field(default_factory=dict)  # rows that it left out, by reason
    counts: dict[str, int] = field(default_factory=dict)  # of rows of some kind, for what is decided on the whole table
    findings: Findings = field(default_factory=Findings)
    labels: dict[str, dict[str, str]] = field(default_factory=dict)  # by kind and id; see `dkt.answers.LABELS`
    plain: bool = False  # anyone's table, so its columns are known by their names alone
    has_copies: bool = False  # rows that agree in everything, time included, are one answer and not practice
    cleaned: bool = False  # dkt wrote the rows, so each is an answer of its own
    steps_by_time: bool = False  # rows of one second share a step, though each has its own event id
    anonymous: bool = False  # students have no ids, and are named after the content and their place in it
    roster: bool = False  # the students' labels are of the whole class, so they count also for those with no rows
    voided: list[str] = field(default_factory=list)  # event ids that are withdrawn, here or in any other part
    last_page: bool | None = None  # of an export that comes in pages
    # The file is of one quiz, which it does not name. "numbered" if its items are only places in the quiz.
    quiz: str | None = None
    first_attempt: str | None = None  # a name for that quiz, made of its first attempt
    averages: str | None = None  # of the whole class, which each group's report repeats


@dataclass
class Found(Facts):
    """Columns by role, with the marks of each answer. A quiz has several answers on a row."""

    sheet: Sheet
    columns: dict[str, Column]
    marks: np.ndarray  # NaN for no result, or `cells.BLANK`
    full_marks: np.ndarray  # NaN where the file does not say
    row_of: np.ndarray | None = None  # in a quiz, each answer's row
    items: pa.DictionaryArray | None = None  # in a quiz, each answer's item
    per_row: int = 1  # in a quiz, the number of questions
    attempt: pa.Array | None = None  # rows with the same time and attempt share a step
    step: pa.Array | None = None  # or the steps themselves
    best_is_full: bool = False  # a question's full marks are not given, and are taken to be the best that anyone got
    total: float | None = None  # what those should add up to
    pass_mark: float = 1  # that cleaned answers were marked by
    credit: np.ndarray | None = None  # and their partial credit, NaN where there is none
    within_quiz: bool = False  # an item's id holds only within the column `quiz`
    # For what shows only once all pieces of the table are read. Bound to this object, it would keep each in memory.
    check: Callable[[Found, Part], None] | None = None

    @cached_property
    def times(self) -> Times | None:
        return Times(self.columns["time"]) if "time" in self.columns else None

    @cached_property
    def events(self) -> pa.Array | pa.ChunkedArray | None:
        return cells.events(self.columns["order"]) if "order" in self.columns else None

    @cached_property
    def skills(self) -> pa.DictionaryArray | None:
        # Outside plain tables, 1_13 is a name. In cleaned answers, it may be an item that is its own skill.
        parse = cells.usual_skills if (self.plain and not self.cleaned) or self.anonymous else cells.named_skills
        return cells.skills(self.columns["skill"], parse) if "skill" in self.columns else None


@dataclass(kw_only=True)
class Part(Facts):
    """One table's worth of candidate answers, in file order: a file, a member of an archive or a workbook's sheet.

    Its rows have `student`, `correct` and `row`, and may have `item`, `skills` (sorted and joined by ~~), `credit`,
    `time` (microseconds, UTC), `event` (an id that is a number), `event_name` (one that is not), `step` and `split`.
    """

    name: str
    reading: dict[str, Any]
    pieces: list[Piece] = field(default_factory=list)
    columns: list[str] = field(default_factory=list)
    reach: list[int] = field(default_factory=list)  # the latest time and the greatest event id
    inherited: dict[str, Any] = field(default_factory=dict)  # the conventions that came with answers which dkt wrote

    @property
    def size(self) -> int:
        return sum(piece.size for piece in self.pieces)

    @property
    def rows(self) -> pa.Table:
        """All of them in memory."""
        return load_all(self.pieces)

    def followed_by(self, more: Part) -> Part:
        """With the next piece of the same table."""
        return replace(
            self,
            pieces=self.pieces + [replace(piece, first_row=self.counts.get("loaded", 0)) for piece in more.pieces],
            columns=sorted({*self.columns, *more.columns}),
            reach=list(map(max, self.reach, more.reach, strict=True)),
            dropped=Counter(self.dropped) + Counter(more.dropped),
            counts=Counter(self.counts) + Counter(more.counts),
            labels={kind: cells.united(by_id, more.labels[kind]) for kind, by_id in self.labels.items()},
        )


@dataclass
class Export:
    name: str
    parts: list[Part]

    def renamed(self, name: str) -> Export:
        return Export(name, [replace(part, name=name + part.name.removeprefix(self.name)) for part in self.parts])


def save_exports(exports: list[Export], folder: Path) -> None:
    """Their pieces must be on disk. Their names are left out, so that only their content counts."""
    with (folder / "rows.arrows").open("wb") as file:

        def copied(piece: Piece) -> tuple[int, ...]:
            start = file.tell()
            return piece.size, start, start + file.write(piece.read_bytes()), piece.first_row

        saved = [
            [vars(part) | {"pieces": list(map(copied, part.pieces))} for part in export.renamed("").parts]
            for export in exports
        ]
    (folder / "exports.json").write_text(json.dumps(saved))


def load_exports(folder: Path) -> list[Export]:
    file, readings = folder / "rows.arrows", dict[str, Any]()

    def part(facts: dict[str, Any]) -> Part:
        facts["pieces"] = [Piece(size, file, *place) for size, *place in facts["pieces"]]
        facts["reading"] = readings.setdefault(str(facts["reading"]), facts["reading"])  # many files share one
        facts["findings"] = Findings(Finding(*finding) for finding in facts["findings"])
        return Part(**facts)

    return [Export("", list(map(part, parts))) for parts in json.loads((folder / "exports.json").read_text())]
