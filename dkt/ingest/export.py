"""A table of answers on its way: `Found` by a format, then read into a `Part`. A file's parts are its `Export`."""

import json
from dataclasses import dataclass, field, replace
from pathlib import Path
from typing import Any

import numpy as np
import pyarrow as pa

from dkt.ingest.column import Column
from dkt.ingest.findings import Finding, Findings
from dkt.ingest.sources.sheet import Sheet


@dataclass(kw_only=True)
class Facts:
    """What a format knows about its rows."""

    dropped: dict[str, int] = field(default_factory=dict)  # rows that it left out, by reason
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
    within_quiz: bool = False  # an item's id holds only within the column `quiz`


@dataclass(kw_only=True)
class Part(Facts):
    """One table's worth of candidate answers, in file order: a file, a member of an archive or a workbook's sheet.

    `rows` has `student`, `correct` and `row`, and may have `item`, `skills` (sorted and joined by ~~), `credit`, `time`
    (microseconds, UTC), `order` (an event id that is a number), `event` (one that is not), `step` and `split`.
    """

    name: str
    rows: pa.Table
    reading: dict[str, Any]
    inherited: dict[str, Any]  # the conventions that came with answers which dkt wrote


@dataclass
class Export:
    name: str
    parts: list[Part]

    def save(self, folder: Path) -> None:
        """Without the file's name, so that what is saved depends on its content alone."""
        facts = [vars(part) | {"name": part.name.removeprefix(self.name), "rows": None} for part in self.parts]
        (folder / "parts.json").write_text(json.dumps(facts))
        for number, part in enumerate(self.parts):
            options = pa.ipc.IpcWriteOptions(compression="zstd", unify_dictionaries=True)
            with pa.ipc.new_file(folder / f"{number}.arrow", part.rows.schema, options=options) as file:
                file.write_table(part.rows)

    @classmethod
    def load(cls, folder: Path, name: str) -> "Export":
        parts = []
        for number, facts in enumerate(json.loads((folder / "parts.json").read_text())):
            with pa.OSFile(str(folder / f"{number}.arrow")) as file:
                part = Part(**facts | {"rows": pa.ipc.open_file(file).read_all()})
            findings = Findings(Finding(*finding) for finding in part.findings)
            parts.append(replace(part, name=name + part.name, findings=findings))
        return cls(name, parts)
