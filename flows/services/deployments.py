"""Deploying prefect.yaml for `dkt up`."""

import subprocess
from contextlib import suppress
from datetime import UTC, datetime
from pathlib import Path
from typing import TYPE_CHECKING, Any

import yaml
from cronsim import CronSim, CronSimError

import flows
from dkt.errors import BadInput
from flows.services.process import PYTHON
from tasks.runtime.home import folder

if TYPE_CHECKING:
    from prefect.client.orchestration import SyncPrefectClient

POOL, QUEUE, DEFAULT = "dkt", "courses", "default"
COURSES_AT_ONCE = 2  # or thirty courses would all load TensorFlow at 02:00


def check_cron(cron: str | None) -> None:
    try:
        CronSim(cron or "* * * * *", datetime.now(UTC))
    except CronSimError as error:
        raise BadInput(f"--cron takes five fields, such as '0 2 * * *' ({error}).") from None


def deploy(cron: str | None, retraining: dict[str, Any]) -> None:
    from prefect import get_client

    from flows.services import restart

    (deployed := folder("prefect") / "prefect.yaml").write_text(yaml.safe_dump(_with_options(cron, retraining)))
    with get_client(sync_client=True) as client:
        create_pool(client)
        restart.close_interrupted_runs(client, POOL)
        interrupted = restart.interrupted_deployments(client, POOL)
        missed = restart.drop_missed_runs(client, POOL)
        command = [*PYTHON, "-m", "prefect", "--no-prompt", "deploy", "--all"]
        done = subprocess.run(command, cwd=deployed.parent, capture_output=True, text=True)
        if done.returncode:
            raise BadInput(f"Prefect refused prefect.yaml:\n{(done.stdout + done.stderr)[-800:].strip()}")
        for deployment_id in missed | interrupted:
            tag = restart.MISSED if deployment_id in missed else restart.SECOND_TRY
            client.create_flow_run_from_deployment(deployment_id, tags=[tag])


def create_pool(client: "SyncPrefectClient") -> None:
    """And its queue for courses, unless they are there: the user may have changed them since."""
    from prefect.client.schemas.actions import WorkPoolCreate
    from prefect.exceptions import ObjectAlreadyExists
    from prefect.workers.process import ProcessWorker

    with suppress(ObjectAlreadyExists):
        template = ProcessWorker.get_default_base_job_template()
        client.create_work_pool(WorkPoolCreate(name=POOL, type="process", base_job_template=template))
    with suppress(ObjectAlreadyExists):
        client.create_work_queue(QUEUE, concurrency_limit=COURSES_AT_ONCE, work_pool_name=POOL)


def project() -> dict[str, Any]:
    """The content of prefect.yaml."""
    package = Path(flows.__file__).parent
    # A wheel carries the file inside the package; a checkout has it at the top.
    source = next(path for path in (package / "prefect.yaml", package.parent / "prefect.yaml") if path.exists())
    return yaml.safe_load(source.read_text(encoding="utf-8"))


def default_stanza(content: dict[str, Any], flow: str) -> dict[str, Any]:
    wanted = DEFAULT, f"flows.{flow}.{flow}"
    return next(one for one in content["deployments"] if (one["name"], one["entrypoint"]) == wanted)


def _with_options(cron: str | None, retraining: dict[str, Any]) -> dict[str, Any]:
    from tasks.operations.recovery import WORKING_FOLDER

    content = project()
    for deployment in content["deployments"]:
        # Relative paths in parameters mean what they would in the terminal of `dkt up`.
        variables = deployment["work_pool"].setdefault("job_variables", {})
        variables.setdefault("env", {})[WORKING_FOLDER] = str(Path.cwd())
    retrain, score = default_stanza(content, "retrain"), default_stanza(content, "score")
    if "source" in retraining:  # the stanza may give it under its other name, which would win
        retrain["parameters"].pop("folder", None)
    retrain["parameters"] |= retraining
    retrain["schedules"][0] |= {"cron": cron} if cron else {}
    # Scoring reads the same exports in the same way.
    score["parameters"] = score.get("parameters", {}) | {
        name: value for name, value in retraining.items() if name not in ("model", "settings", "reports", "notify")
    }
    return content
