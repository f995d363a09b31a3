"""Cleaning one partition. It decides nothing about the data as a whole: it follows a `Plan`, and keeps `Totals`."""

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
from dkt.ingest.clean.totals import Totals, used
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


def clean_partition(plan: Plan, partition: tuple[Loader, np.ndarray | None]) -> Totals:
    """With its loader comes, once that is known, which of its `unplaced` rows repeat an earlier file."""
    load, repeated = partition
    options, totals = plan.options, Totals()
    rows = fill_in_skills(Rows.of(load(), plan.names, plan.parts), plan.item_skills)
    totals.students_read = used(rows.student, plan.names.student)
    checks.count_falling_steps(rows, options, totals)
    rows = _drop_unusable(rows, plan, totals)
    if not options.as_published:
        usable, rows = len(rows), merge_within_parts(rows, totals)
        if plan.overlap.several_parts:
            rows = _without_repeated(merge_across_parts(rows, plan.overlap, totals), repeated, plan, totals)
        totals.rows["merged"] = usable - len(rows)
    totals.items_merged = used(rows.item, plan.names.item)
    # Only now, as the export's own skills showed what to merge.
    rows = with_listed_skills(rows, plan.item_skills, plan.item_quizzes)
    if options.min_answers and len(rows):
        answered = np.bincount(rows.student, rows.correct != ABSENT)
        rows = _drop(rows, {"student with too few answers": answered[rows.student] < options.min_answers}, totals)

    order, step = in_file_order(rows) if options.as_published else in_order(rows, plan.overlap.shared_ids, totals)
    checks.count_answers(rows, totals)
    rows = replace(rows.take(order), step=step)
    totals.count("first step", step == 0)
    totals.count("steps", starts(rows.student, step))
    totals.students, totals.items = used(rows.student, plan.names.student), used(rows.item, plan.names.item)
    totals.sample = [leak.sample(rows, plan.size)]
    answers = answers_table(rows, plan.columns, options, totals)
    totals.answers = plan.workspace.keep(answers)
    return totals


def _drop_unusable(rows: Rows, plan: Plan, totals: Totals) -> Rows:
    reasons = {"no student": rows.student == ABSENT, "no skill": rows.skills == ABSENT}
    reasons["no result"] = (rows.correct == ABSENT) & (not plan.options.questions)
    totals.no_student, totals.no_skill, totals.no_result = map(rows.by_part, reasons.values())
    voided = np.flatnonzero(pc.is_in(rows.names.event, pa.array(plan.voided, pa.string()))) + NAMED_EVENTS
    return _drop(rows, reasons | {"voided": np.isin(rows.event, voided)}, totals)


def _drop(rows: Rows, reasons: dict[str, np.ndarray], totals: Totals) -> Rows:
    """A row is counted under the first reason that applies."""
    gone = np.zeros(len(rows), bool)
    for reason, applies in reasons.items():
        totals.dropped[reason] += int(np.count_nonzero(applies & ~gone))
        gone |= applies
    return rows.take(~gone) if gone.any() else rows


def _without_repeated(rows: Rows, repeated: np.ndarray | None, plan: Plan, totals: Totals) -> Rows:
    """Or, while nothing is known to be repeated, with the rows that would show it set aside in the totals."""
    index, table = unplaced(rows, plan.overlap, totals)
    if repeated is None:
        totals.unplaced = plan.workspace.keep(table)
        return rows
    return rows.take(np.delete(np.arange(len(rows)), index[repeated]))
