"""Spotting copies of answers that cannot be removed, from which a model would learn to repeat the last result."""

import numpy as np

from dkt.ingest.clean.rows import LAST, Rows
from dkt.ingest.options import ReadOptions
from dkt.sorting import starts

FEWEST, MOST = 500, 1_000_000  # answers looked at
# In honest tutoring logs under 1% of wrong answers lie in a run of 30 on one skill; in ASSISTments' faulty one, 18%.
LONG_RUN, SHARE_IN_LONG_RUNS = 30, 0.08
# A result tells hardly more about the next than about the one after, unless the next is its copy.
ECHO = 0.08


def looks_leaky(rows: Rows, order: np.ndarray, step: np.ndarray, options: ReadOptions, notes: list[str]) -> bool:
    has_ids = bool((rows.event != LAST).all())
    if len(order) < FEWEST or (has_ids and not options.as_published):
        return False
    # Answers that share a step cannot leak into each other.
    order = order[:MOST][starts(rows.student[order[:MOST]], step[:MOST])]
    student, skills, correct = rows.student[order], rows.skills[order], rows.correct[order]
    timed = not options.as_published and (rows.time != LAST).all()
    if timed or not (_has_long_runs(student, skills, correct) or _echoes(student, correct)):
        return False
    cause = "Rows were not merged, and the data looks" if has_ids else "The data has no event ids and looks"
    notes.append(
        f"{cause} leaky: results repeat from row to row as they do when answers are copied. "
        "A model can read those off the row before, so its scores will be too high."
    )
    return True


def _has_long_runs(student: np.ndarray, skills: np.ndarray, correct: np.ndarray) -> bool:
    start = np.flatnonzero(starts(student, skills, correct))
    length = np.diff(start, append=len(student))[correct[start] == 0]
    long = length[length >= LONG_RUN]
    return len(long) >= 5 and bool(long.sum() > SHARE_IN_LONG_RUNS * length.sum())


def _echoes(student: np.ndarray, correct: np.ndarray) -> bool:
    third = np.flatnonzero((student[2:] == student[:-2]) & (correct[2:] >= 0)) + 2
    if len(third) < FEWEST:
        return False
    last, before_last = (np.mean(correct[third] == correct[third - back]) for back in (1, 2))
    return bool(last - before_last > ECHO + 1 / np.sqrt(len(third)))
