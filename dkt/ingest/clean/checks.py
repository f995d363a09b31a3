"""Outcomes that are more likely a misreading than the truth."""

import numpy as np
import pyarrow as pa

from dkt.errors import BadInput
from dkt.ingest import limits
from dkt.ingest.clean.rows import ABSENT, LAST, Rows
from dkt.ingest.clean.totals import Totals
from dkt.ingest.documents.sheet import key
from dkt.ingest.export import Part
from dkt.ingest.findings import Findings
from dkt.ingest.options import ReadOptions
from dkt.sorting import sort_order, starts

FEW = 6  # rows. Fewer show nothing.
UNREADABLE = ("cut short", "not understood")  # why a format may drop rows that were meant as answers


def check_parts(parts: list[Part], options: ReadOptions, findings: Findings) -> None:
    # A name may be meant for only some of the files, but one that no file has is a mistake.
    for role, name in options.columns.items():
        used = {key(part.reading["columns"].get(role, "")) for part in parts}
        if name and not options.is_kept("columns", role) and not used & {key(name), f"kc{key(name)}"}:
            raise BadInput(f"--column {role}={name}: no export has a column {name} that can play the role {role}.")
    for name in [name for name, values in options.where.items() if values]:
        lacking = sum(name not in part.reading.get("where", []) for part in parts)
        if lacking == len(parts) and not options.is_kept("where", name):
            raise BadInput(f"--where {name}: no export has a column {name}.")
        if 0 < lacking < len(parts):
            findings.inform("where", f"{lacking:,} of the tables have no column {name}, so all their rows were read.")
    if {part.last_page for part in parts} - {None} == {False}:
        message = "Each page of statements points to `more`, so the export is incomplete."
        findings.stop("incomplete", options, message, "Save the pages up to the last one.")
    if len({part.reading.get("pass_mark") for part in parts if "credit" in part.columns}) > 1:
        findings.stop("two-scales", options, "The files were marked by different pass marks.", "Give one --pass-mark.")
    for part in filter(lambda part: part.size, parts):
        _check_scale(part, options, findings)
        for name in ("where", "columns", "timezone") if part.inherited else ():
            if options.kept.get(name) and options.kept[name] != part.inherited.get(name):
                findings.inform("reading", f"The answers were not read with the model's {name}. Give it on reading.")


def _check_scale(part: Part, options: ReadOptions, findings: Findings) -> None:
    """Scores out of 1 or 10, among scores out of 100, would all be wrong."""
    max_score = part.reading.get("max_score", 1)
    if max_score == 1 or "credit" not in part.columns:
        return
    items, one_point = [], 0
    for rows in (piece.load() for piece in part.pieces):
        credit = rows["credit" if "credit" in rows.column_names else "correct"].cast(pa.float64())
        item = rows["item"].cast(pa.string()) if "item" in part.columns else pa.nulls(len(rows), pa.string())
        items.append(
            pa.table([item, credit], ["item", "of"]).group_by("item").aggregate([("of", "max"), ("of", "count")])
        )
        one_point += int(np.count_nonzero(credit.to_numpy() == 1 / max_score))
    totals = pa.concat_tables(items).group_by("item").aggregate([("of_max", "max"), ("of_count", "sum")])
    best, count = totals["of_max_max"].to_numpy(), totals["of_count_sum"].to_numpy()
    low = np.nanmax(best) <= max(1 / max_score, 0.1)
    low |= max_score >= 10 and ((best == 1 / max_score) & (count >= FEW)).any()
    low |= max_score >= 20 and one_point > max(part.size / 10, 1)  # hardly anyone scores exactly one point of so many
    if low:
        message = f"{part.name} has scores that seem to be on another scale than 0 to {max_score:g}."
        findings.stop("two-scales", options, message, "Check --max-score, or give the file a column max_score.")


def count_falling_steps(rows: Rows, options: ReadOptions, totals: Totals) -> None:
    """Two cleaned tables, one under the other, each count from 0. Sorting by that would put the future first."""
    if "step" in options.columns or not rows.parts.has_own_steps.any():
        return
    index = np.flatnonzero(rows.in_part(rows.parts.has_own_steps))
    rows = rows.take(index[sort_order(rows.part[index], rows.student[index])])
    step, first = np.where(rows.step == ABSENT, 2**31 - 1, rows.step), starts(rows.part, rows.student)
    falls = ~first & (step < np.roll(step, 1))
    began = np.maximum.accumulate(np.where(first, np.arange(len(step)), 0))
    at_another_time = (rows.time != rows.time[began]) | (rows.time == LAST)
    totals.steps_falling = rows.by_part(falls & (step != 0))
    totals.steps_restarting = rows.by_part(falls & (step[began] == 0) & at_another_time)


