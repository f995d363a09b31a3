"""A shortcut through the network of `dkt-context`, for the skills that a student never tried.

For one student at one moment, such skills differ only in their embedding and in how easy they are. Up to its ReLU the
network is affine in both, so all of them take one small product of matrices. A test holds this equal to `predict`.
"""

import numpy as np
from numba import njit

from dkt.models.context.features import GUESS, TYPICAL
from dkt.models.context.network import ContextNetwork
from dkt.models.neural.lanes import Inputs

EASINESS = [GUESS, TYPICAL]  # the features to which a skill's typical easiness is added


def untried_logits(
    network: ContextNetwork, typical: np.ndarray, past: np.ndarray, rows: Inputs, wanted: np.ndarray
) -> np.ndarray:
    """[moments, skills] where `wanted`, and NaN elsewhere.

    `typical` [skill slots] is each one's easiness. `rows` ask about the skill of slot 0, after the LSTM's `past`.
    """
    weights, units = network.weights, network.units
    embedded = network.embed(rows)
    asked = np.concatenate([embedded["topic"], embedded["features"]], axis=-1)
    hidden = network.dense("hidden", past, past * network.dense("question", asked), asked)

    # How the hidden layer and the regression move with the inputs that differ from skill to skill.
    width = embedded["topic"].shape[1]
    differing = np.r_[:width, np.add(width, EASINESS)]
    _, by_product, by_asked = np.split(weights["hidden.kernel"], [units, 2 * units])
    by_question, by_asked = weights["question.kernel"][differing], by_asked[differing]
    by_easiness = network.coefficients[EASINESS, 0]

    # [skills, differing + 1] each skill's inputs less those of slot 0, and a 1 that brings in slot 0's hidden layer.
    changes = np.ones((len(typical) - 1, len(differing) + 1), np.float32)
    changes[:, :width] = weights["skill.embeddings"][1:] - weights["skill.embeddings"][0]
    easier = (typical[1:] - typical[0]).astype(np.float32)
    low, high, mean, spread = np.vstack([network.low, network.high, network.mean, network.spread])[:, EASINESS, None]

    logits = np.full(wanted.shape, np.nan, np.float32)
    for moment, skills in enumerate(map(np.flatnonzero, wanted)):
        features = np.clip(rows["before"][moment, EASINESS, None] + easier[skills], low, high)
        features = (features - mean) / spread - embedded["features"][moment, EASINESS, None]
        inputs = changes.take(skills, axis=0)
        inputs[:, width:-1] = features.T
        slopes = np.vstack([(by_question * past[moment]) @ by_product + by_asked, hidden[moment]])
        correction = _relu_dot(inputs @ slopes, weights["correction.kernel"].ravel()) + weights["correction.bias"]
        logits[moment, skills] = embedded["regression"][moment] + by_easiness @ features + correction
    return logits


@njit(cache=True, nogil=True, fastmath=True)
def _relu_dot(hidden: np.ndarray, kernel: np.ndarray) -> np.ndarray:
    """`relu(hidden) @ kernel`, in one pass over the memory."""
    totals = np.empty(len(hidden), np.float32)
    for row in range(len(hidden)):
        total = np.float32(0)
        for unit in range(len(kernel)):
            total += max(hidden[row, unit], np.float32(0)) * kernel[unit]
        totals[row] = total
    return totals
