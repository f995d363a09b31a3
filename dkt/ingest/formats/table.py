"""Any table with a row per answer, which includes every ASSISTments release and dkt's own output."""

import re
from collections import Counter
from functools import partial

import numpy as np
import pyarrow.compute as pc

from dkt.answers import conventions
from dkt.errors import BadInput
from dkt.ingest import cells, roles
from dkt.ingest.column import Column, joined
from dkt.ingest.documents.sheet import Document, Sheet
from dkt.ingest.export import Found, Part
from dkt.ingest.options import ReadOptions

NAME = "table"
TITLE = re.compile(r"@|:\s*$")
RESPONSES = ("answer", "response", "student answer", "user answer", "given answer", "student response", "choice")
SHAPES = (
    "A table needs a row for each answer, with a student, a result, and an item or a skill; or a row for each student, "
    "with a column of marks for each question (--format matrix)."
)


def read(document: Document, options: ReadOptions) -> Found | None:
    if sheet := document.sheet(roles.is_cleaned):
        return _cleaned(sheet, options, conventions(document.written) if document.written is not None else {})
    sheet = document.sheet(lambda sheet: not _missing(sheet, options))
    if not sheet:
        return None
    columns = sheet.read(roles.choose_columns(sheet, options), options)
    found = Found(sheet, columns, *cells.scores(columns["correct"]), plain=True)
    found.check = partial(_check, options)
    in_numbers = np.isnan(found.full_marks)  # and not in words
    found.counts = {"rows": len(found.marks), "0": int(np.count_nonzero(found.marks == 0))}
    found.counts["-1"] = int(np.count_nonzero((found.marks == cells.BLANK) & in_numbers))
    if other := columns.get("other_id"):
        columns["other_id"] = other.holding(pc.utf8_lower(other.text()))
    if "max_score" in columns:
        _scale_by_row(found)
    if "item" in columns and "correct" not in options.columns and sheet.find(*RESPONSES) is not None:
        found.counts |= _variety(found)
    if "date" in columns:
        _join_date(columns)
    if not {"time", "step"} & columns.keys() and options.columns.get("time") != "":
        _refuse_unused_dates(found)
    if "step" in columns and "step" not in options.columns:
        found.findings.inform("order", "The column step orders the answers. If it means something else: --column step=")
    found.within_quiz = "quiz" in columns and "quiz" in options.columns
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
        found.credit = np.where((credit > 0) & (credit < 1) & ~np.isnan(found.marks), credit, np.nan)
    if "blank" in columns:
        found.marks[(cells.scores(columns.pop("blank"))[0] == 1) & (found.marks == 0)] = cells.BLANK
    return found


def _check(options: ReadOptions, found: Found, whole: Part) -> None:
    """Refuse a table that could be read in two ways."""
    counts, names = Counter(whole.counts), {role: column.name for role, column in found.columns.items()}
    if counts["-1"] > max(counts["rows"] / 10, 2) and not (options.blanks or options.questions or counts["0"]):
        raise BadInput(f"{whole.name} has -1 but no 0. Say what it means with --blanks wrong, or --blanks drop.")
    if any("~~" in ids for ids in whole.labels.get("other_ids", {}).values()):
        raise BadInput(
            f"{whole.name}: one {names['student']} has more than one {names['other_id']}, as namesakes do. Pass "
            f"--column 'student={names['other_id']}', or if they are one person, --column 'student={names['student']}'."
        )
    could_be_shares = counts["out of more"] >= 3 and counts["1 out of more"] and not counts["above 1"]
    if could_be_shares and "max_score" not in options.columns and not options.questions:
        raise BadInput(
            f"{whole.name}: no score is above 1, though {names['max_score']} is. If the scores are shares already, "
            f"pass --column max_score= and otherwise --column 'max_score={names['max_score']}'."
        )
    could_be_key = counts["right items"] and counts["wrong items"] and not counts["mixed items"]
    if could_be_key and counts["rows"] >= 5 * (counts["right items"] + counts["wrong items"]) and not options.questions:
        raise BadInput(
            f"{whole.name}: {names['correct']} is the same for everyone on each item, so it looks like the answer key. "
            f"Add a column of results, or if it is one, pass --column 'correct={names['correct']}'."
        )
    # Question 1 of two quizzes must not become one item.
    quizzes = {} if found.within_quiz else whole.labels.get("item_quizzes", {})
    of_first = {quiz for item in ("1", "Q1", "q1") if item in quizzes for quiz in quizzes[item].split("~~")}
    if len(of_first) > max(len(set("~~".join(quizzes.values()).split("~~"))) / 2, 1):
        raise BadInput(
            f"{whole.name}: question 1 is under more than one {names['quiz']}. If each numbers its own questions, "
            f"pass --column 'quiz={names['quiz']}'. If they share their questions, pass --column quiz=."
        )


def _variety(found: Found) -> dict[str, int]:
    """How many items everyone has right, everyone has wrong, or neither."""
    item = found.columns["item"].distinct()[0]
    right, wrong = (np.bincount(item, holds) > 0 for holds in (found.marks > 0, found.marks == 0))
    kinds = {"right items": right & ~wrong, "wrong items": wrong & ~right, "mixed items": right & wrong}
    return {kind: int(items.sum()) for kind, items in kinds.items()}


def _scale_by_row(found: Found) -> None:
    stated = found.columns["max_score"].each(cells.a_number, float)
    in_marks = np.isnan(found.full_marks)
    marks = found.marks[in_marks & (stated > 1) & (found.marks >= 0)]
    found.counts |= {
        "out of more": len(marks),
        "1 out of more": int((marks == 1).sum()),
        "above 1": int((marks > 1).sum()),
    }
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


def why_not(documents: list[Document], options: ReadOptions) -> BadInput:
    """What the row most like a header lacks. That row may be of students' names, so no log gets it."""
    # A row like `Student:, Ada, Score:, 8` is a title, and must not be shown.
    sheets = [sheet for document in documents for sheet in document.sheets if not any(map(TITLE.search, sheet.header))]
    sheet = min(sheets, key=lambda sheet: len(_missing(sheet, options)), default=None)
    missing = _missing(sheet, options) if sheet else ["student", "correct", "skill"]
    advice = f"{SHAPES} Name a column with {' '.join(f'--column {role}=NAME' for role in missing)}."
    if not sheet or len(missing) > 1:  # with so few names known in the row, it may well be a student's answer
        return BadInput(f"{documents[0].name} is in no known format. {advice}")
    lacks = options.columns.get(missing[0]) or f"for the role {missing[0]}"
    message = f"{sheet.name} has no column {lacks}. {advice}"
    return BadInput(
        f"{message} The columns are: {', '.join(name.strip()[:40] for name in sheet.header[:40])}.", message
    )


def _missing(sheet: Sheet, options: ReadOptions) -> list[str]:
    needed = [role for role in ("student", "correct", "skill") if not roles.candidates(sheet, role, options)]
    return [role for role in needed if role != "skill" or not roles.candidates(sheet, "item", options)]
