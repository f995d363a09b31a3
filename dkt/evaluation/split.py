"""Students into train, validation and test, by a salted hash of their id."""

import hashlib
from dataclasses import dataclass

import numpy as np
import pyarrow as pa
import pyarrow.compute as pc

from dkt.answers import codes
from dkt.errors import BadInput

SIDES = ("train", "validation", "test")
TRAIN, VALIDATION, TEST = range(3)
SALT = b"dkt-split"


@dataclass(frozen=True)
class Split:
    train: pa.Table
    validation: pa.Table
    test: pa.Table
    named: bool  # whether a column gave the sides


def positions(answers: pa.Table) -> np.ndarray:
    """Where each row's student falls between 0 and 1, whoever else is in the data."""
    student, ids = codes(answers["student"])
    return _hash(ids)[student]


def split(answers: pa.Table, fold: int = 0, folds: int = 5) -> Split:
    """Test on the given fold and validate on a fifth of the rest: 64/16/20 by default.

    A `split` column, which the table has only if the user named one, decides instead.
    """
    student, ids = codes(answers["student"])
    if named := "split" in answers.column_names:
        sides = _named_sides(answers["split"], student, len(ids))
        answers = answers.drop_columns("split")
    else:
        sides = _ranked_sides(_hash(ids), fold, folds)
    train, validation, test = (answers.filter(sides[student] == side) for side in range(3))
    for name, part in ("The data", answers), ("The training students", train), ("The test students", test):
        if pc.count_distinct(part["correct"]).as_py() < 2:
            result = "right" if pc.max(part["correct"]).as_py() else "wrong"
            raise BadInput(f"{name}: every answer is {result}. A model needs both right and wrong answers.")
    return Split(train, validation, test, named)


def _hash(ids: pa.Array) -> np.ndarray:
    digests = b"".join(hashlib.blake2b(id.encode(), digest_size=8, salt=SALT).digest() for id in ids.to_pylist())
    return np.frombuffer(digests, ">u8") / 2.0**64


def _ranked_sides(position: np.ndarray, fold: int, folds: int) -> np.ndarray:
    count = len(position)
    start, stop = count * fold // folds, count * (fold + 1) // folds
    validating = (count - (stop - start)) // 5
    if start == stop or not validating:
        raise BadInput(
            f"{count} students are too few to split into training, validation and test students: "
            f"it takes at least {max(folds, 5 + -(-5 // (folds - 1)) - (fold == 0))}."
        )
    ranked = np.argsort(position)
    sides = np.full(count, TRAIN, np.int8)
    sides[ranked[start:stop]] = TEST
    sides[np.roll(ranked, -stop)[:validating]] = VALIDATION
    return sides


def _named_sides(column: pa.ChunkedArray, student: np.ndarray, count: int) -> np.ndarray:
    side = pc.index_in(column, pa.array(SIDES)).fill_null(-1).to_numpy()
    sides = np.empty(count, np.int8)
    sides[student] = side
    if set(np.unique(side)) != {TRAIN, VALIDATION, TEST}:
        raise BadInput("The split column must say train, validation or test in every row, and use all three.")
    if (sides[student] != side).any():
        raise BadInput("The split column puts a student on two sides, which would leak. Split by student.")
    return sides
