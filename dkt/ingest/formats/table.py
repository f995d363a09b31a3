"""Any table with a row per answer, which includes every ASSISTments release and dkt's own output."""

import re
from collections.abc import Iterator

import numpy as np
import pyarrow as pa
import pyarrow.compute as pc

from dkt.errors import BadInput
from dkt.ingest import cells
from dkt.ingest.column import BadCell, Column, quote
from dkt.ingest.export import Part
from dkt.ingest.options import ReadOptions
from dkt.ingest.roles import candidates, choose_columns, is_cleaned
from dkt.ingest.sources.sheet import Sheet, Source, key
from dkt.ingest.times import DAY, times
from dkt.sorting import starts

NAME = "table"
SIDES = {"train": "train", "training": "train", "test": "test", "testing": "test"}
SIDES |= dict.fromkeys(["validation", "valid", "val", "dev"], "validation")
TITLE = re.compile(r"@|:\s*$")
QUIZZES = [f"{word} {more}" for word in ("quiz", "test", "exam", "assessment") for more in ("", "id", "name")]
NULLS = ["NULL", "null", "nan", "NaN", "None", "<NA>"]


def read(source: Source, options: ReadOptions) -> Part | None:
    sheet = source.sheet(lambda sheet: not _missing(sheet, options))
    if not sheet:
        return None
    chosen = choose_columns(sheet, options)
    columns = sheet.read(chosen)
    notes: list[str] = []
    rows = {"student": cells.ids(columns["student"]), "correct": cells.correct(_scores(columns, options), options)}
    if "item" in columns:
        rows["item"] = cells.ids(columns["item"])
    if "skill" in columns:
        # In cleaned answers, an item called 1_13 may be its own skill.
        rows["skills"] = cells.skills(columns["skill"], cells.named_skills if is_cleaned(sheet) else cells.usual_skills)
        rows["skills"] = _without_na(rows["skills"])
    notes += _doubts(sheet, rows)
    if "time" in columns:
        rows["time"] = times(_with_date(columns), options, notes)
        if key(columns["time"].name) == "time" and "time" not in options.columns and not is_cleaned(sheet):
            _refuse_durations(columns["time"], rows["time"], rows["student"])
    if "order" in columns:
        rows |= cells.events(columns["order"])
    if "step" in columns:
        rows["step"] = cells.whole_numbers(columns["step"], "To leave the column out, pass --column step=")
        if "step" not in options.columns:
            _refuse_joined(columns["step"], rows)
        if not is_cleaned(sheet) and "step" not in options.columns:
            notes.append("The column step orders each student's answers. If it means something else: --column step=")
    if "split" in columns:
        rows["split"] = cells.ids(columns["split"], _side)
    names = cells.skill_names(rows["skills"], columns["skill_name"]) if "skill_name" in columns else {}
    return Part(pa.table(rows), NAME, sheet.names(chosen), notes=notes, skill_names=names, merged=is_cleaned(sheet))


def why_not(sources: list[Source], options: ReadOptions) -> BadInput:
    """What the row most like a header lacks."""
    # A row like `Student:, Ada, Score:, 8` is a title, and must not be shown.
    sheets = [sheet for source in sources for sheet in source.sheets() if not any(map(TITLE.search, sheet.header))]
    sheet = min(sheets, key=lambda sheet: len(_missing(sheet, options)), default=None)
    if not sheet or len(missing := _missing(sheet, options)) > 1:
        # The row is not shown: with so few names known in it, it may well be a student's answer.
        roles = missing if sheet else ["student", "correct", "skill"]
        return BadInput(
            f"{sources[0].name} is in no known format, and has no columns for the roles {', '.join(roles)}. "
            f"If it has a header, name them with {' '.join(f'--column {role}=NAME' for role in roles)}."
        )
    role = missing[0]
    lacks = f"no column {options.columns[role]}" if options.columns.get(role) else f"no column for the role {role}"
    has = ", ".join(name.strip()[:40] for name in sheet.header[:40] if name.strip())
    return BadInput(f"{sheet.name} has {lacks}. Name it with --column {role}=NAME. The columns are: {has}.")


def _missing(sheet: Sheet, options: ReadOptions) -> list[str]:
    needed = [role for role in ("student", "correct", "skill") if not candidates(sheet, role, options)]
    return [role for role in needed if role != "skill" or not candidates(sheet, "item", options)]


