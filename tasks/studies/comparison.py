"""A comparison: which trainings it takes, and running them."""

from collections.abc import Sequence
from dataclasses import dataclass, replace
from typing import Any, Self

from dkt.errors import BadInput
from dkt.models.recipe import Recipe
from tasks.cache import Output
from tasks.split import split
from tasks.store.tracking import Destination
from tasks.studies import study
from tasks.studies.trial import Start

BASELINES = ("elo", "average")  # they are beside every model that is compared by time


@dataclass(frozen=True)
class Plan:
    recipes: dict[str, Recipe]  # by label
    settings: dict[str, Any]  # as given for all models
    by_time: bool
    folds: int
    seeds: int

    @classmethod
    def of(cls, labels: Sequence[str], settings: dict[str, Any], by: str, folds: int, seeds: int) -> Self:
        if by not in ("student", "time"):
            raise BadInput("--by is student or time.")
        if folds < 1 or seeds < 1:
            raise BadInput("--folds and --seeds must be at least 1.")
        if by == "time" and folds > 1:
            raise BadInput("--by time scores every student's later answers, so it takes no --folds.")
        recipes = Recipe.several([*labels, *BASELINES] if by == "time" else labels, settings)
        return cls(recipes, settings, by == "time", folds, seeds)

    @property
    def has_one_split(self) -> bool:
        return not self.by_time and self.folds == 1

    @property
    def params(self) -> dict[str, Any]:
        return {"models": list(self.recipes), "settings": self.settings, "folds": self.folds, "seeds": self.seeds}

    def seeded(self, label: str) -> dict[str, Recipe]:
        """For each seed, the label of its run and its recipe."""
        recipe = self.recipes[label]
        first = recipe.settings["seed"]
        return {
            f"{label} seed {seed}" if self.seeds > 1 else label: Recipe.of(
                recipe.model, recipe.settings | {"seed": seed}
            )
            for seed in range(first, first + self.seeds)
        }


def by_student(plan: Plan, cleaned: Output, to: Destination, start: Start) -> study.Closed:
    splits = [split(cleaned, fold, plan.folds) for fold in range(plan.folds)] if plan.folds > 1 else [split(cleaned)]
    to = study.open_study(to, "compare", plan.params | {"data_hash": splits[0].digest})

    def start_folds(run: str, recipe: Recipe) -> list[Any]:
        labels = [f"{run} fold {fold + 1}" for fold in range(plan.folds)] if plan.folds > 1 else [run]
        return [
            start(cleaned=cleaned, splits=fold, recipe=recipe, to=replace(to, label=label))
            for label, fold in zip(labels, splits, strict=True)
        ]

    # All are started before any is waited for, so that a cluster has work for every worker.
    started = {label: [start_folds(*run) for run in plan.seeded(label).items()] for label in plan.recipes}
    trials = {label: [[wait() for wait in folds] for folds in seeds] for label, seeds in started.items()}
    rows = study.table({label: (recipe, trials[label]) for label, recipe in plan.recipes.items()})
    return study.close_study(to, "Comparison", cleaned, rows, {label: sum(runs, []) for label, runs in trials.items()})


def by_time(plan: Plan, cleaned: Output, to: Destination, start: Start) -> study.Closed:
    to = study.open_study(to, "compare by time", plan.params | {"data_hash": cleaned.digest})

    def start_replay(run: str, recipe: Recipe) -> Any:
        return start(cleaned=cleaned, recipe=recipe, to=replace(to, label=run))

    started = {label: [start_replay(*run) for run in plan.seeded(label).items()] for label in plan.recipes}
    replays = {label: (plan.recipes[label], [wait() for wait in seeds]) for label, seeds in started.items()}
    return study.close_study(to, "Comparison forward in time", cleaned, study.table_by_time(replays), {})
