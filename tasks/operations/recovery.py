"""What surrounds every flow. Above all, no run stays marked as running, however its process ended."""

import functools
import inspect
import os
import sqlite3
from collections.abc import Callable, Iterator
from contextlib import closing, contextmanager, suppress
from pathlib import Path
from typing import Any
from uuid import UUID

from prefect import get_client
from prefect.client.schemas.filters import FlowRunFilter, FlowRunFilterId
from prefect.exceptions import ObjectNotFound
from prefect.runtime import flow_run
from prefect.states import Crashed

from dkt.ingest.credentials import conceal_sources
from tasks.operations import notify, secret_blocks
from tasks.runtime.home import folder, home, lock
from tasks.store import tracking

WORKING_FOLDER = "DKT_WORKING_FOLDER"  # variable: where a deployment's relative paths start


def watched[**Arguments, Result](flow: Callable[Arguments, Result]) -> Callable[Arguments, Result]:
    """Wrap a flow. Its marker stays behind if it is killed, and the next flow to start cleans up after it."""

    @functools.wraps(flow)
    def run(*args: Arguments.args, **kwargs: Arguments.kwargs) -> Result:
        call = inspect.signature(flow).bind(*args, **kwargs)
        call.arguments = _without_secrets(call.arguments)
        secret_blocks.load(call.arguments)
        # Only now: Prefect imports a flow from the folder that it starts in, where a `tasks.py` would hide ours.
        os.chdir(os.environ.get(WORKING_FOLDER, "."))
        with _marked():
            return flow(*call.args, **call.kwargs)

    return run


def _without_secrets(parameters: dict[str, Any]) -> Any:
    """Also overwrites what Prefect has stored, for a run that was started with a secret in its source."""
    concealed = conceal_sources(parameters)
    if parameters.get("notify"):
        concealed["notify"] = notify.concealed(parameters["notify"])
    if changed := {name: value for name, value in concealed.items() if value != parameters[name]}:
        with get_client(sync_client=True) as client:
            stored = client.read_flow_run(run_id := UUID(flow_run.id)).parameters
            client.update_flow_run(run_id, parameters=stored | changed)
        _scrub(home() / "prefect" / "prefect.db")
    return concealed


def _scrub(database: Path) -> None:
    """SQLite keeps what was overwritten, in free space and in its write-ahead log, until it is told not to."""
    if database.exists():
        with suppress(sqlite3.OperationalError), closing(sqlite3.connect(database, timeout=30)) as connection:
            connection.execute("VACUUM")
            connection.execute("PRAGMA wal_checkpoint(TRUNCATE)")


@contextmanager
def _marked() -> Iterator[None]:
    close_abandoned()
    marker = folder("running") / str(flow_run.id)
    with lock(marker.name):
        marker.touch()
        status = None
        try:
            yield
        except BaseException as error:
            status = "FAILED" if isinstance(error, Exception) else "KILLED"
            raise
        finally:
            with suppress(Exception):  # if MLflow is down the marker stays, and the first fault is the one reported
                if status:
                    tracking.close_runs(marker.name, status)
                if status != "KILLED":  # an interrupted process may be gone before Prefect has heard
                    marker.unlink()


def close_abandoned() -> None:
    for marker in folder("running").iterdir():
        # A lock that is held means that the run is alive. After any other fault too, the marker stays for next time.
        with suppress(Exception), lock(marker.name).acquire(blocking=False):
            crash(UUID(marker.name))
            tracking.close_runs(marker.name, "KILLED")
            marker.unlink()


def crash(flow_run_id: UUID) -> None:
    message = "Its process ended before it did."
    with get_client(sync_client=True) as client, suppress(ObjectNotFound):
        for task in client.read_task_runs(flow_run_filter=FlowRunFilter(id=FlowRunFilterId(any_=[flow_run_id]))):
            if not (task.state and task.state.is_final()):
                client.set_task_run_state(task.id, Crashed(message=message), force=True)
        state = client.read_flow_run(flow_run_id).state
        if not (state and state.is_final()):
            client.set_flow_run_state(flow_run_id, Crashed(message=message), force=True)
