"""Running state: a record for each student, skill or item, or for each pair of them."""

from pathlib import Path
from typing import Any

import numpy as np
from numba import njit, types
from numba.typed import Dict

from dkt.models.compiled_cache import drop_stale

drop_stale(Path(__file__).parent)  # the compiled code that depends on other files all builds on this module

BEFORE, AFTER = 0, 1


class Cells:
    """A growing array of records, [cells, 2], that compiled code finds by whole-number keys.

    A cell is kept as it was BEFORE and AFTER the last step that wrote to it. The answers of that step read the first,
    and so never see each other's results. Cell 0 is never written, and stands for any key that has no cell.
    """

    def __init__(self, record: np.dtype) -> None:
        self.records = np.zeros((1, 2), record)
        self.places = _no_places()
        self._at_most = 1  # cells in use; counting them takes longer than this estimate

    def __len__(self) -> int:
        return _count(self.places)

    def make_room(self, cells: int) -> None:
        """Before a run that may add so many. Room that is never written takes no memory."""
        self._at_most += cells
        if self._at_most > len(self.records):
            used = self.records[: len(self) + 1]
            self._at_most = len(used) + cells
            if self._at_most * 5 // 4 > len(self.records):
                self.records = np.zeros((self._at_most * 2, 2), used.dtype)
                self.records[: len(used)] = used


@njit(cache=True)
def find(places: Dict, kind: int, owner: int, topic: int, add: bool) -> int:
    """A cell's place among the records. With `add`, a key that has no cell gets one. There are at most 8 kinds."""
    key = ((np.int64(owner) << 32) + topic) * 8 + kind
    if key in places:
        return places[key]
    if not add:
        return 0
    places[key] = len(places) + 1
    return len(places)


@njit(cache=True)
def as_of(records: np.ndarray, place: int, step: int) -> Any:
    """A cell without the answers of this step. Its record has a field `step`, the last that wrote to it."""
    return records[place, BEFORE if records[place, AFTER].step == step else AFTER]


@njit(cache=True)
def to_write(records: np.ndarray, place: int, step: int) -> Any:
    """A cell as it is now, for an answer of this step to change."""
    if records[place, AFTER].step != step:
        records[place, BEFORE] = records[place, AFTER]
        records[place, AFTER].step = step
    return records[place, AFTER]


@njit(cache=True)
def _no_places() -> Dict:
    return Dict.empty(types.int64, types.int64)


@njit(cache=True)
def _count(places: Dict) -> int:
    return len(places)
