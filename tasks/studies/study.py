"""A comparison or a search as a whole: its parent run in MLflow, its table and its report."""

from collections.abc import Sequence
from dataclasses import dataclass, replace
from pathlib import Path
from statistics import fmean
from typing import TYPE_CHECKING, Any

from prefect.runtime import flow_run

from dkt.models.base import best_epoch
from dkt.models.recipe import Recipe
from tasks import evaluate, replay, store
from tasks.cache import Output, key
from tasks.runtime.home import folder
from tasks.runtime.stage import stage
from tasks.split import side
from tasks.store import tracking
from tasks.store.tracking import Destination
from tasks.train import history
from tasks.training import Training

if TYPE_CHECKING:
    from dkt.evaluation.metrics import Estimate

AVERAGED = ("log_loss", "auc_after_first", "calibration_error", "reversals")
Row = dict[str, Any]


@dataclass(frozen=True)
class Closed:
    run_id: str
    rows: list[Row]
    page: Path  # the copy under DKT_HOME


@stage
def open_study(to: Destination, label: str, params: dict[str, Any]) -> Destination:
    """Where its trials go: under a parent run. The same study, repeated or continued, goes on in the same one."""
    work = key(label, params)
    if runs := tracking.find_runs(to.name, tracking.RESULT, work):
        run_id = runs[0].info.run_id
        store.client().update_run(run_id, "RUNNING")
    else:
        run_id = tracking.open_run(to, work, label)
    tracking.record(run_id, params=params, tags={tracking.RESULT: work, tracking.OWNER: flow_run.id})
    tracking.link_from_prefect(to.name, run_id)
    return replace(to, parent=run_id)


def table(entries: dict[str, tuple[Recipe, list[list[Training]]]]) -> list[Row]:
    """A row for each label, best first, from its trials by seed and fold. Differences are paired, against the best."""
    from dkt.evaluation import metrics
    from dkt.evaluation.by_student import scored

    def auc(trial: Training) -> metrics.Estimate:
        students = trial.evaluated.json("evaluation.json")["students"]
        return metrics.auc(scored(side(trial.splits, students), evaluate.probability(trial.evaluated)))

    seeds = {
        label: [metrics.mean([auc(one) for one in folds]) for folds in runs] for label, (_, runs) in entries.items()
    }
    rows = []
    for label, intervals in _ranked(seeds).items():
        recipe, runs = entries[label]
        trials = [one for folds in runs for one in folds]
        trainings = [one.trained.json("training.json") for one in trials]
        rows.append(
            {
                "model": label,
                "name": recipe.model,
                "settings": recipe.settings,
                "students": trials[0].evaluated.json("evaluation.json")["students"],
                "state": "pruned" if trainings[0]["pruned"] else "complete",
                "best_epoch_was_last": any(map(_best_epoch_was_last, trials)),
                "seconds": fmean(training["seconds"] for training in trainings),
                **intervals,
                **_means([evaluate.metrics(one.evaluated) for one in trials], AVERAGED),
            }
        )
    return rows


def table_by_time(entries: dict[str, tuple[Recipe, list[Output]]]) -> list[Row]:
    """The same from replays by seed, with the figures on new items and from new students."""
    from dkt.evaluation import metrics

    seeds = {label: [metrics.auc(replay.predictions(one)) for one in runs] for label, (_, runs) in entries.items()}
    rows = []
    for label, intervals in _ranked(seeds).items():
        recipe, figures = entries[label][0], [replay.figures(one) or {} for one in entries[label][1]]
        names = [*AVERAGED, "seconds", "answers", *(name for name in figures[0] if name.startswith("new_"))]
        about = {
            "model": label,
            "name": recipe.model,
            "settings": recipe.settings,
            "students": "all",
            "state": "complete",
        }
        rows.append(about | intervals | _means(figures, names))
    return rows


def _best_epoch_was_last(trial: Training) -> bool:
    """Then it was still improving when it stopped. A pruned trial was stopped on purpose."""
    epochs = history(trial.trained)
    return bool(epochs) and best_epoch(epochs) == epochs[-1] and not trial.trained.json("training.json")["pruned"]


def _ranked(seeds: "dict[str, list[Estimate]]") -> dict[str, dict[str, float]]:
    """Each label's AUC and its difference from the best one's, with their intervals, best first."""
    from dkt.evaluation import metrics

    best, *others = sorted(seeds, key=lambda label: -metrics.mean(seeds[label]).value)
    ranked = {best: metrics.auc_interval(*seeds[best])}
    for label in others:
        gaps = [own - leading for own, leading in zip(seeds[label], seeds[best], strict=True)]
        ranked[label] = metrics.auc_interval(*seeds[label]) | metrics.difference_interval(*gaps)
    return ranked


def _means(scores: list[dict[str, float]], names: Sequence[str]) -> dict[str, float]:
    return {name: fmean(one[name] for one in scores) for name in names if all(name in one for one in scores)}


@stage
def close_study(
    to: Destination, title: str, cleaned: Output, rows: list[Row], trials: dict[str, list[Training]]
) -> Closed:
    """Log the report and the best row's AUC."""
    from dkt.reports import study

    run_id = str(to.parent)
    study.write(
        output := folder("studies", run_id),
        title=f"{title} on {to.data.name}",
        data=to.data.for_report(cleaned),
        summary=cleaned.json("summary.json"),
        rows=rows,
        histories={label: [history(one.trained) for one in some] for label, some in trials.items()},
    )
    store.client().log_artifacts(run_id, str(output))
    prefix = "forward" if rows[0]["students"] == "all" else "test"
    best = {f"{prefix}_{name}": rows[0][name] for name in ("auc", "auc_low", "auc_high")}
    tracking.record_results(run_id, to.data, cleaned, best)
    store.client().set_terminated(run_id)
    return Closed(run_id, rows, output / "report.html")
