"""Ratings that move with every answer. Five of them add up to the logit of a right one.

Each is a mean and a variance. An answer moves a mean in proportion to its variance, and shrinks the variance, which a
little drift then restores: an extended Kalman filter that ignores covariances. Elo is the same with a simpler step.
"""

from typing import NamedTuple

import numpy as np
from numba import njit

from dkt.models.cells import AFTER, BEFORE, Cells, pair
from dkt.models.histories import Histories

# The kinds of rating. The first three are shared by all students, and say how easy the question is.
OVERALL, SKILL, ITEM, STUDENT, STUDENT_SKILL = KINDS = range(5)

# `step` is the last one that wrote to the rating.
RATING = np.dtype([("mean", np.float64), ("variance", np.float64), ("answers", np.float64), ("step", np.int64)])
# What a row finds in its ratings of one kind, averaged over its skills.
READING = np.dtype([("mean", np.float32), ("answers", np.float32)])


class Start(NamedTuple):
    """What a model believed before these answers. The ratings' means count from there."""

    logit: np.ndarray  # [rows] for an average student
    kind_variance: np.ndarray  # [kinds] for those kinds that are not in the next two
    skill_variance: np.ndarray  # [skill slots]
    item_variance: np.ndarray  # [item slots]
    drift: np.ndarray  # [kinds] the variance that each answer adds
    elo_information: float = 0.0  # if set, what every answer adds to a rating's precision, whatever was expected


class Places(NamedTuple):
    """Where each row's ratings are."""

    skill: np.ndarray  # [tags]
    item: np.ndarray  # [rows]
    student: np.ndarray  # [rows]
    student_skill: np.ndarray  # [tags]


class Ratings:
    def __init__(self) -> None:
        self.cells = Cells(RATING)
        self.cells.find(np.array([OVERALL]), add=True)

    def places(self, histories: Histories, add: bool = True) -> Places:
        student_skill = pair(histories.student[histories.tag_row], histories.skill_code)
        codes = (histories.skill_code, histories.item_code, histories.student, student_skill)
        keys = (code.astype(np.int64) * len(KINDS) + kind for kind, code in enumerate(codes, SKILL))
        return Places(*(self.cells.find(key, add) for key in keys))

    def run(
        self, histories: Histories, start: Start, new: np.ndarray, order: np.ndarray, add: bool = True
    ) -> np.ndarray:
        """Read and then update the ratings for each row, in this order. Returns READINGs, [rows, kinds].

        Every answer moves its student's ratings. Only those marked `new` [rows] move the shared ones.
        """
        places = self.places(histories, add)
        readings = np.zeros((len(histories), len(KINDS)), READING)
        rows = (histories.step, histories.correct, histories.item, histories.item_code >= 0)
        tags = (histories.first_tag, histories.skill)
        _run(self.cells.records, rows + tags, tuple(places), tuple(start), order, new, readings)
        return readings

    def now(self, places: np.ndarray) -> np.ndarray:
        """The RATINGs at these places, as they are now."""
        return self.cells.records[places, AFTER]


@njit(cache=True, nogil=True, error_model="numpy")
def _run(
    ratings: np.ndarray,
    rows: tuple,
    places: tuple,
    start: tuple,
    order: np.ndarray,
    new: np.ndarray,
    readings: np.ndarray,
) -> None:
    step, correct, item, has_item, first_tag, skill = rows
    skill_place, item_place, student_place, student_skill_place = places
    start_logit, kind_variance, skill_variance, item_variance, drift, elo_information = start
    terms = [(0, 0, 0.0, 0.0)]  # of a row's logit: (kind, place, weight, the variance that it starts with)
    for row in order:
        terms.clear()
        terms.append((OVERALL, 1, 1.0, kind_variance[OVERALL]))
        terms.append((STUDENT, student_place[row], 1.0, kind_variance[STUDENT]))
        if has_item[row]:
            terms.append((ITEM, item_place[row], 1.0, item_variance[item[row]]))
        share = 1 / (first_tag[row + 1] - first_tag[row])
        for tag in range(first_tag[row], first_tag[row + 1]):
            terms.append((SKILL, skill_place[tag], share, skill_variance[skill[tag]]))
            terms.append((STUDENT_SKILL, student_skill_place[tag], share, kind_variance[STUDENT_SKILL]))

        # The row is told how things stood before its step. The update starts from how they stand now.
        logit, logit_variance = start_logit[row], 0.0
        for kind, place, weight, start_variance in terms:
            now, reading = ratings[place, AFTER], readings[row, kind]
            seen = ratings[place, BEFORE] if now.step == step[row] else now
            reading.mean += weight * seen.mean
            reading.answers += weight * seen.answers
            logit += weight * now.mean
            logit_variance += weight**2 * (now.variance if now.answers else start_variance)
        if correct[row] < 0:
            continue

        expected = 1 / (1 + np.exp(-logit))
        residual, information = correct[row] - expected, expected * (1 - expected)
        damping = 1 / (1 + logit_variance * information)
        for kind, place, weight, start_variance in terms:
            if kind < STUDENT and not new[row]:
                continue
            rating = ratings[place, AFTER]
            if rating.step != step[row]:
                ratings[place, BEFORE] = rating
                rating.step = step[row]
            variance = rating.variance if rating.answers else start_variance
            if elo_information:
                rating.mean += weight * variance * residual
                rating.variance = variance / (1 + variance * elo_information)
            else:
                rating.mean += weight * variance * residual * damping
                rating.variance = variance - (weight * variance) ** 2 * information * damping + drift[kind]
            rating.answers += 1
