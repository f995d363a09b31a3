"""Spotting copies of answers that were not merged, from which a model would learn to repeat an earlier result."""

import numpy as np

from dkt.ingest.clean.rows import ABSENT, LAST, Rows
from dkt.ingest.findings import Findings
from dkt.ingest.times import SECOND
from dkt.sorting import groups, in_company, sort_order, starts

FEWEST, MOST = 40, 100_000  # answers looked at
# In honest tutoring logs under 1% of wrong answers lie in a run of 30 on one skill; in ASSISTments' faulty one, 18%.
LONG_RUN, SHARE_IN_LONG_RUNS = 30, 0.08
ECHO = 0.06
STRETCH = 20  # answers


def looks_leaky(rows: Rows, order: np.ndarray, step: np.ndarray, findings: Findings) -> bool:
    if len(order) < FEWEST:
        return False
    sample = np.flatnonzero((rows.student[order] % (len(order) // MOST + 1) == 0) & (rows.correct[order] != ABSENT))
    answers, step = rows.take(order[sample[: 2 * MOST]]), step[sample[: 2 * MOST]]
    # Answers that share a step cannot leak into each other, so one stands for them all.
    steps = answers.take(starts(answers.student, step))
    signs = {
        "an item that is answered again always has the same result": _items_repeat(answers, step),
        "answers a moment apart always have the same result": _moments_repeat(steps),
        "wrong answers come in very long runs": _has_long_runs(steps),
        "results repeat from row to row": _echoes(steps),
        "stretches of students' histories come twice": _stretches_repeat(steps),
    }
    if sign := next((sign for sign, seen in signs.items() if seen), None):
        findings.inform(
            "leak",
            f"The data looks leaky: {sign}, as when an answer takes several rows. A model can read the result off the "
            "earlier row, so its scores are too high and it is never registered. Name a column that identifies each "
            "answer with --column order=NAME, or remove the copies.",
        )
    return sign is not None


def _items_repeat(rows: Rows, step: np.ndarray) -> bool:
    order = sort_order(rows.student, rows.item)
    again = ~starts(rows.student[order], rows.item[order]) & starts(step[order]) & (rows.item[order] != ABSENT)
    return _never_differ(rows.correct[order], again)


def _moments_repeat(rows: Rows) -> bool:
    soon = (rows.time != LAST) & (np.abs(rows.time - np.roll(rows.time, 1)) <= 2 * SECOND)
    return _never_differ(rows.correct, ~starts(rows.student) & soon)


def _never_differ(correct: np.ndarray, again: np.ndarray) -> bool:
    """Whether these answers are many, and all but copy the one before. In practice, a wrong answer is often mended."""
    before, after = np.roll(correct, 1)[again], correct[again]
    if len(after) < len(correct) / 25 or np.count_nonzero(before == 0) < 15 or not before.any():
        return False
    return bool(after[before == 0].mean() < 0.05 and after[before == 1].mean() > 0.95)


def _has_long_runs(rows: Rows) -> bool:
    start = np.flatnonzero(starts(rows.student, rows.skills, rows.correct))
    length = np.diff(start, append=len(rows))[rows.correct[start] == 0]
    long = length[length >= LONG_RUN]
    return len(long) >= 5 and bool(long.sum() > SHARE_IN_LONG_RUNS * length.sum())


def _echoes(rows: Rows) -> bool:
    """A result tells hardly more about the next than about the one after, and one often stands alone among others."""
    third = np.flatnonzero(rows.student[2:] == rows.student[:-2]) + 2
    if len(third) < FEWEST:
        return False
    this, last, before_last = (rows.correct[third - back] for back in range(3))
    changed = last != before_last
    if changed.sum() >= FEWEST and (this != last)[changed].mean() < 0.1:
        return True
    # Quick learners echo too: a skill that is learned begins a run of right answers, and the next one of wrong.
    learned = max(np.mean((this - last) * (rows.skills[third] == rows.skills[third - 1])), 0)
    echo = np.mean(this == last) - np.mean(this == before_last) - 2 * learned
    return bool(echo > ECHO + 2.5 / np.sqrt(len(third)))


def _stretches_repeat(rows: Rows) -> bool:
    """As when cumulative exports are joined, each with ids of its own. Only mixed results are too rare for chance."""
    if len(rows) < 2 * STRETCH:
        return False
    results = np.convolve(rows.correct.astype(float), 2.0 ** np.arange(STRETCH), "valid").astype(np.int64)
    student = rows.student[: len(results)]
    mixed = (np.bitwise_count(results ^ (results >> 1)) >= 7) & (student == rows.student[STRETCH - 1 :])
    if mixed.sum() < FEWEST:
        return False
    stretch = np.sort(groups(student[mixed], rows.skills[: len(results)][mixed], results[mixed]))
    return bool(in_company(starts(stretch)).mean() > 0.1)
