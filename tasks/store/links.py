"""Addresses in the Prefect and MLflow UIs."""

import json
import os

from dkt.files import atomic_write
from dkt.ingest.credentials import shown
from tasks import store
from tasks.runtime.home import folder

# A run may be made while no UI is up. Its links then lead to where `dkt up` last served them, or will by default.
BY_DEFAULT = {"prefect": "http://127.0.0.1:4200", "mlflow": "http://127.0.0.1:5000"}
REMEMBERED = "addresses.json"
FOR_TRAINING = "workflowType=machine_learning"  # or else the UI shows its menus for language models


def remember(prefect: str, mlflow: str) -> None:
    """For `dkt up`: where it serves the UIs."""
    with atomic_write(folder("logs") / REMEMBERED) as partial:
        partial.write_text(json.dumps({"prefect": shown(prefect), "mlflow": shown(mlflow)}))


def mlflow_runs(experiment_id: str, view: str) -> str:
    """The table of runs, as a saved view shows it."""
    return f"{_mlflow()}/#/experiments/{experiment_id}/runs?{FOR_TRAINING}&viewStateShareKey={view}"


def mlflow_run(experiment_id: str, run_id: str) -> str:
    return f"{_mlflow()}/#/experiments/{experiment_id}/runs/{run_id}?{FOR_TRAINING}"


def prefect_run(flow_run_id: str) -> str:
    from prefect.settings import get_current_settings

    is_own = os.environ.get("PREFECT_HOME") == str(folder("prefect"))
    ui = _of_dkt_up("prefect") if is_own else shown(str(get_current_settings().ui_url))
    return f"{ui}/runs/flow-run/{flow_run_id}"


def _mlflow() -> str:
    uri = store.tracking_uri()
    return shown(uri).rstrip("/") if uri.startswith(("http://", "https://")) else _of_dkt_up("mlflow")


def _of_dkt_up(server: str) -> str:
    file = folder("logs") / REMEMBERED
    return (json.loads(file.read_text()) if file.exists() else BY_DEFAULT)[server]
