"""dkt-compare: models side by side on the same students, or forward in time."""

from typing import Any

from prefect import flow

from dkt.datasets import with_published_split
from dkt.errors import BadInput
from dkt.models import NAMES
from dkt.recipe import Recipe
from flows.prepare import listed, prepare, read_options
from flows.workers import trial_runner
from tasks import study
from tasks.recovery import watched
from tasks.split import split
from tasks.store import check_name
from tasks.tracking import Destination
from tasks.trial import trial, trial_by_time

BASELINES = ("elo", "average")  # they are beside every model that is compared by time


@flow(name="dkt-compare", persist_result=False)
@watched
def compare(
    source: str | list[str] = "sample",
    models: str | list[str] | None = None,
    settings: dict[str, Any] | None = None,
    folds: int = 1,
    seeds: int = 1,
    name: str = "dkt",
    workers: int = 1,
    scheduler: str | None = None,
    columns: dict[str, str] | None = None,
    skills: str | None = None,
    format: str | None = None,
    reading: dict[str, Any] | None = None,
    by: str = "student",
) -> dict[str, Any]:
    """Train each model on each fold or period with each seed. Report AUCs with intervals and paired differences."""
    check_name(name)
    if by == "student" and folds == 1:
        columns = with_published_split(listed(source), columns)
    options = read_options(columns, skills, format, reading)
    labels = listed(models or list(NAMES))
    recipes = Recipe.several([*labels, *BASELINES] if by == "time" else labels, settings or {})
    if by not in ("student", "time"):
        raise BadInput("--by is student or time.")
    if folds < 1 or seeds < 1:
        raise BadInput("--folds and --seeds must be at least 1.")
    if folds > 1 and options.columns.get("split"):
        raise BadInput("A split column fixes the test students, so it cannot be used with --folds.")
    if by == "time" and (folds > 1 or options.columns.get("split")):
        raise BadInput(
            "--by time scores every student's later answers, so it takes neither --folds nor a split column."
        )

    cleaned = prepare(source, options).cleaned
    plan = {"models": list(recipes), "settings": settings or {}, "folds": folds, "seeds": seeds}
    seeded = {label: _seeded(label, recipe, seeds) for label, recipe in recipes.items()}
    if by == "time":
        parent = study.open_study(name, "compare by time", plan | {"data_hash": cleaned.digest})
        with trial_runner(trial_by_time, workers, scheduler) as start:
            waiting = {
                label: [
                    start(cleaned=cleaned, recipe=recipe, to=Destination(name, run, parent)) for run, recipe in runs
                ]
                for label, runs in seeded.items()
            }
            replays = {label: (recipes[label], [wait() for wait in runs]) for label, runs in waiting.items()}
        rows = study.table_by_time(replays)
        page = study.close_study(parent, "Comparison forward in time", rows, {})
    else:
        splits = [split(cleaned, fold, folds) for fold in range(folds)] if folds > 1 else [split(cleaned)]
        parent = study.open_study(name, "compare", plan | {"data_hash": splits[0].digest})
        with trial_runner(trial, workers, scheduler) as start:

            def begin(run: str, recipe: Recipe, fold: int) -> Any:
                to = Destination(name, run + f" fold {fold + 1}" * (folds > 1), parent)
                return start(cleaned=cleaned, splits=splits[fold], recipe=recipe, to=to)

            started = {
                label: [[begin(*run, fold) for fold in range(folds)] for run in runs] for label, runs in seeded.items()
            }
            trials = {label: [[wait() for wait in seed] for seed in runs] for label, runs in started.items()}
        rows = study.table({label: (recipes[label], trials[label]) for label in recipes})
        page = study.close_study(parent, "Comparison", rows, {label: sum(runs, []) for label, runs in trials.items()})
    return {"run_id": parent, "by": by, "models": rows, "report": str(page), "data": cleaned.json("summary.json")}


def _seeded(label: str, recipe: Recipe, seeds: int) -> list[tuple[str, Recipe]]:
    """For each seed, the name of its run and its recipe."""
    numbers = range(recipe.settings["seed"], recipe.settings["seed"] + seeds)
    return [
        (label + f" seed {seed}" * (seeds > 1), Recipe.of(recipe.model, recipe.settings | {"seed": seed}))
        for seed in numbers
    ]
