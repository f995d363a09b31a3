"""dkt-pipeline: from exports to a trained, scored and registered model."""

from collections.abc import Sequence
from typing import Any

from prefect import flow, get_run_logger

from dkt import models
from dkt.datasets import with_published_split
from dkt.recipe import Recipe
from flows.prepare import listed, prepare, read_options
from flows.training import train_and_log
from tasks import registry, replay
from tasks.cache import Output
from tasks.evaluate import metrics
from tasks.log import Logged
from tasks.package import INSIDE
from tasks.recovery import watched
from tasks.sources import SAMPLE
from tasks.split import split
from tasks.store import check_name
from tasks.tracking import Destination
from tasks.train import history


@flow(name="dkt-pipeline", persist_result=False)
@watched
def pipeline(
    source: str | list[str] = "assistments-2009",
    model: str = models.DEFAULT,
    settings: dict[str, Any] | None = None,
    name: str = "dkt",
    as_published: bool = False,
    columns: dict[str, str] | None = None,
    skills: str | None = None,
    format: str | None = None,
    reading: dict[str, Any] | None = None,
) -> dict[str, Any]:
    """Train a model on exports, score it forward in time and on unseen students, and register it in MLflow."""
    check_name(name)
    recipe = Recipe.of(model, settings)
    to = Destination(name, origin=registry.SAMPLE if listed(source) == [SAMPLE] else registry.RUN)
    columns = with_published_split(listed(source), columns)
    data = prepare(source, read_options(columns, skills, format, reading, as_published=as_published))
    splits = split(data.cleaned)
    done = train_and_log(data.cleaned, splits, recipe, to)
    logged, shipped = done.logged, done.refitted or done.trained

    summary = data.cleaned.json("summary.json")
    get_run_logger().info("Test AUC %.4f, in MLflow run %s", metrics(done.evaluated)["auc"], logged.run_id)
    return {
        "run_id": logged.run_id,
        "name": name,
        "model": model,
        "version": logged.version,
        "model_path": str(logged.kept / registry.MODEL / INSIDE if logged.kept else shipped.folder / "model"),
        "report": str((logged.kept or done.page.folder) / "report.html"),
        "data": summary,
        "students": splits.json("split.json")["students"],
        "next_period": replay.figures(done.replayed),
        "test": metrics(done.evaluated),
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


def _timings(**stages: Sequence[Output | Logged]) -> dict[str, dict[str, Any]]:
    return {
        name: {"seconds": round(sum(run.seconds for run in runs), 3), "cached": all(run.cached for run in runs)}
        for name, runs in stages.items()
        if runs
    }
