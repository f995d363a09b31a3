"""From some students' histories and a model to the evidence that the rules read."""

from typing import NamedTuple

import numpy as np
import pandas as pd
import pyarrow as pa
import pyarrow.compute as pc

from dkt import sorting
from dkt.answers import SCHEMA
from dkt.models.base import Model
from dkt.models.questions import NO_SKILL, SkillQuestions, question_rows
from dkt.tutor import tally
from dkt.tutor.cohort import Cohort
from dkt.tutor.rules import Evidence


class Asked(NamedTuple):
    """Questions to the model. Steps are doubled, so 2n - 1 is just before step n, and 2n + 1 just after."""

    cell: np.ndarray
    step: np.ndarray
    time: np.ndarray
    wanted: np.ndarray  # the others are not asked, and get NaN


class Block:
    """A cell is student * skills + skill. Times are seconds, or -inf if unknown."""

    def __init__(self, model: Model, cohort: Cohort, skills: pa.Array, at: pd.Timestamp | None) -> None:
        """The model's skills come first in `skills`."""
        self.model, self.cohort, self.skills = model, cohort, skills
        self.shape = len(cohort.students), len(skills)
        student, step = cohort.student, cohort.answers["step"].to_numpy()
        time, previous_time = _step_times(cohort.answers, student, step)

        # [students]
        self.last_step, self.last_time = np.full(self.shape[0], -1), np.full(self.shape[0], -np.inf)
        np.maximum.at(self.last_step, student, step.astype(np.int64))
        np.maximum.at(self.last_time, student, time)
        self.now = np.maximum(self.last_time, -np.inf if at is None else at.timestamp())

        # [entries]
        self.row, skill = cohort.entries(skills)
        self.cell = student[self.row] * len(skills) + skill
        self.step, self.correct = step[self.row], cohort.answers["correct"].to_numpy()[self.row]
        self.time, self.previous_time = time[self.row], previous_time[self.row]

        # The cells that have an answer, and [entries] each one's place among them.
        self.practised, self.place = np.unique(self.cell, return_inverse=True)

    def evidence(self, untried: np.ndarray | bool = True) -> Evidence:
        """[students, skills]. Of the skills that a student never tried, only those in `untried` get a probability."""
        untried = np.broadcast_to(untried, self.shape).copy()
        untried.put(self.practised, False)
        student = self.practised // len(self.skills)
        step, after_break = 2 * self.last_step + 1, self.now > self.last_time

        (then, now, *before), (untried_then, untried_now) = self._ask_with_untried(
            Asked(self.practised, step[student], self.last_time[student], np.ones(len(student), bool)),
            Asked(self.practised, step[student], self.now[student], after_break[student]),
            *self._before(self._since_last_right()),
            untried=untried,
        )
        practised = Evidence.of(self._tallies(np.fmin(*before)), then, now, self.now[student], self.last_step[student])
        return practised.among_untried(self.practised, untried_then, untried_now)

    def tallies(self) -> np.ndarray:
        """[practised], for a live tutor to go on from."""
        return self._tallies(np.fmin(*self._ask(*self._before(self._since_last_right()))))

    def streaks(self) -> np.ndarray:
        """[practised] as in the tallies. They need nothing of the model."""
        return self._tallies(np.full(len(self.cell), np.nan))["streak"]

    def timeline(self) -> tuple[np.ndarray, np.ndarray]:
        """[entries] the skill's probability just before each answer's step, and just after it."""
        everything = np.ones(len(self.cell), bool)
        after, *some = self._ask(Asked(self.cell, 2 * self.step + 1, self.time, everything), *self._before(everything))
        before = np.fmin(*some)
        earlier, later = self.tallies_around(before)
        return tally.capped(before, earlier), tally.capped(after, later)

    def tallies_around(self, before: np.ndarray) -> tuple[np.ndarray, np.ndarray]:
        """[entries] the cell's tally just before each answer's step, and just after it."""
        tallies = np.zeros(len(self.practised), tally.TALLY)
        order = np.argsort(self.place, kind="stable")
        cell, step = self.place[order], self.step[order]
        running = tally.add(tallies, cell, step, self.correct[order], self.time[order], before[order])
        opens = sorting.starts(cell, step)
        later = running[np.roll(opens, -1)]  # a row for each step of each cell
        earlier = np.roll(later, 1)
        earlier[sorting.starts(cell[opens])] = 0
        place = np.empty(len(order), np.int64)
        place[order] = opens.cumsum() - 1
        return earlier[place], later[place]

    def _tallies(self, before: np.ndarray) -> np.ndarray:
        tallies = np.zeros(len(self.practised), tally.TALLY)
        tally.add(tallies, self.place, self.step, self.correct, self.time, before)
        return tallies

    def _since_last_right(self) -> np.ndarray:
        """[entries] only these can set a ceiling that still holds."""
        last_right = np.full(len(self.practised), -1, self.step.dtype)
        np.maximum.at(last_right, self.place, np.where(self.correct, self.step, -1))
        return self.step > last_right[self.place]

    def _before(self, wanted: np.ndarray) -> tuple[Asked, Asked]:
        """Before each answer's step, the probability is the lower of these: before any break, and after it."""
        step, after_break = 2 * self.step - 1, wanted & (self.time > self.previous_time)
        return Asked(self.cell, step, self.previous_time, wanted), Asked(self.cell, step, self.time, after_break)

    def _ask(self, *parts: Asked) -> list[np.ndarray]:
        return self._ask_with_untried(*parts, untried=np.zeros(self.shape, bool))[0]

    def _ask_with_untried(self, *parts: Asked, untried: np.ndarray) -> tuple[list[np.ndarray], np.ndarray]:
        """Each part's probabilities, and [2, students, skills] those of the `untried`: at the last answer, and now.

        A skill that the model does not know gets NaN. The model reads the histories only once for all of this.
        """
        known = len(self.model.skills)
        cell, step, time, wanted = map(np.concatenate, zip(*parts, strict=True))
        student, skill = np.divmod(cell, len(self.skills))
        wanted &= skill < known
        listed = self._rows(student[wanted], step[wanted], self.skills.take(skill[wanted]), time[wanted])

        # A student is asked about untried skills at their last answer, and again now if that is later.
        is_asked = untried.any(axis=1)
        when, who = np.nonzero([is_asked, is_asked & (self.now > self.last_time)])
        times = np.stack([self.last_time, self.now])[when, who]
        moments = self._rows(who, 2 * self.last_step[who] + 1, pa.repeat(NO_SKILL, len(who)), times)

        on_listed, on_untried = np.full(len(cell), np.nan), np.full((2, *self.shape), np.nan)
        if len(listed) or len(moments):
            questions = SkillQuestions(spread(self.cohort.answers), listed, moments, untried[who, :known])
            on_listed[wanted], on_untried[when, who, :known] = self.model.predict_skills(questions)
        return np.split(on_listed, np.cumsum([len(part.cell) for part in parts[:-1]])), on_untried

    def _rows(self, student: np.ndarray, step: np.ndarray, skill: pa.Array, seconds: np.ndarray) -> pa.Table:
        timeless = np.isinf(seconds)
        microseconds = np.where(timeless, 0, seconds * 1e6).round().astype(np.int64)
        time = pa.array(microseconds, SCHEMA.field("time").type, mask=timeless)
        return question_rows(self.cohort.students.take(student), step, skill, time)


def spread(answers: pa.Table) -> pa.Table:
    """The answers with their steps doubled, which leaves room for a question before and after each."""
    return answers.set_column(1, "step", pc.multiply(answers["step"], pa.scalar(2, pa.int32())))


def _step_times(answers: pa.Table, student: np.ndarray, step: np.ndarray) -> tuple[np.ndarray, np.ndarray]:
    """[rows] the student's latest time up to the row's step, and the same up to the step before."""
    own = np.nan_to_num(answers["time"].cast(pa.int64()).to_numpy() / 1e6, nan=-np.inf)
    latest = pd.Series(own).groupby(student).cummax().to_numpy()
    opens = sorting.starts(student, step)
    of_step = latest[np.roll(opens, -1)]
    previous = np.where(sorting.starts(student[opens]), -np.inf, np.roll(of_step, 1))
    number = opens.cumsum() - 1
    return of_step[number], previous[number]
