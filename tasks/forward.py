"""One MLflow run for each name, whose curves show how the model in use really did from retraining to retraining."""

from collections.abc import Mapping

from tasks import store, tracking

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
