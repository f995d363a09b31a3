"""Answers that are in several files: found by event id, else by time, else by the sequence that they form."""

from dataclasses import replace

import numpy as np

from dkt.ingest.clean.merge import collapse
from dkt.ingest.clean.rows import ABSENT, LAST, Rows
from dkt.ingest.findings import Findings
from dkt.ingest.times import DAY, SECOND
from dkt.sorting import groups, maybe_repeated, occurrences, sort_order, starts

# Fewer rows than this could end one file and begin the next by chance.
SHORTEST_SEAM = 3
MINUTE = 60 * SECOND


def merge_across_parts(rows: Rows, findings: Findings) -> Rows:
    if not len(rows) or rows.part[0] == rows.part[-1]:
        return rows
    age = _ages(rows)
    return _by_sequence(_by_minute(_by_time(_by_event(rows, age, findings), age)), findings)


def _ages(rows: Rows) -> np.ndarray:
    """0 for the part that reaches furthest, whose result counts where an answer was regraded."""
    reach = np.full((2, len(rows.parts)), -LAST)
    for furthest, values in zip(reach, (rows.event, rows.time), strict=True):
        np.maximum.at(furthest, rows.part, np.where(values == LAST, -LAST, values))
    reach[0, [("order" not in part.rows.column_names) for part in rows.parts]] = -LAST
    size = np.bincount(rows.part, minlength=len(rows.parts))
    return np.argsort(np.lexsort([size, *reach])[::-1])


def _content(rows: Rows) -> np.ndarray:
    """What was asked: the item, or the skills where there is none."""
    return np.where(rows.item == ABSENT, -1 - rows.skills, rows.item)


def _by_event(rows: Rows, age: np.ndarray, findings: Findings) -> Rows:
    index = maybe_repeated(rows.event != LAST, rows.event)
    if not len(index):
        return rows
    some = rows.take(index)
    if _ids_start_again(some):
        findings.inform(
            "overlap", "Files use the same event ids for different answers, so each file's ids stand alone."
        )
        return replace(rows, shared_ids=False)
    # An export may lack the items that another has, so they only tell apart the answers of one event in one part.
    event = groups(some.student, some.event)
    several = np.bincount(event, occurrences(groups(event, some.part)))[event] > 0
    return collapse(rows, index, groups(event, np.where(several, some.item, 0)), some.item == ABSENT, age[some.part])


def _ids_start_again(rows: Rows) -> bool:
    """Whether some two files use the same ids for unrelated answers, as those numbered from 1 do."""
    rows = rows.take(sort_order(rows.event, rows.student, rows.item, rows.part))
    same_id = ~starts(rows.event)[1:]
    other_part, other_student = starts(rows.part)[1:], starts(rows.student)[1:]
    pair = np.flatnonzero(same_id & other_part & ~other_student)
    if not len(pair):
        # Ids that count each student's own answers collide too, but they do so within a file as well.
        return bool((same_id & other_student).any() and not (same_id & other_student & ~other_part).any())
    one, two = rows.take(pair), rows.take(pair + 1)
    has_items = (one.item != ABSENT) & (two.item != ABSENT)
    unrelated = np.where(has_items, one.item != two.item, (one.skills != two.skills) & (one.correct != two.correct))
    unrelated |= (one.time != LAST) & (two.time != LAST) & (np.abs(one.time - two.time) >= DAY)
    regraded = (one.correct != two.correct) & (one.correct != ABSENT) & (two.correct != ABSENT)
    regraded |= ~has_items & (one.skills != two.skills)
    files = groups(np.minimum(one.part, two.part), np.maximum(one.part, two.part))
    count = np.bincount(files)
    return bool(
        (np.bincount(files, unrelated) > count / 2).any() or (np.bincount(files, regraded) > 2 + count / 4).any()
    )


