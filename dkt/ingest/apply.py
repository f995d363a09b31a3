"""From the columns that a format found to rows of answers, as a `Reading` says. Nothing is guessed here."""

import hashlib
from dataclasses import fields, replace

import numpy as np
import pyarrow as pa
import pyarrow.compute as pc

from dkt.ingest import cells
from dkt.ingest.column import BadCell, joined
from dkt.ingest.export import Facts, Found, Part
from dkt.ingest.forgotten import REASON, Forgotten
from dkt.ingest.reading import Reading
from dkt.ingest.times import MINUTE, Times
from dkt.ingest.workspace import IN_MEMORY, Workspace

SIDES = {"train": "train", "training": "train", "test": "test", "testing": "test"}
SIDES |= dict.fromkeys(["validation", "valid", "val", "dev"], "validation")
# For each kind of label, the role that it describes and the role that holds it.
LABELS = {"student_names": ("student", "name"), "student_groups": ("student", "group")}
LABELS |= {"item_texts": ("item", "item_text"), "item_quizzes": ("item", "quiz")}
LABELS |= {"skill_names": ("skills", "skill_name"), "other_ids": ("student", "other_id")}


def apply(reading: Reading, found: Found, forgotten: Forgotten, workspace: Workspace) -> Part:
    """One piece of a table. `finished` is for when the pieces have been joined."""
    rows = _ids(found, reading)
    if found.times:
        rows["time"] = found.times.read(reading)
    if found.step is not None:
        rows["step"] = found.step
    elif found.attempt is not None:
        rows["step"] = cells.steps(*[rows["time"]] if found.times else [], found.attempt)
    facts = {field.name: getattr(found, field.name) for field in fields(Facts)}
    facts |= {"labels": _labels(found, rows), "has_copies": reading.copies}
    if "started" in found.columns and found.items is not None:
        started = Times(found.columns["started"]).read(reading)
        facts["first_attempt"] = _first_attempt(cells.ids(found.columns["student"]), started, found)
    table = pa.table(rows | {"row": found.columns["student"].rows})
    if found.row_of is not None:
        table = table.take(found.row_of).append_column("item", found.items)
    credit = _credit(found, reading)
    # The margin forgives division's rounding: 2.1 of 3 reaches a pass mark of 0.7.
    correct = pa.array((credit >= reading.pass_mark - 1e-9).view(np.int8), mask=np.isnan(credit))
    table = table.append_column("correct", correct).append_column("credit", pa.array(credit, from_pandas=True))
    kept = forgotten.left_out_of(table)
    facts["dropped"] = found.dropped | {REASON: len(table) - len(kept)}
    facts["dropped"]["left out by --where"] = found.sheet.left_out * found.per_row
    facts["counts"] = found.counts | {"loaded": found.sheet.size}
    stated = reading.model_dump(exclude_defaults=True)
    return with_rows(Part(name=found.sheet.name, reading=stated, **facts), kept, workspace)


def with_rows(part: Part, rows: pa.Table, workspace: Workspace = IN_MEMORY) -> Part:
    """The part with these rows, set aside, and with what cleaning must know of them beforehand."""
    if "credit" in rows.column_names and not _is_partial(rows["credit"].to_numpy()).any():
        rows = rows.drop_columns("credit")  # it says no more than `correct`
    columns = sorted(rows.column_names)
    reach = [(name in columns and pc.max(rows[name]).as_py()) or 0 for name in ("time", "event")]
    counts = part.counts | (_time_counts(rows) if "time" in columns else {})
    return replace(part, pieces=workspace.keep(rows), columns=columns, reach=reach, counts=counts)


def finished(part: Part, found: Found) -> Part:
    """The whole table, checked, and with one label of a kind for each id."""
    if found.check:
        found.check(found, part)
    if part.reading.get("from_start"):
        part.findings.inform("times", "The times are no dates, so they only order and space each student's answers.")
    if part.reading.get("time_unit") == "spreadsheet":
        name = found.columns["time"].name
        part.findings.inform("times", f"The numbers under {name} were read as a spreadsheet's dates.")
    labels = {}
    for kind, said in part.labels.items():
        described, role = LABELS[kind]
        # A `section` or a `name` that keeps changing is of the question, not of the student.
        keeps_changing = described == "student" and found.plain and "".join(said.values()).count("~~") > len(said)
        if role == "other_id" or keeps_changing:
            continue
        if described == "skills":  # a row with several skills names only one of them, and does not say which
            said = {skill: name for skill, name in said.items() if "~~" not in skill}
        labels[kind] = said if role == "group" else {id: text.rpartition("~~")[2] for id, text in said.items()}
    labels |= {kind: labels.get(kind, {}) | by_id for kind, by_id in found.labels.items()}
    return replace(part, labels=labels)


