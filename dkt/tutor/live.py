"""A tutor that starts from a model and learns from each answer."""

import threading
from collections import defaultdict
from collections.abc import Collection, Iterable, Iterator, Mapping, Sequence
from typing import Any, NamedTuple

import numpy as np
import pandas as pd
import pyarrow as pa

from dkt.errors import BadInput
from dkt.models.base import Model
from dkt.models.live import ASKED, NEW, Answer, Moment, Topic
from dkt.models.questions import NO_SKILL
from dkt.tutor import arguments, choice
from dkt.tutor.advice import REASONS, advise
from dkt.tutor.arguments import Id, Skills, Submission, Time
from dkt.tutor.assessment import When, moment
from dkt.tutor.choice import Pool, Question
from dkt.tutor.course import Course
from dkt.tutor.curriculum import Prerequisites
from dkt.tutor.progress import Progress, Student, Tallied
from dkt.tutor.rules import Evidence, Rules
from dkt.tutor.skill_table import SkillTable

Candidate = Id | Mapping[str, Any]  # an item, or a mapping with its `item` and `skills`
CLOCKS_DIFFER = 3600e6  # microseconds by which `at` may lie before the student's last answer


class Assessed(NamedTuple):
    """How a student stands on each skill at their next step."""

    moment: Moment
    evidence: Evidence
    effort: np.ndarray


