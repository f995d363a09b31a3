"""Students into train, validation and test, by a salted hash of their id."""

from dataclasses import dataclass
from functools import partial

import numpy as np
import pyarrow as pa
import pyarrow.compute as pc

from dkt.answers import codes
from dkt.errors import BadInput
from dkt.models import twins
from dkt.partitions import Partitions, id_hashes
from dkt.progress import with_progress

SIDES = ("train", "validation", "test")
TRAIN, VALIDATION, TEST = range(3)
SALT = b"dkt-split"
ALL_THREE = "The split column must say train, validation or test in every row, and use all three."


@dataclass(frozen=True)
class Split:
    train: pa.Table
    validation: pa.Table
    test: pa.Table
    named: bool  # whether a column gave the sides


@dataclass(frozen=True)
class Assignment:
    """The side of each student. They come partition by partition, and within one as they first appear."""

    answers: Partitions
    students: pa.ChunkedArray  # a chunk for each partition
    sides: np.ndarray  # [students]
    named: bool
    test_twins: np.ndarray  # [students] tested, yet with a twin in training, as only a named split allows

    def side(self, name: str) -> Partitions:
        by_partition = np.split(self.sides == SIDES.index(name), np.cumsum([*map(len, self.students.chunks)])[:-1])
        chosen = [(number, students) for number, students in enumerate(by_partition) if students.any()]
        return Partitions([partial(self._answers_of, *pair) for pair in chosen])

    def counts(self) -> dict[str, int]:
        return dict(zip(SIDES, np.bincount(self.sides).tolist(), strict=True))

    def _answers_of(self, number: int, students: np.ndarray) -> pa.Table:
        answers = self.answers[number]
        return answers.drop_columns(["split"] * self.named).filter(students[codes(answers["student"])[0]])


def positions(answers: pa.Table) -> np.ndarray:
    """Where each row's student falls between 0 and 1, whoever else is in the data."""
    student, ids = codes(answers["student"])
    return _position(ids)[student]


def split(answers: pa.Table, fold: int = 0, folds: int = 5) -> Split:
    """`assign`, for answers that stay in memory."""
    assignment = assign(Partitions.as_given(answers), fold, folds)
    train, validation, test = (assignment.side(name).joined() for name in SIDES)
    return Split(train, validation, test, assignment.named)


def assign(answers: Partitions, fold: int = 0, folds: int = 5) -> Assignment:
    """Test on the given fold and validate on a fifth of the rest: 64/16/20 by default. Twins stay together.

    A `split` column, which the table has only if the user named one, decides instead.
    """
    students, signatures, results, given = [], [], [], []
    for part in with_progress(answers, "Splitting", len(answers)):
        student, ids = codes(part["student"])
        correct = part["correct"].fill_null(-1).to_numpy()
        students.append(ids)
        signatures.append(twins.signatures(part))
        results.append([np.bincount(student, correct == result, len(ids)) for result in (0, 1)])
        if "split" in part.column_names:
            given.append(_named_sides(part["split"], student, len(ids)))
    person = twins.people(np.concatenate(signatures))
    if given:
        sides = np.concatenate(given)
        if set(np.unique(sides)) != {TRAIN, VALIDATION, TEST}:
            raise BadInput(ALL_THREE)
    else:
        position = np.ones(person.max(initial=-1) + 1)
        np.minimum.at(position, person, np.concatenate([_position(ids) for ids in students]))
        sides = _ranked_sides(position, fold, folds)[person]
    _check_results(np.concatenate(results, axis=1), sides)
    test_twins = (sides == TEST) & np.isin(person, person[sides == TRAIN])
    return Assignment(answers, pa.chunked_array(students), sides, bool(given), test_twins)


def about_twins(count: int) -> str:
    return (
        f"{count} test students have the same results on the same items as a training student, so they are probably "
        "the same people. The score on this split is too high. Without a split column, dkt keeps such twins together."
    )


def _position(ids: pa.Array) -> np.ndarray:
    return id_hashes(ids, SALT) / 2.0**64


def _check_results(results: np.ndarray, sides: np.ndarray) -> None:
    """`results` is [2, students], the numbers of wrong and right answers."""
    parts = {"The data": sides >= 0, "The training students": sides == TRAIN, "The test students": sides == TEST}
    for name, students in parts.items():
        wrongs, rights = results[:, students].sum(axis=1)
        if not (wrongs and rights):
            result = "right" if rights else "wrong"
            raise BadInput(f"{name}: every answer is {result}. A model needs both right and wrong answers.")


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
    if (side < 0).any():
        raise BadInput(ALL_THREE)
    if (sides[student] != side).any():
        raise BadInput("The split column puts a student on two sides, which would leak. Split by student.")
    return sides
