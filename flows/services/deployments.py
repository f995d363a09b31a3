"""Deploying prefect.yaml for `dkt up`."""

import subprocess
from contextlib import suppress
from datetime import UTC, datetime
from pathlib import Path
from typing import Any

import yaml
from cronsim import CronSim, CronSimError

import flows
from dkt.errors import BadInput
from flows.services.process import PYTHON
from tasks.home import folder

POOL = "dkt"


def check_cron(cron: str | None) -> None:
    try:
        CronSim(cron or "* * * * *", datetime.now(UTC))
    except CronSimError as error:
        raise BadInput(f"--cron takes five fields, such as '0 2 * * *' ({error}).") from None


def deploy(cron: str | None, retraining: dict[str, Any]) -> None:
    from prefect import get_client
    from prefect.client.schemas.actions import WorkPoolCreate
    from prefect.exceptions import ObjectAlreadyExists
    from prefect.workers.process import ProcessWorker

    from flows.services import restart

    (deployed := folder("prefect") / "prefect.yaml").write_text(yaml.safe_dump(_project(cron, retraining)))
    with get_client(sync_client=True) as client:
        with suppress(ObjectAlreadyExists):
            template = ProcessWorker.get_default_base_job_template()
            client.create_work_pool(WorkPoolCreate(name=POOL, type="process", base_job_template=template))
        restart.close_interrupted_runs(client, POOL)
        missed = restart.drop_missed_runs(client, POOL)
        command = [*PYTHON, "-m", "prefect", "--no-prompt", "deploy", "--all"]
        done = subprocess.run(command, cwd=deployed.parent, capture_output=True, text=True)
        if done.returncode:
            raise BadInput(f"Prefect refused prefect.yaml:\n{(done.stdout + done.stderr)[-800:].strip()}")
        for deployment_id in missed:
            client.create_flow_run_from_deployment(deployment_id)


def _project(cron: str | None, retraining: dict[str, Any]) -> dict[str, Any]:
    from tasks.recovery import WORKING_FOLDER

    package = Path(flows.__file__).parent
    # A wheel carries the file inside the package; a checkout has it at the top.
    source = next(path for path in (package / "prefect.yaml", package.parent / "prefect.yaml") if path.exists())
    project = yaml.safe_load(source.read_text(encoding="utf-8"))
    by_flow = {deployment["entrypoint"].rpartition(".")[2]: deployment for deployment in project["deployments"]}
    for deployment in by_flow.values():
        # Relative paths in parameters mean what they would in the terminal of `dkt up`.
        deployment["work_pool"]["job_variables"] = {"env": {WORKING_FOLDER: str(Path.cwd())}}
    retrain, score = by_flow["retrain"], by_flow["score"]
    retrain["parameters"] |= retraining
    retrain["schedules"][0] |= {"cron": cron} if cron else {}
    # Scoring reads the same exports in the same way.
    shared = {"source" if name == "folder" else name: value for name, value in retraining.items()}
    score["parameters"] = score.get("parameters", {}) | {
        name: value for name, value in shared.items() if name not in ("model", "settings")
    }
    return project
