"""Canvas's Outcome Results report: a row for each result on a learning outcome, which is the skill."""

from dataclasses import replace

import pyarrow as pa
import pyarrow.compute as pc

from dkt.answers import codes
from dkt.errors import BadInput
from dkt.ingest import cells
from dkt.ingest.column import Column
from dkt.ingest.documents.sheet import Document
from dkt.ingest.export import Found
from dkt.ingest.options import ReadOptions

NAME = "canvas-outcomes"
USUAL = {"student": "student id", "name": "student name", "group": "section name", "time": "submission date"}
USUAL |= {"skill": "learning outcome id|learning outcome name", "skill_name": "learning outcome name"}
USUAL |= {"item": "assessment question id", "item_text": "assessment question", "quiz": "assessment title"}
USUAL |= {"assessment": "assessment id|assignment id", "kind": "assessment type", "attempt": "attempt"}
USUAL |= {"correct": "learning outcome mastered"}


def read(document: Document, options: ReadOptions) -> Found | None:
    sheet = document.sheet(lambda sheet: "learningoutcomemastered" in sheet.keys)
    if not sheet:
        return None
    chosen = sheet.choose(options, **USUAL)
    if missing := {"student", "skill", "correct", "assessment"} - chosen.keys():
        raise BadInput(f"{sheet.name} is a Canvas Outcome Results report with no {min(missing)} column. Run it again.")
    if [cell for row in sheet.top() for cell in row if cell] == ["No outcomes found"]:
        sheet = replace(sheet, load=lambda indexes: [pa.array([], pa.string()) for _ in indexes])
    columns = sheet.read(chosen, options)

    # Questions, quizzes and assignments are numbered apart, so the same number can mean each of them.
    column = columns.get("item", columns["assessment"])
    assessment = _labelled(columns.pop("kind").text() if "kind" in columns else "assessment", columns.pop("assessment"))
    item = pc.coalesce(_labelled("question", column), assessment) if "item" in columns else assessment
    columns["item"] = column.holding(item)
    # A student in two sections has every row twice.
    found = Found(sheet, columns, *cells.scores(columns["correct"]), has_copies=True)
    if "time" in columns:
        attempt = [cells.whole_numbers(columns["attempt"])] if "attempt" in columns else []
        code, names = codes(assessment)
        found.attempt = cells.steps(pc.rank(names).cast(pa.int64()).take(pa.array(code, mask=code < 0)), *attempt)
    return found


def _labelled(label: str | pa.Array, column: Column) -> pa.Array:
    return pc.binary_join_element_wise(label, cells.ids(column).cast(pa.string()), "-")
