"""The answers that a course's last retraining saw, as hashes, by which the next one knows what has come since."""

from collections.abc import Sequence
from datetime import datetime
from pathlib import Path

import numpy as np
import pandas as pd
import pyarrow as pa
import pyarrow.compute as pc

from dkt.answers import read_parquet
from dkt.files import atomic_write
from tasks.cache import Output
from tasks.runtime.home import folder


def fingerprints(name: str) -> np.ndarray:
    return _load(name)[0]


def save(name: str, fingerprints: np.ndarray, answers: pa.Table) -> None:
    _save(name, np.stack([fingerprints, _hashes(answers["student"].to_numpy())]))


def newest_answer(cleaned: Output) -> datetime | None:
    return pc.max(read_parquet(cleaned.folder / "answers.parquet", ["time"])["time"]).as_py()


def forget(name: str, students: Sequence[str]) -> np.ndarray:
    """Remove the students' answers, and return how many each had."""
    seen = _load(name)
    if len(seen) == 1:  # the first release did not note whose each answer is
        _path(name).unlink(missing_ok=True)
        return np.zeros(len(students), int)
    theirs = seen[1] == _hashes(np.array(students, object))[:, None]
    _save(name, seen[:, ~theirs.any(axis=0)])
    return theirs.sum(axis=1)


def _hashes(students: np.ndarray) -> np.ndarray:
    return pd.util.hash_array(students)


def _load(name: str) -> np.ndarray:
    """[2, answers]: each answer's fingerprint, and its student's hash."""
    try:
        return np.atleast_2d(np.load(_path(name)))
    except (OSError, EOFError, ValueError):
        return np.empty((1, 0), np.uint64)


def _save(name: str, seen: np.ndarray) -> None:
    with atomic_write(_path(name)) as partial:
        np.save(partial, seen)


def _path(name: str) -> Path:
    return folder("retraining", name) / "answers.npy"
