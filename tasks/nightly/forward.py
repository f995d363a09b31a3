"""One MLflow run for each name, whose curves show how the model in use really did from retraining to retraining."""

from collections.abc import Mapping
from typing import Any

from tasks import store
from tasks.store import tracking

LABEL = "going forward"


def add_point(name: str, version: int, figures: Mapping[str, float]) -> None:
    """The step is the version of the challenger, whose retraining measured the figures."""
    client = store.client()
    if runs := tracking.find_runs(name, tracking.RESULT, LABEL):
        run_id = runs[0].info.run_id
    else:
        run_id = client.create_run(
            tracking.experiment_id(name), tags={tracking.RESULT: LABEL}, run_name=LABEL
        ).info.run_id
        client.set_terminated(run_id)
    if version not in {point.step for point in client.get_metric_history(run_id, "forward_answers")}:  # on a retry
        from mlflow.entities import Metric
        from mlflow.utils.time import get_current_time_millis

        now = get_current_time_millis()
        client.log_batch(run_id, [Metric(f"forward_{key}", value, now, version) for key, value in figures.items()])


def summary(name: str) -> dict[str, Any] | None:
    """The last point that has an AUC, and the mean of all such, weighted by their answers."""
    known = store.exists() and store.client().get_experiment_by_name(name)
    if not (known and known.lifecycle_stage == "active" and (runs := tracking.find_runs(name, tracking.RESULT, LABEL))):
        return None

    def curve(figure: str) -> dict[int, float]:
        history = store.client().get_metric_history(runs[0].info.run_id, f"forward_{figure}")
        return {point.step: point.value for point in history}

    answers, curves = curve("answers"), {figure: curve(figure) for figure in ("auc", "average_auc")}
    if not (steps := sorted(curves["auc"].keys() & curves["average_auc"].keys())):
        return None

    def over(some: list[int]) -> dict[str, float]:
        total = sum(answers[step] for step in some)
        means = {figure: sum(of[step] * answers[step] for step in some) / total for figure, of in curves.items()}
        return means | {"answers": int(total)}

    return {"last": over(steps[-1:]), "mean": over(steps), "retrainings": len(steps)}
