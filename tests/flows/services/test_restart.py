"""`dkt up`, stopped at a bad moment and started again. benchmarks/restarts.py tries many more moments."""

import sqlite3
from contextlib import closing

from prefect.client.orchestration import SyncPrefectClient
from prefect.client.schemas.actions import GlobalConcurrencyLimitUpdate, WorkPoolUpdate
from prefect.states import Completed, Pending

from flows.services.deployments import POOL
from tests.commands import Stack, any_port, wait_until

OWN_PROFILE = '# mine\nactive = "work"\n[profiles.work]\nPREFECT_LOGGING_LEVEL = "INFO"\n'


def test_a_restart_frees_the_slot_prunes_history_and_leaves_the_users_profile(tmp_path):
    stack = Stack(tmp_path, any_port())
    stack.profiles.parent.mkdir()
    stack.profiles.write_text(OWN_PROFILE)
    url = f"http://127.0.0.1:{stack.port}/api"

    with stack, SyncPrefectClient(url) as client:
        assert stack.read_profiles() == OWN_PROFILE
        # With the pool paused, the test takes the worker's first two steps, so that Ctrl-C surely comes after them.
        client.update_work_pool(POOL, WorkPoolUpdate(is_paused=True))
        retraining = client.read_deployment_by_name("dkt-retrain/default").id
        stuck = client.create_flow_run_from_deployment(retraining).id
        wait_until(lambda: client.set_flow_run_state(stuck, Pending()).state.is_pending())
        client.set_flow_run_state(stuck, Pending(name="Submitting"))
        limit = client.read_deployment(retraining).global_concurrency_limit
        assert limit.active_slots == 1
        client.update_global_concurrency_limit(limit.name, GlobalConcurrencyLimitUpdate(active_slots=2))  # no run's
        old = client.create_flow_run_from_deployment(retraining, state=Completed()).id
    assert f"export PREFECT_API_URL={url}" in stack.said
    with closing(sqlite3.connect(stack.home / "prefect" / "prefect.db")) as database, database:
        database.execute("UPDATE flow_run SET end_time = '2020-01-01 00:00:00.000000' WHERE id = ?", [str(old)])

    with stack, SyncPrefectClient(url) as client:
        assert client.read_flow_run(stuck).state.is_crashed()
        client.update_work_pool(POOL, WorkPoolUpdate(is_paused=False))
        assert stack.run("dkt-retrain").state.is_completed()
        wait_until(lambda: old not in [run.id for run in client.read_flow_runs()])
