"""Any table with a row per answer, which includes every ASSISTments release and dkt's own output."""

import re

import numpy as np
import pyarrow as pa
import pyarrow.compute as pc

from dkt.answers import conventions
from dkt.errors import BadInput
from dkt.ingest import cells, roles
from dkt.ingest.column import Column, joined
from dkt.ingest.export import Found
from dkt.ingest.options import ReadOptions
from dkt.ingest.sources.sheet import Sheet, Source

NAME = "table"
TITLE = re.compile(r"@|:\s*$")
SHAPES = (
    "A table needs a row for each answer, with a student, a result, and an item or a skill; or a row for each student, "
    "with a column of marks for each question (--format matrix)."
)


def read(source: Source, options: ReadOptions) -> Found | None:
    if sheet := source.sheet(roles.is_cleaned):
        return _cleaned(sheet, options, conventions(source.written) if source.written is not None else {})
    sheet = source.sheet(lambda sheet: not _missing(sheet, options))
    if not sheet:
        return None
    columns = sheet.read(roles.choose_columns(sheet, options), options)
    found = Found(sheet, columns, *cells.scores(columns["correct"]), plain=True)
    minus_ones = np.count_nonzero((found.marks == cells.BLANK) & np.isnan(found.full_marks))  # not in words
    if minus_ones > max(len(found.marks) / 10, 2) and not (options.blanks or options.questions or 0 in found.marks):
        raise BadInput(f"{sheet.name} has -1 but no 0. Say what it means with --blanks wrong, or --blanks drop.")
    if "other_id" in columns:
        _refuse_namesakes(found)
    if "max_score" in columns:
        _scale_by_row(found, options)
    if "date" in columns:
        _join_date(columns)
    if not {"time", "step"} & columns.keys() and options.columns.get("time") != "":
        _refuse_unused_dates(found)
    if "step" in columns and "step" not in options.columns:
        found.findings.inform("order", "The column step orders the answers. If it means something else: --column step=")
    found.within_quiz = "quiz" in columns and "quiz" in options.columns
    if "quiz" in columns and not found.within_quiz:
        _refuse_numbered_items(found)
    return found


def _cleaned(sheet: Sheet, options: ReadOptions, inherited: dict) -> Found:
    """Answers that dkt wrote. What a model keeps about the columns of exports does not apply to them."""
    given = {role: name for role, name in options.columns.items() if not options.is_kept("columns", role)}
    usual = {name: name for name in ("student", "step", "item", "correct", "time", "credit", "blank", "name", "group")}
    own = options.model_copy(update={"columns": given})
    columns = sheet.read(sheet.choose(own, **usual, skill="skills", order="event_id", split=None), options)
    found = Found(sheet, columns, *cells.scores(columns["correct"]), plain=True, cleaned=True)
    found.pass_mark = inherited.get("pass_mark", 1)
    if "credit" in columns:
        credit = columns.pop("credit").each(cells.a_number, float)
        partial = (credit > 0) & (credit < 1) & ~np.isnan(found.marks)
        passed, failed = credit[partial & (found.marks == 1)].min(initial=1), credit[partial & (found.marks < 1)]
        if (failed < passed).all():  # else `correct` was edited, and stands
            found.marks = np.where(partial, credit, found.marks)
            found.pass_mark = found.pass_mark if failed.max(initial=0) < found.pass_mark <= passed else float(passed)
    if "blank" in columns:
        found.marks[(cells.scores(columns.pop("blank"))[0] == 1) & (found.marks == 0)] = cells.BLANK
    return found


def _refuse_namesakes(found: Found) -> None:
    other = found.columns.pop("other_id")
    ids = cells.labels(cells.ids(found.columns["student"]), other.holding(pc.utf8_lower(other.text())))
    if any("~~" in some for some in ids.values()):
        name = found.columns["student"].name
        raise BadInput(
            f"{found.sheet.name}: one {name} has more than one {other.name}, as namesakes do. Pass --column "
            f"'student={other.name}', or if they are one person, --column 'student={name}'."
        )


def _scale_by_row(found: Found, options: ReadOptions) -> None:
    stated = found.columns["max_score"].each(cells.a_number, float)
    in_marks = np.isnan(found.full_marks)
    of_more = found.marks[in_marks & (stated > 1) & (found.marks >= 0)]
    if len(of_more) >= 3 and of_more.max() == 1 and "max_score" not in options.columns and not options.questions:
        name = found.columns["max_score"].name
        raise BadInput(
            f"{found.sheet.name}: no score is above 1, though {name} is. If the scores are shares already, pass "
            f"--column max_score= and otherwise --column 'max_score={name}'."
        )
    found.marks[in_marks & ~(stated > 0)] = np.nan
    found.full_marks = np.where(in_marks & (stated > 0), stated, found.full_marks)


def _join_date(columns: dict[str, Column]) -> None:
    """Put the date in front of times of day."""
    time, date = columns["time"], columns.pop("date")
    if pc.any(pc.match_substring_regex(time.text()[:100], r"^\s*\d\d?:\d\d")).as_py():
        day = date.holding(pc.replace_substring_regex(date.text(), r"[ T]00:00:00[.0]*$", ""))
        columns["time"] = time.holding(joined(" ", day, time).values)


def _refuse_unused_dates(found: Found) -> None:
    if (index := roles.dates_column(found.sheet)) is None:
        return
    name = found.sheet.header[index].strip()
    message = f"The column {name} holds dates. If they say when each answer was given, pass --column 'time={name}'."
    if "order" not in found.columns:
        raise BadInput(f"{found.sheet.name}: {message} To take the rows in the file's order, pass --column time=.")
    found.findings.inform("times", message)


def _refuse_numbered_items(found: Found) -> None:
    """Question 1 of two quizzes must not become one item."""
    quiz = found.columns["quiz"]
    first = quiz.values.filter(pc.is_in(found.columns["item"].text(), pa.array(["1", "Q1", "q1"])))
    if pc.count_distinct(first).as_py() > max(pc.count_distinct(quiz.values).as_py() / 2, 1):
        raise BadInput(
            f"{found.sheet.name}: question 1 is under more than one {quiz.name}. If each numbers its own questions, "
            f"pass --column 'quiz={quiz.name}'. If they share their questions, pass --column quiz=."
        )


def why_not(sources: list[Source], options: ReadOptions) -> BadInput:
    """What the row most like a header lacks. That row may be of students' names, so no log gets it."""
    # A row like `Student:, Ada, Score:, 8` is a title, and must not be shown.
    sheets = [sheet for source in sources for sheet in source.sheets if not any(map(TITLE.search, sheet.header))]
    sheet = min(sheets, key=lambda sheet: len(_missing(sheet, options)), default=None)
    missing = _missing(sheet, options) if sheet else ["student", "correct", "skill"]
    advice = f"{SHAPES} Name a column with {' '.join(f'--column {role}=NAME' for role in missing)}."
    if not sheet or len(missing) > 1:  # with so few names known in the row, it may well be a student's answer
        return BadInput(f"{sources[0].name} is in no known format. {advice}")
    lacks = options.columns.get(missing[0]) or f"for the role {missing[0]}"
    message = f"{sheet.name} has no column {lacks}. {advice}"
    return BadInput(
        f"{message} The columns are: {', '.join(name.strip()[:40] for name in sheet.header[:40])}.", message
    )


def _missing(sheet: Sheet, options: ReadOptions) -> list[str]:
    needed = [role for role in ("student", "correct", "skill") if not roles.candidates(sheet, role, options)]
    return [role for role in needed if role != "skill" or not roles.candidates(sheet, "item", options)]
