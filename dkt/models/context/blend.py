"""A logistic regression that corrects a saved model while it is in use, and learns from each answer.

Its weights have a mean and a full covariance (an extended Kalman filter). Until it has learned anything it corrects
nothing, so a tutor starts out as its model. It then finds how far to trust the network, the ratings and each feature
on the questions that are being asked now.
"""

import numpy as np
from numba import njit

from dkt.models.cells import AFTER, BEFORE
from dkt.models.context.estimates import LOG_ANSWERS, Easiness
from dkt.models.context.features import ITEM_FEATURES, STUDENT_FEATURES, Features
from dkt.models.histories import Histories
from dkt.models.live import NEW
from dkt.models.ratings import KINDS, Readings

DRIFT = 1e-4  # the share of a weight's prior variance that each answer adds
# The prior mean and variance of each term's weight. Only a term that starts at zero may have a mean.
PRIOR_MEAN, PRIOR_VARIANCE = np.array(
    [
        (0, 0.01),  # a constant
        (0, 0.01),  # the network's logit
        (0, 0.15),  # how far the ratings disagree with it
        (0, 0.03),  # how new the item is
        (0.5, 0.05),  # the last two multiplied: on a new item, the ratings count as much as the network
        *[(0, 0.03)] * len(KINDS),
        *[(0, 0.001)] * len(STUDENT_FEATURES + ITEM_FEATURES),
    ]
).T.copy()
FIRST_RATING = 5
FIRST_FEATURE = FIRST_RATING + len(KINDS)


class Blend:
    def __init__(self, sharpness: float, feature_mean: np.ndarray, feature_spread: np.ndarray) -> None:
        self.scales = sharpness, feature_mean, 1 / feature_spread
        weights = np.stack([PRIOR_MEAN, PRIOR_MEAN])  # BEFORE and AFTER the last step that it learned from
        self.state = weights, np.diag(PRIOR_VARIANCE), np.zeros(1, np.int64)

    def run(
        self,
        network: np.ndarray,
        rows: Histories,
        news: np.ndarray,
        easiness: Easiness,
        readings: Readings,
        features: Features,
    ) -> np.ndarray:
        """[rows] the logits. It corrects those that are NEW, and learns from those of them that have a result."""
        about = rows.step, rows.correct, news, easiness.logit, easiness.profile, features.before, features.about_item
        return _run(self.state, self.scales, network, about, tuple(readings))


@njit(cache=True, nogil=True, error_model="numpy")
def _run(state: tuple, scales: tuple, network: np.ndarray, rows: tuple, readings: tuple) -> np.ndarray:
    weights, covariance, last_step = state
    sharpness, mean, inverse_spread = scales
    step, correct, news, saved_easiness, profile, before, about_item = rows
    ratings, easiness, ability, item_answers = readings
    corrected, terms = np.zeros(len(network)), np.empty(len(PRIOR_MEAN))
    for row in range(len(network)):
        logit = corrected[row] = sharpness * network[row] + easiness[row] - saved_easiness[row]
        if news[row] != NEW:
            continue
        disagreement = easiness[row] + ability[row] - logit
        # The share of the answers to the item that have come since the model was saved.
        novelty = item_answers[row] / (item_answers[row] + np.exp(profile[row, LOG_ANSWERS]))
        terms[0], terms[1], terms[2], terms[3], terms[4] = 1, logit, disagreement, novelty, novelty * disagreement
        for kind in range(ratings.shape[1]):
            terms[FIRST_RATING + kind] = ratings[row, kind]
        for column in range(len(mean)):
            value = before[row, column] if column < before.shape[1] else about_item[row, column - before.shape[1]]
            terms[FIRST_FEATURE + column] = (value - mean[column]) * inverse_spread[column]

        corrected[row] = logit + _dot(weights[BEFORE if last_step[0] == step[row] else AFTER], terms)
        if correct[row] >= 0:
            if last_step[0] != step[row]:
                last_step[0] = step[row]
                for term in range(len(terms)):
                    weights[BEFORE, term] = weights[AFTER, term]
            _learn(weights[AFTER], covariance, logit, terms, correct[row])
    return corrected


@njit(cache=True, fastmath=True)
def _learn(weights: np.ndarray, covariance: np.ndarray, logit: float, terms: np.ndarray, correct: int) -> None:
    expected = 1 / (1 + np.exp(-logit - _dot(weights, terms)))
    information, direction = expected * (1 - expected), np.empty(len(terms))
    for term in range(len(terms)):
        direction[term] = _dot(covariance[term], terms)
    damping = 1 / (1 + information * _dot(direction, terms))
    for term in range(len(terms)):
        weights[term] += direction[term] * (correct - expected) * damping
        for other in range(len(terms)):
            covariance[term, other] -= direction[term] * direction[other] * (information * damping)
        # A term that the data never moves must not grow ever more uncertain, and then jump.
        if covariance[term, term] < PRIOR_VARIANCE[term]:
            covariance[term, term] += DRIFT * PRIOR_VARIANCE[term]


@njit(cache=True, fastmath=True)
def _dot(first: np.ndarray, second: np.ndarray) -> float:
    total = 0.0
    for index in range(len(first)):
        total += first[index] * second[index]
    return total