class Tutor:
    """It holds students' states and what they have shown of items and skills. The model itself never changes."""

    def __init__(
        self, model: Model, history: pa.Table, rules: Rules | None = None, prerequisites: Prerequisites | None = None
    ) -> None:
        history = history.filter(history["correct"].is_valid())
        self.rules, self.course = rules or Rules(), Course(model, history, prerequisites or {})
        self._live = model.live(history, ~model.learned.among(history))
        self._progress = Progress()
        if len(history):
            self._progress.start_from(model, history)
        self._recorded: set[tuple[str, str | None, str]] = set()
        self._lock = threading.RLock()
        self._list_skills()

    def predict(
        self, student: Id, item: Id | None = None, skills: Skills | None = None, time: Time | None = None
    ) -> float:
        """The probability of a right answer. With no item, the question is a typical one of its skills."""
        id, when = arguments.text(student, "student"), arguments.microseconds(time)
        about = arguments.optional_text(item, "item"), arguments.skill_ids(skills)
        with self._lock:
            question = self._live.prepare([self.course.topic(*about)])
            return float(self._live.predict(self._student(id).moment(id, when), question)[0])

    def record(
        self,
        student: Id,
        correct: int,
        item: Id | None = None,
        skills: Skills | None = None,
        time: Time | None = None,
        id: Id | None = None,
    ) -> None:
        """Learn from an answer. One that repeats a recorded answer's student, item and `id` is ignored."""
        submission = arguments.submission(student, correct, item, skills, time, id)
        with self._lock:
            if submission.id:
                if (key := (submission.student, submission.item, submission.id)) in self._recorded:
                    return
                self._recorded.add(key)
            self.record_all([submission], [NEW])

    def mastery(self, student: Id, at: When | None = None) -> pd.DataFrame:
        """A row for each skill, as `Tracer.mastery` gives. With no `at`, it is just after the student's last answer."""
        with self._lock:
            assessed = self._assess(student, at)
            return self._skills.frame(assessed.moment.student, assessed.evidence, self.rules, self.course.curriculum)

    def next(
        self,
        student: Id,
        n: int = 3,
        candidates: Iterable[Candidate] | None = None,
        target: float = choice.TARGET,
        explore: float = choice.EXPLORE,
        at: When | None = None,
    ) -> list[Question]:
        """Up to `n` questions, the best first: on the skills to practise, near a `target` chance, and not just seen."""
        if not (isinstance(n, int) and n >= 1 and 0 < target < 1 and 0 <= explore <= 1):
            raise BadInput("`n` is at least 1, `target` lies between 0 and 1, and `explore` is from 0 to 1.")
        with self._lock:
            assessed = self._assess(student, at)
            asked = assessed.moment
            item_skills, items = self._offered(candidates)

            def predict(some: list[str]) -> np.ndarray:
                return self._live.predict(asked, self._live.prepare([Topic(item, item_skills[item]) for item in some]))

            new_items = self._new_items if choice.is_time_to_explore(asked.student, asked.step, explore) else None
            pools, seen = self._pools(assessed, items), self._student(asked.student).seen
            chosen = choice.choose(pools, n, target, seen, asked.step, new_items, predict)
            return [
                Question(item=item, skills=list(item_skills[item]), probability=probability, reason=reason)
                for item, probability, reason in chosen
            ]

    # What follows is for a service, which keeps the answers in a log and has only some students in memory.

    def record_all(self, submissions: Sequence[Submission], news: Iterable[int]) -> None:
        """As `record` would one at a time, and many times quicker. It does not look for repeats."""
        with self._lock:
            rows: list[Answer] = []
            tallied: list[Tallied] = []
            for submission, is_news in zip(submissions, news, strict=True):
                student = self._progress.students[submission.student] = self._student(submission.student)
                topic, when = (
                    self.course.topic(submission.item, submission.skills),
                    student.moment(submission.student, submission.time),
                )
                # An old answer does not take back the skills that its item has been given since.
                self.course.add(topic if is_news == NEW else Topic(None, topic.skills))
                self.course.count(topic.item, is_news == NEW)
                student.go_on(when, submission.time, submission.item)
                # A wrong answer may not raise its skill above what it was, before any break and after it.
                before = [] if submission.correct else list(dict.fromkeys([when, when._replace(time=student.previous)]))
                for skill in topic.skills if topic.skills != [NO_SKILL] else []:
                    rows += [Answer(one, Topic(None, [skill]), ASKED, is_news) for one in before]
                    cell = self._progress.cell(student, self.course.columns[skill])
                    tallied.append(Tallied(cell, when.step, submission.correct, _seconds(student.latest), len(before)))
                rows.append(Answer(when, topic, submission.correct, is_news))
            if rows:
                self._progress.count(tallied, self._live.record(rows))

    def mastery_rows(self, student: Id, at: When | None = None) -> list[dict[str, Any]]:
        with self._lock:
            assessed = self._assess(student, at)
            return self._skills.rows(assessed.moment.student, assessed.evidence, self.rules, self.course.curriculum)

    def __contains__(self, student: str) -> bool:
        return student in self._progress.students

    @property
    def students_held(self) -> int:
        return len(self._progress.students)

    def put_students_aside(self) -> None:
        """Free all that is held about students, and keep what they have shown of items and skills."""
        with self._lock:
            self._progress = Progress()
            self._live.put_students_aside()

    def _student(self, id: str) -> Student:
        """Asking about a student who has no answers leaves no trace."""
        return self._progress.students.get(id) or Student()

    def _later(self, id: str, at: When | None) -> Moment:
        """The student's next step: at that time, or else at the time of their last answer."""
        student, when = self._student(id), moment(at)
        time = student.latest if when is None else arguments.microseconds(when)
        if time is not None and student.latest is not None and time < student.latest:
            if time < student.latest - CLOCKS_DIFFER:
                raise BadInput("`at` is before the student's last answer, and a tutor does not go back in time.")
            time = student.latest
        return Moment(id, student.step + 1, time)

    def _assess(self, student: Id, at: When | None) -> Assessed:
        if len(self._skills.ids) < len(self.course.columns):
            self._list_skills()
        id = arguments.text(student, "student")
        last, later = self._later(id, None), self._later(id, at)
        then = now = self._live.predict(last, self._each_skill)
        if later != last and last.time is not None:
            now = self._live.predict(later, self._each_skill)
        tallies = self._progress.tallies_of(self._student(id), len(then))
        evidence = Evidence.of(tallies, then, now, _seconds(later.time), tallies["step"].max())
        return Assessed(later, evidence, tallies["effort"])

    def _list_skills(self) -> None:
        ids = list(self.course.columns)
        self._skills = SkillTable(ids, self.course.names_of(ids), known=len(self.course.model.skills))
        self._each_skill = self._live.prepare([Topic(None, [skill]) for skill in ids], lasting=True)

    def _offered(self, candidates: Iterable[Candidate] | None) -> tuple[dict[str, list[str]], dict[str, dict]]:
        """The skills of each item on offer, and the items of each skill."""
        if candidates is None:
            return self.course.item_skills, self.course.items
        if isinstance(candidates, str | Mapping) or not isinstance(candidates, Iterable):
            raise BadInput("`candidates` is a list of items, or of mappings with an `item` and its `skills`.")
        known, item_skills = self.course.item_skills, {}
        items: dict[str, dict] = defaultdict(dict)
        for item in candidates:
            if not (type(item) is str and (skills := known.get(item))):
                about = item if isinstance(item, Mapping) else {"item": item}
                item = arguments.text(about.get("item"), "item")
                skills = self.course.topic(item, arguments.skill_ids(about.get("skills"))).skills
            item_skills[item] = skills
            for skill in skills:
                items[skill][item] = None
        return item_skills, items

    def _pools(self, assessed: Assessed, items: Mapping[str, Collection[str]]) -> Iterator[Pool]:
        """A pool for each skill, in the order in which they are to be practised."""
        ids, names = self._skills.ids, self._skills.names
        rank, reason = advise(assessed.evidence, self.rules, self.course.curriculum, count=len(ids))
        order = choice.in_order(rank, assessed.evidence, assessed.effort)
        unmet = [Pool(items[skill], choice.WHY["new"].format(skill)) for skill in items.keys() - self.course.columns]
        unmet.sort(key=lambda pool: pool.reason)
        for column in order.tolist():
            if not rank[column]:  # the skills that only the candidates bring go before those that are not advised
                yield from unmet
                unmet = []
            if ids[column] in items:
                yield Pool(
                    items[ids[column]],
                    choice.WHY[REASONS[reason[column]] if rank[column] else ""].format(names[column]),
                )
        yield from unmet

    def _new_items(self, items: Collection[str]) -> list[str]:
        """Those that few have answered, the least known first."""
        known, answers = self.course.model.item_slots, self.course.answers_since
        return sorted(
            (item for item in items if item not in known and answers[item] < choice.NEW_UNTIL), key=answers.__getitem__
        )


def _seconds(microseconds: int | None) -> float:
    return -np.inf if microseconds is None else microseconds / 1e6