def _ids(found: Found, reading: Reading) -> dict[str, pa.Array]:
    columns = found.columns
    rows = {"student": cells.ids(columns["student"], cells.a_student)}
    if "item" in columns:
        rows["item"] = cells.ids(
            joined("/", columns["quiz"], columns["item"]) if found.within_quiz else columns["item"]
        )
    if (skills := found.skills) is not None:
        rows["skills"] = skills
        if reading.no_skill:
            names = ["" if name == reading.no_skill else name for name in skills.dictionary.to_pylist()]
            rows["skills"] = cells.encode(skills.indices, names)
    if reading.event_ids == "text" or (found.events is not None and found.events.type == pa.string()):
        rows["event_name"] = cells.without_missing(columns["order"].text())
    elif reading.event_ids == "fractions":
        rows["event"] = pc.round(pc.multiply(found.events, 1e6)).cast(pa.int64())
    elif found.events is not None:
        rows["event"] = found.events
    if "step" in columns:
        rows["step"] = cells.whole_numbers(columns["step"], "To leave the column out, pass --column step=")
    if "split" in columns:
        rows["split"] = cells.encode(*columns["split"].parse(_side))
    return rows


def _credit(found: Found, reading: Reading) -> np.ndarray:
    """Each answer's share of full marks, `cells.BLANK`, or NaN for no result."""
    otherwise: float | np.ndarray = reading.max_score
    if reading.full_marks and found.items is not None:
        by_item = [reading.full_marks.get(item, 1) for item in found.items.dictionary.to_pylist()]
        otherwise = np.array(by_item)[found.items.indices.to_numpy()]
    full_marks = np.where(np.isnan(found.full_marks), otherwise, found.full_marks)
    marks = found.marks
    if reading.by_credit and found.credit is not None:
        marks = np.where(np.isnan(found.credit), marks, found.credit)
    credit, blank = marks / full_marks, marks == cells.BLANK
    if (outside := ((credit < 0) & ~blank) | (credit > 1)).any():
        at, column = int(outside.argmax()), found.columns["correct"]
        raise column.error(
            at,
            f"{{}} is not a score from 0 to {full_marks[at]:g}. Give full marks with --max-score, or their column with "
            "--column max_score=NAME. Remove any totals.",
        )
    credit[blank] = cells.BLANK if reading.blanks == "wrong" else np.nan
    return credit


def _labels(found: Found, rows: dict[str, pa.Array]) -> dict[str, dict[str, str]]:
    columns = dict(found.columns)
    if "name" not in columns and {"first_name", "last_name"} <= columns.keys():
        columns["name"] = joined(" ", columns["first_name"], columns["last_name"])
    return {
        kind: cells.labels(rows[described], columns[role])
        for kind, (described, role) in LABELS.items()
        if described in rows and role in columns
    }


def _is_partial(credit: np.ndarray) -> np.ndarray:
    return (credit != 0) & (credit != 1) & ~np.isnan(credit)


def _time_counts(rows: pa.Table) -> dict[str, int]:
    """What tells how overlapping files can be compared."""
    times = rows["time"].to_numpy()  # floats if some are missing, which hold today's microseconds exactly
    timed = times == times
    ids = [rows[name].is_valid().to_numpy() for name in ("event", "event_name") if name in rows.column_names]
    return {
        "timed": int(timed.sum()),
        "timed with seconds": int(np.count_nonzero(times[timed].astype(np.int64) % MINUTE)),
        "timed without id": int((timed & ~ids[0] if ids else timed).sum()),
    }


def _first_attempt(students: pa.DictionaryArray, started: pa.Array, found: Found) -> str:
    """A name for a quiz that stays the same as its report grows, is regraded, is sorted anew or is renamed."""
    first = pc.min(started)
    if not first.is_valid:
        return "quiz"
    student = min(students.filter(pc.equal(started, first)).cast(pa.string()).fill_null("").to_pylist())
    # Two bytes tell apart quizzes that opened on one day, and are too few to tell who the student was.
    digest = hashlib.blake2b(f"{first.as_py()} {student} {found.per_row}".encode(), digest_size=2)
    return f"quiz-{np.datetime64(first.as_py(), 'us').astype('datetime64[D]')}-{digest.hexdigest()}"


def _side(text: str) -> str:
    if text.lower() not in SIDES:
        raise BadCell("{} is not train, validation or test.")
    return SIDES[text.lower()]
