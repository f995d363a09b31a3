"""A student's running record: what they had done before each step."""

import numpy as np

from dkt import sorting
from dkt.models.histories import Histories


class RunningSums:
    """Running sums over each student's answers: on everything, on one skill, or on one item.

    An entry is a row, or one of its skills. An opportunity is a step at which the student answered on the topic. Sums
    are kept by opportunity and read through `before`, so an entry sees nothing of its own step, and questions leave no
    trace.
    """

    def __init__(self, histories: Histories, row: np.ndarray, topic: np.ndarray) -> None:
        order = np.argsort(topic.astype(np.int16) if topic.max() < 2**15 else topic, kind="stable")  # a radix sort
        rows, topic = row[order], topic[order]
        new_run = sorting.starts(topic, histories.student[rows])
        new_step = new_run | sorting.starts(histories.step[rows])
        run, step = new_run.cumsum(), new_step.cumsum()
        counted = np.flatnonzero(histories.answered[rows] & (topic >= 0))
        self._rows = rows[counted]
        self._starts = np.flatnonzero(sorting.starts(step[counted]))
        opportunities = counted[self._starts]

        # Opportunities are numbered from 1. Number 0 stands for "none yet", and its sums are zero.
        opens_run = sorting.starts(run[opportunities])
        self._opening = np.maximum.accumulate(np.where(opens_run, np.arange(len(opportunities)), 0))
        run_of = np.concatenate([[0], run[opportunities]])
        so_far = np.bincount(step[opportunities], minlength=step[-1] + 1).cumsum()
        # [entries] the last opportunity, without and with the entry's own step.
        self.before, self.after = np.empty((2, len(row)), np.intp)
        for last, opportunity in (self.before, so_far[step - 1]), (self.after, so_far[step]):
            last[order] = np.where(run_of[opportunity] == run, opportunity, 0)
        self.row = row  # [entries]
        self.opportunity_row = np.concatenate([[0], rows[opportunities]])  # [opportunities + 1] a row of that step

    @classmethod
    def overall(cls, histories: Histories) -> RunningSums:
        return cls(histories, np.arange(len(histories)), np.zeros(len(histories), np.int16))

    @classmethod
    def by_skill(cls, histories: Histories) -> RunningSums:
        return cls(histories, histories.skill_row, histories.skill_code)

    @classmethod
    def by_item(cls, histories: Histories) -> RunningSums:
        return cls(histories, np.arange(len(histories)), histories.item_code)

    def totals(self, values: np.ndarray) -> np.ndarray:
        """[k, rows] -> [k, opportunities]"""
        entries = values.take(self._rows, axis=1).astype(float)
        return np.add.reduceat(entries, self._starts, axis=1) if len(self._starts) < len(self._rows) else entries

    def sums(self, values: np.ndarray) -> np.ndarray:
        """[k, rows] -> [k, opportunities + 1]: running sums."""
        # One pass over all runs together, less what each run inherits from the one before it.
        sums = np.zeros((len(values), len(self._starts) + 1))
        np.cumsum(self.totals(values), axis=1, out=sums[:, 1:])
        sums[:, 1:] -= sums.take(self._opening, axis=1)
        return sums

    def rights_and_wrongs(self, histories: Histories) -> np.ndarray:
        """[2, entries] counts over earlier steps."""
        return self.sums(np.stack([histories.correct == 1, histories.correct == 0])).take(self.before, axis=1)
