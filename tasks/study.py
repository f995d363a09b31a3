"""A comparison or a search as a whole: its parent run in MLflow, its table and its report."""

from pathlib import Path
from statistics import fmean
from typing import Any

from prefect.runtime import flow_run

from dkt.recipe import Recipe
from tasks import evaluate, store, tracking
from tasks.cache import key
from tasks.home import folder
from tasks.split import side
from tasks.stage import stage
from tasks.train import history
from tasks.trial import Trial

AVERAGED = ("log_loss", "auc_after_first", "calibration_error", "reversals")
Row = dict[str, Any]


@stage
def open_study(name: str, label: str, params: dict[str, Any]) -> str:
    """The parent run. The same study, repeated or continued, goes on in the same one."""
    work = key(label, params)
    if runs := tracking.find_runs(name, tracking.RESULT, work):
        run_id = runs[0].info.run_id
        store.client().update_run(run_id, "RUNNING")
    else:
        run_id = tracking.open_run(tracking.Destination(name), work, label)
    tracking.record(run_id, params=params, tags={tracking.RESULT: work, tracking.OWNER: flow_run.id})
    return run_id


def table(entries: dict[str, tuple[Recipe, list[list[Trial]]]]) -> list[Row]:
    """A row for each label, best first, from its trials by seed and fold. Differences are paired, against the best."""
    from dkt.evaluation import metrics
    from dkt.evaluation.by_student import scored

    def auc(trial: Trial) -> metrics.Estimate:
        students = trial.evaluated.json("evaluation.json")["students"]
        return metrics.auc(scored(side(trial.splits, students), evaluate.probability(trial.evaluated)))

    seeds = {
        label: [metrics.mean([auc(one) for one in folds]) for folds in runs] for label, (_, runs) in entries.items()
    }
    ranked = sorted(seeds, key=lambda label: -metrics.mean(seeds[label]).value)
    rows = []
    for label in ranked:
        recipe, runs = entries[label]
        trials = [one for folds in runs for one in folds]
        scores = [evaluate.metrics(one.evaluated) for one in trials]
        trainings = [one.trained.json("training.json") for one in trials]
        gaps = [own - best for own, best in zip(seeds[label], seeds[ranked[0]], strict=True)]
        rows.append(
            {
                "model": label,
                "name": recipe.model,
                "settings": recipe.settings,
                "students": trials[0].evaluated.json("evaluation.json")["students"],
                "state": "pruned" if trainings[0]["pruned"] else "complete",
                "seconds": fmean(training["seconds"] for training in trainings),
                **metrics.auc_interval(*seeds[label]),
                **(metrics.difference_interval(*gaps) if label != ranked[0] else {}),
                **{name: fmean(one[name] for one in scores) for name in AVERAGED if all(name in one for one in scores)},
            }
        )
    return rows


@stage
def close_study(run_id: str, title: str, rows: list[Row], trials: dict[str, list[Trial]]) -> Path:
    """Log the report, and return the copy of its page under DKT_HOME."""
    from dkt.reports import study

    histories = {label: [history(one.trained) for one in some] for label, some in trials.items()}
    study.write(output := folder("studies", run_id), title=title, rows=rows, histories=histories)
    store.client().log_artifacts(run_id, str(output))
    tracking.record(run_id, metrics={f"test_{name}": rows[0][name] for name in ("auc", "auc_low", "auc_high")})
    store.client().set_terminated(run_id)
    return output / "report.html"
