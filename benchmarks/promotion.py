"""How often retraining turns down a good week, and catches a spoiled one, in simulated classes.

    .venv/bin/python benchmarks/promotion.py --model elo
    .venv/bin/python benchmarks/promotion.py --weeks-of forget-se

Each class has a quiz on a new topic every week. The champion has learned from the weeks before, and the challenger from
one more: as it was, with right and wrong exchanged, or with the results beside the wrong students.
"""

import argparse
from collections.abc import Callable, Iterator
from itertools import product

import numpy as np
import pandas as pd
import pyarrow as pa

from dkt import models
from dkt.answers import SCHEMA
from dkt.datasets.simulate import DAY, simulate_class
from dkt.evaluation import replay
from dkt.evaluation.promotion import Challenger, Champion, decide
from dkt.evaluation.split import split
from dkt.ingest.options import ReadOptions
from dkt.models.base import Model
from dkt.models.recipe import Recipe
from tasks.sources import read_answers

WEEKS = 6


def exchanged(answers: pa.Table, week: np.ndarray, _random: np.random.Generator) -> pa.Table:
    correct = answers["correct"].to_numpy()
    return answers.set_column(4, "correct", pa.array(np.where(week, 1 - correct, correct), pa.int8()))


def wrong_students(answers: pa.Table, week: np.ndarray, random: np.random.Generator) -> pa.Table:
    """Every student of a simulated class answers the same questions."""
    correct, students = answers["correct"].to_numpy().copy(), len(answers["student"].unique())
    correct[week] = random.permutation(correct[week].reshape(students, -1)).ravel()
    return answers.set_column(4, "correct", pa.array(correct))


def retrain(recipe: Recipe, answers: pa.Table, champion: Champion | None) -> tuple[Model, bool, str]:
    """As `dkt retrain` does: the model that was scored, whether it is promoted, and why."""
    sides = split(answers)
    scored, next_period = recipe.fit(sides.train, sides.validation), replay.next_period(recipe, answers)
    challenger = Challenger(recipe, answers, sides, scored.predict(sides.test), next_period and next_period[1])
    decision = decide(challenger, champion)
    return scored, decision.promoted, decision.reason


def simulated(recipe: Recipe, students: int, seed: int, spoils: list[Callable]) -> Iterator[dict]:
    term, random = simulate_class(students, WEEKS, seed=seed), np.random.default_rng(seed)
    model = None
    for number in range(WEEKS):
        answers = term.filter(term["step"].to_numpy() <= number)
        week = answers["step"].to_numpy() == number
        champion = Champion(model, week) if model else None
        scored, promoted, _ = retrain(recipe, answers, champion)
        model = scored.with_everyone(answers)
        if champion:
            yield {"students": students, "week": "good", "turned down": not promoted}
            for spoil in spoils:
                promoted = retrain(recipe, spoil(answers, week, random), champion)[1]
                yield {"students": students, "week": spoil.__name__, "turned down": not promoted}


def real(recipe: Recipe, source: str) -> None:
    """Every week of a real course is taken to be good."""
    term = read_answers([source], ReadOptions(columns={"split": ""}))[0].select(SCHEMA.names)
    seconds, model, weeks, turned_down = replay.times(term), None, 0, 0
    week = (seconds - seconds.min()) // (7 * DAY)
    for number in np.unique(week[week >= np.quantile(week, 0.05)]):
        champion = Champion(model, week[week <= number] == number) if model else None
        scored, promoted, reason = retrain(recipe, answers := term.filter(week <= number), champion)
        model = scored.with_everyone(answers)
        weeks, turned_down = weeks + 1, turned_down + (not promoted)
        if not promoted:
            print(f"Week {number:.0f}: {reason}", flush=True)
    print(f"{source}: {turned_down} of {weeks} weeks turned down")


def main() -> None:
    parser = argparse.ArgumentParser(description=__doc__, formatter_class=argparse.RawDescriptionHelpFormatter)
    parser.add_argument("--model", default=models.DEFAULT)
    parser.add_argument("--classes", type=int, default=50)
    parser.add_argument("--weeks-of", action="append", metavar="SOURCE", help="a real course, in place of the classes")
    parser.add_argument("--only-good", action="store_true", help="no spoiled weeks, which no model is needed to catch")
    options = parser.parse_args()
    recipe = Recipe.of(options.model, {})
    for source in options.weeks_of or []:
        real(recipe, source)
    if not options.weeks_of:
        spoils = [] if options.only_good else [exchanged, wrong_students]
        classes = product((30, 60), range(options.classes))
        weeks = [row for size, seed in classes for row in simulated(recipe, size, seed, spoils)]
        print(pd.DataFrame(weeks).groupby(["students", "week"])["turned down"].agg(["sum", "size", "mean"]).round(3))


if __name__ == "__main__":
    main()
