"""Putting in order what the work pool holds from before this `dkt up`."""

from datetime import UTC, datetime, timedelta
from typing import Any
from uuid import UUID

from prefect.client.orchestration import SyncPrefectClient
from prefect.client.schemas.actions import GlobalConcurrencyLimitUpdate
from prefect.client.schemas.filters import FlowFilter, FlowRunFilter, WorkPoolFilter
from prefect.client.schemas.objects import FlowRun, StateType
from prefect.client.schemas.sorting import FlowRunSort

from tasks.operations.recovery import crash
from tasks.runtime.home import is_locked

MISSED, SECOND_TRY = "missed", "second-try"  # tags of the runs that make up for a scheduled one


def close_interrupted_runs(client: SyncPrefectClient, pool: str) -> None:
    """Crash the runs whose worker is gone, and free their slots. Call this before the pool's worker starts.

    A run takes its deployment's slot when it becomes Pending, which is before any code of ours can leave a marker.
    """
    alive = set()
    for run in runs_in(client, pool, state={"type": {"any_": ["PENDING", "RUNNING", "CANCELLING"]}}):
        if is_locked(str(run.id)):
            alive.add(run.deployment_id)
        else:
            crash(run.id)
    # The server forgets who holds a slot when it stops, so a slot can also outlive a run that was deleted.
    for deployment in client.read_deployments(**_ours(pool)):
        limit = deployment.global_concurrency_limit
        if limit and limit.active_slots and deployment.id not in alive:
            client.update_global_concurrency_limit(limit.name, GlobalConcurrencyLimitUpdate(active_slots=0))


def interrupted_deployments(client: SyncPrefectClient, pool: str) -> set[UUID]:
    """Those whose last scheduled run crashed. It gets one more try and no third, in case it is what stopped us."""
    begun = runs_in(
        client,
        pool,
        state={"type": {"not_any_": ["SCHEDULED"]}},
        expected_start_time={"after_": datetime.now(UTC) - timedelta(days=7)},
    )
    last = {run.deployment_id: run for run in begun}
    return {
        deployment.id
        for deployment in client.read_deployments(**_ours(pool))
        if (run := last.get(deployment.id)) and run.state_type == StateType.CRASHED
        if (run.auto_scheduled or MISSED in run.tags) and not deployment.paused
    }


def drop_missed_runs(client: SyncPrefectClient, pool: str) -> set[UUID]:
    """Delete the runs that fell due while nothing was up, and return their deployments.

    They carry the parameters of their day, and one run with today's does the work of them all.
    """
    due = runs_in(
        client, pool, state={"type": {"any_": ["SCHEDULED"]}}, expected_start_time={"before_": datetime.now(UTC)}
    )
    missed = [run for run in due if run.auto_scheduled]
    for run in missed:
        client.delete_flow_run(run.id)
    return {run.deployment_id for run in missed if run.deployment_id}


def runs_in(client: SyncPrefectClient, pool: str, flow: str = "dkt-", **criteria: Any) -> list[FlowRun]:
    """In the order in which they fell due."""
    runs: list[FlowRun] = []
    which, order = FlowRunFilter.model_validate(criteria), FlowRunSort.EXPECTED_START_TIME_ASC
    while page := client.read_flow_runs(**_ours(pool, flow), flow_run_filter=which, sort=order, offset=len(runs)):
        runs += page
    return runs


def _ours(pool: str, flow: str = "dkt-") -> dict[str, Any]:
    return {
        "flow_filter": FlowFilter.model_validate({"name": {"like_": flow}}),
        "work_pool_filter": WorkPoolFilter.model_validate({"name": {"any_": [pool]}}),
    }
