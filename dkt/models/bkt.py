"""Bayesian Knowledge Tracing (Corbett and Anderson, 1995): a skill is known or not, and practice may teach it.

An answer is evidence on each of its skills, and is predicted by their mean. Answers that share a step are all evidence
on one state, and are one chance to learn.
"""

from dataclasses import dataclass
from typing import TYPE_CHECKING, Any, Self

import numpy as np
import pyarrow as pa
from pydantic import Field

from dkt.models import base
from dkt.models.histories import Histories
from dkt.models.running_sums import RunningSums

if TYPE_CHECKING:
    import optuna

# The rows of `BKT.parameters`, and where a fit starts.
START = {"prior": 0.4, "learn": 0.15, "forget": 0.05, "guess": 0.25, "slip": 0.15}
PRIOR, LEARN, FORGET, GUESS, SLIP = range(len(START))
NEVER = 1e-30  # in place of zero, so that the odds of knowing stay finite


class BKTSettings(base.Settings):
    forgetting: bool = Field(False, description="Whether a known skill can be lost again.")
    smoothing: float = Field(
        1.0, gt=0, description="Pulls each skill towards the mean skill, as if by so many answers."
    )
    iterations: int = Field(200, ge=1, description="Most rounds of expectation-maximisation.")
    tolerance: float = Field(1e-4, ge=0, description="A skill is fitted once no probability of it moves by more.")


@dataclass(frozen=True)
class Opportunities:
    """The steps at which a student answered on a skill, in order, in a run for each student and skill."""

    skill: np.ndarray  # slot
    opens: np.ndarray  # True at a run's first
    rights: np.ndarray
    wrongs: np.ndarray

    @classmethod
    def of(cls, histories: Histories, sums: RunningSums) -> Opportunities:
        rights, wrongs = sums.totals(np.stack([histories.correct == 1, histories.correct == 0]))
        answered = np.flatnonzero(histories.answered[sums.row])
        entry = np.empty(len(rights), np.intp)
        entry[sums.after[answered] - 1] = answered
        return cls(histories.skill[entry].astype(np.intp), sums.before[entry] == 0, rights, wrongs)

    def on(self, skills: np.ndarray) -> Opportunities:
        kept = skills[self.skill]
        return (
            self
            if kept.all()
            else Opportunities(self.skill[kept], self.opens[kept], self.rights[kept], self.wrongs[kept])
        )


class BKT(base.Model):
    name = "bkt"
    Settings = BKTSettings
    parameters: np.ndarray  # [5, skill slots]; the unknown slot holds all skills pooled

    @classmethod
    def fit(cls, train: pa.Table, validation: pa.Table, settings: Any, monitor: base.Monitor | None = None) -> Self:
        model = cls.untrained(train, settings)
        histories = model.histories(train).without_questions()
        blocks = [Opportunities.of(block, RunningSums.by_skill(block)) for block in histories.blocks()]
        parameters = np.repeat([[start] for start in START.values()], len(model.skills) + 1, axis=1)
        if not settings.forgetting:
            parameters[FORGET] = NEVER
        counts, moving = np.zeros((2, *parameters.shape)), np.ones(parameters.shape[1], bool)
        for _ in range(settings.iterations):
            counts = sum((_expected_counts(opportunities, parameters) for opportunities in blocks), counts * ~moving)
            previous, parameters = parameters, _most_likely(counts, settings)
            moving &= np.abs(parameters - previous).max(axis=0) > settings.tolerance
            # A fitted skill keeps its counts, and its opportunities are not gone through again.
            blocks = [left for opportunities in blocks if len((left := opportunities.on(moving)).skill)]
            if not blocks:
                break
        model.parameters = parameters
        return model

    def predict(self, answers: pa.Table) -> np.ndarray:
        return self.histories(answers).in_table_order(self._predict)

    def _predict(self, histories: Histories) -> np.ndarray:
        sums = RunningSums.by_skill(histories)
        opportunities = Opportunities.of(histories, sums)
        after = _odds_after(opportunities, self.parameters, _evidence(opportunities, self.parameters))
        prior, _, _, guess, slip = self.parameters.take(histories.skill, axis=1)
        known = np.where(sums.before, np.append(0, after / (1 + after))[sums.before], prior)
        return histories.mean_over_skills(guess + known * (1 - slip - guess))

    def weights(self) -> dict[str, np.ndarray]:
        return dict(zip(START, self.parameters, strict=True))

    def set_weights(self, weights: dict[str, np.ndarray]) -> None:
        self.parameters = np.stack([weights[name].reshape(len(self.skills) + 1) for name in START])

    def skill_parameters(self) -> dict[str, np.ndarray]:
        by_skill = {name: by_slot[1:] for name, by_slot in self.weights().items()}
        return by_skill if self.settings.forgetting else by_skill | {"forget": np.zeros(len(self.skills))}

    def layers(self) -> list[tuple[str, str, int]]:
        slots = len(self.skills) + 1
        return [(name, str(slots), slots) for name in START if name != "forget" or self.settings.forgetting]

    @staticmethod
    def search_space(trial: "optuna.Trial") -> dict[str, Any]:
        return {
            "forgetting": trial.suggest_categorical("forgetting", [False, True]),
            "smoothing": trial.suggest_float("smoothing", 0.1, 100, log=True),
        }


