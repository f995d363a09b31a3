"""Cleaning one partition. It decides nothing about the data as a whole: it follows a `Plan`, and keeps a `Tally`."""

from collections.abc import Mapping
from dataclasses import dataclass, replace

import numpy as np
import pyarrow as pa
import pyarrow.compute as pc

from dkt.ingest.clean import checks, leak
from dkt.ingest.clean.merge import merge_within_parts
from dkt.ingest.clean.order import in_file_order, in_order
from dkt.ingest.clean.overlap import Overlap, merge_across_parts, unplaced
from dkt.ingest.clean.partitioning import Loader
from dkt.ingest.clean.result import answers_table
from dkt.ingest.clean.rows import ABSENT, NAMED_EVENTS, Names, Rows, Traits
from dkt.ingest.clean.skills import fill_in_skills, with_listed_skills
from dkt.ingest.clean.tally import Tally, used
from dkt.ingest.options import ReadOptions
from dkt.ingest.workspace import Workspace
from dkt.sorting import starts


@dataclass(frozen=True)
class Plan:
    options: ReadOptions
    names: Names
    parts: Traits
    size: int  # the rows of all partitions
    item_skills: Mapping[str, str]
    item_quizzes: Mapping[str, str]
    voided: list[str]  # event ids
    columns: set[str]  # that any part has
    overlap: Overlap
    workspace: Workspace


def clean_partition(plan: Plan, partition: tuple[Loader, np.ndarray | None]) -> Tally:
    """With its loader comes, once that is known, which of its `unplaced` rows repeat an earlier file."""
    load, repeated = partition
    options, tally = plan.options, Tally()
    rows = fill_in_skills(Rows.of(load(), plan.names, plan.parts), plan.item_skills)
    tally.students_read = used(rows.student, plan.names.student)
    checks.count_falling_steps(rows, options, tally)
    rows = _drop_unusable(rows, plan, tally)
    if not options.as_published:
        usable, rows = len(rows), merge_within_parts(rows, tally)
        if plan.overlap.several_parts:
            rows = _without_repeated(merge_across_parts(rows, plan.overlap, tally), repeated, plan, tally)
        tally.rows["merged"] = usable - len(rows)
    tally.items_merged = used(rows.item, plan.names.item)
    # Only now, as the export's own skills showed what to merge.
    rows = with_listed_skills(rows, plan.item_skills, plan.item_quizzes)
    if options.min_answers and len(rows):
        answered = np.bincount(rows.student, rows.correct != ABSENT)
        rows = _drop(rows, {"student with too few answers": answered[rows.student] < options.min_answers}, tally)

    order, step = in_file_order(rows) if options.as_published else in_order(rows, plan.overlap.shared_ids, tally)
    checks.count_answers(rows, tally)
    rows = replace(rows.take(order), step=step)
    tally.count("first step", step == 0)
    tally.count("steps", starts(rows.student, step))
    tally.students, tally.items = used(rows.student, plan.names.student), used(rows.item, plan.names.item)
    tally.sample = [leak.sample(rows, plan.size)]
    answers = answers_table(rows, plan.columns, options, tally)
    tally.answers = plan.workspace.keep(answers)
    return tally


def _drop_unusable(rows: Rows, plan: Plan, tally: Tally) -> Rows:
    reasons = {"no student": rows.student == ABSENT, "no skill": rows.skills == ABSENT}
    reasons["no result"] = (rows.correct == ABSENT) & (not plan.options.questions)
    tally.no_student, tally.no_skill, tally.no_result = map(rows.by_part, reasons.values())
    voided = np.flatnonzero(pc.is_in(rows.names.event, pa.array(plan.voided, pa.string()))) + NAMED_EVENTS
    return _drop(rows, reasons | {"voided": np.isin(rows.event, voided)}, tally)


def _drop(rows: Rows, reasons: dict[str, np.ndarray], tally: Tally) -> Rows:
    """A row is counted under the first reason that applies."""
    gone = np.zeros(len(rows), bool)
    for reason, applies in reasons.items():
        tally.dropped[reason] += int(np.count_nonzero(applies & ~gone))
        gone |= applies
    return rows.take(~gone) if gone.any() else rows


def _without_repeated(rows: Rows, repeated: np.ndarray | None, plan: Plan, tally: Tally) -> Rows:
    """Or, while nothing is known to be repeated, with the rows that would show it set aside in the tally."""
    index, table = unplaced(rows, plan.overlap, tally)
    if repeated is None:
        tally.unplaced = plan.workspace.keep(table)
        return rows
    return rows.take(np.delete(np.arange(len(rows)), index[repeated]))
