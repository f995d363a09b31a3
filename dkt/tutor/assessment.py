"""A model, some students' histories, a day and the rules: all that mastery and advice depend on."""

import copy
from collections.abc import Callable, Iterable, Iterator
from contextlib import suppress
from datetime import UTC, date, datetime, time
from functools import cached_property, partial
from typing import Self

import numpy as np
import pandas as pd
import pyarrow as pa
import pyarrow.compute as pc

from dkt.answers import labels, skill_names, student_groups, with_labels
from dkt.errors import BadInput
from dkt.models.base import Model
from dkt.models.skill_order import earliness
from dkt.partitions import Answers, Partitions
from dkt.progress import with_progress
from dkt.tutor.block import Block
from dkt.tutor.cohort import Cohort
from dkt.tutor.curriculum import Curriculum, Prerequisites
from dkt.tutor.rules import Rules
from dkt.tutor.survey import Survey

MAIN_SKILLS = 20  # on which a class's students are compared
When = date | datetime | str


class Assessment:
    """With no `at`, each student is taken just after their last answer. With one, later answers are left out.

    It holds one partition at a time. `map` is what runs a function over the blocks, and must keep their order.
    """

    def __init__(
        self,
        model: Model,
        answers: Answers,
        rules: Rules | None = None,
        at: When | None = None,
        prerequisites: Prerequisites | None = None,
        group: str | None = None,
        map: Callable[[Callable, Iterable], Iterable] = map,
    ) -> None:
        self.model, self.rules, self.at, self.map = model, rules or Rules(), moment(at), map
        self.partitions = Partitions.as_given(answers)
        survey = Survey.of(self.partitions)
        survey.check_suits(model, self.rules.known_share)
        if self.at is not None and survey.has_results and not survey.has_times:
            raise BadInput("Mastery on a given day needs answers with times, and these have none. Leave out `at`.")

        skills = [*model.skills, *sorted(survey.skill_rows.keys() - model.skills)]
        names = model.skill_names | skill_names(survey.labelled)
        self.skills, self.names = pa.array(skills, pa.string()), [names.get(skill, skill) for skill in skills]
        order = model.earliness or earliness(self.partitions.joined())  # a model of format 1 has none
        self.curriculum = Curriculum.of(skills, self.names, order, prerequisites or {})

        self.labelled = survey.labelled
        self.group: str | None = None
        if group is not None:
            self._keep_to(group)

    def of_group(self, group: str, answers: pa.Table) -> Self:
        """As if it had been made with this `group`, whose answers are all among these."""
        assessment = copy.copy(self)
        assessment.partitions = Partitions.as_given(answers)
        vars(assessment).pop("main_skills", None)  # a group has its own
        assessment._keep_to(group)
        return assessment

    @property
    def findings(self) -> list[dict[str, str]]:
        if not (absent := self.curriculum.absent):
            return []
        message = f"The model and the answers lack {len(absent):,} of the prerequisites' skills, such as {absent[0]!r}."
        return [{"kind": "prerequisites", "message": message}]

    @cached_property
    def main_skills(self) -> np.ndarray:
        """[skills] whether each is among the known ones that the most students have practised."""
        count = len(self.skills)
        students = np.zeros(count, np.int64)
        for cohort in self.cohorts():
            row, skill = cohort.entries(self.skills)
            students += np.bincount(pd.unique(cohort.student[row] * count + skill) % count, minlength=count)
        main = np.argsort(-students[: len(self.model.skills)], kind="stable")[:MAIN_SKILLS]
        return np.isin(np.arange(count), main) & (students > 0)

    def cohorts(self) -> Iterator[Cohort]:
        """One for each partition."""
        return (Cohort.of(answers, self.at) for answers in self.partitions)

    def blocks(self) -> Iterator[Block]:
        """All the students, some at a time."""
        return (self.block(part) for part in self._parts())

    def block(self, cohort: Cohort) -> Block:
        return Block(self.model, cohort, self.skills, self.at)

    def over_blocks[Result](self, function: Callable[[Block], Result]) -> Iterable[Result]:
        """The function's result for each of `blocks`. It may run in another process."""
        return self.map(partial(_on_block, function, self.model, self.skills, self.at), self._parts())

    def _parts(self) -> Iterator[Cohort]:
        for cohort in with_progress(self.cohorts(), "Assessing", len(self.partitions)):
            yield from cohort.parts(len(self.skills))

    def _keep_to(self, group: str) -> None:
        """Leave out the answers and the labels of all other students."""
        groups = student_groups(self.labelled)
        if not (members := [student for student, theirs in groups.items() if group in theirs]):
            known = sorted({one for theirs in groups.values() for one in theirs})
            missing = "There is no group of that name."
            raise BadInput(f"{missing} There are: {', '.join(known) or 'none'}.", for_log=missing)
        for kind in "student_names", "student_groups":
            by_id = labels(self.labelled, kind)
            self.labelled = with_labels(self.labelled, kind, {id: by_id[id] for id in members if id in by_id})
        self.group = group
        self.partitions = self.partitions.map(partial(answers_of, members))


def answers_of(students: list[str], answers: pa.Table) -> pa.Table:
    return answers.filter(pc.is_in(answers["student"], pa.array(students, pa.string())))


def _on_block[Result](
    function: Callable[[Block], Result], model: Model, skills: pa.Array, at: pd.Timestamp | None, cohort: Cohort
) -> Result:
    return function(Block(model, cohort, skills, at))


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
