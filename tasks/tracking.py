"""Runs in MLflow."""

import time
from collections.abc import Iterable, Mapping
from dataclasses import dataclass
from typing import TYPE_CHECKING, Any

from prefect.runtime import flow_run

from dkt.errors import BadInput
from dkt.recipe import Recipe
from tasks import registry, store
from tasks.cache import key
from tasks.home import lock

if TYPE_CHECKING:
    from mlflow.entities import Run

    from dkt.models.base import Epoch

WORK = "dkt.work"  # tag: what the run sets out to do, by which a retry finds it
RESULT = "dkt.result"  # tag: what a finished run holds, by which a rerun finds it
OWNER = "prefect.flow_run_id"  # tag: the flow run that is working on it


@dataclass(frozen=True)
class Destination:
    """Where in MLflow a training goes."""

    name: str  # of the experiment and the registered model
    label: str | None = None
    parent: str | None = None  # the run of the comparison or search that it is part of
    origin: str = registry.RUN


def experiment_id(name: str) -> str:
    client = store.client()
    with lock("experiments"):
        if experiment := client.get_experiment_by_name(name):
            if experiment.lifecycle_stage != "active":
                raise BadInput(f"The MLflow experiment {name} is deleted. Restore it, or choose another --name.")
            return experiment.experiment_id
        location = store.artifact_location(name)
        # Without the tag, the UI opens on its pages for language models.
        return client.create_experiment(name, location, {"mlflow.experimentKind": "custom_model_development"})


def find_runs(name: str, tag: str, value: str) -> "list[Run]":
    return store.client().search_runs([experiment_id(name)], f"tags.`{tag}` = '{value}'")


def open_run(to: Destination, work: str, label: str) -> str:
    """The unfinished run of this work, left by an earlier stage or an interrupted attempt, or else a new one."""
    client, work = store.client(), key(work, to.parent, to.label)
    tags = {WORK: work, OWNER: str(flow_run.id)} | ({"mlflow.parentRunId": to.parent} if to.parent else {})
    for run in find_runs(to.name, WORK, work):
        if run.info.status != "FINISHED":
            client.set_tag(run.info.run_id, OWNER, tags[OWNER])
            client.update_run(run.info.run_id, "RUNNING")
            return run.info.run_id
    return client.create_run(experiment_id(to.name), tags=tags, run_name=to.label or label).info.run_id


def open_training(to: Destination, work: str, recipe: Recipe) -> str:
    run_id = open_run(to, work, recipe.model)
    record(run_id, params={"model": recipe.model, **recipe.settings})
    return run_id


def discard_training(to: Destination, work: str) -> None:
    """Delete the run that was opened for a training which turned out to be logged already."""
    for run in find_runs(to.name, WORK, key(work, to.parent, to.label)):
        if run.info.status != "FINISHED":
            store.client().delete_run(run.info.run_id)


def record(
    run_id: str, params: Mapping[str, Any] = {}, metrics: Mapping[str, float] = {}, tags: Mapping[str, Any] = {}
) -> None:
    from mlflow.entities import Metric, Param, RunTag

    store.client().log_batch(
        run_id,
        [Metric(name, value, _now(), 0) for name, value in metrics.items()],
        [Param(name, str(value)) for name, value in params.items()],
        [RunTag(name, str(value)) for name, value in tags.items()],
    )


def record_epochs(run_id: str, epochs: "Iterable[Epoch]") -> None:
    """Add those epochs that the run lacks."""
    from mlflow.entities import Metric

    client = store.client()
    logged = {metric.step for metric in client.get_metric_history(run_id, "train_loss")}
    metrics = [
        Metric(name, value, _now(), epoch.number)
        for epoch in epochs
        if epoch.number not in logged
        for name, value in {
            "train_loss": epoch.loss,
            "validation_loss": epoch.validation_loss,
            "validation_auc": epoch.validation_auc,
            "epoch_seconds": epoch.seconds,
        }.items()
    ]
    client.log_batch(run_id, metrics)


def close_runs(flow_run_id: str, status: str) -> None:
    """End the runs that a flow run left open."""
    if not store.exists():
        return
    client = store.client()
    experiments = [experiment.experiment_id for experiment in client.search_experiments()]
    for run in client.search_runs(experiments, f"tags.`{OWNER}` = '{flow_run_id}' AND attributes.status = 'RUNNING'"):
        client.set_terminated(run.info.run_id, status)


def _now() -> int:
    return int(time.time() * 1000)
