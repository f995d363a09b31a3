"""A model, some students' histories, a day and the rules: all that mastery and advice depend on."""

from collections.abc import Iterator
from contextlib import suppress
from datetime import UTC, date, datetime, time
from functools import cached_property

import numpy as np
import pandas as pd
import pyarrow as pa
import pyarrow.compute as pc

from dkt import sorting
from dkt.answers import SCHEMA, codes, labels, skill_names, student_groups, with_labels
from dkt.errors import BadInput
from dkt.models.base import Model, item_skills
from dkt.models.skill_order import earliness
from dkt.tutor.block import Block
from dkt.tutor.curriculum import Curriculum, Prerequisites
from dkt.tutor.rules import Rules

BLOCK_QUESTIONS = 250_000  # asked of the model at once, which bounds its memory
MAIN_SKILLS = 20  # on which a class's students are compared
ENOUGH_STUDENTS = 5  # on one unknown skill, to tell that it is another course's
ENOUGH_ITEMS = 20  # to tell by their skills that they are another course's
When = date | datetime | str


class Assessment:
    """With no `at`, each student is taken just after their last answer. With one, later answers are left out."""

    def __init__(
        self,
        model: Model,
        answers: pa.Table,
        rules: Rules | None = None,
        at: When | None = None,
        prerequisites: Prerequisites | None = None,
        group: str | None = None,
    ) -> None:
        self.model, self.rules, self.at, self.group = model, rules or Rules(), moment(at), group
        self.prerequisites = prerequisites or {}
        answers = answers.select(SCHEMA.names)
        check_suits(model, answers, self.rules)

        unknown = set(pc.unique(pc.list_flatten(answers["skills"])).to_pylist()).difference(model.skills)
        skills, names = [*model.skills, *sorted(unknown)], model.skill_names | skill_names(answers)
        self.skills, self.names = pa.array(skills, pa.string()), [names.get(skill, skill) for skill in skills]
        order = model.earliness or earliness(answers)  # a model of format 1 has none
        self.curriculum = Curriculum.of(skills, self.names, order, self.prerequisites)

        self.history = answers = answers if group is None else _of_group(answers, group)
        student, self.students = codes(answers["student"])  # in order of first appearance
        rows = np.flatnonzero(_has_happened(answers, self.at))
        rows = rows[sorting.sort_order(student[rows], answers["step"].to_numpy()[rows])]
        self.answers, self.student = answers.take(rows), student[rows].astype(np.int64)

    @property
    def findings(self) -> list[dict[str, str]]:
        if not (absent := self.curriculum.absent):
            return []
        message = f"The model and the answers lack {len(absent):,} of the prerequisites' skills, such as {absent[0]!r}."
        return [{"kind": "prerequisites", "message": message}]

    @cached_property
    def main_skills(self) -> np.ndarray:
        """[skills] whether each is among the known ones that the most students have practised."""
        known = len(self.model.skills)
        skill = pc.index_in(pc.list_flatten(self.answers["skills"]), self.skills).to_numpy()
        student = self.student[pc.list_parent_indices(self.answers["skills"]).to_numpy()]
        students = np.bincount(
            pd.unique(student * len(self.skills) + skill) % len(self.skills), minlength=len(self.skills)
        )
        main = np.argsort(-students[:known], kind="stable")[:MAIN_SKILLS]
        return np.isin(np.arange(len(self.skills)), main) & (students > 0)

    def blocks(self) -> Iterator[Block]:
        """All the students, some at a time."""
        return map(self.block, self.places())

    def places(self, among: np.ndarray | None = None) -> list[np.ndarray]:
        """These places in `students`, or all, cut into the size of a block."""
        among = np.arange(len(self.students)) if among is None else among
        size = max(BLOCK_QUESTIONS // len(self.skills), 1)
        return [among[first : first + size] for first in range(0, len(among), size)]

    def block(self, among: np.ndarray) -> Block:
        """For some ascending places in `students`."""
        start, stop = np.searchsorted(self.student, [among[0], among[-1] + 1])
        rows = start + np.flatnonzero(np.isin(self.student[start:stop], among))
        answers, student = self.answers.take(rows), np.searchsorted(among, self.student[rows])
        at = -np.inf if self.at is None else self.at.timestamp()
        return Block(self.model, answers, student, self.students.take(among), self.skills, at)


def moment(at: When | None) -> pd.Timestamp | None:
    """A day means its end. A time with no zone is in UTC."""
    if at is None:
        return None
    if isinstance(at, str):
        text = datetime.now(UTC).date().isoformat() if at == "today" else at.strip()
        with suppress(ValueError):
            at = datetime.fromisoformat(text)
            at = date.fromisoformat(text)
    if not isinstance(at, date) or at is pd.NaT:
        raise BadInput(
            "The date of `at` is `today`, or is written as 2026-01-05, or with a time as 2026-01-05T09:30:00Z."
        )
    found = pd.Timestamp(at if isinstance(at, datetime) else datetime.combine(at, time.max)).as_unit("us")
    return found.tz_convert("UTC") if found.tz else found.tz_localize("UTC")


def check_suits(model: Model, answers: pa.Table, rules: Rules) -> None:
    """Refuse a model of another course, whose advice would be of that course."""
    remedy = "Train a model on these answers, or choose another with --name or --from."
    counts = pc.value_counts(pc.list_flatten(answers["skills"])).to_pylist()
    unknown = {one["values"]: one["counts"] for one in counts if one["values"] not in model.skill_slots}
    known_share = 1 - sum(unknown.values()) / max(sum(one["counts"] for one in counts), 1)
    is_one_new_skill = len(unknown) == 1 and len(pc.unique(answers["student"])) < ENOUGH_STUDENTS  # an everyday case
    if known_share < rules.known_share and not is_one_new_skill:
        raise BadInput(
            f"The model does not fit these answers: it knows {len(counts) - len(unknown):,} of their "
            f"{len(counts):,} skills, which hold {known_share:.0%} of them. {remedy}"
        )
    # Two courses that number their skills and items share ids, but not what the ids mean.
    shared = {item: skills for item, skills in item_skills(answers).items() if item in model.item_skills}
    differing = sum(set(skills).isdisjoint(model.item_skills[item]) for item, skills in shared.items())
    if len(shared) >= ENOUGH_ITEMS and 1 - differing / len(shared) < rules.known_share:
        raise BadInput(
            f"The model does not fit these answers: {differing:,} of the {len(shared):,} items that it knows had "
            f"other skills in training. {remedy}"
        )


def _of_group(answers: pa.Table, group: str) -> pa.Table:
    """The group's answers, with no label of any other student."""
    members = [student for student, groups in student_groups(answers).items() if group in groups]
    if not members:
        known = sorted({one for groups in student_groups(answers).values() for one in groups})
        missing = "There is no group of that name."
        raise BadInput(f"{missing} There are: {', '.join(known) or 'none'}.", for_log=missing)
    for kind in "student_names", "student_groups":
        by_id = labels(answers, kind)
        answers = with_labels(answers, kind, {student: by_id[student] for student in members if student in by_id})
    return answers.filter(pc.is_in(answers["student"], pa.array(members, pa.string())))


def _has_happened(answers: pa.Table, at: pd.Timestamp | None) -> np.ndarray:
    answered = answers["correct"].is_valid().to_numpy()
    if at is None or not answered.any():
        return answered
    if answers["time"].null_count == len(answers):
        raise BadInput("Mastery on a given day needs answers with times, and these have none. Leave out `at`.")
    return answered & ~pc.greater(answers["time"], at).fill_null(False).to_numpy()
