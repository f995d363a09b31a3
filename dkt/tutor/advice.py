"""What to practise next, and why."""

from typing import NamedTuple

import numpy as np
from numba import njit

from dkt.tutor.block import Block
from dkt.tutor.curriculum import Curriculum
from dkt.tutor.rules import Evidence, Rules, has_faded, is_mastered

PRACTISE_NEXT = 3
# The most urgent first. A prerequisite has no urgency of its own: it goes just before the skill that needs it.
REASONS = ("struggling", "missed", "review", "unfinished", "new", "prerequisite")
STRUGGLING, MISSED, REVIEW, UNFINISHED, NEW, PREREQUISITE = range(len(REASONS))
JUST_BEFORE = 1e-6


class Advice(NamedTuple):
    """Each has the evidence's shape."""

    rank: np.ndarray  # from 1 for the skills to practise next, else 0
    reason: np.ndarray  # a place in REASONS, where there is a rank


def advise(evidence: Evidence, rules: Rules, curriculum: Curriculum, count: int = PRACTISE_NEXT) -> Advice:
    """By reason, then in the order in which students meet the skills, and never before a prerequisite."""
    reason, unknown = _reasons(evidence, rules), np.isnan(evidence.probability)
    done = is_mastered(evidence, rules) | (unknown & (evidence.streak >= rules.streak))

    # The lowest turn goes first. Of skills that are met together, that is the weakest begun, or the easiest new one.
    tie = np.where(unknown, 0, np.where(reason == NEW, 1 - evidence.probability, evidence.probability))
    turn = reason * float(len(curriculum.place)) + curriculum.place + tie / 2
    turn[done | (unknown & (reason != STRUGGLING))] = np.inf
    waiting = _needs_first(curriculum.needs, *np.atleast_2d(done, turn, reason)).reshape(turn.shape)
    turn[waiting & (evidence.attempts == 0)] = np.inf

    # What the student is stuck on right now is never crowded out by older troubles.
    stuck = np.where(evidence.current & (reason == STRUGGLING) & ~waiting, turn, np.inf)
    priority = np.where(np.isfinite(stuck) & (stuck == stuck.min(axis=-1, keepdims=True)), -np.inf, turn)
    chosen = _lowest(priority, count)
    chosen = np.take_along_axis(chosen, np.take_along_axis(turn, chosen, -1).argsort(axis=-1, kind="stable"), -1)
    rank = np.zeros(turn.shape, np.int32)
    np.put_along_axis(rank, chosen, np.arange(1, chosen.shape[-1] + 1), axis=-1)
    return Advice(rank * np.isfinite(turn), reason)


def untried_that_matter(block: Block, rules: Rules, curriculum: Curriculum) -> np.ndarray:
    """[students, skills] the untried skills that advice needs a probability of. In a large course, few students do.

    A new skill goes after any that is begun and not mastered, unless it is a prerequisite.
    """
    student, skill = np.divmod(block.practised, len(block.skills))
    is_surely_unfinished = (block.streaks() < rules.streak) & (skill < len(block.model.skills))
    may_go_on = np.bincount(student[is_surely_unfinished], minlength=block.shape[0]) < PRACTISE_NEXT
    return may_go_on[:, None] | np.isin(np.arange(len(block.skills)), curriculum.needs[:, 1])


def _lowest(priority: np.ndarray, count: int) -> np.ndarray:
    """The places of the lowest on the last axis, the first of equals first."""
    if count < priority.shape[-1]:  # with all the others made equal, the sort has next to nothing to do
        last_chosen = np.partition(priority, count - 1, axis=-1)[..., count - 1, None]
        priority = np.where(priority <= last_chosen, priority, np.inf)
    return np.argsort(priority, axis=-1, kind="stable")[..., :count]


def _reasons(evidence: Evidence, rules: Rules) -> np.ndarray:
    """Why each skill would be practised, were it not mastered."""
    wrong = evidence.attempts - evidence.correct
    mostly_wrong = (wrong > 1) & (wrong > evidence.correct) & (evidence.streak < rules.long_streak)
    struggling = mostly_wrong | (evidence.streak < -1)
    cases = [evidence.attempts == 0, has_faded(evidence, rules), struggling, evidence.streak < 0]
    return np.select(cases, [NEW, REVIEW, STRUGGLING, MISSED], UNFINISHED)


@njit(cache=True, nogil=True)
def _needs_first(needs: np.ndarray, done: np.ndarray, turn: np.ndarray, reason: np.ndarray) -> np.ndarray:
    """Move each unmet need up to just before what needs it. Returns [students, skills] whether a skill has one."""
    waiting = np.zeros_like(done)
    for student in range(len(done)):
        turns, reasons = turn[student], reason[student]
        for skill, need in needs[::-1]:
            if done[student, need]:
                continue
            waiting[student, skill] = True
            if np.isfinite(turns[skill]) and turns[skill] <= turns[need]:
                turns[need] = turns[skill] - JUST_BEFORE
                if reasons[need] > MISSED and reasons[need] != reasons[skill]:
                    reasons[need] = PREREQUISITE
    return waiting
