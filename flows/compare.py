"""dkt-compare: models side by side on the same students, or forward in time."""

from typing import Annotated, Any

from prefect import flow
from pydantic import Field

from dkt.datasets import with_published_split
from dkt.errors import BadInput
from dkt.models import names
from flows.parameters import (
    Columns,
    Format,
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
from tasks.studies import comparison
from tasks.studies.trial import trial, trial_by_time

MODELS = f"Any of {', '.join(names())}, each with its own settings if you like, as in dkt:units=100. By default all."
BY = "Score unseen students, or replay the answers in order of time."


@flow(name="dkt-compare", persist_result=False)
@watched
def compare(
    source: Source = "sample",
    models: Annotated[str | list[str] | None, Field(description=MODELS)] = None,
    settings: Settings = None,
    folds: Annotated[int, Field(description="Cross-validate with so many folds of students.")] = 1,
    seeds: Annotated[int, Field(description="Train each model with so many seeds.")] = 1,
    name: Name = "dkt",
    workers: Workers = 1,
    scheduler: Scheduler = None,
    columns: Columns = None,
    skills: Skills = None,
    format: Format = None,
    reading: Reading = None,
    by: Annotated[str, Field(description=BY, json_schema_extra={"enum": ["student", "time"]})] = "student",
) -> dict[str, Any]:
    """Train each model on each fold or period with each seed. Report AUCs with intervals and paired differences."""
    check_name(name)
    plan = comparison.Plan.of(listed(models or names()), settings or {}, by, folds, seeds)
    if plan.has_one_split:
        columns = with_published_split(listed(source), columns)
    options = read_options(columns, skills, format, reading)
    if options.columns.get("split") and not plan.has_one_split:
        raise BadInput("A split column fixes the test students, so it cannot be used with --folds or --by time.")

    cleaned = prepare(source, options).cleaned
    run_all, run_one = (comparison.by_time, trial_by_time) if plan.by_time else (comparison.by_student, trial)
    with trial_runner(run_one, workers, scheduler) as start:
        done = run_all(plan, cleaned, Destination(name, data=Provenance.of(listed(source))), start)
    summary = cleaned.json("summary.json")
    return {"run_id": done.run_id, "by": by, "models": done.rows, "report": str(done.page), "data": summary}
