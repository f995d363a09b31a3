"""Outcomes that are more likely a misreading than the truth."""

import numpy as np
import pyarrow as pa
import pyarrow.compute as pc

from dkt.errors import BadInput
from dkt.ingest.clean.rows import ABSENT, Rows
from dkt.ingest.export import Part
from dkt.ingest.findings import Findings
from dkt.ingest.options import ReadOptions
from dkt.ingest.sources.sheet import key
from dkt.sorting import starts

FEW = 6  # rows. Fewer show nothing.
NULLS = pa.array(["NULL", "null", "nan", "NaN", "None", "<NA>"])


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
    if len({part.reading.get("pass_mark") for part in parts if "credit" in part.rows.column_names}) > 1:
        findings.stop("two-scales", options, "The files were marked by different pass marks.", "Give one --pass-mark.")
    for part in filter(lambda part: len(part.rows), parts):
        _check_scale(part, options, findings)
        if "step" in part.reading["columns"] and "step" not in options.columns:
            _refuse_joined(part)
        for name in ("where", "columns", "timezone") if part.inherited else ():
            if options.kept.get(name) and options.kept[name] != part.inherited.get(name):
                findings.inform("reading", f"The answers were not read with the model's {name}. Give it on reading.")
        if part.plain:
            _point_out_ids(part, findings)


def _check_scale(part: Part, options: ReadOptions, findings: Findings) -> None:
    """Scores out of 1 or 10, among scores out of 100, would all be wrong."""
    max_score = part.reading.get("max_score", 1)
    if max_score == 1 or "credit" not in part.rows.column_names:
        return
    low = pc.max(part.rows["credit"]).as_py() <= max(1 / max_score, 0.1)
    if max_score >= 10 and "item" in part.rows.column_names:
        items = part.rows.group_by("item").aggregate([("credit", "max"), ("credit", "count")])
        low |= ((items["credit_max"].to_numpy() == 1 / max_score) & (items["credit_count"].to_numpy() >= FEW)).any()
    if max_score >= 20:  # hardly anyone scores exactly one point of so many
        low |= np.count_nonzero(part.rows["credit"].to_numpy() == 1 / max_score) > max(len(part.rows) / 10, 1)
    if low:
        message = f"{part.name} has scores that seem to be on another scale than 0 to {max_score:g}."
        findings.stop("two-scales", options, message, "Check --max-score, or give the file a column max_score.")


def _refuse_joined(part: Part) -> None:
    """Two cleaned tables, one under the other, each count from 0. Sorting by that would put the future first."""
    students = part.rows["student"].combine_chunks().indices.fill_null(-1).to_numpy()
    order = np.argsort(students, kind="stable")
    step, first = part.rows["step"].fill_null(2**31 - 1).to_numpy()[order], starts(students[order])
    falls = ~first & (step < np.roll(step, 1))
    if not falls.any() or step[falls].any():  # rows that are merely out of order fall to other steps too
        return
    began = np.maximum.accumulate(np.where(first, np.arange(len(step)), 0))
    time = part.rows["time"].to_numpy()[order] if "time" in part.rows.column_names else np.arange(len(step))
    if (falls & (step[began] == 0) & (time != time[began])).any():
        raise BadInput(
            f"{part.name}: a student's steps start again from 0, as when two tables are joined. Read them as separate "
            "files, or leave the steps out with --column step=. If the steps are right, pass --column step=step."
        )


def _point_out_ids(part: Part, findings: Findings) -> None:
    """Ids are taken as they are written, so point out those that may mean something else."""
    for name in {"student", "item", "skills"} & set(part.rows.column_names):
        ids = part.rows[name].chunk(0).dictionary
        if pc.is_in(ids, NULLS).true_count:
            findings.inform("ids", "NULL, nan or None was taken for an id. Blank it if it is none.")
        lists = ids.filter(pc.match_substring_regex(ids, "[,;|]")) if name == "skills" else []
        if len(lists) and pc.is_in(pc.split_pattern_regex(lists, r"\s*[,;|]\s*").flatten(), ids).true_count:
            findings.inform("ids", "Some skills look like lists of others, and each was taken for one. Join with ~~.")


def check_losses(rows: Rows, unusable: dict[str, np.ndarray], options: ReadOptions, findings: Findings) -> None:
    if len(rows) and not options.questions and (rows.correct == ABSENT).all():
        raise BadInput(f"There are no answers: there are no results in {rows.parts[0].reading['columns']['correct']}.")
    counts = {
        reason: np.bincount(rows.part[applies], minlength=len(rows.parts)) for reason, applies in unusable.items()
    }
    counts["cut short"] = np.array([part.dropped.get("cut short", 0) for part in rows.parts])
    for index, part in enumerate(rows.parts):
        size, reason = len(part.rows) + counts["cut short"][index], max(counts, key=lambda one: counts[one][index])
        # Tutors tag only some of their items: over half of ASSISTments 2012 has no skill.
        if size >= FEW and counts[reason][index] > size * (2 / 3 if reason == "no skill" else 1 / 2):
            message = f"Most of {part.name} is dropped: {counts[reason][index]:,} of {size:,} rows, for {reason}."
            findings.stop("mostly-dropped", options, message, "Check the --column of that role, or use --where.")
    if reasons := [f"{count.sum():,} for {reason}" for reason, count in counts.items() if count.any()]:
        findings.inform("dropped", f"Rows were dropped: {', '.join(reasons)}.")


def check_answers(rows: Rows, order: np.ndarray, step: np.ndarray, options: ReadOptions, findings: Findings) -> None:
    if np.count_nonzero(rows.correct != ABSENT) < FEW or rows.student.min() == rows.student.max():
        return
    size, right = (np.bincount(part, minlength=len(rows.parts)) for part in (rows.part, rows.part[rows.correct == 1]))
    for index, part in enumerate(rows.parts):
        if size[index] and not right[index] and (not right.any() or (part.plain and size[index] >= 5 * FEW)):
            remedy = "By default only full marks are: check --pass-mark, --max-score and --column correct=NAME."
            findings.stop("nothing-correct", options, f"No answer in {part.name} is correct.", remedy)
    # A quiz is one step by nature, and so is whatever has steps of its own.
    in_doubt = (rows.of_part("plain") & (rows.step == ABSENT)).all()
    steps = np.count_nonzero(starts(rows.student[order], step)) if in_doubt else len(rows)
    if steps <= len(rows) / 2 and np.count_nonzero(step) < len(rows) / 10:
        message = "A student's answers share one time or event id, so they are one step and no history can be traced."
        remedy = "Name another --column time=NAME, or take the file's order with --column time= --column order=."
        findings.stop("one-step", options, message, remedy)
