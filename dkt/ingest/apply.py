"""From the columns that a format found to rows of answers, as a `Reading` says. Nothing is guessed here."""

import hashlib
from dataclasses import fields

import numpy as np
import pyarrow as pa
import pyarrow.compute as pc

from dkt.ingest import cells
from dkt.ingest.column import BadCell, joined
from dkt.ingest.export import Facts, Found, Part
from dkt.ingest.reading import Reading
from dkt.ingest.times import Times

SIDES = {"train": "train", "training": "train", "test": "test", "testing": "test"}
SIDES |= dict.fromkeys(["validation", "valid", "val", "dev"], "validation")
# For each kind of label, the role that it describes and the role that holds it.
LABELS = {"student_names": ("student", "name"), "student_groups": ("student", "group")}
LABELS |= {"item_texts": ("item", "item_text"), "item_quizzes": ("item", "quiz")}
LABELS |= {"skill_names": ("skills", "skill_name")}


def apply(reading: Reading, found: Found, times: Times | None) -> Part:
    rows = _ids(found)
    if times:
        rows["time"] = times.read(reading)
    if found.step is not None:
        rows["step"] = found.step
    elif found.attempt is not None:
        rows["step"] = cells.steps(*[rows["time"]] if times else [], found.attempt)
    facts = {field.name: getattr(found, field.name) for field in fields(Facts)}
    labels = _labels(found, rows)
    labels |= {kind: labels.get(kind, {}) | by_id for kind, by_id in found.labels.items()}
    facts |= {"labels": labels, "has_copies": reading.copies}
    if "started" in found.columns and found.items is not None:
        started = Times(found.columns["started"]).read(reading)
        facts["first_attempt"] = _first_attempt(cells.ids(found.columns["student"]), started, found)
    table = pa.table(rows | {"row": found.columns["student"].rows})
    if found.row_of is not None:
        table = table.take(found.row_of).append_column("item", found.items)
    credit = _credit(found, reading)
    # The margin forgives division's rounding: 2.1 of 3 reaches a pass mark of 0.7.
    correct = pa.array((credit >= reading.pass_mark - 1e-9).view(np.int8), mask=np.isnan(credit))
    table = table.append_column("correct", correct)
    if ((credit != 0) & (credit != 1) & ~np.isnan(credit)).any():
        table = table.append_column("credit", pa.array(credit, from_pandas=True))
    stated = reading.model_dump(exclude_defaults=True)
    return Part(name=found.sheet.name, rows=table, reading=stated, inherited={}, **facts)


def _ids(found: Found) -> dict[str, pa.Array]:
    columns = found.columns
    rows = {"student": cells.ids(columns["student"], cells.a_student)}
    if "item" in columns:
        rows["item"] = cells.ids(
            joined("/", columns["quiz"], columns["item"]) if found.within_quiz else columns["item"]
        )
    if "skill" in columns:
        # Outside plain tables, 1_13 is a name. In cleaned answers, it may be an item that is its own skill.
        usual = (found.plain and not found.cleaned) or found.anonymous
        rows["skills"] = cells.skills(columns["skill"], cells.usual_skills if usual else cells.named_skills)
    if "order" in columns:
        rows |= cells.events(columns["order"])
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
    credit, blank = found.marks / full_marks, found.marks == cells.BLANK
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
    columns, labels = dict(found.columns), {}
    if "name" not in columns and {"first_name", "last_name"} <= columns.keys():
        columns["name"] = joined(" ", columns["first_name"], columns["last_name"])
    for kind, (described, role) in LABELS.items():
        if described not in rows or role not in columns:
            continue
        said = cells.labels(rows[described], columns[role])
        if described == "student" and found.plain and "".join(said.values()).count("~~") > len(said):
            continue  # a `section` or a `name` that keeps changing is of the question, not of the student
        if described == "skills":  # a row with several skills names only one of them, and does not say which
            said = {skill: name for skill, name in said.items() if "~~" not in skill}
        labels[kind] = said if role == "group" else {id: text.rpartition("~~")[2] for id, text in said.items()}
    return labels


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
