"""How `dkt up` keeps watch: it raises the alerts that a night could not, shows them all, and sends any that failed."""

import sys
from contextlib import suppress
from datetime import UTC, datetime, timedelta
from textwrap import indent

import httpx
from prefect import get_client
from prefect.exceptions import PrefectException

from flows.services.deployments import POOL
from flows.services.restart import runs_in
from tasks import alerts, nights, notify, store

SECONDS = 5  # between looks
LATELY = timedelta(days=7)


def look() -> None:
    try:
        _tell_of_unseen_ends()
    except (httpx.HTTPError, PrefectException, OSError) as error:  # the next look sees the same runs
        print(f"Could not look for failed nights ({type(error).__name__}).", file=sys.stderr)
    with suppress(OSError):
        for alert in alerts.follow_up():
            when = datetime.fromtimestamp(alert.time, UTC)
            print(f"\n{when:%Y-%m-%d %H:%M} UTC  {alert.subject}\n{indent(alert.body, '  ')}", file=sys.stderr)


def _tell_of_unseen_ends() -> None:
    with get_client(sync_client=True) as client:
        ended, lately = {"type": {"any_": ["FAILED", "CRASHED"]}}, {"after_": datetime.now(UTC) - LATELY}
        for run in runs_in(client, POOL, "dkt-retrain", state=ended, expected_start_time=lately):
            if alerts.is_told(str(run.id)) or not (run.state and run.deployment_id and run.expected_start_time):
                continue
            # As they are now: a secret that was given to an earlier `dkt up` ended with it.
            current = client.read_deployment(run.deployment_id).parameters
            targets = notify.concealed(current.get("notify") or run.parameters.get("notify") or [])
            name = run.parameters["name"] if store.is_name(run.parameters.get("name")) else "dkt"
            outcome = nights.CRASHED if run.state.is_crashed() else nights.FAILED
            nights.ended_unseen(name, str(run.id), run.expected_start_time, outcome, targets)
