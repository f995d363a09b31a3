"""A search for a model's settings, run as trials."""

import math
import time
from collections.abc import Callable
from dataclasses import dataclass, replace
from typing import Any

from prefect import get_run_logger

from dkt import models
from dkt.errors import BadInput, Diverged
from dkt.models.recipe import Recipe
from tasks.cache import Output
from tasks.evaluate import metrics
from tasks.split import side, split
from tasks.store.tracking import Destination
from tasks.studies import study
from tasks.studies.trial import Start
from tasks.train import history
from tasks.training import Training

# Trials are chosen a round at a time, from finished rounds only, so that the search does not depend on timing.
# That is also how it resumes: it replays, and finds the earlier trials in the cache.
ROUND = 4
DEFAULT_TRIALS = 20


@dataclass(frozen=True)
class Budget:
    trials: float
    minutes: float

    @classmethod
    def of(cls, trials: int | None, minutes: float | None) -> Budget:
        if any(limit is not None and limit <= 0 for limit in (trials, minutes)):
            raise BadInput("--trials and --minutes must be above 0.")
        return cls(trials or (math.inf if minutes else DEFAULT_TRIALS), minutes or math.inf)


class Tuning:
    """Trials are numbered from 0 here, and from 1 wherever a user sees them."""

    def __init__(self, base: Recipe, fixed: list[str], cleaned: Output, to: Destination, start: Start) -> None:
        from dkt.evaluation.search import Search

        self.model, self.cleaned, self.start = base.model, cleaned, start
        self.splits = split(cleaned)
        if len(side(self.splits, "validation")[0]["correct"].unique()) < 2:
            raise BadInput("The validation students' answers are all right or all wrong, so trials cannot be ranked.")
        kept = {setting: base.settings[setting] for setting in fixed}
        self.search = Search(models.find(base.model), kept, base.settings["seed"])
        params = {"model": base.model, "settings": kept, "data_hash": self.splits.digest}
        self.to = study.open_study(to, f"tune {base.model}", params)
        self.done: dict[int, Training] = {}
        self.rivals: dict[int, list[list[float]]] = {}  # the curves that each trial must keep up with

    def run_trials(self, budget: Budget, workers: int, in_turn: bool) -> None:
        """`in_turn` says that a trial starts only when it is waited for, so that a round can end early."""
        deadline = time.time() + 60 * budget.minutes

        def out_of_time() -> bool:  # replaying finished trials is free
            return time.time() > deadline and not all(one.cached for one in self.done.values())

        while not out_of_time():
            numbers = self.search.ask(min(max(ROUND, workers), budget.trials - len(self.search.tried)))
            if not numbers:
                break
            self.rivals |= dict.fromkeys(numbers, [curve for one in self.done.values() if (curve := _full_curve(one))])
            started = {number: self._start(number, "validation", _label(number)) for number in numbers}
            for number, wait in started.items():
                if in_turn and out_of_time():
                    break
                self._finish(number, wait)

    def score_winner(self) -> dict[str, Any]:
        """The best trial alone is scored on test students. Returns the flow's result."""
        if not self.done:
            raise Diverged("Every trial diverged.")
        best = max(self.done, key=self._validation_auc)
        label = f"winner ({_label(best)})"
        winner = self._start(best, "test", label)()
        rows = study.table({label: (self._recipe(best), [[winner]])})
        rows += study.table({_label(number): (self._recipe(number), [[one]]) for number, one in self.done.items()})
        trials = {_label(number): [one] for number, one in self.done.items()}
        closed = study.close_study(self.to, f"Search for the settings of {self.model}", self.cleaned, rows, trials)
        return {
            "run_id": closed.run_id,
            "model": self.model,
            "trials": len(self.done),
            "best": self.search.tried[best],
            "test": metrics(winner.evaluated),
            "table": rows,
            "report": str(closed.page),
        }

    def _start(self, number: int, students: str, label: str) -> Callable[[], Training]:
        recipe, to, rivals = self._recipe(number), replace(self.to, label=label), self.rivals[number]
        return self.start(
            cleaned=self.cleaned, splits=self.splits, recipe=recipe, to=to, students=students, rivals=rivals
        )

    def _finish(self, number: int, wait: Callable[[], Training]) -> None:
        try:
            self.done[number] = wait()
        except Diverged:
            get_run_logger().warning("Trial %d diverged.", number + 1)
        self.search.tell(number, self._validation_auc(number) if number in self.done else None)

    def _recipe(self, number: int) -> Recipe:
        return Recipe.of(self.model, self.search.tried[number])

    def _validation_auc(self, number: int) -> float:
        return metrics(self.done[number].evaluated)["auc"]


def _label(number: int) -> str:
    return f"trial {number + 1}"


def _full_curve(one: Training) -> list[float]:
    pruned = one.trained.json("training.json")["pruned"]
    return [] if pruned else [epoch.validation_auc for epoch in history(one.trained)]
