"""dkt-pipeline: from exports to a trained, scored and registered model."""

from collections.abc import Sequence
from pathlib import Path
from typing import Annotated, Any

from prefect import flow, get_run_logger
from pydantic import Field

from dkt import models
from dkt.datasets import with_published_split
from dkt.evaluation.split import about_twins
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
from flows.workers import mapper
from tasks import replay
from tasks.cache import Output
from tasks.evaluate import groups, metrics
from tasks.log import Logged
from tasks.operations.recovery import watched
from tasks.predictions import write_predictions
from tasks.read import Reads
from tasks.sources import SAMPLE, check_output
from tasks.sources.provenance import Provenance
from tasks.split import split
from tasks.store import check_name, registry
from tasks.store.tracking import Destination
from tasks.train import history
from tasks.training import train_and_log

PREDICTIONS = "Write the test answers, with their probabilities, to this .csv, .parquet or .xlsx file."


@flow(name="dkt-pipeline", persist_result=False)
@watched
def pipeline(
    source: Source = "assistments-2009",
    model: Model = models.DEFAULT,
    settings: Settings = None,
    name: Name = "dkt",
    as_published: Annotated[bool, Field(description="Neither merge nor order rows. This leaks.")] = False,
    columns: Columns = None,
    skills: Skills = None,
    format: Format = None,
    reading: Reading = None,
    predictions: Annotated[str | None, Field(description=PREDICTIONS)] = None,
    workers: Workers = 1,
    scheduler: Scheduler = None,
) -> dict[str, Any]:
    """Train a model on exports, score it forward in time and on unseen students, and register it in MLflow."""
    check_name(name)
    recipe, sources = Recipe.of(model, settings), listed(source)
    options = read_options(with_published_split(sources, columns), skills, format, reading, as_published=as_published)
    if predictions:
        check_output(Path(predictions), sources, options)
    origin = registry.SAMPLE if sources == [SAMPLE] else registry.RUN
    with mapper(workers, scheduler) as map:
        data = prepare(source, options, map)
    splits = split(data.cleaned)
    done = train_and_log(data.cleaned, splits, recipe, Destination(name, origin=origin, data=Provenance.of(sources)))
    assert done.replayed and done.page
    if predictions:
        write_predictions(splits, done.evaluated, Path(predictions))

    if twins := splits.json("split.json")["test_twins"]:
        get_run_logger().warning(about_twins(twins))
    logged, by_group = done.logged, groups(done.evaluated)
    get_run_logger().info("Test AUC %.4f, in MLflow run %s", metrics(done.evaluated)["auc"], logged.run_id)
    return {
        "run_id": logged.run_id,
        "name": name,
        "model": model,
        "version": logged.version,
        "model_path": str(logged.model),
        "report": str((logged.kept or done.page.folder) / "report.html"),
        "data": data.cleaned.json("summary.json"),
        "students": splits.json("split.json")["students"],
        "test_twins": twins,
        "next_period": replay.figures(done.replayed),
        "test": metrics(done.evaluated),
        "groups": by_group["shown"],
        "groups_too_small": by_group["too_small"],
        "predictions": predictions,
        "epoch_seconds": [epoch.seconds for epoch in history(done.trained)],
        "stages": _timings(
            download=data.downloads,
            read=data.reads,
            clean=[data.cleaned],
            split=[splits],
            train=[done.trained],
            evaluate=[done.evaluated],
            next_period=[done.replayed],
            refit=[done.refitted] if done.refitted else [],
            report=[done.page],
            log=[logged],
        ),
    }


def _timings(**stages: Sequence[Output | Reads | Logged]) -> dict[str, dict[str, Any]]:
    return {
        name: {"seconds": round(sum(run.seconds for run in runs), 3), "cached": all(run.cached for run in runs)}
        for name, runs in stages.items()
        if runs
    }
