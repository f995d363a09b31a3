"""From some students' histories and a model to the evidence that the rules read."""

from typing import NamedTuple

import numpy as np
import pandas as pd
import pyarrow as pa
import pyarrow.compute as pc

from dkt import sorting
from dkt.answers import SCHEMA
from dkt.models.base import Model
from dkt.tutor import tally
from dkt.tutor.rules import Evidence


class Asked(NamedTuple):
    """Questions to the model. Steps are doubled, so 2n - 1 is just before step n, and 2n + 1 just after."""

    cell: np.ndarray
    step: np.ndarray
    time: np.ndarray
    wanted: np.ndarray  # the others are not asked, and get NaN


class Block:
    """A tag is one skill of one answer, and a cell is student * skills + skill. Times are seconds, -inf if unknown."""

    def __init__(
        self, model: Model, answers: pa.Table, student: np.ndarray, students: pa.Array, skills: pa.Array, at: float
    ) -> None:
        """The answers have results, and are sorted by `student` (a place in `students`) and step.

        The model's skills come first in `skills`.
        """
        self.model, self.answers, self.students, self.skills = model, answers, students, skills
        self.shape = len(students), len(skills)
        step = answers["step"].to_numpy()
        time, previous_time = _step_times(answers, student, step)

        self.last_step, self.last_time = np.full(len(students), -1), np.full(len(students), -np.inf)
        np.maximum.at(self.last_step, student, step)
        np.maximum.at(self.last_time, student, time)
        self.now = np.maximum(self.last_time, at)

        # [tags]
        self.row = row = pc.list_parent_indices(answers["skills"]).to_numpy()
        self.cell = student[row] * len(skills) + pc.index_in(pc.list_flatten(answers["skills"]), skills).to_numpy()
        self.step, self.correct = step[row], answers["correct"].to_numpy()[row]
        self.time, self.previous_time = time[row], previous_time[row]

    def evidence(self, untried: np.ndarray | bool = True) -> Evidence:
        """[students, skills]. Of the skills that a student never tried, only those in `untried` get a probability."""
        student, _ = np.indices(self.shape).reshape(2, -1)
        cell, step = np.arange(len(student)), 2 * self.last_step[student] + 1
        wanted = np.broadcast_to(untried, self.shape).ravel() | (np.bincount(self.cell, minlength=len(cell)) > 0)
        after_break = (self.now > self.last_time)[student]

        then, now, *before = self._ask(
            Asked(cell, step, self.last_time[student], wanted),
            Asked(cell, step, self.now[student], wanted & after_break),
            *self._before(self._since_last_right()),
        )
        now = np.where(after_break, now, then).reshape(self.shape)
        return Evidence.of(self._tallies(np.fmin(*before)), then.reshape(self.shape), now, self.now[:, None])

    def tallies(self) -> np.ndarray:
        """[students, skills], for a live tutor to go on from."""
        return self._tallies(np.fmin(*self._ask(*self._before(self._since_last_right()))))

    def timeline(self) -> tuple[np.ndarray, np.ndarray]:
        """[tags] the skill's probability just before each answer's step, and just after it."""
        everything = np.ones(len(self.cell), bool)
        after, *some = self._ask(Asked(self.cell, 2 * self.step + 1, self.time, everything), *self._before(everything))
        before = np.fmin(*some)
        earlier, later = self.tallies_around(before)
        return tally.capped(before, earlier), tally.capped(after, later)

    def tallies_around(self, before: np.ndarray) -> tuple[np.ndarray, np.ndarray]:
        """[tags] the cell's tally just before each answer's step, and just after it."""
        tallies = np.zeros(self.shape[0] * self.shape[1], tally.TALLY)
        order = np.argsort(self.cell, kind="stable")
        cell, step = self.cell[order], self.step[order]
        running = tally.add(tallies, cell, step, self.correct[order], self.time[order], before[order])
        opens = sorting.starts(cell, step)
        later = running[np.roll(opens, -1)]  # a row for each step of each cell
        earlier = np.roll(later, 1)
        earlier[sorting.starts(cell[opens])] = 0
        place = np.empty(len(order), np.int64)
        place[order] = opens.cumsum() - 1
        return earlier[place], later[place]

    def _tallies(self, before: np.ndarray) -> np.ndarray:
        tallies = np.zeros(self.shape, tally.TALLY)
        tally.add(tallies.reshape(-1), self.cell, self.step, self.correct, self.time, before)
        return tallies

    def _since_last_right(self) -> np.ndarray:
        """[tags] only these can set a ceiling that still holds."""
        last_right = np.full(self.shape[0] * self.shape[1], -1)
        np.maximum.at(last_right, self.cell, np.where(self.correct, self.step, -1))
        return self.step > last_right[self.cell]

    def _before(self, wanted: np.ndarray) -> tuple[Asked, Asked]:
        """Before each tag's step, the probability is the lower of these: before any break, and after it."""
        step, after_break = 2 * self.step - 1, wanted & (self.time > self.previous_time)
        return Asked(self.cell, step, self.previous_time, wanted), Asked(self.cell, step, self.time, after_break)

    def _ask(self, *parts: Asked) -> list[np.ndarray]:
        """Each part's probabilities, with NaN for a skill that the model does not know. One `predict` does all."""
        cell, step, time, wanted = map(np.concatenate, zip(*parts, strict=True))
        student, skill = np.divmod(cell, len(self.skills))
        wanted &= skill < len(self.model.skills)
        probability = np.full(len(cell), np.nan)
        if wanted.any():
            timeless = np.isinf(time[wanted])
            microseconds = np.where(timeless, 0, time[wanted] * 1e6).round().astype(np.int64)
            times = pa.array(microseconds, SCHEMA.field("time").type, mask=timeless)
            rows = questions(self.students.take(student[wanted]), step[wanted], self.skills.take(skill[wanted]), times)
            probability[wanted] = self.model.predict(pa.concat_tables([spread(self.answers), rows]))[
                len(self.answers) :
            ]
        return np.split(probability, np.cumsum([len(part.cell) for part in parts[:-1]]))


def spread(answers: pa.Table) -> pa.Table:
    """The answers with their steps doubled, which leaves room for a question before and after each."""
    return answers.set_column(1, "step", pc.multiply(answers["step"], pa.scalar(2, pa.int32())))


def questions(student: pa.Array, step: np.ndarray, skill: pa.Array, time: pa.Array) -> pa.Table:
    """Rows that ask about one skill each and add nothing to the history."""
    count = len(step)
    skills = pa.ListArray.from_arrays(np.arange(count + 1, dtype=np.int32), skill)
    columns = [student, step.astype(np.int32), pa.nulls(count, pa.string()), skills, pa.nulls(count, pa.int8()), time]
    return pa.table(columns, schema=SCHEMA)


def _step_times(answers: pa.Table, student: np.ndarray, step: np.ndarray) -> tuple[np.ndarray, np.ndarray]:
    """[rows] the student's latest time up to the row's step, and the same up to the step before."""
    own = np.nan_to_num(answers["time"].cast(pa.int64()).to_numpy() / 1e6, nan=-np.inf)
    latest = pd.Series(own).groupby(student).cummax().to_numpy()
    opens = sorting.starts(student, step)
    of_step = latest[np.roll(opens, -1)]
    previous = np.where(sorting.starts(student[opens]), -np.inf, np.roll(of_step, 1))
    number = opens.cumsum() - 1
    return of_step[number], previous[number]
