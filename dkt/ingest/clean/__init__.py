"""From what was read to the answers table. Every row ends as an answer, merged into one, or dropped for a reason.

The rows are cleaned a partition at a time. What concerns them all is decided here, before or from the totals.
"""

from collections import Counter
from collections.abc import Collection, Sequence
from dataclasses import replace
from functools import partial, reduce

import numpy as np
import pyarrow as pa

from dkt.errors import BadInput
from dkt.ingest.clean import checks, identity, merge, order, overlap, skills
from dkt.ingest.clean.anonymous import link_students
from dkt.ingest.clean.leak import looks_leaky
from dkt.ingest.clean.partition import Plan, clean_partition
from dkt.ingest.clean.partitioning import Loader, partition_answers, partition_rows
from dkt.ingest.clean.quizzes import name_quizzes
from dkt.ingest.clean.result import Summary, conventions, finisher, summarise
from dkt.ingest.clean.rows import Rows, Traits, labels
from dkt.ingest.clean.totals import Totals
from dkt.ingest.export import Export
from dkt.ingest.findings import Findings
from dkt.ingest.options import ReadOptions
from dkt.ingest.workspace import IN_MEMORY, Workspace, added
from dkt.partitions import Partitions

__all__ = ["Summary", "clean", "clean_partitions"]


def clean(exports: list[Export], options: ReadOptions, known_items: Collection[str] = ()) -> tuple[pa.Table, Summary]:
    """In memory, as one partition."""
    partitions, summary = clean_partitions(exports, options, known_items, IN_MEMORY)
    return partitions[0], summary


def clean_partitions(
    exports: list[Export], options: ReadOptions, known_items: Collection[str], workspace: Workspace
) -> tuple[Partitions, Summary]:
    """One history per student, sorted by student and step. Exports with no times or ids follow in the order given.

    `known_items` are those of the model that the options follow, so that its quizzes keep their names. The partitions
    last as long as the workspace's folder.
    """
    parts = [part for export in exports for part in export.parts]
    if not parts:
        raise BadInput("There are no exports to read.")
    findings = Findings(finding for part in parts for finding in part.findings)
    checks.check_parts(parts, options, findings)
    item_skills = skills.listed_skills(parts, options)
    parts, quizzes = name_quizzes(link_students(parts, findings), [known_items, item_skills], options, findings)

    names, partitions = partition_rows(parts, workspace)
    plan = Plan(
        options,
        names,
        Traits.of(parts),
        size=sum(part.size for part in parts),
        item_skills=item_skills,
        item_quizzes=labels(parts, "item_quizzes") if item_skills else {},
        voided=[event for part in parts for event in part.voided],
        columns={name for part in parts for name in part.columns},
        overlap=overlap.Overlap.of(parts),
        workspace=workspace.local if len(partitions) > 1 else IN_MEMORY,
    )
    totals = _clean_all(plan, partitions, workspace, findings)
    totals.dropped = sum((Counter(part.dropped) for part in parts), totals.dropped)

    identity.check(parts, names, options, findings)
    checks.check_rows(parts, totals, options, findings)
    skills.explain(parts, names, item_skills, totals, options, findings)
    merge.check(parts, totals, options, findings)
    order.explain(totals, options, findings)
    checks.check_answers(parts, totals, options, findings)
    leaky = looks_leaky(Rows.of(pa.concat_tables(totals.sample), names, plan.parts), findings)

    answers = Partitions(partition_answers(totals.answers, names, workspace))
    finish = finisher(parts, names, totals, conventions(parts, options, item_skills, quizzes))
    return answers.map(finish), summarise(parts, totals, findings, leaky)


def _clean_all(plan: Plan, partitions: list[Loader], workspace: Workspace, findings: Findings) -> Totals:
    """Most files overlap in the usual way, if at all. Where the totals show another, all is cleaned again."""

    def totalled(plan: Plan, repeated: Sequence[np.ndarray | None] = (None,) * len(partitions)) -> Totals:
        work = list(zip(partitions, repeated, strict=True))
        return reduce(added, workspace.run("Cleaning", partial(clean_partition, plan), work))

    totals = totalled(plan)
    if overlap.ids_start_again(totals, findings):
        plan = replace(plan, overlap=replace(plan.overlap, shared_ids=False))
        totals = totalled(plan)
    if repeated := overlap.repeated_sequences(totals, plan.names, plan.parts, findings):
        totals = totalled(plan, repeated)
    return totals
