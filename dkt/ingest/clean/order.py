"""Each student's answers in order, and the steps that they share."""

import numpy as np

from dkt.ingest.clean.rows import ABSENT, LAST, Rows
from dkt.ingest.clean.totals import Totals
from dkt.ingest.findings import Findings
from dkt.ingest.options import ReadOptions
from dkt.ingest.times import DAY, SECOND
from dkt.sorting import in_longer_run, sort_order, starts


def in_file_order(rows: Rows) -> tuple[np.ndarray, np.ndarray]:
    order = sort_order(rows.student)
    return order, _count_steps(starts(rows.student[order]), np.ones(len(order), bool))


def in_order(rows: Rows, shared_ids: bool, totals: Totals) -> tuple[np.ndarray, np.ndarray]:
    """The rows' order, and their steps in that order: by time, then step or event id, then place in the files."""
    timed, numbered, stepped = rows.time != LAST, rows.numbered, rows.step != ABSENT
    # A student's steps or ids overrule times that only some answers have. Steps from one file always do.
    by_step = _all_of_student(rows, stepped)
    if by_step.any() and len(rows.parts) > 1:
        a_part = np.zeros(len(rows.names.student), rows.part.dtype)
        a_part[rows.student] = rows.part
        by_step = _all_of_student(rows, stepped & (rows.part == a_part[rows.student]))
    by_time = timed & ~by_step
    if not timed.all():
        by_time &= ~_all_of_student(rows, numbered & shared_ids) | _all_of_student(rows, timed)
    if not by_time.all():
        totals.count("in file order", ~by_time & ~numbered & ~stepped)
        totals.count("after the timed", ~by_time & ~_all_of_student(rows, ~by_time) & (rows.correct != ABSENT))

    keys = [rows.student]
    if by_time.any():
        keys.append(_or_last(rows.time, by_time))
    if len(rows.parts) > 1:
        keys.append(np.where(by_time | (numbered & shared_ids), ABSENT, rows.part))
    if stepped.any():
        keys.append(_or_last(rows.step, stepped))
    if numbered.any():
        keys.append(_or_last(rows.event, numbered))
    order = _sorted(keys)

    first = starts(rows.student[order])
    new_step = first | ~_shares_step(rows, order, by_time, stepped, shared_ids)
    # Within a step the files' order means nothing, so it must not show.
    shared = np.flatnonzero(in_longer_run(new_step))
    if len(shared):
        index = order[shared]
        time, *content = (key[index] for key in (rows.time, rows.item, rows.skills, rows.correct))
        # A quiz's answers have one time, and the sort is quicker without it.
        content = [time, *content] if (starts(time) & ~new_step[shared]).any() else content
        order[shared] = index[sort_order(new_step.cumsum()[shared], *content)]
        totals.rows["sharing a step"] = len(shared)
        totals.count("sharing a time of day", time % DAY)
    return order, _count_steps(first, new_step)


def _sorted(keys: list[np.ndarray]) -> np.ndarray:
    """The first two keys settle nearly every row, so only the ties are sorted by the rest."""
    order = sort_order(*keys[:2])
    if len(keys) > 2:
        start = starts(*(key[order] for key in keys[:2]))
        tied = np.flatnonzero(in_longer_run(start))
        order[tied] = order[tied][sort_order(start.cumsum()[tied], *(key[order[tied]] for key in keys[2:]))]
    return order


def _or_last(values: np.ndarray, known: np.ndarray) -> np.ndarray:
    """Just past the greatest value where unknown, which keeps the range small and the sort quick."""
    return values if known.all() else np.where(known, values, values[known].max() + 1)


def _all_of_student(rows: Rows, holds: np.ndarray) -> np.ndarray:
    if holds.all() or not holds.any():
        return holds
    return np.bincount(rows.student, ~holds)[rows.student] == 0


def _shares_step(
    rows: Rows, order: np.ndarray, by_time: np.ndarray, stepped: np.ndarray, shared_ids: bool
) -> np.ndarray:
    """Whether each row, in order, was answered together with the one before."""

    def same(values: np.ndarray, known: np.ndarray) -> np.ndarray:
        if not known.any():
            return np.zeros(len(order), bool)
        equal = ~starts(values[order])
        return equal if known.all() else equal & (known := known[order]) & np.roll(known, 1)

    has_id = rows.event != LAST
    same_part = ~starts(rows.part[order]) if len(rows.parts) > 1 else np.True_
    together = same(rows.event, has_id) & (same_part | shared_ids)
    if (at_once := by_time & (~has_id | rows.in_part(rows.parts.steps_by_time))).any():
        together |= same(rows.time // SECOND, at_once)
    if stepped.any():
        together = np.where(same(stepped, stepped) & same_part, same(rows.step, stepped), together)
    return together


def _count_steps(first: np.ndarray, new_step: np.ndarray) -> np.ndarray:
    count = new_step.cumsum(dtype=np.int32)
    return count - np.maximum.accumulate(np.where(first, count, 0))


def explain(totals: Totals, options: ReadOptions, findings: Findings) -> None:
    if totals.rows["in file order"] and not options.questions:
        findings.inform(
            "order",
            "Answers with no time and no numbered event id were taken in the order of the file. "
            "If a column says when, name it with --column time=NAME.",
        )
    if after := totals.rows["after the timed"]:
        findings.inform("order", f"{after:,} answers have no time, and were put after their students' others.")
    if totals.rows["sharing a step"] > np.sum(totals.kept) / 2 and not totals.rows["sharing a time of day"]:
        findings.inform("order", "The times are bare dates, so a student's answers of one day share a step.")
