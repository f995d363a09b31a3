"""The answers that a course's last retraining saw, as hashes, by which the next one knows what has come since."""

import shutil
from collections.abc import Iterator, Sequence
from contextlib import contextmanager
from dataclasses import dataclass
from datetime import datetime
from pathlib import Path

import numpy as np
import pandas as pd
import pyarrow.compute as pc

from dkt import sorting
from dkt.answers import codes
from dkt.files import atomic_write
from dkt.models.histories import spans
from dkt.partitions import PARTITION_ROWS, Partitions
from dkt.progress import with_progress
from tasks.cache import Output
from tasks.runtime.home import folder, scratch


@dataclass(frozen=True)
class Arrivals:
    arrived: list[np.ndarray]  # for each partition, [rows] whether the answer has come since
    earlier: int  # how many answers there were


@contextmanager
def renewed(name: str, answers: Partitions) -> Iterator[Arrivals]:
    """Which of these answers are new. If the block succeeds, they are what has been seen from then on."""
    from dkt.evaluation import changes

    earlier, arrived, start = _Earlier(_load(name)), [], 0
    with scratch() as temporary:
        now = np.lib.format.open_memmap(temporary / "answers.npy", "w+", np.uint64, (2, sum(map(len, answers))))
        for part in with_progress(answers, "Finding new answers", len(answers)):
            student, ids = codes(part["student"])
            students, theirs = _hashes(ids.to_numpy(zero_copy_only=False)), changes.fingerprints(part)
            arrived.append(~pd.Series(theirs).isin(earlier.of(students)).to_numpy())
            now[:, start : start + len(part)], start = (theirs, students[student]), start + len(part)
        now.flush()
        yield Arrivals(arrived, earlier.seen.shape[1])
        with atomic_write(_path(name)) as partial:
            shutil.move(temporary / "answers.npy", partial)


class _Earlier:
    """Finds some students' fingerprints in the file without reading the others'. A student's are side by side."""

    def __init__(self, seen: np.ndarray) -> None:
        self.seen = seen
        pieces = range(0, seen.shape[1] if len(seen) == 2 else 0, PARTITION_ROWS)
        starts = [first + np.flatnonzero(sorting.starts(seen[1, first : first + PARTITION_ROWS])) for first in pieces]
        self.bounds = np.concatenate([*starts, [seen.shape[1]]])  # of the runs of one student
        self.students = seen[-1, self.bounds[:-1]]

    def of(self, students: np.ndarray) -> np.ndarray:
        if len(self.seen) == 1:  # the first release did not note whose each answer is
            return self.seen[0]
        runs = np.flatnonzero(np.isin(self.students, students))
        return self.seen[0, spans(self.bounds[runs], np.diff(self.bounds)[runs])]


def fingerprints(name: str) -> np.ndarray:
    return _load(name)[0]


def newest_answer(cleaned: Output) -> datetime | None:
    times = Partitions.read(cleaned.folder / "answers.parquet", ["time"])
    return max(filter(None, (pc.max(part["time"]).as_py() for part in times)), default=None)


def forget(name: str, students: Sequence[str]) -> np.ndarray:
    """Remove the students' answers, and return how many each had."""
    seen = _load(name)
    if len(seen) == 1:  # the first release did not note whose each answer is
        _path(name).unlink(missing_ok=True)
        return np.zeros(len(students), int)
    theirs = seen[1] == _hashes(np.array(students, object))[:, None]
    with atomic_write(_path(name)) as partial:
        np.save(partial, seen[:, ~theirs.any(axis=0)])
    return theirs.sum(axis=1)


def _hashes(students: np.ndarray) -> np.ndarray:
    return pd.util.hash_array(students)


def _load(name: str) -> np.ndarray:
    """[2, answers]: each answer's fingerprint, and its student's hash."""
    try:
        return np.atleast_2d(np.load(_path(name), mmap_mode="r"))
    except OSError, EOFError, ValueError:
        return np.empty((1, 0), np.uint64)


def _path(name: str) -> Path:
    return folder("retraining", name) / "answers.npy"
