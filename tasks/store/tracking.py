"""Runs in MLflow."""

import json
import time
from collections.abc import Iterable, Mapping
from dataclasses import dataclass
from typing import TYPE_CHECKING, Any

from prefect.artifacts import create_link_artifact
from prefect.runtime import flow_run

from dkt.errors import BadInput
from dkt.models.recipe import Recipe
from tasks import store
from tasks.cache import Output, key
from tasks.runtime.home import lock
from tasks.sources.provenance import DIGEST_LENGTH, Provenance
from tasks.store import links, registry

if TYPE_CHECKING:
    from mlflow.entities import Run

    from dkt.models.base import Epoch

WORK = "dkt.work"  # tag: what the run sets out to do, by which a retry finds it
RESULT = "dkt.result"  # tag: what a finished run holds, by which a rerun finds it
OWNER = "prefect.flow_run_id"  # tag: the flow run that is working on it
LONGEST_LABEL = 150  # MLflow's database holds 250 characters of a run's name
VIEW = "auc"  # a saved view of the table of runs
MEASURES = {"auc": "AUC", "calibration_error": "Calibration", "log_loss": "Log loss"}
WAYS = {"next_period": "next period", "forward": "forward", "test": "test"}  # of scoring
SIMULATED, LEAKY = "Simulated ", "Leaky "


@dataclass(frozen=True)
class Destination:
    """Where in MLflow a training goes."""

    name: str  # of the experiment and the registered model
    label: str | None = None
    parent: str | None = None  # the run of the comparison or search that it is part of
    origin: str = registry.RUN
    data: Provenance = Provenance("exports")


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


def runs_link(name: str) -> str:
    """To the experiment's runs, with their AUCs as columns. By itself, the table shows no metric."""
    aucs = [f"metrics.`{caveat}AUC {way}`" for way in WAYS.values() for caveat in ("", SIMULATED, LEAKY)]
    view = {"selectedColumns": ["attributes.`Dataset`", *aucs]}
    store.client().set_experiment_tag(number := experiment_id(name), f"mlflow.sharedViewState.{VIEW}", json.dumps(view))
    return links.mlflow_runs(number, VIEW)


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
    tags |= {"simulated": str(to.data.simulated).lower()} | _origin_tags()
    run_name = f"{label[:LONGEST_LABEL]} on {to.data.name}"
    return client.create_run(experiment_id(to.name), tags=tags, run_name=run_name).info.run_id


def _origin_tags() -> dict[str, str]:
    """What the UI shows as the run's source and description."""
    url = links.prefect_run(str(flow_run.id))
    return {
        "mlflow.source.name": str(flow_run.flow_name),
        "mlflow.source.type": "LOCAL",
        "mlflow.note.content": f"[This run in Prefect]({url})",
        "prefect.flow_run_url": url,
    }


def link_from_prefect(name: str, run_id: str) -> None:
    """Among the artifacts of the flow run at hand."""
    url = links.mlflow_run(experiment_id(name), run_id)
    create_link_artifact(url, "This run in MLflow", description="The link to its metrics and report in MLflow.")


def open_training(to: Destination, work: str, recipe: Recipe) -> str:
    run_id = open_run(to, work, to.label or recipe.label)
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


def record_results(run_id: str, data: Provenance, cleaned: Output, metrics: Mapping[str, float]) -> None:
    """The metrics, and the data set that they were measured on: its name, digest and counts."""
    from mlflow.entities import Dataset, DatasetInput

    summary = cleaned.json("summary.json")
    counts = {name: summary[name] for name in ("answers", "students", "skills", "items", "correct")}
    source = json.dumps({"uri": data.name})
    dataset = Dataset(data.name, cleaned.digest[:DIGEST_LENGTH], "local", source, profile=json.dumps(counts))
    store.client().log_inputs(run_id, [DatasetInput(dataset)])
    leaky = summary["as_published"] or summary["looks_leaky"]
    record(run_id, metrics=_headline(metrics, LEAKY if leaky else SIMULATED if data.simulated else "") | dict(metrics))


def _headline(metrics: Mapping[str, float], caveat: str) -> dict[str, float]:
    """The main metrics once more. The UI sorts metrics by name, and capitals come first.

    A caveat makes other names of them, so that scores which are too good to be true never rank among real ones.
    """
    return {
        f"{caveat}{measure_name} {way_name}": metrics[f"{way}_{measure}"]
        for measure, measure_name in MEASURES.items()
        for way, way_name in WAYS.items()
        if f"{way}_{measure}" in metrics
    }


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
