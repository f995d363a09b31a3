"""Canvas's Outcome Results report: a row for each result on a learning outcome, which is the skill."""

from dataclasses import replace

import pyarrow as pa
import pyarrow.compute as pc

from dkt.errors import BadInput
from dkt.ingest import cells
from dkt.ingest.column import Column
from dkt.ingest.export import Part
from dkt.ingest.options import ReadOptions
from dkt.ingest.sources.sheet import Sheet, Source
from dkt.ingest.times import times

NAME = "canvas-outcomes"


def read(source: Source, options: ReadOptions) -> Part | None:
    sheet = source.sheet(lambda sheet: sheet.find("learning outcome mastered") is not None)
    if not sheet:
        return None
    chosen = sheet.choose(
        options,
        student=sheet.find("student id"),
        skill=sheet.find("learning outcome id", "learning outcome name"),
        skill_name=sheet.find("learning outcome name"),
        correct=sheet.find("learning outcome mastered"),
        time=sheet.find("submission date"),
        item=sheet.find("assessment question id"),
        assessment=sheet.find("assessment id", "assignment id"),
        kind=sheet.find("assessment type"),
        attempt=sheet.find("attempt"),
    )
    if missing := {"student", "skill", "correct", "assessment"} - chosen.keys():
        raise BadInput(f"{sheet.name} is a Canvas Outcome Results report with no {min(missing)} column. Run it again.")
    columns = _without_placeholder(sheet).read(chosen)

    notes: list[str] = []
    student = cells.ids(columns["student"])
    rows = {
        "student": student,
        "skills": cells.skills(columns["skill"], cells.named_skills),
        "correct": cells.correct(cells.scores(columns["correct"]), options),
    }
    # Questions, quizzes and assignments are numbered apart, so the same number can mean each of them.
    assessment = _labelled(columns["kind"].text() if "kind" in columns else "assessment", columns["assessment"])
    item = pc.coalesce(_labelled("question", columns["item"]), assessment) if "item" in columns else assessment
    rows["item"] = cells.ids(columns["assessment"].holding(item))
    if "time" in columns:
        rows["time"] = times(columns["time"], options, notes)
        attempt = [cells.whole_numbers(columns["attempt"])] if "attempt" in columns else []
        rows["step"] = cells.steps(rows["time"], pc.rank(assessment, tiebreaker="dense").cast(pa.int64()), *attempt)
    names = cells.skill_names(rows["skills"], columns["skill_name"]) if "skill_name" in columns else {}
    # A student in two sections has every row twice.
    return Part(pa.table(rows), NAME, sheet.names(chosen), notes=notes, skill_names=names, has_copies=True)


def _without_placeholder(sheet: Sheet) -> Sheet:
    """An empty report has one cell under its header: `No outcomes found`."""
    if len([cell for cell in sheet.first_row if cell.strip()]) != 1 or "outcomes" not in sheet.first_row[0].lower():
        return sheet
    return replace(sheet, load=lambda indexes: [pa.array([], pa.string()) for _ in indexes])


def _labelled(label: str | pa.Array, column: Column) -> pa.Array:
    return pc.binary_join_element_wise(label, cells.ids(column).cast(pa.string()), "-")