def _by_time(rows: Rows, age: np.ndarray) -> Rows:
    """The nth answer of a student to an item in some second is the same one in every file."""
    timed = rows.time != LAST
    if rows.shared_ids and (rows.event != LAST)[timed].all():
        return rows
    index = maybe_repeated(timed, rows.student, _content(rows), rows.time // SECOND)
    some = rows.take(index)
    # A bare date is too coarse to call a different result a regrade.
    result = np.where((some.time % DAY == 0) & (some.step == ABSENT), some.correct, 0)
    alike = groups(some.student, _content(some), some.time // SECOND, result)
    nth = occurrences(groups(alike, some.part), some.step, some.time, some.correct, some.skills)
    return collapse(rows, index, groups(alike, nth), age[some.part])


def _by_minute(rows: Rows) -> Rows:
    """A spreadsheet drops the seconds when it saves an export again. Of the two copies, keep the one that has them."""
    timed = rows.time != LAST
    has_seconds = (np.bincount(rows.part, timed & (rows.time % MINUTE != 0)) > 0)[rows.part]
    if not has_seconds.any() or has_seconds[timed].all() or (rows.shared_ids and (rows.event != LAST)[timed].all()):
        return rows
    index = maybe_repeated(timed, rows.student, _content(rows), rows.time // MINUTE)
    some, rounded = rows.take(index), ~has_seconds[index]
    alike = groups(some.student, _content(some), some.time // MINUTE, some.correct)
    return collapse(rows, index, groups(alike, occurrences(groups(alike, rounded), some.time)), rounded)


def _by_sequence(rows: Rows, findings: Findings) -> Rows:
    """With nothing to tell answers apart, a file repeats earlier ones only if long stretches of them are equal."""
    # Ids in one file say nothing about another that has none.
    ids_tell = rows.shared_ids and all({"order", "event", "time"} & {*part.rows.column_names} for part in rows.parts)
    unplaced = np.flatnonzero((rows.time == LAST) & ((rows.event == LAST) | (not ids_tell)))
    if not len(unplaced) or rows.part[unplaced[0]] == rows.part[unplaced[-1]]:
        return rows
    some = rows.take(unplaced)
    answer = groups(some.student, some.item, some.skills, some.correct)
    kept, *later = np.split(np.arange(len(some)), np.flatnonzero(starts(some.part))[1:])
    for new in later:
        repeated = _repeated_histories(some, answer, kept, new)
        if repeated is None:
            repeated = np.arange(len(new)) < _seam(answer[kept], answer[new])
            findings.inform(
                "overlap",
                "Several files have answers by the same students, with no times or shared event ids. Each file was "
                "taken to follow the one before. Overlap is only found where it begins a file or a student's answers.",
            )
        elif repeated.any():
            findings.inform(
                "overlap", "Files with no times or shared ids begin with the same answers, which count once."
            )
        kept = np.r_[kept, new[~repeated]]
    keep = np.ones(len(rows), bool)
    keep[unplaced] = False
    keep[unplaced[kept]] = True
    return rows.take(keep)


def _repeated_histories(rows: Rows, answer: np.ndarray, old: np.ndarray, new: np.ndarray) -> np.ndarray | None:
    """Which new rows are old ones, if the students' histories in both start alike, as cumulative exports' do."""
    both = np.r_[old, new]
    nth = [occurrences(rows.student[side], rows.part[side], rows.step[side], rows.event[side]) for side in (old, new)]
    place = groups(rows.student[both], np.concatenate(nth))
    earlier = np.full(len(both), ABSENT)
    earlier[place[: len(old)]] = answer[old]
    earlier = earlier[place[len(old) :]]
    shared = earlier != ABSENT
    student = rows.student[new]
    differing = len(np.unique(student[shared & (earlier != answer[new])]))
    # A few regraded answers do not make it another history.
    alike = (
        differing <= len(np.unique(student[shared])) // 10 or (earlier == answer[new]).sum() > 10 + 0.97 * shared.sum()
    )
    return shared if alike else None


def _seam(old: np.ndarray, new: np.ndarray) -> int:
    """How many rows at the start of `new` go on repeating `old`, up to the end of either."""
    possible = np.flatnonzero(old == new[0])
    for offset in range(1, min(len(new), 20)):  # rules out nearly all at once
        possible = possible[(possible + offset >= len(old)) | (old.take(possible + offset, mode="clip") == new[offset])]
    for start in possible[:100]:
        length = min(len(old) - start, len(new))
        if length >= SHORTEST_SEAM and np.array_equal(old[start : start + length], new[:length]):
            return int(length)
    return 0