def _evidence(opportunities: Opportunities, parameters: np.ndarray) -> np.ndarray:
    """How many times as likely each opportunity's results are if the skill is known."""
    guess, slip = parameters[GUESS], parameters[SLIP]
    right, wrong = np.log((1 - slip) / guess), np.log(slip / (1 - guess))
    return np.exp(
        (opportunities.rights * right[opportunities.skill] + opportunities.wrongs * wrong[opportunities.skill]).clip(
            -50, 50
        )
    )


def _odds_after(opportunities: Opportunities, parameters: np.ndarray, evidence: np.ndarray) -> np.ndarray:
    """The odds of knowing the skill after each opportunity and its chance to learn, given the results so far."""
    prior, learn, forget = parameters[:GUESS].take(opportunities.skill, axis=1)
    scale = evidence / (1 - learn)
    return _chain(scale * (1 - forget), learn / (1 - learn), scale * forget, opportunities.opens, prior / (1 - prior))


def _expected_counts(opportunities: Opportunities, parameters: np.ndarray) -> np.ndarray:
    """[2, 5, skill slots]: how often each parameter's event happened, and how often it could have."""
    prior, learn, forget = parameters[:GUESS].take(opportunities.skill, axis=1)
    evidence, closes = _evidence(opportunities, parameters), np.roll(opportunities.opens, -1)
    before = np.where(
        opportunities.opens, prior / (1 - prior), np.roll(_odds_after(opportunities, parameters, evidence), 1)
    )
    # The evidence of an opportunity together with all later ones, found by running the chain backwards.
    scale = evidence / (1 - learn)
    backwards = scale * (1 - forget), scale * forget, learn / (1 - learn), closes, np.ones(len(closes))
    onward = _chain(*(values[::-1] for values in backwards))[::-1]

    unknown = 1 / (1 + before * onward)
    known, following, answers = 1 - unknown, np.roll(onward, -1), opportunities.rights + opportunities.wrongs
    could_learn, could_forget = unknown * ~closes, known * ~closes
    events = [
        (known * opportunities.opens, opportunities.opens),
        (could_learn * learn * following / (learn * following + 1 - learn), could_learn),
        (could_forget * forget / (forget + (1 - forget) * following), could_forget),
        (unknown * opportunities.rights, unknown * answers),
        (known * opportunities.wrongs, known * answers),
    ]
    slots = parameters.shape[1]
    return np.array(
        [[np.bincount(opportunities.skill, each, slots) for each in side] for side in zip(*events, strict=True)]
    )


def _most_likely(counts: np.ndarray, settings: BKTSettings) -> np.ndarray:
    happened, could = counts
    pooled = (happened.sum(axis=1, keepdims=True) + 0.5) / (could.sum(axis=1, keepdims=True) + 1)
    parameters = ((happened + settings.smoothing * pooled) / (could + settings.smoothing)).clip(1e-6, 1 - 1e-6)
    parameters[SLIP] = np.minimum(parameters[SLIP], 1 - parameters[GUESS])  # knowing a skill never hurts
    if not settings.forgetting:
        parameters[FORGET] = NEVER
    return parameters


def _chain(a: np.ndarray, b: np.ndarray, c: np.ndarray, restarts: np.ndarray, start: np.ndarray) -> np.ndarray:
    """x[i] = (a[i] x[i-1] + b[i]) / (c[i] x[i-1] + 1), with start[i] in place of x[i-1] wherever a run restarts."""
    first = (a * start + b) / (c * start + 1)
    return _scan(a * ~restarts, np.where(restarts, first, b), c * ~restarts)


def _scan(a: np.ndarray, b: np.ndarray, c: np.ndarray) -> np.ndarray:
    """Two steps of that form make one of the same form, so halving does linear work with no loop over the steps."""
    if len(b) < 2:
        return b
    (a1, b1, c1), (a2, b2, c2) = ((a[part], b[part], c[part]) for part in (np.s_[:-1:2], np.s_[1::2]))
    scale = 1 / (c2 * b1 + 1)
    x = b.copy()
    x[1::2] = _scan((a2 * a1 + b2 * c1) * scale, (a2 * b1 + b2) * scale, (c2 * a1 + c1) * scale)
    x[2::2] = (a[2::2] * x[1:-1:2] + b[2::2]) / (c[2::2] * x[1:-1:2] + 1)
    return x
