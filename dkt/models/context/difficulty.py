"""How easy each skill and item is, allowing for who answered it: an item response model with random effects."""

from typing import NamedTuple

import numpy as np
from scipy import sparse, special

from dkt.models.context.evidence import Evidence, Means
from dkt.models.histories import Histories, combination_slots
from dkt.models.running_sums import RunningSums

SWEEPS = 8
NEIGHBOURS = 3  # answers either side


class Effects(NamedTuple):
    """The random effects of one group, such as the items, in logits."""

    values: np.ndarray
    information: np.ndarray  # what the answers add to each one's precision
    prior_variance: float


class Fit(NamedTuple):
    evidence: Evidence
    for_anyone: np.ndarray  # [rows] the probability for an average student
    for_student: np.ndarray  # [rows] and for the student who answered


class Difficulty:
    """A partition of the training answers, ready to be fitted on any subset of its students."""

    def __init__(self, train: Histories, skill_slots: int, item_slots: int, combinations: np.ndarray) -> None:
        self.correct = train.correct.astype(np.float32)
        shares = 1 / train.skill_count[train.skill_row].astype(np.float32)
        # A topic is one student's work on one skill, which for an answer with several is the first.
        first_skill = train.skill[train.skill_offsets[:-1]]
        self.topic = np.unique(train.student.astype(np.int64) * skill_slots + first_skill, return_inverse=True)[1]
        self.skills = sparse.csr_array((shares, train.skill, train.skill_offsets), (len(train), skill_slots))
        self.combinations = _one_hot(
            combination_slots(train.combination, combinations), len(combinations) + 1, train.skill_count > 1
        )
        self.items = _one_hot(train.item, item_slots, train.item > 0)
        overall = RunningSums.overall(train)
        self.previous = np.where(overall.before > 0, overall.opportunity_row[overall.before], -1)
        attempts = train.mean_over_skills(RunningSums.by_skill(train).rights_and_wrongs(train).sum(axis=0))
        self.practice = np.log1p(attempts, dtype=np.float32)
        self.students = [_one_hot(group, int(group.max()) + 1, group >= 0) for group in (train.student, self.topic)]

    def fit(self, used: np.ndarray) -> Fit:
        """On the rows where `used` [rows] is true."""
        weight = used.astype(np.float32)
        mean, logit, (skills, combinations, items, students, topics) = self._effects(weight)
        skill_answers, item_answers = (self.skills.T > 0) @ weight, self.items.T @ weight
        of_skills, added = self.skills @ skills.values, self.items @ items.values
        typical = self.skills.T @ (weight * added) / (self.skills.T @ weight + 1)
        for_anyone = special.expit(mean + of_skills + added)
        item_sums = [
            items.information,
            items.values * (items.information + 1 / items.prior_variance),
            self.items.T @ (weight * (of_skills + self.combinations @ combinations.values)),
        ]
        priors = [[group.prior_variance] for group in (skills, items, students, topics)]
        evidence = Evidence(
            Means.of(np.array([[mean], *priors]), np.array([used.sum()])),
            Means.of([skills.values, typical, skills.information / np.maximum(skill_answers, 1)], skill_answers),
            Means.of([combinations.values], self.combinations.T @ weight),
            Means(np.array(item_sums, float), item_answers.astype(float)),
            Means.of(self.habits(weight, for_anyone, items.values), item_answers),
        )
        return Fit(evidence, for_anyone, special.expit(logit))

    def _effects(self, weight: np.ndarray) -> tuple[float, np.ndarray, list[Effects]]:
        """Newton steps on one group of effects at a time. Each group's prior is estimated too (empirical Bayes).

        Returns the mean logit, each row's logit, and the effects of skills, combinations, items, students and topics.
        """
        groups = [self.skills, self.combinations, self.items, *self.students]
        mean = float(special.logit((np.sum(weight * self.correct, dtype=float) + 1) / (weight.sum(dtype=float) + 2)))
        logit = np.full(len(weight), mean, np.float32)
        found = [Effects(np.zeros(group.shape[1], np.float32), np.zeros(0), 1.0) for group in groups]
        for _ in range(SWEEPS):
            for index, group in enumerate(groups):
                values, _, prior_variance = found[index]
                expected = 0.5 + 0.5 * np.tanh(0.5 * logit)
                information = group.T @ (weight * expected * (1 - expected))
                precision = information + 1 / prior_variance
                gradient = group.T @ (weight * (self.correct - expected)) - values / prior_variance
                change = np.clip(gradient / precision, -1, 1)
                values += change
                logit += group @ change
                prior_variance = float((np.sum(values**2) + 3) / (np.sum(information / precision) + 3))
                found[index] = Effects(values, information, prior_variance)
        return mean, logit, found

    def habits(self, weight: np.ndarray, expected: np.ndarray, easiness: np.ndarray) -> list[np.ndarray]:
        """How each item is used: how late in a skill, after what, and how much it follows from that.

        This tells a hint after a mistake, or the second part of a problem, from a question that stands alone. Then come
        the easiness, answers and habits of the items asked around it, and the easiness of those around them.
        """
        residual = self.correct - expected
        previous = np.append(residual, np.float32(0))[self.previous]
        information = weight * previous**2 * expected * (1 - expected)
        agreement = weight * previous * residual
        usual = agreement.sum() / (information.sum() + 1)
        follows = self.items.T @ (agreement - usual * information) / (self.items.T @ information + 1.5)
        answers = self.items.T @ weight
        late, after = (
            self.items.T @ (weight * (values - np.sum(weight * values) / (weight.sum() + 1))) / (answers + 2)
            for values in (self.practice, previous)
        )
        own, log_answers = [late, 3 * after, follows], np.log1p(answers / max(weight.mean(), 0.5))
        around = [self._neighbours(weight, values) for values in (easiness, log_answers, *own)]
        return [*own, *around, self._neighbours(weight, around[0])]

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
