"""The last correction of a live prediction: small effects of one item, skill or student, each learned as it shows.

An effect has a mean and a variance, and is updated as a rating is. All start at zero.
"""

from typing import NamedTuple

import numpy as np
from numba import njit

from dkt.models.cells import AFTER, BEFORE, Cells, pair
from dkt.models.ratings import RATING

DAY = 86_400


class Circumstances(NamedTuple):
    """Each is [rows], in order of time."""

    student: np.ndarray  # code
    item: np.ndarray  # code, or -1
    skill: np.ndarray  # code of the first
    time: np.ndarray
    ability: np.ndarray  # the student's ratings, overall and on the skills
    easiness: np.ndarray  # of the question
    last_went_well: np.ndarray  # whether the student's last step was better than expected


class Interactions:
    def __init__(self) -> None:
        self.cells = Cells(RATING)

    def run(
        self, logit: np.ndarray, rows: Circumstances, step: np.ndarray, correct: np.ndarray, add: bool
    ) -> np.ndarray:
        """[rows] the corrected logits. It learns from those that have a result."""
        has_item, timed = rows.item >= 0, np.isfinite(rows.time)
        day = np.where(timed, rows.time // DAY, 0).astype(np.int64)
        effects = [  # whose it is, what it is multiplied by, and its prior variance
            (rows.item, has_item * rows.ability, 0.05),  # how sharply an item tells strong students from weak ones
            (rows.skill, rows.ability, 0.03),  # the same for a skill
            (pair(rows.item, rows.last_went_well), has_item, 0.05),  # an item that builds on the one before
            (pair(rows.student, day), timed, 0.03),  # a student's good or bad day
            (rows.student, rows.easiness, 0.02),  # how much the difficulty matters to a student
        ]
        owners, factors, variances = zip(*effects, strict=True)
        keys = np.array(owners, np.int64).T * len(effects) + np.arange(len(effects))
        places = self.cells.find(keys.ravel(), add).reshape(keys.shape)
        terms = places, np.array(factors, float).T.copy(), np.array(variances)
        return _run(self.cells.records, terms, logit, step, correct)


@njit(cache=True, nogil=True, error_model="numpy")
def _run(effects: np.ndarray, terms: tuple, logit: np.ndarray, step: np.ndarray, correct: np.ndarray) -> np.ndarray:
    places, factors, prior_variance = terms
    corrected, variances = logit.copy(), prior_variance.copy()
    for row in range(len(logit)):
        current, logit_variance = logit[row], 0.0
        for kind, place in enumerate(places[row]):
            now, factor = effects[place, AFTER], factors[row, kind]
            corrected[row] += factor * effects[place, BEFORE if now.step == step[row] else AFTER].mean
            variances[kind] = now.variance if now.answers else prior_variance[kind]
            current += factor * now.mean
            logit_variance += factor**2 * variances[kind]
        if correct[row] < 0:
            continue

        expected = 1 / (1 + np.exp(-current))
        information = expected * (1 - expected)
        damping = 1 / (1 + logit_variance * information)
        for kind, place in enumerate(places[row]):
            effect, gain = effects[place, AFTER], factors[row, kind] * variances[kind]
            if effect.step != step[row]:
                effects[place, BEFORE] = effect
                effect.step = step[row]
            effect.mean += gain * (correct[row] - expected) * damping
            effect.variance = variances[kind] - gain**2 * information * damping
            effect.answers += 1
    return corrected
