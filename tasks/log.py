"""The stage that records a training in MLflow and registers its model."""

import json
import shutil
import time
from dataclasses import dataclass
from pathlib import Path

from dkt.models import TEST_METRICS
from dkt.models.base import WEIGHTS, best_epoch
from dkt.models.recipe import Recipe
from tasks import evaluate, replay, store
from tasks.cache import MANIFEST, Output, cached, file_digest, key
from tasks.cache.code import code_digest
from tasks.runtime.home import lock
from tasks.runtime.stage import stage
from tasks.store import registry, tracking
from tasks.store.package import INSIDE, packaged
from tasks.train import history


@dataclass(frozen=True)
class Logged:
    run_id: str
    version: int | None
    kept: Path | None  # the run's artifacts, if they are on this machine
    model: Path  # the saved model, with its test metrics
    seconds: float
    cached: bool


@stage
def log(
    cleaned: Output,
    splits: Output,
    trained: Output,
    evaluated: Output,
    report: Output | None,
    to: tracking.Destination,
    replayed: Output | None = None,
    refitted: Output | None = None,
) -> Logged:
    """MLflow is this stage's cache: a finished run that holds the same result is not logged twice."""
    started = time.perf_counter()
    shipped = _with_test_metrics(refitted or trained, evaluated)
    # Not the training's digest, which covers its timings: the same model, trained again, is the same result.
    weights = shipped.json(MANIFEST)[f"model/{WEIGHTS}"]
    page = report and (cleaned.digest, to.data.simulated, code_digest("tasks.report"))
    result = key(trained.folder.name, weights, evaluated.digest, page, to.parent, to.label)
    with lock(result):
        runs = [run for run in tracking.find_runs(to.name, tracking.RESULT, result) if run.info.status == "FINISHED"]
        run_id = runs[0].info.run_id if runs else _new_run(cleaned, splits, trained, evaluated, replayed, to)
        if runs and not trained.cached:
            tracking.discard_training(to, trained.folder.name)
        if not runs or not _holds_model(run_id, shipped):
            with packaged(shipped.folder / "model") as package:
                store.client().log_artifacts(run_id, str(package), registry.MODEL)
            for file in sorted(report.folder.iterdir()) if report else []:
                if file.name != MANIFEST:
                    store.client().log_artifact(run_id, str(file))
        summary = cleaned.json("summary.json")
        registered = not (to.parent or summary["as_published"] or summary["looks_leaky"])
        version = registry.register(to.name, run_id, to.origin) if registered else None
        if not runs:
            tracking.record(run_id, tags={tracking.RESULT: result})
            store.client().set_terminated(run_id)
    if not to.parent:
        tracking.link_from_prefect(to.name, run_id)
    kept = registry.kept_folder(run_id)
    model = kept / registry.MODEL / INSIDE if kept else shipped.folder / "model"
    return Logged(run_id, version, kept, model, time.perf_counter() - started, bool(runs))


def _with_test_metrics(trained: Output, evaluated: Output) -> Output:
    def build(folder: Path) -> None:
        shutil.copytree(trained.folder / "model", folder / "model")
        (folder / "model" / TEST_METRICS).write_text(json.dumps(evaluate.metrics(evaluated)))

    if evaluated.json("evaluation.json")["students"] != "test":
        return trained
    return cached("scored_model", key(trained.digest, evaluated.digest), build)


def _new_run(
    cleaned: Output,
    splits: Output,
    trained: Output,
    evaluated: Output,
    replayed: Output | None,
    to: tracking.Destination,
) -> str:
    model, summary = trained.json("model/model.json"), cleaned.json("summary.json")
    split, evaluation = splits.json("split.json"), evaluated.json("evaluation.json")
    run_id = tracking.open_training(to, trained.folder.name, Recipe(model["name"], model["settings"]))
    tracking.record_epochs(run_id, epochs := history(trained))

    prefix = "test" if evaluation["students"] == "test" else "best_validation"
    metrics = {f"{prefix}_{name}": value for name, value in evaluation["metrics"].items()}
    if best := best_epoch(epochs):
        metrics = {"best_epoch": best.number, "best_validation_auc": best.validation_auc} | metrics
    if replayed:
        metrics |= replay.numbers(replayed, "next_period")
    tracking.record_results(run_id, to.data, cleaned, metrics)
    tracking.record(
        run_id,
        params={
            "data_hash": splits.digest,
            "fold": split["fold"],
            **{f"data_{count}": summary[count] for count in ("answers", "students", "skills", "items", "correct")},
            **{f"{name}_students": count for name, count in split["students"].items()},
        },
        metrics={"data_rows": summary["rows"], "data_dropped": sum(summary["dropped"].values())},
        tags={
            "leaky": str(summary["as_published"]).lower(),
            "looks_leaky": str(summary["looks_leaky"]).lower(),
            "findings": ", ".join(dict.fromkeys(finding["kind"] for finding in summary["findings"])),
            "pruned": str(trained.json("training.json")["pruned"]).lower(),
        },
    )
    store.client().log_dict(
        run_id, {name: summary[name] for name in ("readings", "findings", "dropped")}, "reading.json"
    )
    return run_id


def _holds_model(run_id: str, shipped: Output) -> bool:
    """False if the copy of the model under DKT_HOME was deleted or cut. A remote store is trusted."""
    if not (kept := registry.kept_folder(run_id)):
        return True
    ours, theirs = shipped.folder / "model", kept / registry.MODEL / INSIDE
    # Not their digests: the same model, trained again, has other timings in its description.
    described = all(_is_json(theirs / file.name) for file in ours.glob("*.json"))
    return described and (theirs / WEIGHTS).is_file() and file_digest(theirs / WEIGHTS) == file_digest(ours / WEIGHTS)


def _is_json(path: Path) -> bool:
    try:
        json.loads(path.read_text())
    except FileNotFoundError, ValueError:
        return False
    return True
