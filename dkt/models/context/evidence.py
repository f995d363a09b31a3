"""What some students' answers say of each skill and item, as sums. Partitions add up, and one can be taken out."""

from dataclasses import dataclass, fields
from typing import Self

import numpy as np

from dkt.models.context.estimates import Estimates

ID_SPANS = (2, 10)  # how many places away an id still counts as similar


@dataclass(frozen=True)
class Means:
    """Figures for each slot, which are averaged over the answers that they rest on."""

    totals: np.ndarray  # [figures, slots]
    answers: np.ndarray  # [slots]

    @classmethod
    def of(cls, figures: list[np.ndarray] | np.ndarray, answers: np.ndarray) -> Self:
        return cls(np.array(figures, float) * answers, answers.astype(float))

    def plus(self, other: Self, sign: int) -> Self:
        return type(self)(self.totals + sign * other.totals, self.answers + sign * other.answers)

    def values(self) -> np.ndarray:
        """Zero where there are no answers."""
        return self.totals / np.maximum(self.answers, 1) * (self.answers > 0)


@dataclass(frozen=True)
class Evidence:
    overall: Means  # in one slot: the mean logit, and the prior variances of a skill, item, student and student's skill
    skills: Means  # the skill's effect, what a typical item adds, and the Fisher information of an answer
    combinations: Means  # the effect
    items: Means  # an answer's information, the effect times its precision, and the logit of the item's skills
    habits: Means  # the figures of `Difficulty.habits`

    def plus(self, other: Self, sign: int = 1) -> Self:
        return type(self)(*(getattr(self, f.name).plus(getattr(other, f.name), sign) for f in fields(self)))

    def estimates(self, combinations: np.ndarray, item_ranks: np.ndarray, all_answers: int) -> Estimates:
        """Counts are scaled to `all_answers`, so that they mean the same whichever students were left out."""
        answers = self.overall.answers[0]
        mean, skill_prior, item_prior, student_prior, topic_prior = self.overall.values()[:, 0]
        skills, typical, _ = self.skills.values()
        item_information, weighted_effect, _ = self.items.totals * (self.items.answers > 0)
        variance = 1 / (item_information + 1 / item_prior)
        effect, unknown = weighted_effect * variance, variance / item_prior
        late, after, follows, around, *around_habits, further_around = self.habits.values()
        log_answers = np.log1p(self.items.answers / max(answers / all_answers, 0.5))
        similar = [self._of_similar_ids(effect, 1 - unknown, item_ranks, span) * unknown for span in ID_SPANS]
        profile = [log_answers, late, after, follows, around, *around_habits, further_around, around * unknown, unknown]
        return Estimates(
            np.array([mean + skills, typical], np.float32),
            combinations,
            self.combinations.values()[0].astype(np.float32),
            np.array([effect, *profile, *similar], np.float32),
            self.items.answers > 0,
            np.array([1 / (1 + 0.2 * answers), skill_prior, item_prior, student_prior, topic_prior]),
            1 / (self.skills.totals[2] + 1 / skill_prior),
            variance,
        )

    def _of_similar_ids(self, effect: np.ndarray, known: np.ndarray, ranks: np.ndarray, span: int) -> np.ndarray:
        """[item slots] how much easier than its skills an item should be, going by the items with ids next to its own.

        Items that were written together, as from one template, tend to be numbered together. `known` is the share of
        each item's prior variance that its answers have removed, by which its effect has already been multiplied.
        """
        weights = np.exp(-np.abs(np.arange(-6 * span, 6 * span + 1)) / span)
        weights[6 * span] = 0
        by_rank, of_skills = np.argsort(ranks), self.items.values()[2]
        easiness, weight = (
            np.convolve(values[by_rank], weights)[6 * span + ranks] for values in (effect + of_skills * known, known)
        )
        return (easiness - weight * of_skills) / (weight + 0.3)
