"""Answers that are in several files: found by event id, else by time, else by the sequence that they form."""

from collections import Counter
from dataclasses import dataclass, replace

import numpy as np
import pyarrow as pa
import pyarrow.compute as pc

from dkt.ingest.clean.merge import collapse
from dkt.ingest.clean.result import event_ids
from dkt.ingest.clean.rows import ABSENT, LAST, Names, Rows, Traits
from dkt.ingest.clean.totals import Totals
from dkt.ingest.export import Part
from dkt.ingest.findings import Findings
from dkt.ingest.times import DAY, MINUTE, SECOND
from dkt.ingest.workspace import load_all
from dkt.sorting import groups, maybe_repeated, occurrences, sort_order, starts

# Fewer rows than this could end one file and begin the next by chance.
SHORTEST_SEAM = 3
FIRST_IDS = 50_000  # of all files together, that are compared across students


@dataclass(frozen=True)
class Overlap:
    """What the files can be compared by."""

    several_parts: bool
    times_have_ids: bool  # so the times can find no more than the ids do
    some_lack_seconds: bool  # and others have them
    all_placed: bool  # every file has times or ids
    shared_ids: bool = True  # False once event ids have turned out to start again in each file

    @classmethod
    def of(cls, parts: list[Part]) -> Overlap:
        timed = [part.counts for part in parts if part.counts.get("timed")]
        return cls(
            several_parts=sum(part.size > 0 for part in parts) > 1,
            times_have_ids=not any(counts.get("timed without id") for counts in timed),
            some_lack_seconds=len({bool(counts.get("timed with seconds")) for counts in timed}) > 1,
            all_placed=all({"event", "event_name", "time"} & {*part.columns} for part in parts),
        )


def merge_across_parts(rows: Rows, overlap: Overlap, totals: Totals) -> Rows:
    rows = _by_event(rows, totals) if overlap.shared_ids else rows
    if overlap.shared_ids and overlap.times_have_ids:
        return rows
    return _by_minute(_by_time(rows)) if overlap.some_lack_seconds else _by_time(rows)


def _content(rows: Rows) -> np.ndarray:
    """What was asked: the item, or the skills where there is none."""
    return np.where(rows.item == ABSENT, -1 - rows.skills, rows.item)


def _by_event(rows: Rows, totals: Totals) -> Rows:
    totals.first_ids = [_first_ids(rows)]
    index = maybe_repeated(rows.event != LAST, rows.student, rows.event)
    if not len(index):
        return rows
    some = rows.take(index)
    _compare_answers(some, totals)
    # An export may lack the items that another has, so they only tell apart the answers of one event in one part.
    event = groups(some.student, some.event)
    several = np.bincount(event, occurrences(groups(event, some.part)))[event] > 0
    answer = groups(event, np.where(several, some.item, 0))
    return collapse(rows, index, answer, some.item == ABSENT, rows.parts.age[some.part])


