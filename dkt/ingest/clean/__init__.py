"""From what was read to the answers table. Every row ends as an answer, merged into one, or dropped for a reason."""

from collections import Counter
from collections.abc import Collection

import numpy as np
import pyarrow as pa

from dkt.answers import with_conventions
from dkt.errors import BadInput
from dkt.ingest.clean import checks
from dkt.ingest.clean.anonymous import link_students
from dkt.ingest.clean.leak import looks_leaky
from dkt.ingest.clean.merge import merge_within_parts
from dkt.ingest.clean.order import in_file_order, in_order
from dkt.ingest.clean.overlap import merge_across_parts
from dkt.ingest.clean.quizzes import name_quizzes
from dkt.ingest.clean.result import Summary, answers_table, conventions, readings
from dkt.ingest.clean.rows import ABSENT, Rows, gather
from dkt.ingest.clean.skills import fill_in_skills, read_skills, with_listed_skills
from dkt.ingest.export import Export
from dkt.ingest.findings import Findings
from dkt.ingest.options import ReadOptions

__all__ = ["Summary", "clean"]


def clean(exports: list[Export], options: ReadOptions, known_items: Collection[str] = ()) -> tuple[pa.Table, Summary]:
    """One history per student, sorted by student and step. Exports with no times or ids follow in the order given.

    `known_items` are those of the model that the options follow, so that its quizzes keep their names.
    """
    parts = [part for export in exports for part in export.parts]
    if not parts:
        raise BadInput("There are no exports to read.")
    findings = Findings(finding for part in parts for finding in part.findings)
    checks.check_parts(parts, options, findings)
    dropped = sum((Counter(part.dropped) for part in parts), Counter[str]())
    read = dropped.total() + sum(len(part.rows) for part in parts)

    item_skills = read_skills(options.skills, options) if options.skills else options.kept.get("item_skills", {})
    parts, quizzes = name_quizzes(link_students(parts, findings), [known_items, item_skills], options, findings)
    rows = fill_in_skills(gather(parts), item_skills, options, findings)
    raw_students = _distinct(rows.student)
    unusable = {"no student": rows.student == ABSENT, "no skill": rows.skills == ABSENT}
    unusable |= {} if options.questions else {"no result": rows.correct == ABSENT}
    checks.check_losses(rows, unusable, options, findings)
    rows = _drop(rows, unusable | {"voided": np.isin(rows.event, rows.names.voided)}, dropped)
    usable = len(rows)
    if not options.as_published:
        rows = merge_across_parts(merge_within_parts(rows, options, findings), findings)
    merged = usable - len(rows)
    rows = with_listed_skills(rows, item_skills, findings)  # only now, as the export's own showed what to merge
    if options.min_answers:
        answered = np.bincount(rows.student, rows.correct != ABSENT)
        rows = _drop(rows, {"student with too few answers": answered[rows.student] < options.min_answers}, dropped)
    if not len(rows):
        reasons = ", ".join(f"{count:,} for {reason}" for reason, count in dropped.most_common() if count)
        raise BadInput(f"There are no answers: {f'all {read:,} rows were dropped ({reasons})' if read else 'no rows'}.")

    order, step = in_file_order(rows) if options.as_published else in_order(rows, options, findings)
    checks.check_answers(rows, order, step, options, findings)
    leaky = looks_leaky(rows, order, step, findings)
    answers, skills = answers_table(rows, order, step, options)
    questions = answers["correct"].null_count
    return with_conventions(answers, conventions(parts, options, item_skills, quizzes)), Summary(
        rows=read,
        answers=len(rows) - questions,
        students=_distinct(rows.student),
        skills=skills,
        items=_distinct(rows.item),
        correct=int((rows.correct == 1).sum()),
        merged=merged,
        dropped=dict(+dropped),
        questions=questions,
        raw_students=raw_students,
        readings=readings(parts),
        findings=[finding._asdict() for finding in dict.fromkeys(findings)],
        looks_leaky=leaky,
    )


def _drop(rows: Rows, reasons: dict[str, np.ndarray], dropped: Counter[str]) -> Rows:
    """A row is counted under the first reason that applies."""
    gone = np.zeros(len(rows), bool)
    for reason, applies in reasons.items():
        dropped[reason] += int(np.count_nonzero(applies & ~gone))
        gone |= applies
    return rows.take(~gone) if gone.any() else rows


def _distinct(codes: np.ndarray) -> int:
    seen = np.zeros(codes.max(initial=0) + 2, bool)
    seen[codes] = True
    return int(seen[:ABSENT].sum())
