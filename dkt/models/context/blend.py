"""A logistic regression that corrects a saved model while it is in use, and learns from each answer.

Its weights have a mean and a full covariance (an extended Kalman filter). Until it has learned anything it corrects
nothing, so a tutor starts out as its model. It then finds how far to trust the network, the ratings and each feature
on the questions that are being asked now.
"""

import numpy as np
from numba import njit

from dkt.models.cells import AFTER, BEFORE

DRIFT = 1e-4  # the share of a weight's prior variance that each answer adds


class Blend:
    def __init__(self, prior_mean: np.ndarray, prior_variance: np.ndarray) -> None:
        self.weights = np.stack([prior_mean, prior_mean])  # BEFORE and AFTER the last step that it learned from
        self.covariance, self.drift = np.diag(prior_variance), DRIFT * prior_variance
        self.ceiling = prior_variance
        self.last_step = np.zeros(1, np.int64)

    def run(self, logit: np.ndarray, terms: np.ndarray, step: np.ndarray, correct: np.ndarray) -> np.ndarray:
        """[rows] the corrected logits, of rows in order of time. It learns from those that have a result."""
        state = self.weights, self.covariance, self.last_step
        return _run(*state, self.drift, self.ceiling, logit, terms, step, correct)


@njit(cache=True, nogil=True, fastmath=True)
def _run(
    weights: np.ndarray,
    covariance: np.ndarray,
    last_step: np.ndarray,
    drift: np.ndarray,
    ceiling: np.ndarray,
    logit: np.ndarray,
    terms: np.ndarray,
    step: np.ndarray,
    correct: np.ndarray,
) -> np.ndarray:
    corrected, direction = np.empty(len(logit)), np.empty(len(drift))
    for row, values in enumerate(terms):
        corrected[row] = logit[row] + _dot(weights[BEFORE if last_step[0] == step[row] else AFTER], values)
        if correct[row] < 0:
            continue
        if last_step[0] != step[row]:
            last_step[0] = step[row]
            for term in range(len(values)):
                weights[BEFORE, term] = weights[AFTER, term]

        expected = 1 / (1 + np.exp(-logit[row] - _dot(weights[AFTER], values)))
        information = expected * (1 - expected)
        for term in range(len(values)):
            direction[term] = _dot(covariance[term], values)
        damping = 1 / (1 + information * _dot(direction, values))
        for term in range(len(values)):
            weights[AFTER, term] += direction[term] * (correct[row] - expected) * damping
            for other in range(len(values)):
                covariance[term, other] -= direction[term] * direction[other] * (information * damping)
            # A term that the data never moves must not grow ever more uncertain, and then jump.
            if covariance[term, term] < ceiling[term]:
                covariance[term, term] += drift[term]
    return corrected


@njit(cache=True, fastmath=True)
def _dot(first: np.ndarray, second: np.ndarray) -> float:
    total = 0.0
    for index in range(len(first)):
        total += first[index] * second[index]
    return total
