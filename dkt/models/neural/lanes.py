"""Students laid end to end in lanes, so that every batch has one shape and next to no padding."""

from collections.abc import Iterator
from dataclasses import dataclass

import numpy as np

from dkt import sorting
from dkt.models.histories import Histories, spans

Inputs = dict[str, np.ndarray]  # what a network is told about each row; every array starts with the same axes


@dataclass(frozen=True)
class Sequences:
    """Histories as a network reads them. The recurrence runs over the answers, and every row reads a state from it."""

    inputs: Inputs  # [rows, ...]
    answers: np.ndarray  # [answers] the rows that have a result
    lengths: np.ndarray  # [students] number of answers
    carries: np.ndarray  # [answers] false where the state starts anew
    reads: np.ndarray  # [rows] the last answer of the student's earlier steps, or -1

    @classmethod
    def of(
        cls, histories: Histories, inputs: Inputs, window: int | None, answered_before: np.ndarray | None = None
    ) -> Sequences:
        """`answered_before` [students] is for histories that go on from earlier ones."""
        answers = np.flatnonzero(histories.answered)
        starts = np.flatnonzero(sorting.starts(histories.student[answers]))
        lengths = np.diff(starts, append=len(answers))
        position = np.arange(len(answers)) - np.repeat(
            starts - (0 if answered_before is None else answered_before), lengths
        )
        step = sorting.starts(histories.step).cumsum()
        last = np.searchsorted(step[answers], step) - 1
        own = np.append(histories.student[answers], -1)[last] == histories.student
        return cls(inputs, answers, lengths, (position % window if window else position) > 0, np.where(own, last, -1))

    def shuffled(self, lanes: int, random: np.random.Generator) -> np.ndarray:
        """[steps, lanes] of answers, -1 for padding, for an epoch of training.

        The students are shuffled into one stream, which is cut into equal lanes. That wastes nothing however unequal
        they are, and the few students who straddle a cut are different ones in each epoch.
        """
        shuffled = random.permutation(len(self.lengths))
        stream = spans((self.lengths.cumsum() - self.lengths)[shuffled], self.lengths[shuffled])
        depth = -(-len(stream) // lanes)
        return np.pad(stream, (0, depth * lanes - len(stream)), constant_values=-1).reshape(lanes, depth).T

    def batches(self, grid: np.ndarray, steps: int) -> Iterator[Inputs]:
        """The grid's inputs, [steps, lanes, ...] at a time, and how they link up. There must be no questions."""
        for start, rows in zip(range(0, len(grid), steps), _chunks(grid, steps), strict=True):
            step = np.arange(steps)[:, None]
            source = step - (rows - self.reads[rows])  # the step of this batch whose output each row reads
            yield take(self.inputs, rows) | {
                "weight": (rows >= 0).astype(np.float32),
                "carries": self.carries[rows].astype(np.float32),
                "has_past": ((self.reads[rows] >= 0) & (start + source >= 0)).astype(np.float32),
                # 0 is the output that a quiz begun in an earlier batch reads; 1 is the last batch's last output.
                "source": np.maximum(source + 2, 0).astype(np.int32),
            }


def _chunks(rows: np.ndarray, size: int) -> Iterator[np.ndarray]:
    """Equal pieces along the first axis, the last one padded with -1."""
    for start in range(0, len(rows), size):
        chunk = np.full((size, *rows.shape[1:]), -1)
        chunk[: len(rows) - start] = rows[start : start + size]
        yield chunk


def take(inputs: Inputs, rows: np.ndarray) -> Inputs:
    return {name: values.take(rows, axis=0) for name, values in inputs.items()}


def skill_slots(histories: Histories, width: int = 1) -> np.ndarray:
    """[rows, at least width]: each row's skills, then -1."""
    if width == 1 and len(histories.skill) == len(histories):
        return histories.skill[:, None]
    slots = np.full((len(histories), max(width, histories.skill_count.max())), -1, np.int32)
    slots[histories.skill_row, np.arange(len(histories.skill)) - histories.skill_offsets[histories.skill_row]] = (
        histories.skill
    )
    return slots
