"""When a skill counts as mastered. The rules read plain arrays, so a file and a live tutor share them."""

from dataclasses import dataclass
from typing import Self

import numpy as np
from numpy.typing import ArrayLike
from pydantic import BaseModel, ConfigDict, Field

from dkt.tutor.tally import capped

STATUSES = ("not started", "learning", "mastered")
DAY = 86_400  # seconds
HALF_LIFE_DAYS = 30  # of the confidence that answers give
HALF_CONFIDENT = 3  # answers


class Rules(BaseModel):
    """The thresholds. benchmarks/advice.py checks them on real data."""

    model_config = ConfigDict(frozen=True, extra="forbid", allow_inf_nan=False)

    mastered: float = Field(default=0.88, gt=0, le=1, description="The probability that mastery needs.")
    streak: int = Field(default=3, ge=1, description="The right answers in a row that mastery needs.")
    long_streak: int = Field(default=10, ge=1, description="The right answers in a row that make up for a bad start.")
    after_long_streak: float = Field(default=0.6, ge=0, le=1, description="The probability that mastery then needs.")
    review_days: float = Field(
        default=21.0, gt=0, description="Days without practice after which a skill is to be reviewed."
    )
    help_line: float = Field(default=0.5, ge=0, le=1, description="A student with a lower share correct needs help.")
    help_share: float = Field(
        default=0.25, ge=0, le=1, description="The lowest share of a class, who may be behind it."
    )
    help_gap: float = Field(default=0.1, ge=0, le=1, description="How far under the class's median is behind.")
    help_answers: int = Field(default=5, ge=1, description="Answers that a student gives before being judged.")
    stopped_days: float = Field(default=14.0, gt=0, description="Days that the class goes on without a student.")
    known_share: float = Field(
        default=0.25, ge=0, le=1, description="Answers that must be on skills which the model knows."
    )


@dataclass(frozen=True)
class Evidence:
    """What is known of students on skills. The arrays have one shape, with the skills on the last axis."""

    probability: np.ndarray  # NaN for a skill that the model does not know
    before_break: np.ndarray  # the probability just after the student's last answer
    attempts: np.ndarray
    correct: np.ndarray
    streak: np.ndarray  # right answers in a row, or minus the wrong ones
    days: np.ndarray  # since the last answer on the skill; 0 where there are no times
    current: np.ndarray  # whether the student's last step was on the skill

    @classmethod
    def of(cls, tallies: np.ndarray, then: np.ndarray, now: np.ndarray, time: ArrayLike, last_step: ArrayLike) -> Self:
        """The model gave `then` at the time of the student's last answer, and `now` at `time`, which is no earlier.

        `time` is in seconds, or -inf if unknown. It and `last_step` are the student's: one for all, or one each.
        """
        tried = tallies["attempts"] > 0
        seconds = np.subtract(
            time, tallies["time"], out=np.zeros(tried.shape), where=tried & (tallies["time"] > -np.inf)
        )
        before_break = capped(then, tallies)
        return cls(
            probability=_after_break(before_break, now),
            before_break=before_break,
            attempts=tallies["attempts"],
            correct=tallies["correct"],
            streak=tallies["streak"],
            days=seconds / DAY,
            current=tried & (tallies["step"] == last_step),
        )

    def among_untried(self, cells: np.ndarray, then: np.ndarray, now: np.ndarray) -> Evidence:
        """This evidence at these flat places in a grid. The rest is untried, with probabilities as for `of`."""
        grids = {"probability": _after_break(then, now), "before_break": then}
        for name, values in vars(self).items():
            grids.setdefault(name, np.zeros(then.shape, values.dtype)).put(cells, values)
        return Evidence(**grids)

    def at(self, cells: np.ndarray | slice) -> Evidence:
        """At these flat places."""
        return Evidence(**{name: values.reshape(-1)[cells] for name, values in vars(self).items()})


def _after_break(then: np.ndarray, now: np.ndarray) -> np.ndarray:
    """A break teaches nothing, whoever a model has seen take one. `now` is NaN where there was none."""
    return np.fmin(then, now)


def is_mastered(evidence: Evidence, rules: Rules) -> np.ndarray:
    return _passes(evidence.probability, evidence.streak, rules) & (evidence.days <= rules.review_days)


def has_faded(evidence: Evidence, rules: Rules) -> np.ndarray:
    """Whether the last answers on the skill were right, and it is time that keeps it from counting as mastered."""
    is_stale = (evidence.streak >= rules.streak) & (evidence.days > rules.review_days)
    return is_stale | (_passes(evidence.before_break, evidence.streak, rules) & ~is_mastered(evidence, rules))


def status(evidence: Evidence, rules: Rules) -> np.ndarray:
    """Places in STATUSES."""
    return (evidence.attempts > 0).astype(np.int8) + is_mastered(evidence, rules)


def confidence(evidence: Evidence) -> np.ndarray:
    """How much of the student's own work is behind the probability: from 0 with no answers, towards 1."""
    answers = evidence.attempts * np.exp2(-evidence.days / HALF_LIFE_DAYS)
    return answers / (answers + HALF_CONFIDENT)


def _passes(probability: np.ndarray, streak: np.ndarray, rules: Rules) -> np.ndarray:
    is_long = (streak >= rules.long_streak) & (probability >= rules.after_long_streak)  # models are slow to forgive
    return (streak >= rules.streak) & ((probability >= rules.mastered) | is_long)