def check_rows(parts: list[Part], totals: Totals, options: ReadOptions, findings: Findings) -> None:
    # Rows that are merely out of order fall to other steps too.
    for index in np.flatnonzero(np.logical_and(totals.steps_restarting, np.logical_not(totals.steps_falling))):
        raise BadInput(
            f"{parts[index].name}: a student's steps start again from 0, as when two tables are joined. Read them as "
            "separate files, or leave the steps out with --column step=. If the steps are right, pass "
            "--column step=step."
        )
    _check_losses(parts, totals, options, findings)
    if not np.sum(totals.kept):
        reasons = ", ".join(f"{count:,} for {reason}" for reason, count in totals.dropped.most_common() if count)
        read = totals.dropped.total() + totals.rows["merged"]
        raise BadInput(f"There are no answers: {f'all {read:,} rows were dropped ({reasons})' if read else 'no rows'}.")


def _check_losses(parts: list[Part], totals: Totals, options: ReadOptions, findings: Findings) -> None:
    if 0 < np.sum(totals.no_result) == sum(part.size for part in parts):
        raise BadInput(f"There are no answers: there are no results in {parts[0].reading['columns']['correct']}.")
    counts = {"no student": totals.no_student, "no skill": totals.no_skill, "no result": totals.no_result}
    counts |= {reason: np.array([part.dropped.get(reason, 0) for part in parts]) for reason in UNREADABLE}
    for part, lost in zip(parts, np.column_stack(list(counts.values())).tolist(), strict=True):
        size, reason = part.size + sum(lost[-len(UNREADABLE) :]), list(counts)[lost.index(max(lost))]
        # Tutors tag only some of their items: over half of ASSISTments 2012 has no skill.
        if size >= FEW and max(lost) > size * (2 / 3 if reason == "no skill" else 1 / 2):
            message = f"Most of {part.name} is dropped: {max(lost):,} of {size:,} rows, for {reason}."
            findings.stop("mostly-dropped", options, message, "Check the --column of that role, or use --where.")
    if reasons := [f"{np.sum(count):,} for {reason}" for reason, count in counts.items() if np.any(count)]:
        findings.inform("dropped", f"Rows were dropped: {', '.join(reasons)}.")


def count_answers(rows: Rows, totals: Totals) -> None:
    totals.kept, totals.right = rows.by_part(np.ones(len(rows), bool)), rows.by_part(rows.correct == 1)
    totals.count("questions", rows.correct == ABSENT)
    # A quiz is one step by nature, and so is whatever has steps of its own.
    totals.count("with given steps", ~rows.in_part(rows.parts.plain) | (rows.step != ABSENT))


def check_answers(parts: list[Part], totals: Totals, options: ReadOptions, findings: Findings) -> None:
    size, right = np.asarray(totals.kept), np.asarray(totals.right)
    if len(totals.skills) > limits.SKILLS:
        raise limits.too_many_skills()
    if size.sum() - totals.rows["questions"] < FEW or np.sum(totals.students) == 1:
        return
    for index in np.flatnonzero((size > 0) & (right == 0)):
        if not right.any() or (parts[index].plain and size[index] >= 5 * FEW):
            remedy = "By default only full marks are: check --pass-mark, --max-score and --column correct=NAME."
            findings.stop("nothing-correct", options, f"No answer in {parts[index].name} is correct.", remedy)
    _check_nothing_wrong(parts, totals, options, findings)
    at_once = totals.rows["steps"] <= size.sum() / 2 and totals.rows["first step"] > 0.9 * size.sum()
    if at_once and not totals.rows["with given steps"]:
        message = "A student's answers share one time or event id, so they are one step and no history can be traced."
        remedy = "Name another --column time=NAME, or take the file's order with --column time= --column order=."
        findings.stop("one-step", options, message, remedy)


def _check_nothing_wrong(parts: list[Part], totals: Totals, options: ReadOptions, findings: Findings) -> None:
    """Some mark what is right and leave the rest empty. Without those cells, everyone would master everything."""
    size, right, no_result = (np.asarray(count) for count in (totals.kept, totals.right, totals.no_result))
    for index in np.flatnonzero((size >= FEW) & (right == size) & (options.blanks != "drop")):
        part = parts[index]
        if part.reading["format"] == "matrix":
            empty = part.dropped.get("question not given", 0)
            remedy = "If an empty cell is wrong, pass --blanks wrong."
        else:  # one student's file may well have nothing wrong
            empty = no_result[index] if part.plain and (right == size).all() else 0
            remedy = "If an empty result is wrong, write 0 there."
        if empty >= max(size[index] / 10, 2):
            message = f"No answer in {part.name} is wrong, and {empty:,} have no result."
            findings.stop("nothing-wrong", options, message, remedy)
