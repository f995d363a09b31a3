"""How easy the saved model holds each skill and item to be, and so each question."""

from typing import NamedTuple

import numpy as np
from numba import njit

from dkt.models.encoder import Topics
from dkt.models.histories import Histories, combination_slots, combinations

LOG_ANSWERS = 0  # in an item's profile


class Easiness(NamedTuple):
    """Of each row, in logits."""

    logit: np.ndarray  # [rows] for an average student: the sum of the next two
    typical: np.ndarray  # [rows] of a typical item of its skills
    item_adds: np.ndarray  # [rows] what its own item adds to that
    item_seen: np.ndarray  # [rows] whether the estimate rests on any answer to the item
    profile: np.ndarray  # [rows, features] how the item is used


class Estimates(NamedTuple):
    """In logits. Slot 0 holds what to expect of an id that was never seen."""

    skill_easiness: np.ndarray  # [2, skill slots] the skill's own easiness, and what a typical item of it adds
    combinations: np.ndarray  # the sorted hashes of the sets of skills that were asked together
    combination_easiness: np.ndarray  # [combination slots] what asking these skills together adds
    item_easiness: np.ndarray  # [features, item slots] what the item adds, and then the rest of its profile
    item_seen: np.ndarray  # [item slots]
    # How far each estimate may be off, which is how readily further answers move it.
    kind_variance: np.ndarray  # [kinds of rating]
    skill_variance: np.ndarray  # [skill slots]
    item_variance: np.ndarray  # [item slots]

    @classmethod
    def of(cls, tables: dict[str, np.ndarray]) -> Estimates:
        return cls(*(tables[name] for name in cls._fields))

    def of_rows(self, rows: Histories | Topics) -> Easiness:
        together = np.zeros(len(rows.item), np.float32)
        if len(rows.skill) > len(rows.item):
            slots = combination_slots(combinations(rows.skill, rows.skill_count), self.combinations)
            together = self.combination_easiness[slots]
        topics = rows.item, rows.item_code, rows.skill_count, rows.skill, together
        return Easiness(*_of_rows(self.skill_easiness, self.item_easiness, self.item_seen, *topics))


@njit(cache=True, nogil=True, error_model="numpy")
def _of_rows(
    skill_easiness: np.ndarray,
    item_easiness: np.ndarray,
    item_seen: np.ndarray,
    item: np.ndarray,
    item_code: np.ndarray,
    skill_count: np.ndarray,
    skill: np.ndarray,
    together: np.ndarray,
) -> tuple:
    logit, typical, item_adds = np.empty(len(item)), np.empty(len(item)), np.empty(len(item))
    seen, profile = np.empty(len(item), np.bool_), np.empty((len(item), len(item_easiness) - 1), np.float32)
    skill_offsets = 0
    for row, count in enumerate(skill_count):
        own = typical_adds = 0.0
        for slot in skill[skill_offsets : skill_offsets + count]:
            own += skill_easiness[0, slot] / count
            typical_adds += skill_easiness[1, slot] / count
        skill_offsets += count
        seen[row] = item_seen[item[row]] and item_code[row] >= 0
        typical[row] = own + typical_adds + together[row]
        item_adds[row] = item_easiness[0, item[row]] - typical_adds if seen[row] else 0.0
        logit[row] = typical[row] + item_adds[row]
        for feature in range(profile.shape[1]):
            profile[row, feature] = item_easiness[1 + feature, item[row]]
    return logit, typical, item_adds, seen, profile
