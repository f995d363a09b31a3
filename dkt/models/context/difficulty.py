"""How easy each skill and item is, allowing for who answered it: an item response model with random effects."""

import numpy as np
from scipy import sparse, special

from dkt.models.context.estimates import Estimates
from dkt.models.histories import Histories, combination_slots
from dkt.models.record import Record

SWEEPS = 8
NEIGHBOURS = 3  # answers either side


class Difficulty:
    """The training answers, ready to estimate from any subset of their students."""

    def __init__(self, train: Histories, skill_slots: int, item_slots: int, combinations: np.ndarray) -> None:
        self.correct, self.known_combinations = train.correct.astype(np.float32), combinations
        shares = 1 / train.skill_count[train.tag_row].astype(np.float32)
        # Which topic a student is on is read from an answer's first skill.
        first_skill = train.skill[train.first_tag[:-1]]
        self.topic = np.unique(train.student.astype(np.int64) * skill_slots + first_skill, return_inverse=True)[1]
        self.skills = sparse.csr_array((shares, train.skill, train.first_tag), (len(train), skill_slots))
        self.combinations = _one_hot(
            combination_slots(train.combination, combinations), len(combinations) + 1, train.skill_count > 1
        )
        self.items = _one_hot(train.item, item_slots, train.item > 0)
        overall = Record.overall(train)
        self.previous = np.where(overall.before > 0, overall.visit_row[overall.before], -1)
        attempts = train.mean_over_skills(Record.by_skill(train).rights_and_wrongs(train).sum(axis=0))
        self.practice = np.log1p(attempts, dtype=np.float32)
        self.students = [_one_hot(group, group.max() + 1, group >= 0) for group in (train.student, self.topic)]

    def estimate(self, used: np.ndarray) -> Estimates:
        """From the rows where `used` [rows] is true."""
        weight = used.astype(np.float32)
        groups = [self.skills, self.combinations, self.items, *self.students]
        mean, (skills, combinations, items, *_), (skill_doubt, _, doubt, *_), priors = self._effects(weight, groups)
        added = self.items @ items
        typical = self.skills.T @ (weight * added) / (self.skills.T @ weight + 1)
        profile = [items, *self._habits(weight, special.expit(mean + self.skills @ skills + added))]
        around = [self._neighbours(weight, values) for values in profile]
        by_item = [*profile, *around, self._neighbours(weight, around[0]), around[0] * doubt, doubt]
        skill_prior, _, item_prior, student_prior, topic_prior = priors
        return Estimates(
            np.array([mean + skills, typical], np.float32),
            self.known_combinations,
            combinations,
            np.array(by_item, np.float32),
            self.items.T @ weight > 0,
            np.array([1 / (1 + 0.2 * weight.sum(dtype=float)), skill_prior, item_prior, student_prior, topic_prior]),
            skill_prior * skill_doubt.astype(float),
            item_prior * doubt.astype(float),
        )

    def _effects(self, weight: np.ndarray, groups: list[sparse.csr_array]) -> tuple[float, list, list, list]:
        """Newton steps on one group of effects at a time. Each group's prior is estimated too (empirical Bayes).

        Returns the mean logit, the effects, and for each effect the share of its prior variance that remains.
        """
        mean = float(special.logit((np.sum(weight * self.correct, dtype=float) + 1) / (weight.sum(dtype=float) + 2)))
        logit = np.full(len(weight), mean, np.float32)
        effects = [np.zeros(group.shape[1], np.float32) for group in groups]
        doubts, precisions = list(effects), [1.0] * len(groups)
        for _ in range(SWEEPS):
            for index, (group, effect) in enumerate(zip(groups, effects, strict=True)):
                expected = 0.5 + 0.5 * np.tanh(0.5 * logit)
                curvature = group.T @ (weight * expected * (1 - expected)) + precisions[index]
                gradient = group.T @ (weight * (self.correct - expected)) - precisions[index] * effect
                change = np.clip(gradient / curvature, -1, 1)
                effect += change
                logit += group @ change
                doubts[index] = precisions[index] / curvature
                precisions[index] = float((np.sum(1 - doubts[index]) + 3) / (np.sum(effect**2) + 3))
        return mean, effects, doubts, [1 / precision for precision in precisions]

    def _habits(self, weight: np.ndarray, expected: np.ndarray) -> list[np.ndarray]:
        """How each item is used: how often, how late in a skill, after what, and how much it follows from that.

        This tells a hint after a mistake, or the second part of a problem, from a question that stands alone.
        """
        surprise = self.correct - expected
        previous = np.append(surprise, np.float32(0))[self.previous]
        evidence = weight * previous**2 * expected * (1 - expected)
        agreement = weight * previous * surprise
        usual = agreement.sum() / (evidence.sum() + 1)
        follows = self.items.T @ (agreement - usual * evidence) / (self.items.T @ evidence + 1.5)
        answers = self.items.T @ weight
        late, after = (
            self.items.T @ (weight * (values - np.sum(weight * values) / (weight.sum() + 1))) / (answers + 2)
            for values in (self.practice, previous)
        )
        # Scaled to all the students, so that a count means the same whichever were left out.
        return [np.log1p(answers / max(weight.mean(), 0.5)), late, 3 * after, follows]

    def _neighbours(self, weight: np.ndarray, by_item: np.ndarray) -> np.ndarray:
        """The mean over the items asked around each. They tend to share a problem set, which places a rare item."""
        values, (total, count) = self.items @ by_item, np.zeros((2, len(weight)), np.float32)
        for distance in range(1, NEIGHBOURS + 1):
            early, late = slice(None, -distance), slice(distance, None)
            together = self.topic[early] == self.topic[late]
            for here, there in (early, late), (late, early):
                total[here] += together * values[there]
                count[here] += together
        return self.items.T @ (weight * total) / (self.items.T @ (weight * count) + 3)


def _one_hot(column: np.ndarray, width: int, present: np.ndarray) -> sparse.csr_array:
    rows = np.arange(len(column) + 1, dtype=np.int32)
    return sparse.csr_array((present.astype(np.float32), column.astype(np.int32), rows), (len(column), width))
