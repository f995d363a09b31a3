"""Attention over a student's recent answers: how each earlier item bears on the one that is asked.

For a pair of common items, training counts how students fared on the second after meeting the first, and how far
their result on the first carried over. Any two items are also related by how close their ids are.
"""

from typing import NamedTuple

import numpy as np
from numba import njit

from dkt.models.histories import Histories

WINDOW, NEAR = 128, 4  # answers back
LAG_WEIGHTS = np.arange(1, WINDOW + 1, dtype=np.float32) ** -0.25
MOST_PAIRED, FEWEST_ANSWERS = 2048, 8  # items, and the training answers that each needs
UNIT = 0.01  # of a pair's effects, which are kept as bytes
ID_SPAN = 6  # ids this many places apart count half
UNRANKED = -1e9

# What a question is told. The first four are sums of a pair's effects, which are kept in this order.
FEATURES = ("met_just_now", "met_lately", "carried_just_now", "carried_lately", "similar_ids", "similar_id_answers")
MET_NEAR, MET, CARRIED_NEAR, CARRIED, SIMILAR, SIMILAR_ANSWERS = range(len(FEATURES))
EFFECTS = 4

# A student's last answers that had an item, the latest first.
RECENT = np.dtype(
    [
        ("step", np.int64),  # the last that added to it
        ("count", np.int64),
        ("rank", np.float32, WINDOW),
        ("residual", np.float32, WINDOW),
        ("pair_slot", np.int16, WINDOW),
    ]
)


class Relations(NamedTuple):
    item_ranks: np.ndarray  # [item slots] each id's place, where shorter ids come first as numbers do
    pair_slots: np.ndarray  # [item slots] 0 for an item that is in no pair
    pair_effects: np.ndarray  # [asked, earlier, EFFECTS] by pair slot

    @classmethod
    def of(cls, tables: dict[str, np.ndarray]) -> Relations:
        return cls(*(tables[name] for name in cls._fields))

    @classmethod
    def unfitted(cls, items: list[str], answers: np.ndarray) -> Relations:
        """From the sorted ids, and the number of answers in each item slot."""
        ranks = np.argsort(np.argsort([0, *map(len, items)], kind="stable")).astype(np.int32)
        slots = commonest(answers, MOST_PAIRED, FEWEST_ANSWERS)
        return cls(ranks, slots, np.zeros((slots.max() + 1, slots.max() + 1, EFFECTS), np.int8))

    def fitted(self, train: Histories, used: np.ndarray, for_anyone: np.ndarray, for_student: np.ndarray) -> Relations:
        """From the `used` rows, given their probabilities for an average student and for their own."""
        rows = np.flatnonzero(used & (train.item > 0))
        slot, student, step = self.pair_slots[train.item[rows]], train.student[rows], train.step[rows]
        by_slot = np.argsort(slot, kind="stable")
        # Each row looks back from the start of its step, and no further than its student's first answer.
        stop = np.searchsorted(step, step)
        start = np.maximum(np.searchsorted(student, student), stop - WINDOW)
        correct, expected = train.correct[rows], for_student[rows]
        results = correct - for_anyone[rows], correct - expected, expected * (1 - expected)
        first_of_slot = np.searchsorted(slot[by_slot], np.arange(len(self.pair_effects) + 1))
        return self._replace(pair_effects=_pair_effects(slot, by_slot, first_of_slot, start, stop, *results))


def commonest(answers: np.ndarray, most: int, fewest_answers: int) -> np.ndarray:
    """[item slots] a place from 1 for each of the items with most answers, and 0 for the others."""
    common = np.argsort(-answers, kind="stable")[:most]
    slots = np.zeros(len(answers), np.int32)
    slots[common] = np.arange(1, len(common) + 1) * (answers[common] >= fewest_answers)
    return slots


@njit(cache=True, nogil=True, error_model="numpy")
def _pair_effects(
    slot: np.ndarray,
    by_slot: np.ndarray,
    first_of_slot: np.ndarray,
    start: np.ndarray,
    stop: np.ndarray,
    residual: np.ndarray,
    unexplained: np.ndarray,
    information: np.ndarray,
) -> np.ndarray:
    """Each effect is a ridge regression of what the item response model leaves unexplained, on that effect's input."""
    slots = len(first_of_slot) - 1
    effects = np.zeros((slots, slots, EFFECTS), np.int8)
    for asked in range(1, slots):
        score, precision = np.zeros((slots, EFFECTS), np.float32), np.zeros((slots, EFFECTS), np.float32)
        for row in by_slot[first_of_slot[asked] : first_of_slot[asked + 1]]:
            for lag in range(stop[row] - start[row]):
                earlier = stop[row] - 1 - lag
                for effect, value in enumerate(_inputs(lag, residual[earlier])):
                    score[slot[earlier], effect] += unexplained[row] * value
                    precision[slot[earlier], effect] += information[row] * value * value
        for other in range(1, slots):
            if not precision[other, MET]:
                continue
            for effect, ridge in enumerate((3, 3, 2, 2)):
                size = score[other, effect] / (precision[other, effect] + ridge)
                if effect == CARRIED:  # few pairs truly carry over, so only one that stands out from chance counts
                    z = score[other, effect] / np.sqrt(precision[other, effect] + 0.1)
                    size /= 1 + np.exp(3 - 0.4 * z * abs(z))
                effects[asked, other, effect] = min(max(np.rint(size / UNIT), -127), 127)
        effects[asked, asked, CARRIED_NEAR:] = 0  # the item's own tally tells that
    return effects


@njit(cache=True, inline="always")
def _inputs(lag: int, residual: np.float32) -> tuple:
    """What an earlier answer multiplies each of a pair's effects by."""
    near, weight = np.float32(lag < NEAR), LAG_WEIGHTS[lag]
    return near, weight, near * residual, weight * residual


@njit(cache=True, fastmath=True, error_model="numpy")
def attend(out: np.ndarray, recent: np.record, item: int, relations: tuple) -> None:
    """Fill in FEATURES for a question on the item in this slot."""
    ranks, pair_slots, pair_effects = relations
    if pair_slots[item]:
        effects = pair_effects[pair_slots[item]]
        for lag in range(recent.count):
            for effect, value in enumerate(_inputs(lag, recent.residual[lag])):
                out[effect] += value * np.float32(UNIT) * effects[recent.pair_slot[lag], effect]
    if item:
        total = answers = np.float32(0)
        for lag in range(recent.count):
            distance = (recent.rank[lag] - np.float32(ranks[item])) / np.float32(ID_SPAN)
            weight = np.float32(1) / (np.float32(1) + distance * distance)
            total += weight * recent.residual[lag]
            answers += weight
        out[SIMILAR], out[SIMILAR_ANSWERS] = total / (0.2 * answers + 0.5), np.log1p(answers)


@njit(cache=True)
def remember(recent: np.record, item: int, residual: float, relations: tuple) -> None:
    ranks, pair_slots, _ = relations
    recent.count = min(recent.count + 1, WINDOW)
    _push(recent.rank, ranks[item] if item else UNRANKED)
    _push(recent.residual, residual)
    _push(recent.pair_slot, pair_slots[item])


@njit(cache=True)
def _push(values: np.ndarray, latest: float) -> None:
    for place in range(WINDOW - 1, 0, -1):
        values[place] = values[place - 1]
    values[0] = latest
