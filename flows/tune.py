"""dkt-tune: a search for a model's settings, on training and validation students alone."""

from typing import Annotated, Any

from prefect import flow
from pydantic import Field

from dkt import models
from dkt.datasets import with_published_split
from dkt.models.recipe import Recipe
from flows.parameters import (
    Columns,
    Format,
    Model,
    Name,
    Reading,
    Scheduler,
    Settings,
    Skills,
    Source,
    Workers,
    listed,
    read_options,
)
from flows.prepare import prepare
from flows.workers import trial_runner
from tasks.operations.recovery import watched
from tasks.sources.provenance import Provenance
from tasks.store import check_name
from tasks.store.tracking import Destination
from tasks.studies.trial import trial
from tasks.studies.tuning import Budget, Tuning


@flow(name="dkt-tune", persist_result=False)
@watched
def tune(
    source: Source = "sample",
    model: Model = models.DEFAULT,
    settings: Settings = None,
    trials: Annotated[int | None, Field(description="How many. By default 20, or no limit if minutes is set.")] = None,
    minutes: Annotated[float | None, Field(description="Start no trial after this long.")] = None,
    name: Name = "dkt",
    workers: Workers = 1,
    scheduler: Scheduler = None,
    columns: Columns = None,
    skills: Skills = None,
    format: Format = None,
    reading: Reading = None,
) -> dict[str, Any]:
    """Search with Optuna until the budget is spent, keeping `settings` fixed. The winner alone is scored on test."""
    check_name(name)
    budget, base = Budget.of(trials, minutes), Recipe.of(model, settings)
    columns = with_published_split(listed(source), columns)
    cleaned = prepare(source, read_options(columns, skills, format, reading)).cleaned
    to = Destination(name, data=Provenance.of(listed(source)))
    with trial_runner(trial, workers, scheduler) as start:
        tuning = Tuning(base, list(settings or {}), cleaned, to, start)
        tuning.run_trials(budget, workers, in_turn=workers == 1 and not scheduler)
        return tuning.score_winner() | {"data": cleaned.json("summary.json")}
