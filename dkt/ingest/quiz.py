"""The one reader of quiz reports, which have a row per attempt and columns for each question."""

import re
from collections import Counter
from dataclasses import dataclass, field, replace
from typing import Any

import numpy as np
import pyarrow as pa

from dkt.errors import BadInput
from dkt.ingest import cells
from dkt.ingest.column import Column, joined
from dkt.ingest.documents.sheet import Sheet
from dkt.ingest.export import Found
from dkt.ingest.options import ReadOptions
from dkt.ingest.roles import PEOPLE

NUMBERED = re.compile(r"([^\W\d]{1,10}[\W_]{0,2})?\d{1,3}([._]\d+|[a-z])?")  # Q1, Item 2b, 3.1
LEFT_BLANK = -np.inf  # the marks that a format gives a cell which says so
UNANSWERED = ("", "-", "<unanswered>")


@dataclass(frozen=True)
class Question:
    """The numbers are columns."""

    item: str | int  # its id, or the column that has it
    marks: int
    full_marks: float = np.nan  # if the header gives them
    text: str = ""
    # Any of `response`, `possible`, `status`, and `manual`, which overrules the marks.
    more: dict[str, int] = field(default_factory=dict)


class Quiz:
    def __init__(self, sheet: Sheet, questions: list[Question], options: ReadOptions, **usual: Any) -> None:
        """`usual` has the columns of each attempt, as `Sheet.choose` takes them."""
        self.sheet, self.questions, self.options = sheet, questions, options
        chosen = sheet.choose(options, **PEOPLE | usual)
        used = [at for one in questions for at in (one.item, one.marks, *one.more.values()) if isinstance(at, int)]
        read = sheet.read(chosen | {index: index for index in used}, options)
        self.columns: dict[str, Column] = {role: read[role] for role in chosen}
        # Messages name these by their place, as the header of a gradebook may be of students' names.
        self.cells: dict[int, Column] = {index: replace(read[index], name=str(index + 1)) for index in used}
        self.rows = read[used[0]].rows
        self.last_row = [column.values[-1].as_py() for column in self.cells.values() if len(self.rows)]

    def found(self, handed_in: np.ndarray | None = None, score: Any = cells.a_score, **facts: Any) -> Found:
        """An answer for each question of each attempt. `score` gives a cell's marks and full marks."""
        handed_in = np.ones(len(self.rows), bool) if handed_in is None else handed_in
        count, width = int(handed_in.sum()), len(self.questions)
        self.cells = {at: column if handed_in.all() else column.filter(handed_in) for at, column in self.cells.items()}
        results = (self._marks(question, score) for question in self.questions)
        marks, full_marks, given = (np.column_stack(side).ravel() for side in zip(*results, strict=True))
        items, texts = self._items(count)
        given &= items.is_valid().to_numpy(zero_copy_only=False)
        kept = given & (full_marks != 0)
        dropped = {
            "not a finished attempt": (len(self.rows) - count) * width,
            "question not given": int((~given).sum()),
        }
        dropped["question with no points"] = int((given & ~kept).sum())
        row_of = np.flatnonzero(handed_in).repeat(width)[kept]
        numbered = any(map(NUMBERED.fullmatch, items.dictionary.to_pylist()))
        facts = {"quiz": "numbered" if numbered else "named", "attempt": self._attempt()} | facts
        correct = Column("marks", pa.array(marks[kept]), self.sheet.place, self.rows[row_of])
        columns = self.columns | {"correct": correct}
        facts |= {"row_of": row_of, "items": items.filter(kept), "per_row": width, "labels": {"item_texts": texts}}
        found = Found(self.sheet, columns, marks[kept], full_marks[kept], dropped=dropped, **facts)
        if "student" not in columns:
            self._by_name(found, handed_in)
        return found

    def _marks(self, question: Question, score: Any) -> tuple[np.ndarray, np.ndarray, np.ndarray]:
        """For each attempt: the marks, full marks, and whether the question was given."""
        more = {name: self.cells[index] for name, index in question.more.items()}
        codes, parsed = self.cells[question.marks].parse(lambda text: (*score(text), text == ""))
        marks, full_marks, empty = np.array(parsed, float).reshape(-1, 3).T[:, codes]
        if "manual" in more:
            manual = more["manual"].each(cells.a_number, float)
            marks = np.where(np.isnan(manual), marks, manual)
        stated = more["possible"].each(cells.a_number, float) if "possible" in more else question.full_marks
        full_marks = np.where(np.isnan(full_marks), stated, full_marks)
        blank = marks == LEFT_BLANK
        given = (empty == 0) | ~np.isnan(marks) | isinstance(question.item, int)
        if "status" in more:  # an essay that awaits grading has 0 points
            waiting = more["status"].each(lambda text: cells.NO_RESULT.fullmatch(text.lower()), bool)
            marks = np.where(waiting, np.nan, marks)
            given = (empty == 0) | more["status"].each(bool, bool)
        if "response" in more:
            unanswered = more["response"].each(lambda text: text.lower() in UNANSWERED, bool)
            given, blank = given | ~unanswered, unanswered & ~(marks > 0)
            full_marks[np.isnan(full_marks) & np.isnan(marks).all()] = 0  # such as a form's field for the name
        marks = np.clip(marks, 0, np.nan_to_num(full_marks, nan=np.inf))  # a penalty is wrong, and a bonus is right
        return np.where(blank, cells.BLANK, marks), full_marks, given

    def _items(self, count: int) -> tuple[pa.DictionaryArray, dict[str, str]]:
        """Each answer's item, and the items' texts."""
        codes, names, texts, seen = [], list[str](), dict[str, str](), Counter[str]()
        for question in self.questions:
            if isinstance(question.item, int):
                code, ids = self.cells[question.item].parse(_an_item)
            else:
                seen[name := _an_item(question.item)] += 1
                code, ids = np.zeros(count, np.int32), [name if seen[name] == 1 else f"{name} ({seen[name]})"]
            codes.append(code + len(names))
            names += ids
            texts |= {item: question.text.strip() or item for item in ids if item}
        return cells.encode(np.column_stack(codes).ravel(), names), texts

    def _attempt(self) -> pa.Array:
        if "attempt" in self.columns:
            return cells.whole_numbers(self.columns["attempt"])
        return pa.array(np.zeros_like(self.rows) if "time" in self.columns else self.rows)

    def _by_name(self, found: Found, handed_in: np.ndarray) -> None:
        names = [self.columns[role] for role in ("first_name", "last_name") if role in self.columns]
        if not (names := [self.columns["name"]] if "name" in self.columns else names):
            raise BadInput(
                f"{self.sheet.name} does not say who answered. An anonymous quiz cannot be traced; otherwise name the "
                "students' column with --column student=NAME."
            )
        found.columns["student"] = joined(" ", *names)
        found.findings.inform("ids", "A report has no ids, so students of one name in different files are one.")
        self.refuse_namesakes(found, handed_in)

    def refuse_namesakes(self, found: Found, handed_in: np.ndarray) -> None:
        """For students who are known by their names alone."""
        students = cells.ids(found.columns["student"]).filter(handed_in).drop_null()
        if len(students.unique()) < len(students):
            message = "Students have no ids, and some share a name, which may be a second attempt or a second person."
            found.findings.stop("same-names", self.options, message, "Name a column of ids with --column student=NAME.")


def _an_item(text: str) -> str:
    return cells.an_id(" ".join(text.split()))


def id_column(sheet: Sheet, *names: str) -> int | None:
    """The first of these columns that is filled in. `@` stands for one of email addresses, whatever its name."""
    for name in names:
        addresses = (at for at, some in enumerate(sheet.samples) if sum("@" in cell for cell in some) > len(some) / 2)
        index = next(addresses, None) if name == "@" else sheet.find(name)
        filled = index is not None and set(sheet.samples[index]) - {"anonymous"}
        if filled or (index is not None and not any(sheet.samples)):
            return index
    return None
