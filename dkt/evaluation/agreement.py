"""Whether new answers agree with earlier ones about who the stronger students are.

An export with right and wrong exchanged, or with results beside the wrong names, is consistent in itself. Only the
earlier answers show that it is wrong. Students are compared on the same questions, so a hard quiz changes nothing.
"""

from dataclasses import dataclass

import numpy as np
import pandas as pd
import pyarrow as pa
from scipy import special

from dkt.models.histories import Histories
from dkt.models.live import NEW
from dkt.models.ratings import STUDENT, Ratings, Start

# By kind of rating. They suit most courses, and the test leaves a wide margin for those that they do not.
VARIANCES = np.array([1, 0.4, 1, 0.5, 0.2])
DRIFT = np.array([1e-5, 5e-4, 1e-3, 1e-3, 5e-3])
FEWEST_STUDENTS = 10
FEWEST_ANSWERS = 3  # of a typical student. One trick question can catch out the strong ones


@dataclass(frozen=True)
class Agreement:
    """How much of the differences between students that their earlier answers foretell shows in the new ones."""

    slope: float  # about 1 for sound answers, 0 for those of other students, and -1 if results are exchanged
    error: float  # the slope's standard error
    students: int

    @property
    def is_contradiction(self) -> bool:
        """Well under 1, and not shown to be above 0. A quiz that trips up the strong students too lies in between."""
        could_be_none = self.slope < np.clip(2 * self.error, 0.25, 0.55)
        return bool(could_be_none and self.slope + 1.4 * self.error < 1)


def agreement(answers: pa.Table, new: np.ndarray) -> Agreement | None:
    """None if too few students have both earlier answers and several new ones that others gave too."""
    histories = Histories.of(as_questions(answers, new), {}, {})
    histories = histories.take(histories.time_order())
    start, news = Start(VARIANCES, VARIANCES[1:2], VARIANCES[2:3], DRIFT), np.full(len(histories), NEW, np.int8)
    readings = Ratings().run(histories, np.zeros(len(histories)), start, news)
    first_skill = histories.skill_code[histories.skill_offsets[:-1]]
    has_history = readings.means[:, STUDENT] != 0
    rows = pd.DataFrame(
        {
            "student": histories.student,
            "question": np.where(histories.item_code >= 0, histories.item_code, -1 - first_skill),
            "ability": readings.ability,
            "correct": answers["correct"].to_numpy()[histories.row].astype(float),
        }
    )[new[histories.row] & has_history]

    on_question = rows.groupby("question")
    share, lead = on_question["correct"].transform("mean"), rows["ability"] - on_question["ability"].transform("mean")
    rows["foretold"] = special.expit(special.logit(share) + lead) - share
    rows["observed"] = rows["correct"] - share
    students = rows[rows["foretold"].abs() > 1e-9].groupby("student")
    if students.ngroups < FEWEST_STUDENTS or students.size().median() < FEWEST_ANSWERS:
        return None
    foretold, observed = students["foretold"].mean(), students["observed"].mean()
    weight = 1 / (1 + 8 / students.size())  # beyond a dozen answers or so, more say little more about a student
    spread = (weight * foretold**2).sum()
    slope = (weight * foretold * observed).sum() / spread
    variance = (weight * (observed - slope * foretold) ** 2).sum() / (students.ngroups - 2)
    return Agreement(float(slope), float(np.sqrt(variance / spread)), students.ngroups)


def as_questions(answers: pa.Table, hidden: np.ndarray) -> pa.Table:
    """The answers, without the results of those that are `hidden`."""
    return answers.set_column(4, "correct", pa.array(answers["correct"].to_numpy(), mask=hidden))
