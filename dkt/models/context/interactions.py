"""The last correction of a live prediction: small effects of one item, skill or student, each learned as it shows.

An effect has a mean and a variance, and is updated as a rating is. All start at zero.
"""

import numpy as np
from numba import njit

from dkt.models.cells import AFTER, Cells, as_of, find, to_write
from dkt.models.context.features import STUDENT_FEATURES, Features
from dkt.models.histories import Histories
from dkt.models.live import NEW
from dkt.models.ratings import RATING, Readings, update

DAY = 86_400
LAST_RESIDUAL = STUDENT_FEATURES.index("overall_last")
EFFECTS, SHARED = 5, 3  # the first three belong to no student


class Interactions:
    def __init__(self) -> None:
        self.shared = Cells(RATING)
        self.put_students_aside()

    def put_students_aside(self) -> None:
        self.own = Cells(RATING)

    def run(
        self, logit: np.ndarray, rows: Histories, news: np.ndarray, readings: Readings, features: Features
    ) -> np.ndarray:
        """[rows] the probabilities. It corrects those that are NEW, and learns from those of them with a result."""
        self.shared.make_room(SHARED * len(rows))
        self.own.make_room((EFFECTS - SHARED) * len(rows))
        cells = self.shared.records, self.shared.places, self.own.records, self.own.places
        codes = rows.student, rows.item_code, rows.skill_code, rows.skill_offsets
        about = rows.step, rows.correct, rows.time, news, readings.ability, readings.easiness, features.before
        return _run(*cells, logit, codes, about)


@njit(cache=True, nogil=True, error_model="numpy")
def _run(
    shared: np.ndarray,
    shared_places: dict,
    own: np.ndarray,
    own_places: dict,
    logit: np.ndarray,
    codes: tuple,
    rows: tuple,
) -> np.ndarray:
    students, items, skills, skill_offsets = codes
    step, correct, time, news, ability, easiness, before = rows
    probability, places, variances = 1 / (1 + np.exp(-logit)), np.empty(EFFECTS, np.int64), np.empty(EFFECTS)
    for row in range(len(logit)):
        if news[row] != NEW:
            continue
        student, item, has_item, timed = students[row], items[row], 1.0 * (items[row] >= 0), np.isfinite(time[row])
        went_well, day = int(before[row, LAST_RESIDUAL] > 0), int(time[row] // DAY if timed else 0)
        effects = (  # whose it is, on what, what it is multiplied by, and its prior variance
            (item, 0, has_item * ability[row], 0.05),  # how sharply an item tells strong students from weak
            (skills[skill_offsets[row]], 0, ability[row], 0.03),  # the same for a skill
            (item, went_well, has_item, 0.05),  # an item that builds on the one before
            (student, day, 1.0 * timed, 0.03),  # a student's good or bad day
            (student, 0, easiness[row], 0.02),  # how much the difficulty matters to a student
        )
        # The row is told how things stood before its step. The update starts from how they stand now.
        told, current, logit_variance = logit[row], logit[row], 0.0
        for kind, (owner, topic, factor, prior_variance) in enumerate(effects):
            places[kind] = find(shared_places if kind < SHARED else own_places, kind, owner, topic, correct[row] >= 0)
            records = shared if kind < SHARED else own
            now = records[places[kind], AFTER]
            told += factor * as_of(records, places[kind], step[row]).mean
            current += factor * now.mean
            variances[kind] = now.variance if now.answers else prior_variance
            logit_variance += factor**2 * variances[kind]
        probability[row] = 1 / (1 + np.exp(-told))
        if correct[row] < 0:
            continue

        expected = 1 / (1 + np.exp(-current))
        residual, information = correct[row] - expected, expected * (1 - expected)
        for kind, (_, _, factor, _) in enumerate(effects):
            effect = to_write(shared if kind < SHARED else own, places[kind], step[row])
            update(effect, variances[kind], factor, residual, information, logit_variance)
    return probability
