"""The state of a fit after its last finished epoch."""

import hashlib
import json
from dataclasses import asdict, dataclass
from pathlib import Path
from typing import Any

import numpy as np

from dkt.files import atomic_write
from dkt.models.base import DAMAGE, Epoch, read_arrays

FILE = "checkpoint.npz"


@dataclass(frozen=True)
class Checkpoint:
    """There is no random state to keep: each epoch draws from the seed and its own number."""

    history: list[Epoch]
    variables: list[np.ndarray]  # weights, the optimizer's state and the weights' averages
    best: list[np.ndarray]  # the best epoch's weights

    def write(self, folder: Path, fit: str) -> None:
        about = {"fit": fit, "history": [asdict(epoch) for epoch in self.history], "variables": len(self.variables)}
        arrays: list[Any] = [np.array(json.dumps(about)), *self.variables, *self.best]
        with atomic_write(folder / FILE) as partial:
            np.savez(partial, *arrays)

    @classmethod
    def read(cls, folder: Path, fit: str) -> Checkpoint | None:
        """None if there is none, if it is damaged, or if it belongs to another fit."""
        try:
            text, *arrays = read_arrays(folder / FILE).values()
            about = json.loads(str(text))
            if about["fit"] != fit:
                return None
            history = [Epoch(**epoch) for epoch in about["history"]]
            return cls(history, arrays[: about["variables"]], arrays[about["variables"] :])
        except DAMAGE:
            return None


def fingerprint(description: str, *arrays: np.ndarray) -> str:
    digest = hashlib.sha256(description.encode())
    for array in arrays:
        digest.update(np.ascontiguousarray(array).data)
    return digest.hexdigest()
