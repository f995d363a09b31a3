"""What the leak check misses, and how often it cries wolf: `python benchmarks/leak_check.py [SOURCE...] [--seed N]`.

Coin flips are written with copies in many layouts. A layout leaks if copying one earlier row is right 55% of the time.
Honest logs are simulated, and drawn as classes from the sources, which must be free of copies.
"""

import argparse
import itertools
from collections import Counter
from collections.abc import Iterator

import numpy as np
import pandas as pd

from dkt.datasets.simulate import simulate, simulate_class
from dkt.ingest.clean import clean
from dkt.ingest.options import ReadOptions
from dkt.ingest.reader import read_frame
from tasks.sources import read_answers

OPTIONS = ReadOptions(accept=["one-step"])
EACH, START = 40, 1_770_000_000
LAYOUTS = {
    "students": [30, 200],
    "share": [0.2, 0.5, 1],  # of the flips that have a copy
    "questions": ["same", "drawn"],  # for every student, with copies of the same ones; or at random
    "per": ["skill", "option"],  # whether a copy has another skill
    "items": [None, "own"],  # with a shared item id, every layout is merged or flagged
    "seconds": [None, 20, 600],  # from a row to its copy, where flips are 600 apart
    "together": [1, 5, EACH],  # copies follow once so many flips have been written
}


def flips(random, students, share, questions, per, items, seconds, together) -> pd.DataFrame:
    user, place = np.divmod(np.arange(students * EACH), EACH)
    question = place if questions == "same" else random.integers(500, size=len(place))
    has_copy = (
        (random.permutation(EACH) < share * EACH)[place] if questions == "same" else random.random(len(place)) < share
    )
    frame = pd.DataFrame({"user": user, "skill": random.integers(11, size=500)[question], "item": question})
    frame = frame.assign(correct=random.integers(2, size=len(user)), block=place // together, copy=0)
    frame = pd.concat([frame, frame[has_copy].assign(copy=1)]).sort_values(["user", "block", "copy"], kind="stable")
    frame["skill"] = (frame["skill"] + frame["copy"] * (per == "skill")) % 11
    frame["item"] += 1000 * frame["copy"]
    frame["time"] = START + np.where(frame["copy"], seconds or 0, 600).cumsum()
    return frame.drop(columns=["block", "copy", *["item"] * (not items), *["time"] * (not seconds)])


def best_copy(frame: pd.DataFrame) -> float:
    """How often the best rule of the kind "as so many rows ago" or "as last time on this skill" is right."""
    results = frame.reset_index(drop=True).groupby("user")["correct"]
    rules = [results.shift(lag) for lag in (*range(1, 11), EACH)]
    rules.append(frame.reset_index(drop=True).groupby(["user", "skill"])["correct"].shift())
    return max(float(np.mean(np.where(rule.isna(), 0.5, rule == frame["correct"].to_numpy()))) for rule in rules)


def learners(random, students: int, take_turns: bool) -> pd.DataFrame:
    """As Bayesian Knowledge Tracing has them: all alike, and each skill learned at once."""
    learn, guess, slip = random.uniform([0.05, 0.05, 0.02], [0.4, 0.35, 0.15])
    shape = students, random.integers(3, 12), random.integers(3, 15)
    knows = np.logical_or.accumulate(random.random(shape) < learn, axis=2)
    user, skill, turn = np.indices(shape).reshape(3, -1)
    correct = (random.random(shape) < np.where(knows, 1 - slip, guess)).ravel()
    frame = pd.DataFrame({"user": user, "skill": skill, "item": skill * 100 + turn, "correct": correct})
    return frame.iloc[np.lexsort([turn * take_turns, user])]


def passers_by(random, students: int) -> pd.DataFrame:
    """Ten times as many students, with short histories, who differ a little or a lot and learn nothing."""
    each, skills = random.choice([4, 8, 12, 20, 40]), random.choice([1, 5, 25])
    user, turn = np.indices((10 * students, each)).reshape(2, -1)
    skill = random.integers(skills, size=len(user)) if random.integers(2) else turn * skills // each
    overall, by_skill = random.choice([0, 0.3, 1], 2)
    logit = random.normal(0.5, overall, (10 * students, 1)) + random.normal(0, by_skill, (10 * students, skills))
    return pd.DataFrame({"user": user, "skill": skill, "correct": random.logistic(size=len(user)) < logit[user, skill]})


def honest(random, sources: list[str]) -> Iterator[tuple[str, pd.DataFrame]]:
    """Each with and without its items and times."""
    real = {source: read_answers([source], ReadOptions())[0].to_pandas() for source in sources}
    for students, seed in itertools.product([5, 10, 10, 20, 30, 30, 200], random.integers(10**6, size=12)):
        logs = {
            source: log[log["student"].isin(random.choice(log["student"].unique(), students))]
            for source, log in real.items()
        }
        logs |= {
            "simulated": simulate(students, 40, seed=seed).to_pandas(),
            "quizzes": simulate_class(students, 3, seed=seed).to_pandas(),
        }
        logs |= {"BKT": learners(random, students, False), "BKT in turns": learners(random, students, True)}
        logs["short histories"] = passers_by(random, students)
        logs["coin flips"] = flips(random, students, 0, "same", "skill", "own", 600, 1)
        for kind, log in logs.items():
            log = log.drop(columns=["step", "event_id", "credit"], errors="ignore").dropna(axis=1, how="all")
            yield kind, log
            yield kind, log.drop(columns=["item", "time"], errors="ignore")


def leaky(random) -> Iterator[tuple[dict, pd.DataFrame]]:
    for values in itertools.product(*LAYOUTS.values()):
        layout = dict(zip(LAYOUTS, values, strict=True))
        yield layout, flips(random, **layout)


def is_flagged(frame: pd.DataFrame) -> bool:
    return clean([read_frame(frame, OPTIONS)], OPTIONS)[1].looks_leaky


if __name__ == "__main__":
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("sources", nargs="*")
    parser.add_argument("--seed", type=int, default=0)
    arguments = parser.parse_args()
    random, outcomes = np.random.default_rng(arguments.seed), Counter()
    for layout, frame in leaky(random):
        outcome = "flagged" if is_flagged(frame) else "MISSED" if (score := best_copy(frame)) >= 0.55 else "under 55%"
        outcomes[f"copies, {outcome}"] += 1
        if outcome == "MISSED":
            print(f"missed at {score:.3f}: {layout}")
    for kind, frame in honest(random, arguments.sources):
        outcomes[f"{kind}, {'FALSE ALARM' if is_flagged(frame) else 'passed'}"] += 1
    for outcome, count in sorted(outcomes.items()):
        print(f"{count:5} {outcome}")
