"""How `dkt up` keeps watch: it raises the alerts that a night could not, shows them all, and sends any that failed."""

import sys
from contextlib import suppress
from datetime import UTC, datetime, timedelta
from textwrap import indent

import httpx
from prefect import get_client
from prefect.client.orchestration import SyncPrefectClient
from prefect.client.schemas.objects import FlowRun
from prefect.exceptions import ObjectNotFound, PrefectException

from flows.services.deployments import POOL
from flows.services.restart import runs_in
from tasks import store
from tasks.nightly import nights
from tasks.operations import alerts, notify

SECONDS = 5  # between looks
LATELY = timedelta(days=7)
TOO_LONG = timedelta(hours=12)
FLOW = "dkt-retrain"


def look() -> None:
    try:
        with get_client(sync_client=True) as client:
            _tell_of_unseen_ends(client)
            _tell_of_stuck_nights(client)
    except (httpx.HTTPError, PrefectException, OSError) as error:  # the next look sees the same runs
        print(f"Could not look for failed nights ({type(error).__name__}).", file=sys.stderr)
    with suppress(OSError):
        for alert in alerts.follow_up():
            when = datetime.fromtimestamp(alert.time, UTC)
            print(f"\n{when:%Y-%m-%d %H:%M} UTC  {alert.subject}\n{indent(alert.body, '  ')}", file=sys.stderr)


def _tell_of_unseen_ends(client: SyncPrefectClient) -> None:
    ended, lately = {"type": {"any_": ["FAILED", "CRASHED"]}}, {"after_": datetime.now(UTC) - LATELY}
    for run in runs_in(client, POOL, FLOW, state=ended, expected_start_time=lately):
        if run.state and run.expected_start_time and not alerts.is_told(str(run.id)):
            outcome = nights.CRASHED if run.state.is_crashed() else nights.FAILED
            nights.ended_unseen(_name(run), str(run.id), run.expected_start_time, outcome, _targets(client, run))


def _tell_of_stuck_nights(client: SyncPrefectClient) -> None:
    """Such a night neither fails nor ends, and it keeps later ones waiting."""
    running, long_ago = {"type": {"any_": ["RUNNING"]}}, {"before_": datetime.now(UTC) - TOO_LONG}
    for run in runs_in(client, POOL, FLOW, state=running, start_time=long_ago):
        if not alerts.is_told(id := f"{run.id}-stuck"):
            details = [f"It began on {run.start_time:%Y-%m-%d at %H:%M} UTC, and later nights wait for it."]
            details += [f"To end it: prefect flow-run cancel {run.id}"]
            alerts.tell(id, _name(run), "is still running", details, _targets(client, run))


def _name(run: FlowRun) -> str:
    return run.parameters["name"] if store.is_name(run.parameters.get("name")) else "dkt"


def _targets(client: SyncPrefectClient, run: FlowRun) -> list[str]:
    """Its deployment's of today if there are any, as a secret that was typed for an earlier `dkt up` ended with it."""
    targets = None
    with suppress(ObjectNotFound):  # the course has been removed
        targets = run.deployment_id and client.read_deployment(run.deployment_id).parameters.get("notify")
    return notify.concealed(targets or run.parameters.get("notify") or [])
