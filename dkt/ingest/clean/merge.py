"""Rows of one file that are one answer."""

from dataclasses import replace

import numpy as np
import pyarrow as pa
import pyarrow.compute as pc

from dkt.errors import BadInput
from dkt.ingest.cells import join_skills
from dkt.ingest.clean.rows import ABSENT, LAST, Rows, recode
from dkt.ingest.clean.totals import Totals
from dkt.ingest.export import Part
from dkt.ingest.findings import Findings
from dkt.ingest.options import ReadOptions
from dkt.ingest.times import SECOND
from dkt.sorting import groups, in_longer_run, maybe_repeated, occurrences, sort_order, starts

AT_ONCE = 5 * SECOND  # a server may take this long to write the rows of one answer
OTHER_ID = "If that column does not identify an answer, pass --column order=NAME, or --column order= for none."


def merge_within_parts(rows: Rows, totals: Totals) -> Rows:
    return _merge_by_agreement(_merge_by_event(rows, totals))


def check(parts: list[Part], totals: Totals, options: ReadOptions, findings: Findings) -> None:
    """Copies hardly ever disagree. Retakes do, and an `order` may only be a question's place in its quiz."""
    if disputed := int(np.sum(totals.disputed)):
        if disputed > 10 + totals.rows["repeated id"] / 20 and "order" not in options.columns:
            name = parts[np.argmax(totals.disputed)].reading["columns"]["order"]
            raise BadInput(
                f"Rows with the same student and {name} are one answer, but {disputed:,} of those are both right and "
                f"wrong. {OTHER_ID} To count them as wrong, pass --column order={name}."
            )
        findings.inform("event-ids", f"{disputed:,} event ids are both right and wrong, and count as wrong. {OTHER_ID}")
    if totals.rows["id of several items"]:
        findings.inform("event-ids", f"Some event ids have several items, which share a step. {OTHER_ID}")


def _merge_by_event(rows: Rows, totals: Totals) -> Rows:
    """One student and one event id are one answer. With different items they are a quiz, handed in at once."""
    index = maybe_repeated((rows.event != LAST) & ~rows.in_part(rows.parts.cleaned), rows.student, rows.event)
    if not len(index):
        return rows
    some = rows.take(index)
    answer = groups(some.part, some.student, some.event, some.item)
    right, wrong = (np.bincount(answer, some.correct == result) > 0 for result in (1, 0))
    one_each = np.zeros(answer.max() + 1, np.int64)
    one_each[answer] = np.arange(len(answer))
    totals.disputed = some.by_part(one_each[right & wrong])
    totals.count("repeated id", np.bincount(answer) > 1)
    totals.count("id of several items", ~starts(some.part[one_each], some.student[one_each], some.event[one_each]))
    return collapse(rows, index, answer, some.correct, some.time, some.step, some.split)


def _merge_by_agreement(rows: Rows) -> Rows:
    """Rows of one moment that differ only in skill are one answer, whatever their ids. A skill met again is new."""
    eligible, copies = (rows.item != ABSENT) & ~rows.in_part(rows.parts.cleaned), rows.in_part(rows.parts.has_copies)
    a_skill = np.zeros(len(rows.names.item) + 1, rows.skills.dtype)
    a_skill[rows.item] = rows.skills
    varied = np.zeros(len(a_skill), bool)
    varied[rows.item[a_skill[rows.item] != rows.skills]] = True
    again = maybe_repeated(eligible & (copies | varied[rows.item]), rows.student, rows.item, rows.time * copies)
    if not len(again):
        return rows
    # The histories of the students in question, in order. The content settles ties, where the file's order must not.
    some = rows.take(index := np.flatnonzero(np.isin(rows.student, rows.student[again])))
    placed = (rows.time != LAST) | (rows.step != ABSENT)
    content = [key * (placed[index] | some.numbered) for key in (some.item, some.correct, some.skills)]
    order = index[sort_order(some.part, some.student, some.time, some.step, some.event * some.numbered, *content)]
    part, student, time, step = (key[order] for key in (rows.part, rows.student, rows.time, rows.step))
    same_moment = ~starts(time) & placed[order]
    follows = ~starts(rows.item[order], rows.correct[order]) & (time - np.roll(time, 1) <= AT_ONCE) & ~copies[order]
    start = starts(part, student, step) | ~(same_moment | follows)
    together = in_longer_run(start) & eligible[order]
    if not together.any():
        return rows
    some = rows.take(index := order[together])
    alike = groups(start.cumsum()[together], some.item, some.correct)
    repeat = np.where(copies[index], 0, occurrences(groups(alike, some.skills)))
    return collapse(rows, index, groups(alike, repeat))


def collapse(rows: Rows, index: np.ndarray, answer: np.ndarray, *preferences: np.ndarray) -> Rows:
    """Of the rows at `index`, keep one for each `answer`, with the skills of them all.

    It is a row with a result if there is one, then the lowest by the preferences, then the first.
    """
    order = sort_order(answer, rows.correct[index] == ABSENT, *preferences)
    index, answer = index[order], answer[order]
    first = starts(answer)
    if first.all():
        return rows
    keep = np.ones(len(rows), bool)
    keep[index[~first]] = False
    return _unite_skills(rows, index, first).take(keep)


def _unite_skills(rows: Rows, index: np.ndarray, first: np.ndarray) -> Rows:
    """Give the first row of each run in `index` the skills of the whole run."""
    skills, run = rows.skills[index], first.cumsum() - 1
    mixed = (np.bincount(run, starts(run, skills)) > 1)[run]
    if not mixed.any():
        return rows
    offsets = np.append(np.flatnonzero(first[mixed]), mixed.sum()).astype(np.int32)
    lists = pa.ListArray.from_arrays(offsets, rows.names.skills.take(skills[mixed]))
    joined = pc.binary_join(lists, "~~").dictionary_encode()
    united = pa.array([join_skills(text.split("~~")) for text in joined.dictionary.to_pylist()], pa.string())
    codes = rows.skills.copy()
    codes[index[first & mixed]] = joined.indices.to_numpy() + len(rows.names.skills)
    codes, texts = recode(codes, pa.concat_arrays([rows.names.skills, united]))
    return replace(rows, skills=codes, names=replace(rows.names, skills=texts))
