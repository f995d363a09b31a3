"""`dkt up`: the Prefect server, a worker, the deployments and the MLflow UI."""

import itertools
import os
import sys
import time
from collections.abc import Callable
from contextlib import ExitStack, suppress
from pathlib import Path
from typing import Any

from filelock import Timeout

from dkt.errors import BadInput, Unavailable
from flows.services import prefect_server, profile
from flows.services.deployments import POOL, check_cron, deploy
from flows.services.process import HOST, Service, free_port, responds
from tasks import store
from tasks.runtime.home import folder, home, lock
from tasks.store import links

PLAIN_MLFLOW = {
    "MLFLOW_SERVER_ENABLE_JOB_EXECUTION": "false",
    "MLFLOW_ENABLE_AI_GATEWAY": "false",
}  # 2 processes, not 16
OWN_PROFILE = "Your Prefect profile is left as it is. In another terminal, first run: export PREFECT_API_URL={url}"


def up(
    prefect_port: int, mlflow_port: int, cron: str | None, retraining: dict[str, Any], ready: Callable[[Any], None]
) -> None:
    """Run until interrupted. `retraining` sets that deployment's parameters, and `ready` is told the addresses."""
    check_cron(cron)
    os.environ["DKT_HOME"] = str(home())
    with ExitStack() as stack:
        try:
            stack.enter_context(lock("up").acquire(timeout=1))
        except Timeout:
            raise Unavailable(f"`dkt up` is already running on {home()}.") from None
        prefect_server.address_file().unlink(missing_ok=True)
        services: list[Service] = []

        def start(name: str, *arguments: str, cwd: Path | None = None, **env: str) -> Service:
            services.append(service := stack.enter_context(Service(name, *arguments, env=env, cwd=cwd)))
            return service

        url, mlflow_url = prefect_server.api_url(prefect_port), store.tracking_uri()
        theirs = prefect_server.users_url()
        own_prefect = not theirs or (theirs == url and not responds(f"{url}/health"))
        own_mlflow = not mlflow_url.startswith(("http://", "https://"))
        if own_mlflow:
            mlflow_url = f"http://{HOST}:{free_port(mlflow_port, '--mlflow-port')}"
        try:
            if own_prefect:
                server = prefect_server.own_server(free_port(prefect_port, "--prefect-port"), store.client, False)
                services.append(stack.enter_context(server))
                if profile.has_none():
                    start("Prefect profile", "-m", profile.__name__, url, PREFECT_PROFILES_PATH=str(profile.PATH))
                elif not theirs:
                    print(OWN_PROFILE.format(url=url), file=sys.stderr)
                prefect_server.address_file().write_text(url)
            else:
                prefect_server.check_reachable(url := str(theirs))
                store.client()
            if own_mlflow:
                # Not in the user's folder, from which it would import any file that is named like a library.
                ui = start("MLflow UI", *_mlflow_ui(mlflow_port), cwd=folder("logs"), **PLAIN_MLFLOW, **_mlflow_store())
            deploy(cron, retraining)
            start("Prefect worker", *_worker(), PREFECT_WORKER_QUERY_SECONDS="1", PREFECT_WORKER_PREFETCH_SECONDS="1")
            if own_mlflow:
                ui.wait_for(f"{mlflow_url}/health")
            addresses = {"prefect": url.removesuffix("/api"), "mlflow": mlflow_url}
            links.remember(**addresses)
            addresses["mlflow_runs"] = _runs_link(retraining.get("name", "dkt")) or mlflow_url
            ready(addresses | {"inbox": str(folder("inbox")), "courses": _courses()})
            _watch(services)
        finally:
            for service in services:  # all at once, rather than each in turn
                service.stop()


def _runs_link(name: str) -> str | None:
    """None if the user's MLflow server is down or the experiment is deleted, which is no reason not to start."""
    from mlflow.exceptions import MlflowException

    from tasks.store import tracking

    with suppress(MlflowException, BadInput):
        return tracking.runs_link(name)
    return None


def _courses() -> list[str]:
    from flows.services import courses

    return [course["name"] for course in courses.listed()]


def _watch(services: list[Service]) -> None:
    from flows.services import lookout
    from tasks.operations.recovery import close_abandoned

    for second in itertools.count():
        close_abandoned()  # a killed retraining would hold its deployment's one slot
        if second % lookout.SECONDS == 0:
            lookout.look()
        for service in services:
            service.check()
        time.sleep(1)


def _mlflow_ui(port: int) -> list[str]:
    return ["-m", "mlflow", "server", "--host", HOST, "--port", str(port), "--workers", "1", "--no-serve-artifacts"]


def _mlflow_store() -> dict[str, str]:
    """As variables, because every local user can read a command line, and the address may hold a password."""
    return {
        "MLFLOW_BACKEND_STORE_URI": store.tracking_uri(),
        "MLFLOW_DEFAULT_ARTIFACT_ROOT": store.artifact_root().as_uri(),
    }


def _worker() -> list[str]:
    return ["-m", "prefect", "worker", "start", "--pool", POOL, "--type", "process"]
