"""Running state: a record for each student, skill or item, or for each pair of them."""

import numpy as np

BEFORE, AFTER = 0, 1


class Cells:
    """A growing array of records, [cells, 2], found by whole-number keys.

    A cell is kept as it was BEFORE and AFTER the last step that wrote to it. The answers of that step read the first,
    and so never see each other's results. Cell 0 is never written, and stands for any key that has no cell.
    """

    def __init__(self, record: np.dtype) -> None:
        self.records = np.zeros((1, 2), record)
        self._places: dict[int, int] = {}

    def find(self, keys: np.ndarray, add: bool) -> np.ndarray:
        """Each key's place in `records`. With `add`, a key that has no cell gets one."""
        places = self._places
        if not add:
            return np.array([places.get(key, 0) for key in keys.tolist()], np.int64)
        found = np.array([places.setdefault(key, len(places) + 1) for key in keys.tolist()], np.int64)
        if len(places) >= len(self.records):
            full, self.records = self.records, np.zeros((len(places) * 3 // 2 + 1, 2), self.records.dtype)
            self.records[: len(full)] = full
        return found


def pair(first: np.ndarray, second: np.ndarray) -> np.ndarray:
    """One key for two codes."""
    return (first.astype(np.int64) << 32) + second
