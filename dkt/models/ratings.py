"""Ratings that move with every answer. Five of them add up to the logit of a right one.

Each is a mean and a variance. An answer moves a mean in proportion to its variance, and shrinks the variance, which a
little drift then restores: an extended Kalman filter that ignores covariances. Elo is the same with a simpler step.
"""

from typing import Any, NamedTuple

import numpy as np
from numba import njit

from dkt.models.cells import AFTER, Cells, as_of, find, to_write
from dkt.models.histories import Histories
from dkt.models.live import IN_MODEL, NEW

# The kinds of rating. The first three are shared by all students, and say how easy the question is.
OVERALL, SKILL, ITEM, STUDENT, STUDENT_SKILL = KINDS = range(5)

# `step` is the last one that wrote to the rating.
RATING = np.dtype([("mean", np.float64), ("variance", np.float64), ("answers", np.float64), ("step", np.int64)])


class Start(NamedTuple):
    """How sure a model was before these answers. The ratings' means count from what it believed."""

    kind_variance: np.ndarray  # [kinds] for those kinds that are not in the next two
    skill_variance: np.ndarray  # [skill slots]
    item_variance: np.ndarray  # [item slots]
    drift: np.ndarray  # [kinds] the variance that each answer adds
    elo_information: float = 0.0  # if set, what every answer adds to a rating's precision, whatever was expected


class Readings(NamedTuple):
    """What each row finds in the ratings, before its step."""

    means: np.ndarray  # [rows, kinds] averaged over its skills
    easiness: np.ndarray  # [rows] the logit for an average student: the saved one, and the shared ratings
    ability: np.ndarray  # [rows] the student's own ratings
    item_answers: np.ndarray  # [rows] how many answers have moved the item's rating


class Ratings:
    def __init__(self) -> None:
        self.shared = Cells(RATING)
        self.put_students_aside()

    def put_students_aside(self) -> None:
        self.own = Cells(RATING)

    def run(self, rows: Histories, saved_easiness: np.ndarray, start: Start, news: np.ndarray) -> Readings:
        """Read and then update the ratings, row by row.

        Every answer moves its student's ratings. Only one that is NEW moves the shared ones, and one that is IN_MODEL
        does not even read them, so it counts the same whenever it is given.
        """
        self.shared.make_room(1 + len(rows) + len(rows.skill))
        self.own.make_room(len(rows) + len(rows.skill))
        cells = self.shared.records, self.shared.places, self.own.records, self.own.places
        about = rows.student, rows.step, rows.correct, rows.item, rows.item_code, saved_easiness, news
        return Readings(*_run(*cells, about, (rows.skill_offsets, rows.skill, rows.skill_code), tuple(start)))

    def of(self, kind: int, codes: np.ndarray) -> np.ndarray:
        """The RATINGs of these skills or items, as they are now."""
        return self.shared.records[_places(self.shared.places, kind, codes), AFTER]


@njit(cache=True, error_model="numpy")
def update(
    rating: Any, variance: float, weight: float, residual: float, information: float, logit_variance: float
) -> None:
    """The Kalman step of a rating that adds `weight` times its mean to an answer's logit."""
    gain = weight * variance / (1 + logit_variance * information)
    rating.mean += gain * residual
    rating.variance = variance - gain * weight * variance * information
    rating.answers += 1


@njit(cache=True)
def _places(places: dict, kind: int, codes: np.ndarray) -> np.ndarray:
    return np.array([find(places, kind, 0, code, False) for code in codes], np.int64)


@njit(cache=True, nogil=True, error_model="numpy")
def _run(
    shared: np.ndarray,
    shared_places: dict,
    own: np.ndarray,
    own_places: dict,
    rows: tuple,
    entries: tuple,
    start: tuple,
) -> tuple:
    student, step, correct, item, item_code, saved_easiness, news = rows
    skill_offsets, skill, skill_code = entries
    kind_variance, skill_variance, item_variance, drift, elo_information = start
    means, item_answers = np.zeros((len(step), len(drift))), np.zeros(len(step))
    easiness, ability = saved_easiness.astype(np.float64), np.zeros(len(step))
    terms = [(0, 0, 0.0, 0.0)]  # of a row's logit: (kind, place, weight, the variance that it starts with)
    for row in range(len(step)):
        answered, shares = correct[row] >= 0, news[row] != IN_MODEL
        teaches = answered and news[row] == NEW
        terms.clear()
        place = find(shared_places, OVERALL, 0, 0, teaches) if shares else 0
        terms.append((OVERALL, place, 1.0, kind_variance[OVERALL]))
        terms.append((STUDENT, find(own_places, STUDENT, student[row], 0, answered), 1.0, kind_variance[STUDENT]))
        if item_code[row] >= 0:
            place = find(shared_places, ITEM, 0, item_code[row], teaches) if shares else 0
            terms.append((ITEM, place, 1.0, item_variance[item[row]]))
        weight = 1 / (skill_offsets[row + 1] - skill_offsets[row])
        for entry in range(skill_offsets[row], skill_offsets[row + 1]):
            place = find(shared_places, SKILL, 0, skill_code[entry], teaches) if shares else 0
            terms.append((SKILL, place, weight, skill_variance[skill[entry]]))
            place = find(own_places, STUDENT_SKILL, student[row], skill_code[entry], answered)
            terms.append((STUDENT_SKILL, place, weight, kind_variance[STUDENT_SKILL]))

        # The row is told how things stood before its step. The update starts from how they stand now.
        logit, logit_variance = easiness[row], 0.0
        for kind, place, weight, start_variance in terms:
            records = shared if kind < STUDENT else own
            now, told = records[place, AFTER], as_of(records, place, step[row])
            means[row, kind] += weight * told.mean
            (easiness if kind < STUDENT else ability)[row] += weight * told.mean
            if kind == ITEM:
                item_answers[row] = told.answers
            logit += weight * now.mean
            logit_variance += weight**2 * (now.variance if now.answers else start_variance)
        if not answered:
            continue

        expected = 1 / (1 + np.exp(-logit))
        residual, information = correct[row] - expected, expected * (1 - expected)
        for kind, place, weight, start_variance in terms:
            if kind < STUDENT and not teaches:
                continue
            rating = to_write(shared if kind < STUDENT else own, place, step[row])
            variance = rating.variance if rating.answers else start_variance
            if elo_information:
                rating.mean += weight * variance * residual
                rating.variance = variance / (1 + variance * elo_information)
                rating.answers += 1
            else:
                update(rating, variance, weight, residual, information, logit_variance)
                rating.variance += drift[kind]
    return means, easiness, ability, item_answers
