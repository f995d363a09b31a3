"""How many questions simulated learners need to reach mastery, with `next` and with random choice.

    .venv/bin/python benchmarks/next_question.py

The learners follow the rules of `dkt.sample`: each question closes a fixed share of the gap on its skill, however hard
it is. So `next` can gain only by its choice of skills. They are the same learners both times, and the model is fitted
on others.
"""

import argparse
from dataclasses import dataclass

import numpy as np
import pandas as pd
from scipy import special

import dkt
from dkt.tutor.live import Tutor

SKILLS, ITEMS_EACH = 16, 40
CEILING, GAIN = 2.5, 0.15  # of what practice adds to a logit
MOST_QUESTIONS = 1500
ITEM_SKILL = np.arange(SKILLS * ITEMS_EACH) % SKILLS
WORLD = np.random.default_rng(0)
SKILL_DIFFICULTY = WORLD.normal(0, 0.5, SKILLS)
DIFFICULTY = SKILL_DIFFICULTY[ITEM_SKILL] + WORLD.normal(0, 0.9, len(ITEM_SKILL))


@dataclass
class Learner:
    """In logits, by skill."""

    aptitude: np.ndarray
    learned: np.ndarray
    luck: np.random.Generator

    @classmethod
    def number(cls, number: int) -> Learner:
        luck = np.random.default_rng([1, number])
        return cls(luck.normal(-0.2, 0.8) + luck.normal(0, 0.6, SKILLS), np.zeros(SKILLS), luck)

    def answer(self, item: int) -> int:
        skill = ITEM_SKILL[item]
        correct = self.luck.random() < special.expit(self.aptitude[skill] + self.learned[skill] - DIFFICULTY[item])
        self.learned[skill] += GAIN * (CEILING - self.learned[skill])
        return int(correct)

    def has_mastered(self) -> np.ndarray:
        """In truth: an 80% chance on a typical item, or nine tenths of all that practice can add."""
        chance = special.expit(self.aptitude + self.learned - SKILL_DIFFICULTY)
        return (chance >= 0.8) | (self.learned >= 0.9 * CEILING)


def earlier_class(students: int = 300, questions: int = 200) -> pd.DataFrame:
    """They stayed on a skill for five questions, on average."""
    rows = []
    for number in range(students):
        learner, skill = Learner.number(10_000 + number), None
        for _ in range(questions):
            skill = learner.luck.integers(SKILLS) if skill is None or learner.luck.random() < 0.2 else skill
            item = skill + SKILLS * learner.luck.integers(ITEMS_EACH)
            rows.append((f"earlier {number}", str(item), f"skill {skill}", learner.answer(item)))
    return pd.DataFrame(rows, columns=["student", "item", "skill", "correct"])


def study(number: int, tutor: Tutor | None) -> dict[str, float]:
    learner, counts, results = Learner.number(number), {}, []
    while len(results) < MOST_QUESTIONS and "all skills" not in counts:
        item = int(tutor.next(number, n=1)[0]["item"]) if tutor else learner.luck.integers(len(ITEM_SKILL))
        results.append(learner.answer(item))
        if tutor:
            tutor.record(number, results[-1], item)
        for goal, share in ("half of the skills", 0.5), ("all skills", 1):
            if learner.has_mastered().mean() >= share:
                counts.setdefault(goal, len(results))
    stuck = {"half of the skills": MOST_QUESTIONS, "all skills": MOST_QUESTIONS}
    return stuck | counts | {"never done": "all skills" not in counts, "share correct": np.mean(results)}


def main() -> None:
    parser = argparse.ArgumentParser(description=__doc__, formatter_class=argparse.RawDescriptionHelpFormatter)
    parser.add_argument("--learners", type=int, default=100)
    parser.add_argument("--first", type=int, default=0, help="the first learner's number")
    options = parser.parse_args()
    tutor, numbers = dkt.fit(earlier_class()).live(), range(options.first, options.first + options.learners)
    ours, random = (pd.DataFrame([study(number, one) for number in numbers]).astype(float) for one in (tutor, None))
    table = {"next": ours.mean(), "random": random.mean(), "error of the difference": (ours - random).sem()}
    print(pd.DataFrame(table | {"next, median": ours.median(), "random, median": random.median()}).round(2).to_string())


if __name__ == "__main__":
    main()
