"""dkt-tune: a search for a model's settings, on training and validation students alone."""

import math
import time
from typing import Any

from prefect import flow, get_run_logger

from dkt import models
from dkt.datasets import with_published_split
from dkt.errors import BadInput, Diverged
from dkt.recipe import Recipe
from flows.prepare import listed, prepare, read_options
from flows.workers import trial_runner
from tasks import study
from tasks.evaluate import metrics
from tasks.recovery import watched
from tasks.split import side, split
from tasks.store import check_name
from tasks.tracking import Destination
from tasks.train import history
from tasks.trial import Trial, trial

# Trials are chosen a round at a time, from finished rounds only, so that the search does not depend on timing.
# That is also how it resumes: it replays, and finds the earlier trials in the cache.
ROUND = 4
DEFAULT_TRIALS = 20


@flow(name="dkt-tune", persist_result=False)
@watched
def tune(
    source: str | list[str] = "sample",
    model: str = models.DEFAULT,
    settings: dict[str, Any] | None = None,
    trials: int | None = None,
    minutes: float | None = None,
    name: str = "dkt",
    workers: int = 1,
    scheduler: str | None = None,
    columns: dict[str, str] | None = None,
    skills: str | None = None,
    format: str | None = None,
    reading: dict[str, Any] | None = None,
) -> dict[str, Any]:
    """Search with Optuna until the budget is spent, keeping `settings` fixed. The winner alone is scored on test."""
    from dkt.evaluation.search import Search

    check_name(name)
    if any(budget is not None and budget <= 0 for budget in (trials, minutes)):
        raise BadInput("--trials and --minutes must be above 0.")
    base = Recipe.of(model, settings).settings
    fixed = {setting: base[setting] for setting in settings or {}}
    search = Search(models.find(model), fixed, base["seed"])
    columns = with_published_split(listed(source), columns)
    cleaned = prepare(source, read_options(columns, skills, format, reading)).cleaned
    splits = split(cleaned)
    if len(side(splits, "validation")["correct"].unique()) < 2:
        raise BadInput("The validation students' answers are all right or all wrong, so trials cannot be ranked.")
    parent = study.open_study(name, "tune", {"model": model, "settings": fixed, "data_hash": splits.digest})

    limit, deadline = trials or (math.inf if minutes else DEFAULT_TRIALS), time.time() + 60 * (minutes or math.inf)
    in_turn = workers == 1 and not scheduler  # then a trial starts only when it is waited for
    done: dict[int, Trial] = {}
    rivals: dict[int, list[list[float]]] = {}

    def out_of_time() -> bool:  # replaying finished trials is free
        return time.time() > deadline and not all(one.cached for one in done.values())

    with trial_runner(trial, workers, scheduler) as start:

        def begin(number: int, students: str, label: str) -> Any:
            recipe, to = Recipe.of(model, search.tried[number]), Destination(name, label, parent)
            return start(cleaned=cleaned, splits=splits, recipe=recipe, to=to, students=students, rivals=rivals[number])

        while numbers := search.ask(min(max(ROUND, workers), limit - len(search.tried))):
            rivals |= dict.fromkeys(numbers, [curve for one in done.values() if (curve := _full_curve(one))])
            for number, wait in [(number, begin(number, "validation", f"trial {number + 1}")) for number in numbers]:
                if in_turn and out_of_time():
                    break
                try:
                    done[number] = wait()
                except Diverged:
                    get_run_logger().warning("Trial %d diverged.", number + 1)
                search.tell(number, metrics(done[number].evaluated)["auc"] if number in done else None)
            if out_of_time():
                break
        if not done:
            raise Diverged("Every trial diverged.")
        best = max(done, key=lambda number: metrics(done[number].evaluated)["auc"])
        winner = begin(best, "test", f"winner (trial {best + 1})")()

    entries = {f"trial {number + 1}": (Recipe.of(model, search.tried[number]), [[done[number]]]) for number in done}
    rows = study.table({f"winner (trial {best + 1})": (Recipe.of(model, search.tried[best]), [[winner]])})
    rows += study.table(entries)
    page = study.close_study(parent, f"Search: {model}", rows, {label: runs[0] for label, (_, runs) in entries.items()})
    return {
        "run_id": parent,
        "model": model,
        "trials": len(done),
        "best": search.tried[best],
        "test": metrics(winner.evaluated),
        "table": rows,
        "report": str(page),
        "data": cleaned.json("summary.json"),
    }


def _full_curve(one: Trial) -> list[float]:
    return (
        [] if one.trained.json("training.json")["pruned"] else [epoch.validation_auc for epoch in history(one.trained)]
    )
