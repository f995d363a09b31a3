"""From what was read to the answers table. Every row ends as an answer, merged into one, or dropped for a reason."""

from collections import Counter
from collections.abc import Mapping

import numpy as np
import pyarrow as pa
import pyarrow.compute as pc

from dkt.answers import SCHEMA, with_conventions, with_skill_names
from dkt.errors import BadInput
from dkt.ingest import limits
from dkt.ingest.clean.leak import looks_leaky
from dkt.ingest.clean.merge import merge_within_parts
from dkt.ingest.clean.order import in_file_order, in_order
from dkt.ingest.clean.overlap import merge_across_parts
from dkt.ingest.clean.quizzes import name_quizzes
from dkt.ingest.clean.rows import ABSENT, LAST, Rows, gather
from dkt.ingest.clean.skills import fill_in_skills, listed_skills, read_skills, relabel
from dkt.ingest.clean.summary import Summary
from dkt.ingest.export import Export, Part
from dkt.ingest.options import ReadOptions
from dkt.ingest.sources.sheet import key

__all__ = ["Summary", "clean"]


def clean(exports: list[Export], options: ReadOptions, item_skills: Mapping[str, str] = {}) -> tuple[pa.Table, Summary]:
    """One history per student, sorted by student and step. Exports with no times or ids follow in the order given.

    `item_skills` is the skills file that a model was trained with. It applies unless the options name one.
    """
    parts = [part for export in exports for part in export.parts]
    if not parts:
        raise BadInput("There are no exports to read.")
    _check_named_columns(parts, options)
    notes = [note for part in parts for note in part.notes]
    dropped = sum((Counter(part.dropped) for part in parts), Counter[str]())
    read = dropped.total() + sum(len(part.rows) for part in parts)

    rows = gather(name_quizzes(parts, notes))
    if len(rows) and not options.questions and (rows.correct == ABSENT).all():
        raise BadInput(f"There are no answers: the data has no results in {parts[0].columns['correct']}.")
    from_file = read_skills(options.skills, options) if options.skills else {}
    listed = listed_skills(rows, from_file or item_skills, options, notes)
    rows = fill_in_skills(rows, listed, notes)
    raw_students = _distinct(rows.student)
    rows = _drop(rows, _unusable(rows, options), dropped)
    usable = len(rows)
    if not options.as_published:
        rows = merge_across_parts(merge_within_parts(rows, options, notes), notes)
    merged = usable - len(rows)
    if listed is not None:  # only now, as the export's own skills showed which rows are one answer
        rows = relabel(rows, listed)
    if options.min_answers > 1:
        answered = np.bincount(rows.student, rows.correct != ABSENT)
        rows = _drop(rows, {"student with too few answers": answered[rows.student] < options.min_answers}, dropped)
    if not len(rows):
        raise _no_answers(read, dropped, options)

    order, step = in_file_order(rows) if options.as_published else in_order(rows, notes)
    leaky = looks_leaky(rows, order, step, options, notes)
    answers, skills = _table(rows, order, step)
    names = {skill: name for part in parts for skill, name in part.skill_names.items() if skill in skills}
    questions = answers["correct"].null_count
    columns: dict[str, dict[str, None]] = {}
    for part in parts:
        for role, name in part.columns.items():
            columns.setdefault(role, {})[name] = None
    return with_conventions(with_skill_names(answers, names), options.pass_mark, from_file), Summary(
        rows=read,
        answers=len(rows) - questions,
        students=_distinct(rows.student),
        skills=len(skills),
        items=_distinct(rows.item),
        correct=int((rows.correct == 1).sum()),
        merged=merged,
        dropped=dict(+dropped),
        questions=questions,
        raw_students=raw_students,
        formats=list(dict.fromkeys(part.format for part in parts)),
        columns={role: ", ".join(found) for role, found in columns.items()},
        notes=list(dict.fromkeys(notes)),
        looks_leaky=leaky,
    )


def _check_named_columns(parts: list[Part], options: ReadOptions) -> None:
    """A name may be meant for only some of the files, but one that no file used is a mistake."""
    for role, name in options.columns.items():
        if name and not any(key(part.columns.get(role, "")) in (key(name), f"kc{key(name)}") for part in parts):
            raise BadInput(f"--column {role}={name}: no export has a column {name} that can play the role {role}.")


def _unusable(rows: Rows, options: ReadOptions) -> dict[str, np.ndarray]:
    reasons = {"no student": rows.student == ABSENT, "no skill": rows.skills == ABSENT}
    if not options.questions:
        reasons["no result"] = rows.correct == ABSENT
    if len(rows.names.voided):
        reasons["voided"] = np.isin(rows.event, rows.names.voided)
    return reasons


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


def _no_answers(read: int, dropped: Counter[str], options: ReadOptions) -> BadInput:
    if not read:
        return BadInput("There are no answers: the data has no rows of them.")
    reasons = ", ".join(f"{count:,} for {reason}" for reason, count in dropped.most_common() if count)
    hint = (
        " Does the --skills file spell the items as dkt inspect does?" if options.skills and dropped["no skill"] else ""
    )
    return BadInput(f"There are no answers: all {read:,} rows were dropped ({reasons}).{hint}")


def _table(rows: Rows, order: np.ndarray, step: np.ndarray) -> tuple[pa.Table, set[str]]:
    """The answers, and the skills that they use."""

    def ordered(values: np.ndarray, absent: int) -> pa.Array:
        values = values[order]
        return pa.array(values, mask=values == absent)

    lists = pc.split_pattern(rows.names.skills, "~~")
    skills = pc.unique(lists.take(np.flatnonzero(np.bincount(rows.skills))).flatten())
    if len(skills) > limits.SKILLS:
        raise limits.too_many_skills()
    answers = pa.table(
        [
            rows.names.student.take(rows.student[order]),
            pa.array(step),
            rows.names.item.take(ordered(rows.item, ABSENT)),
            lists.take(rows.skills[order]),
            ordered(rows.correct, ABSENT),
            ordered(rows.time, LAST).view(SCHEMA.field("time").type),
        ],
        schema=SCHEMA,
    )
    if len(rows.names.split):
        answers = answers.append_column("split", rows.names.split.take(ordered(rows.split, ABSENT)))
    return answers, set(skills.to_pylist())