def _without_na(skills: pa.DictionaryArray) -> pa.DictionaryArray:
    """Among skills that are otherwise all numbers, NA is no name: it is how R, for one, writes a blank."""
    names = skills.dictionary.to_pylist()
    words = [name for name in names if not name.replace("~~", "").isdigit()]
    if len(words) != 1 or len(names) == 1 or words[0].lower() not in cells.MISSING:
        return skills
    names = ["" if name == words[0] else name for name in names]
    return cells.encode(skills.indices, names)


def _doubts(sheet: Sheet, rows: dict[str, pa.Array]) -> Iterator[str]:
    """Ids are taken as they are written, so point out those that may mean something else."""

    def has(name: str, ids: list[str]) -> bool:
        return name in rows and pc.any(pc.is_in(rows[name].dictionary, pa.array(ids, pa.string()))).as_py()

    for name in ("student", "item", "skills"):
        if has(name, NULLS):
            yield f"NULL, nan or None was taken for the name of one {name.removesuffix('s')}. Blank it if it is none."
    if (quiz := sheet.find(*QUIZZES)) is not None and has("item", ["1", "Q1", "q1"]):
        yield (
            f"Items of one name are one item, whatever their {sheet.header[quiz].strip()}. "
            "If questions are numbered anew in each, give them ids of their own."
        )
    if "skills" in rows:
        skills = rows["skills"].dictionary
        pieces = pc.split_pattern_regex(skills.filter(pc.match_substring_regex(skills, "[,;|]")), r"\s*[,;|]\s*")
        if pc.any(pc.is_in(pieces.flatten(), skills)).as_py():
            yield "Some skills look like lists of others, and each list was taken for one skill. Join them with ~~."


def _scores(columns: dict[str, Column], options: ReadOptions) -> np.ndarray:
    if "max_score" not in columns:
        return cells.scores(columns["correct"], options.max_score)
    full_marks = columns["max_score"].each(cells.a_number, float)
    return cells.scores(columns["correct"], np.where(full_marks > 0, full_marks, np.nan))


def _with_date(columns: dict[str, Column]) -> Column:
    """The time column, with the date put in front if that is in a column of its own."""
    time = columns["time"]
    if "date" not in columns:
        return time
    clock = time.text().fill_null("")
    if not pc.any(pc.match_substring_regex(clock[:100], r"^\s*\d\d?:\d\d")).as_py():
        return time
    day = pc.replace_substring_regex(columns["date"].text().fill_null(""), r"[ T]00:00:00[.0]*$", "")
    return time.holding(pc.binary_join_element_wise(day, clock, " "))


def _refuse_durations(column: Column, moments: pa.Array, student: pa.DictionaryArray) -> None:
    """Small numbers under `time` may be seconds spent, and ordering by those would shuffle every history."""
    # Most, not all: a tab left open overnight gives milliseconds that could be a date.
    if (pc.mean(pc.less(moments, 365 * DAY)).as_py() or 0) <= 0.5:
        return
    students = student.indices.fill_null(-1).to_numpy()
    order = np.argsort(students, kind="stable")
    falls = (np.diff(moments.to_numpy(zero_copy_only=False)[order]) < 0) & (np.diff(students[order]) == 0)
    if falls.any():
        raise column.error(
            int(order[falls.argmax() + 1]),
            f"small numbers that rise and fall may be how long answers took. If so, name another column with "
            f"--column time=NAME, or none with --column time=. If they do say when, pass --column time={column.name}.",
        )


def _refuse_joined(column: Column, rows: dict[str, pa.Array]) -> None:
    """Two cleaned tables, one under the other, each count from 0. Sorting by that would put the future first."""
    students = rows["student"].indices.fill_null(-1).to_numpy()
    order = np.argsort(students, kind="stable")
    step, first = rows["step"].fill_null(2**31 - 1).to_numpy()[order], starts(students[order])
    falls = ~first & (step < np.roll(step, 1))
    if not falls.any() or step[falls].any():  # rows that are merely out of order fall to other steps too
        return
    began = np.maximum.accumulate(np.where(first, np.arange(len(step)), 0))
    again = falls & (step[began] == 0)
    if "time" in rows:
        time = rows["time"].to_numpy(zero_copy_only=False)[order]
        again &= time != time[began]
    if again.any():
        raise column.error(
            int(order[again.argmax()]),
            "a student's steps start again from 0, as when two tables are joined. Read the two as separate sources, "
            "or leave the steps out with --column step=. If the steps are right, pass --column step=step.",
        )


def _side(text: str) -> str:
    if text.lower() not in SIDES:
        raise BadCell(f"{quote(text)} is not train, validation or test.")
    return SIDES[text.lower()]