def _first_ids(rows: Rows) -> pa.Table:
    """Ids that start again are low, or at the top of their file. For each in each part, two students who have it."""
    few = max(FIRST_IDS // len(rows.parts), 3)
    rows = rows.take((rows.event != LAST) & ((rows.row < few) | ((rows.event >= 0) & (rows.event < few))))
    ids = rows.table("part", "student").append_column("id", event_ids(rows).cast(pa.string()))
    return ids.group_by(["id", "part"]).aggregate([("student", "min"), ("student", "max")])


def _compare_answers(rows: Rows, totals: Totals) -> None:
    """Where a student has one id in two files."""
    rows = rows.take(sort_order(rows.event, rows.student, rows.item, rows.part))
    pair = np.flatnonzero(~starts(rows.event, rows.student)[1:] & starts(rows.part)[1:])
    one, two = rows.take(pair), rows.take(pair + 1)
    has_items = (one.item != ABSENT) & (two.item != ABSENT)
    unrelated = np.where(has_items, one.item != two.item, (one.skills != two.skills) & (one.correct != two.correct))
    unrelated |= (one.time != LAST) & (two.time != LAST) & (np.abs(one.time - two.time) >= DAY)
    regraded = (one.correct != two.correct) & (one.correct != ABSENT) & (two.correct != ABSENT)
    regraded |= ~has_items & (one.skills != two.skills)
    files = np.minimum(one.part, two.part).astype(np.int64) * len(rows.parts) + np.maximum(one.part, two.part)
    totals.shared_ids, totals.unrelated, totals.regraded = (
        Counter(dict(zip(*np.unique_counts(some), strict=True))) for some in (files, files[unrelated], files[regraded])
    )


def ids_start_again(totals: Totals, findings: Findings) -> bool:
    """Whether some two files use the same ids for unrelated answers, as those numbered from 1 do."""

    def is_shared_by_students(*keys: str) -> bool:
        ids = (
            pa.concat_tables(totals.first_ids)
            .group_by(keys)
            .aggregate([("student_min", "min"), ("student_max", "max")])
        )
        return bool(pc.any(pc.not_equal(ids["student_min_min"], ids["student_max_max"])).as_py())

    if totals.shared_ids:
        counts = totals.shared_ids.items()
        again = any(
            totals.unrelated[pair] > count / 2 or totals.regraded[pair] > 2 + count / 4 for pair, count in counts
        )
    else:  # ids that count each student's own answers collide too, but they do so within a file as well
        again = bool(totals.first_ids) and is_shared_by_students("id") and not is_shared_by_students("id", "part")
    if again:
        findings.inform(
            "overlap", "Files use the same event ids for different answers, so each file's ids stand alone."
        )
    return again


def _by_time(rows: Rows) -> Rows:
    """The nth answer of a student to an item in some second is the same one in every file."""
    index = maybe_repeated(rows.time != LAST, rows.student, _content(rows), rows.time // SECOND)
    some = rows.take(index)
    # A bare date is too coarse to call a different result a regrade.
    result = np.where((some.time % DAY == 0) & (some.step == ABSENT), some.correct, 0)
    alike = groups(some.student, _content(some), some.time // SECOND, result)
    nth = occurrences(groups(alike, some.part), some.step, some.time, some.correct, some.skills)
    return collapse(rows, index, groups(alike, nth), rows.parts.age[some.part])


def _by_minute(rows: Rows) -> Rows:
    """A spreadsheet drops the seconds when it saves an export again. Of the two copies, keep the one that has them."""
    index = maybe_repeated(rows.time != LAST, rows.student, _content(rows), rows.time // MINUTE)
    some, rounded = rows.take(index), ~rows.parts.has_seconds[rows.part[index]]
    alike = groups(some.student, _content(some), some.time // MINUTE, some.correct)
    return collapse(rows, index, groups(alike, occurrences(groups(alike, rounded), some.time)), rounded)


def unplaced(rows: Rows, overlap: Overlap, totals: Totals) -> tuple[np.ndarray, pa.Table]:
    """The rows that neither a time nor an id tells apart: where they are, and what `repeated_sequences` needs."""
    ids_tell = overlap.shared_ids and overlap.all_placed  # ids in one file say nothing about another that has none
    index = np.flatnonzero((rows.time == LAST) & ((rows.event == LAST) | (not ids_tell)))
    some = rows.take(index)
    a_part = np.zeros(len(rows.names.student), some.part.dtype)
    a_part[some.student] = some.part
    totals.count("unplaced in several parts", some.part != a_part[some.student])
    some = replace(some, event=np.where(some.numbered, some.event, LAST))
    return index, some.table("part", "row", "student", "item", "skills", "correct", "step", "event")


def repeated_sequences(totals: Totals, names: Names, parts: Traits, findings: Findings) -> list[np.ndarray]:
    """For each partition, which of its unplaced rows are copies. Empty if none are.

    With nothing to tell answers apart, a file repeats earlier ones only if long stretches of them are equal. Those
    run across students, so the rows of all partitions are held at once.
    """
    if not totals.rows["unplaced in several parts"]:
        return []
    rows = Rows.of(load_all(totals.unplaced), names, parts)
    answer, order = groups(rows.student, rows.item, rows.skills, rows.correct), sort_order(rows.part, rows.row)
    kept, *later = np.split(order, np.flatnonzero(starts(rows.part[order]))[1:])
    for new in later:
        repeated = _repeated_histories(rows, answer, kept[np.isin(rows.student[kept], rows.student[new])], new)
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
    copies = np.ones(len(rows), bool)
    copies[kept] = False
    return (
        np.split(copies, np.cumsum([piece.size for piece in totals.unplaced[:-1]], dtype=int)) if copies.any() else []
    )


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
