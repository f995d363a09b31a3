"""Putting in order what the work pool holds from before this `dkt up`."""

from datetime import UTC, datetime
from typing import Any
from uuid import UUID

from prefect.client.orchestration import SyncPrefectClient
from prefect.client.schemas.actions import GlobalConcurrencyLimitUpdate
from prefect.client.schemas.filters import FlowFilter, FlowRunFilter, WorkPoolFilter
from prefect.client.schemas.objects import FlowRun

from tasks.home import is_locked
from tasks.recovery import crash


def close_interrupted_runs(client: SyncPrefectClient, pool: str) -> None:
    """Crash the runs whose worker is gone, and free their slots. Call this before the pool's worker starts.

    A run takes its deployment's slot when it becomes Pending, which is before any code of ours can leave a marker.
    """
    alive = set()
    for run in _runs(client, pool, state={"type": {"any_": ["PENDING", "RUNNING", "CANCELLING"]}}):
        if is_locked(str(run.id)):
            alive.add(run.deployment_id)
        else:
            crash(run.id)
    # The server forgets who holds a slot when it stops, so a slot can also outlive a run that was deleted.
    for deployment in client.read_deployments(**_ours(pool)):
        limit = deployment.global_concurrency_limit
        if limit and limit.active_slots and deployment.id not in alive:
            client.update_global_concurrency_limit(limit.name, GlobalConcurrencyLimitUpdate(active_slots=0))


def drop_missed_runs(client: SyncPrefectClient, pool: str) -> set[UUID]:
    """Delete the runs that fell due while nothing was up, and return their deployments.

    They carry the parameters of their day, and one run with today's does the work of them all.
    """
    due = _runs(
        client, pool, state={"type": {"any_": ["SCHEDULED"]}}, expected_start_time={"before_": datetime.now(UTC)}
    )
    missed = [run for run in due if run.auto_scheduled]
    for run in missed:
        client.delete_flow_run(run.id)
    return {run.deployment_id for run in missed if run.deployment_id}


def _runs(client: SyncPrefectClient, pool: str, **criteria: Any) -> list[FlowRun]:
    runs: list[FlowRun] = []
    which = FlowRunFilter.model_validate(criteria)
    while page := client.read_flow_runs(**_ours(pool), flow_run_filter=which, offset=len(runs)):
        runs += page
    return runs


def _ours(pool: str) -> dict[str, Any]:
    return {
        "flow_filter": FlowFilter.model_validate({"name": {"like_": "dkt-"}}),
        "work_pool_filter": WorkPoolFilter.model_validate({"name": {"any_": [pool]}}),
    }
