"""What is kept of one student's answers on one skill. One recurrence serves a whole history and a single answer."""

import numpy as np
from numba import njit

MOSTLY_RIGHT = 0.8  # a single answer has to be right, and a quiz may have one slip in five
EFFORT_HALF_LIFE = 7 * 86_400  # seconds

# All zeros for a skill that has not been tried.
TALLY = np.dtype(
    [
        ("attempts", np.int32),
        ("correct", np.int32),
        # The right answers in the latest run of mostly right steps, or minus the wrong ones in a run of other steps.
        ("streak", np.int32),
        # After a step with no right answer: the probability before it, which holds until there is a right answer.
        ("capped", np.bool_),
        ("ceiling", np.float64),
        ("effort", np.float64),  # the attempts, of which older ones count for less
        # Of the last step on the skill.
        ("time", np.float64),  # seconds, or -inf if unknown
        ("step", np.int32),
        ("step_attempts", np.int32),
        ("step_correct", np.int32),
        ("streak_before", np.int32),
    ]
)


@njit(cache=True, nogil=True)
def add(
    tallies: np.ndarray, cell: np.ndarray, step: np.ndarray, correct: np.ndarray, time: np.ndarray, before: np.ndarray
) -> np.ndarray:
    """Count each row in `tallies[cell]`, and return [rows] that tally just afterwards. A cell's steps come in order.

    `before` is the skill's probability just before the row's step. It is read only where the answer is wrong, and may
    be NaN. The order of the answers within a step changes nothing.
    """
    after = np.empty(len(cell), tallies.dtype)
    for row in range(len(cell)):
        tally = tallies[cell[row]]
        if tally.attempts == 0 or tally.step != step[row]:
            tally.step, tally.step_attempts, tally.step_correct, tally.streak_before = step[row], 0, 0, tally.streak
        if tally.attempts and tally.time > -np.inf:
            tally.effort *= 0.5 ** ((time[row] - tally.time) / EFFORT_HALF_LIFE)
        tally.effort += 1
        tally.time = time[row]
        tally.attempts += 1
        tally.correct += correct[row]
        tally.step_attempts += 1
        tally.step_correct += correct[row]

        if tally.step_correct >= MOSTLY_RIGHT * tally.step_attempts:
            tally.streak = max(tally.streak_before, 0) + tally.step_correct
        else:
            tally.streak = min(tally.streak_before, 0) - (tally.step_attempts - tally.step_correct)

        if tally.step_correct:
            tally.capped, tally.ceiling = False, 0.0
        elif not np.isnan(before[row]):
            tally.capped, tally.ceiling = True, min(before[row], tally.ceiling if tally.capped else 1.0)
        after[row] = tally
    return after


def capped(probability: np.ndarray, tallies: np.ndarray) -> np.ndarray:
    """A model may take a good quiz as a sign for all of its skills, but a wrong answer must not raise its own."""
    return np.minimum(probability, np.where(tallies["capped"], tallies["ceiling"], 1))
