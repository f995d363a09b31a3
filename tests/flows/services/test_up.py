import json
import os
import re
import signal
import socket
import sqlite3
import tomllib
from contextlib import closing
from datetime import UTC, datetime, timedelta

import pytest
from playwright.sync_api import expect
from prefect import get_client
from prefect.client.schemas.actions import WorkPoolUpdate
from prefect.client.schemas.filters import LogFilter
from prefect.exceptions import ObjectNotFound
from prefect.states import Scheduled

from flows.services.deployments import POOL
from flows.services.restart import drop_missed_runs
from tasks import store
from tasks.cache import cached
from tasks.store import registry
from tests.commands import NO_SERVER, any_port, attempt, dkt, finish, start, wait_until


@pytest.fixture(scope="module")
def deployment_run(stack):
    parameters = ["-p", "source=sample", "-p", "model=pfa"]
    done = stack.prefect("deployment", "run", "dkt-pipeline/default", *parameters, "--watch")
    assert done.returncode == 0, done.stdout + done.stderr
    return re.search(r"UUID: (\S+)", done.stdout)[1]


def test_the_task_graph_shows_in_prefect(stack, deployment_run, page):
    with get_client(sync_client=True) as client:
        assert client.read_flow_run(deployment_run).state.is_completed()
        graph = client._client.get(f"/flow_runs/{deployment_run}/graph-v2").json()
        logs = client.read_logs(LogFilter(flow_run_id={"any_": [deployment_run]}))
    assert any(log.message.startswith("Test AUC") for log in logs)
    labels = {id: node["label"].split("-")[0] for id, node in graph["nodes"]}
    edges = {(labels[parent["id"]], labels[id]) for id, node in graph["nodes"] for parent in node["parents"]}
    assert edges >= {("download", "read"), ("read", "clean"), ("clean", "split"), ("split", "train"), ("train", "log")}

    page.goto(f"{stack.addresses['prefect']}/runs/flow-run/{deployment_run}")
    expect(page.locator("canvas").first).to_be_visible(timeout=60_000)
    expect(page.get_by_text("Beginning flow run").first).to_be_visible(timeout=60_000)


def test_two_runs_are_compared_in_mlflow(stack, deployment_run, page, home, monkeypatch):
    monkeypatch.setenv("DKT_HOME", str(stack.home))
    dkt("run", "--model", "logistic", env=NO_SERVER)  # finds the server of `dkt up` by itself
    client = store.client()
    experiment = client.get_experiment_by_name("dkt").experiment_id
    runs = [run.info.run_id for run in client.search_runs([experiment])]
    assert len(runs) == 2

    query = f"runs={json.dumps(runs)}&experiments={json.dumps([experiment])}"
    page.goto(f"{stack.addresses['mlflow']}/#/compare-runs?{query}")
    for text in "Comparing 2 Runs", "Simulated AUC test", "logistic", "pfa":
        expect(page.get_by_text(text).first).to_be_attached(timeout=60_000)


def test_the_score_deployment_writes_mastery(stack, deployment_run):
    done = stack.prefect(
        "deployment", "run", "dkt-score/default", "-p", "output=mastery.csv", "-p", "name=dkt", "--watch"
    )
    assert done.returncode == 0, done.stdout
    assert len((stack.folder / "mastery.csv").read_text().splitlines()) == 1 + 60 * 16


def test_missed_retrainings_are_dropped(stack):
    with get_client(sync_client=True) as client:
        deployment = client.read_deployment_by_name("dkt-retrain/default")
        assert deployment.global_concurrency_limit.limit == 1
        pool = {"work_pool_name": POOL}
        client.update_work_pool(**pool, work_pool=WorkPoolUpdate(is_paused=True))
        try:
            yesterday = Scheduled(scheduled_time=datetime.now(UTC) - timedelta(days=1))
            missed = client.create_flow_run_from_deployment(deployment.id, state=yesterday)
            with closing(sqlite3.connect(stack.home / "prefect" / "prefect.db", timeout=30)) as database, database:
                database.execute("UPDATE flow_run SET auto_scheduled = 1 WHERE id = ?", [str(missed.id)])
            assert deployment.id in drop_missed_runs(client, POOL)
        finally:
            client.update_work_pool(**pool, work_pool=WorkPoolUpdate(is_paused=False))
        with pytest.raises(ObjectNotFound):
            client.read_flow_run(missed.id)


def test_a_port_in_use_is_named(home):
    with socket.create_server(("127.0.0.1", 0)) as taken:
        port = taken.getsockname()[1]
        done = attempt("up", "--prefect-port", port, "--mlflow-port", any_port(), env=NO_SERVER)
    assert (done.returncode, done.stderr.count("\n")) == (1, 1)
    assert f"Port {port} is in use" in done.stderr and "--prefect-port" in done.stderr


def test_the_prune_deployment_frees_old_outputs_and_no_model(stack, deployment_run, home, monkeypatch):
    monkeypatch.setenv("DKT_HOME", str(stack.home))
    old, recent = (cached("read", name, lambda folder: (folder / "file").touch()).folder for name in ("old", "recent"))
    for path in old, *stack.home.glob("mlruns/**/*"):
        os.utime(path, (0, 0))
    with get_client(sync_client=True) as client:
        (daily,) = client.read_deployment_by_name("dkt-prune/default").schedules
    assert daily.active
    assert stack.run("dkt-prune").state.is_completed()
    assert not old.exists() and recent.exists() and registry.is_intact("dkt", 1)


def test_what_the_user_sets_while_our_profile_is_active_stays(tmp_path):
    path = tmp_path / "profiles.toml"
    helper = start("-m", "flows.services.profile", "url", program="python", env={"PREFECT_PROFILES_PATH": path})
    wait_until(path.exists)
    attempt("config", "set", "PREFECT_LOGGING_LEVEL=DEBUG", program="prefect", env={"PREFECT_PROFILES_PATH": path})
    helper.send_signal(signal.SIGTERM)
    finish(helper)
    theirs = {"active": "ephemeral", "profiles": {"ephemeral": {"PREFECT_LOGGING_LEVEL": "DEBUG"}}}
    assert tomllib.loads(path.read_text()) == theirs
