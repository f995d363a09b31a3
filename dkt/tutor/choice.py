"""Choosing a student's next questions, once the skills to practise are known."""

import itertools
import zlib
from collections.abc import Callable, Collection, Iterable
from typing import NamedTuple, TypedDict

import numpy as np

from dkt.tutor.advice import PRACTISE_NEXT
from dkt.tutor.rules import DAY, Evidence
from dkt.tutor.tally import EFFORT_HALF_LIFE

TARGET = 0.75  # the chance of success that is aimed for
EXPLORE = 0.2  # the share of a student's steps at which a new item goes first
NEW_UNTIL = 10  # answers, after which an item's difficulty is known well enough
MOST_WEIGHED = 400  # of one skill's items. Among so many, some are as near to the target as matters
SPELL = 15  # answers on a skill lately, after which more of the same gains little
NEARLY_THERE = 0.8  # the probability from which a skill that is going well can wait
WHY = {
    "struggling": "The student is struggling with {}.",
    "missed": "The student missed the last question on {}.",
    "review": "{} is due for review.",
    "unfinished": "{} is begun, and not yet mastered.",
    "new": "{} comes next.",
    "prerequisite": "{} is needed for another skill.",
    "": "Nothing more urgent is on offer, so this is practice of {}.",
}


class Question(TypedDict):
    item: str
    skills: list[str]
    probability: float
    reason: str


class Pool(NamedTuple):
    """The items on offer for one skill."""

    items: Collection[str]
    reason: str


class Choice(NamedTuple):
    item: str
    probability: float
    reason: str


def in_order(rank: np.ndarray, evidence: Evidence, effort: np.ndarray) -> np.ndarray:
    """The skills' columns: in the order of the advice, then those that can wait, then those that lack a prerequisite.

    The advice stays on a skill until it is mastered, which for a weak student may be never. So a skill waits after a
    spell of practice, and of those that wait, the one with most to gain for the least effort so far goes first.
    """
    effort = effort * np.exp2(-evidence.days * DAY / EFFORT_HALF_LIFE)
    going_well = (evidence.probability >= NEARLY_THERE) & (evidence.streak > 0) & (evidence.days < 1)
    is_urgent = (rank > 0) & (effort < SPELL) & ~going_well
    turn = np.where(is_urgent, rank, np.maximum(effort, 1) / (1.001 - evidence.probability))
    return np.lexsort([turn, ~is_urgent, (rank == 0) & (evidence.attempts == 0)])


def choose(
    pools: Iterable[Pool],
    count: int,
    target: float,
    seen: list[str],
    turn: int,
    new_items: Callable[[Collection[str]], list[str]] | None,
    predict: Callable[[list[str]], np.ndarray],
) -> list[Choice]:
    """The most urgent pools take turns to give their item nearest the target. Items just `seen` come last of all.

    `new_items` picks out a pool's untried items, if one of them is to go first. `turn` varies a large pool's sample.
    """
    offers: list[Pool] = []
    repeats: dict[str, str] = {}
    taken = set(seen)
    for pool in pools:
        repeats = {item: pool.reason + " It was seen lately." for item in seen if item in pool.items} | repeats
        if items := [item for item in _sample(pool.items, turn, count + len(seen)) if item not in taken]:
            if new_items and (untried := [item for item in new_items(pool.items) if item not in taken]):
                offers.insert(0, Pool(untried[:1], pool.reason + " The question is new, and is being tried out."))
                items, new_items = [item for item in items if item != untried[0]], None
                taken.add(untried[0])
            offers.append(Pool(items, pool.reason))
            taken.update(items)
        enough_skills = len(offers) >= min(count, PRACTISE_NEXT)
        if enough_skills and len(taken) - len(set(seen)) >= count:
            break

    chosen = _in_turns(offers, count, target, predict)
    if len(chosen) < count:
        longest_ago = sorted(repeats, key=seen[::-1].index, reverse=True)
        chosen += _in_turns([Pool([item], repeats[item]) for item in longest_ago], count - len(chosen), target, predict)
    return chosen


def is_time_to_explore(student: str, step: int, share: float) -> bool:
    """As good as random, and yet the same on every replica and after a restart."""
    return zlib.crc32(f"{step} {student}".encode(errors="replace")) * 0.6180339887 % 1 < share


def _sample(items: Collection[str], turn: int, at_least: int) -> Iterable[str]:
    stride = max(len(items) // max(MOST_WEIGHED, at_least), 1)
    return itertools.islice(items, turn % stride, None, stride)


def _in_turns(
    offers: list[Pool], count: int, target: float, predict: Callable[[list[str]], np.ndarray]
) -> list[Choice]:
    if not (items := [item for offer in offers for item in offer.items]):
        return []
    probability, ranked, start = predict(items), [], 0
    for offer in offers:
        distance = np.abs(probability[start : start + len(offer.items)] - target)
        nearest = start + distance.argsort(kind="stable")[:count]
        ranked.append([Choice(items[place], float(probability[place]), offer.reason) for place in nearest])
        start += len(offer.items)
    return [choice for one_each in itertools.zip_longest(*ranked) for choice in one_each if choice][:count]
