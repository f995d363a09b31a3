"""Spotting copies of answers that were not merged, from which a model would learn to repeat an earlier result."""

from dataclasses import replace

import numpy as np
import pyarrow as pa

from dkt.ingest.clean.rows import ABSENT, LAST, Rows
from dkt.ingest.findings import Findings
from dkt.ingest.times import SECOND
from dkt.sorting import groups, occurrences, sort_order, starts

FEWEST, MOST = 40, 100_000  # answers looked at
# In honest tutoring logs under 1% of wrong answers lie in a run of 30 on one skill; in ASSISTments' faulty one, 18%.
LONG_RUN, SHARE_IN_LONG_RUNS = 30, 0.08
# By how much more often a result may match the one before it than the one before that.
LEAST_ECHO, ECHO, FAR_ECHO = 0.02, 0.06, 0.15
LAGS = range(2, 21)  # a quiz that is written out once for each skill has its copies this many rows apart
STRETCH, NEAR = 20, 500  # answers
MOMENTS = (2, 10, 60)  # seconds
# Among a thousand answers or more, agreement as of 5% of copies is seen if it is 4.5 standard errors above chance.
ENOUGH, LEAST_COPIED, SURE = 1000, 0.05, 4.5


def sample(rows: Rows, of: int) -> pa.Table:
    """Some students' answers, from one partition of so many rows in all."""
    chosen = (rows.student % (of // (5 * MOST) + 1) == 0) & (rows.correct != ABSENT)
    return rows.take(np.flatnonzero(chosen)).table("student", "step", "item", "skills", "correct", "time")


def looks_leaky(sampled: Rows, findings: Findings) -> bool:
    if len(sampled) < FEWEST:
        return False
    order = sort_order(sampled.student)
    number = starts(sampled.student[order]).cumsum() - 1
    answers = sampled.take(order[number % (len(order) // MOST + 1) == 0][: 2 * MOST])
    step = answers.step
    # Answers that share a step cannot leak into each other, so one stands for them all.
    steps = answers.take(starts(answers.student, step))
    few = steps.take(np.arange(min(len(steps), MOST // 10)))
    signs = {
        "an item that is answered again always has the same result": _items_repeat(answers, step),
        "answers a moment apart always have the same result": _moments_repeat(steps),
        "wrong answers come in very long runs": _has_long_runs(steps),
        "results repeat from row to row": _seldom_alone(steps) or _echoes(steps, 1, ECHO),
        "results repeat a few rows on": any(_echoes(few, lag, FAR_ECHO) for lag in LAGS),
        "results on a skill come in pairs": _echoes(_by_skill(few), 1, FAR_ECHO),
        "results tell of their neighbours and of nothing else": _only_neighbours_agree(few),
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
    gap = np.where(starts(rows.student) | (rows.time == LAST), LAST, np.abs(rows.time - np.roll(rows.time, 1)))
    return any(_never_differ(rows.correct, gap <= seconds * SECOND) for seconds in MOMENTS)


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


def _seldom_alone(rows: Rows) -> bool:
    """In honest data, a result often differs from both of its neighbours."""
    third = np.flatnonzero(rows.student[2:] == rows.student[:-2]) + 2
    this, last, before_last = (rows.correct[third - back] for back in range(3))
    changed = last != before_last
    return bool(changed.sum() >= FEWEST and (this != last)[changed].mean() < 0.1)


def _echoes(rows: Rows, lag: int, most: float) -> bool:
    """Whether a result tells far more about the one `lag` rows on than about the one as far again.

    What a student knows fades slowly, and a copy is gone at once. So the allowance grows with what the farther
    result tells, up to `most`.
    """
    at = np.flatnonzero(rows.student[2 * lag :] == rows.student[: -2 * lag]) + 2 * lag
    if most == FAR_ECHO:  # a retake may be as far on as a copy, and `_items_repeat` tells them apart
        at = at[(rows.item[at] == ABSENT) | (rows.item[at] != rows.item[at - lag])]
    if len(at) < FEWEST:
        return False
    this, near, far = (rows.correct[at - back] for back in (0, lag, 2 * lag))
    # Quick learners echo too: a skill that is learned begins a run of right answers, and the next one of wrong.
    learned = max(np.mean((this - near) * (rows.skills[at] == rows.skills[at - lag])), 0)
    usual = _agreement(this, far)
    if lag > 1:  # steady progress makes all near rows alike, and not those at one distance
        usual = max(usual, min(_agreement(this, rows.correct[at - lag + side]) for side in (-1, 1)))
    allowance = min(LEAST_ECHO + 2 * max(usual, 0), most)
    return bool(_agreement(this, near) - usual - 2 * learned > allowance + 2.5 / np.sqrt(len(at)))


def _agreement(one: np.ndarray, other: np.ndarray) -> float:
    """How much more often two results match than they would by chance."""
    return float(2 * (np.mean(one & other) - one.mean() * other.mean()))


def _only_neighbours_agree(rows: Rows) -> bool:
    """Whether results are like coin flips, except that near ones agree. Among such results, even a few copies show.

    Honest answers agree because students differ or learn, and questions differ. Each of those shows farther away too.
    """
    if len(rows) < ENOUGH:
        return False
    surprise = rows.correct - rows.correct.mean()

    def agreement(lags: range, *keys: np.ndarray) -> np.ndarray:
        """Of the pairs of rows that are so far apart among those with the same keys."""
        order = sort_order(*keys)
        group, surprises = starts(*(key[order] for key in keys)).cumsum(), surprise[order]
        return np.concatenate([(surprises[lag:] * surprises[:-lag])[group[lag:] == group[:-lag]] for lag in lags])

    ability = agreement(range(11, 41), rows.student)
    if _errors_above_zero(ability) > SURE:  # as in nearly all real data, which is spared the rest
        return False
    knowledge, practice = (
        agreement(range(3, 7), rows.student, rows.skills),
        occurrences(groups(rows.student, rows.skills)),
    )
    difficulty, on_skill = agreement(range(1, 11), rows.skills, practice), _by_skill(rows)
    first = starts(on_skill.student)
    learning = on_skill.correct[np.roll(first, -1)] - on_skill.correct[first]
    honest = [_errors_above_zero(sign) for sign in (ability, knowledge, difficulty, learning)]
    if max(honest) > SURE or min(len(ability), len(knowledge)) < FEWEST:  # short histories have no far to compare with
        return False

    def stands_out(near: np.ndarray) -> bool:
        return (
            near.sum() > LEAST_COPIED * np.sum(surprise**2)
            and _errors_above_zero(near) > SURE + max(sum(honest), 0)
            and all(near.mean() - far.mean() > 3 * far.std() / np.sqrt(len(far)) for far in (ability, knowledge))
        )

    in_a_row = (agreement(range(1, most + 1), rows.student) for most in (1, 3, 5, 10))
    return any(map(stands_out, [agreement(range(1, 2), rows.student, rows.skills), *in_a_row]))


def _errors_above_zero(values: np.ndarray) -> float:
    """How many standard errors their mean is above 0."""
    return float(values.sum() / (np.sqrt(np.sum(values**2)) or 1))


def _by_skill(rows: Rows) -> Rows:
    """Each student's answers on one skill, as a history of their own."""
    some = rows.take(sort_order(rows.student, rows.skills))
    return replace(some, student=starts(some.student, some.skills).cumsum())


def _stretches_repeat(rows: Rows) -> bool:
    """As when cumulative exports are joined, each with ids of its own. Only mixed results are too rare for chance."""
    if len(rows) < 2 * STRETCH:
        return False
    results = np.convolve(rows.correct.astype(float), 2.0 ** np.arange(STRETCH), "valid").astype(np.int64)
    student = rows.student[: len(results)]
    mixed = (np.bitwise_count(results ^ (results >> 1)) >= 7) & (student == rows.student[STRETCH - 1 :])
    if mixed.sum() < FEWEST:
        return False
    stretch = groups(student[mixed], results[mixed])
    order = sort_order(stretch)
    at = np.flatnonzero(mixed)[order]
    # One that overlaps its twin is only a rhythm. In a very long history, some far twin on other skills is chance.
    apart = np.diff(at)
    again = ~starts(stretch[order])[1:] & (apart >= STRETCH) & ((apart <= NEAR) | ~starts(rows.skills[at])[1:])
    return bool(again.mean() > 0.05)
