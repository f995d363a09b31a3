import json
import resource
import signal

import pytest
from prefect import get_client

from flows.pipeline import pipeline
from tasks import store
from tasks.operations.recovery import close_abandoned
from tests.commands import (
    NO_SERVER,
    SMALL,
    alive,
    any_port,
    attempt,
    family,
    finish,
    press_ctrl_c,
    start,
    wait_until,
)

pytestmark = pytest.mark.usefixtures("stack", "home")


def statuses():
    client = store.client()
    return [run.info.status for run in client.search_runs([client.get_experiment_by_name("dkt").experiment_id])]


def undisturbed(export, tmp_path, monkeypatch, **parameters):
    with monkeypatch.context() as elsewhere:
        elsewhere.setenv("DKT_HOME", str(tmp_path / "elsewhere"))
        return pipeline(str(export), **parameters)


def test_sigkill_in_every_stage(home, tmp_path, monkeypatch):
    killed = set()
    stages = ["download", "read", "clean", "split", "train", "evaluate", "next_period", "refit", "report"]
    for target in [*(rf"stages/{stage}/\w+$" for stage in stages), r"mlruns/.*roc\.png"]:
        assert attempt("run", "--model", "pfa", env={"PROBE_KILL_AT": target}).returncode == -signal.SIGKILL
        killed |= {marker.name for marker in (home / "running").iterdir()}

    result = pipeline("sample", "pfa")
    assert [name for name, stage in result["stages"].items() if not stage["cached"]] == ["log"]
    assert result["test"] == undisturbed("sample", tmp_path, monkeypatch, model="pfa")["test"]
    assert (statuses(), result["version"]) == (["FINISHED"], 1)
    assert not list(home.glob("stages/*/.partial-*"))
    with get_client(sync_client=True) as client:
        assert [client.read_flow_run(id).state_name for id in killed] == ["Crashed"] * (len(stages) + 1)


def test_a_killed_training_resumes_from_its_last_epoch(export, tmp_path, monkeypatch, capsys):
    probe = {"PROBE_KILL_AT": "stages/checkpoints/", "PROBE_KILL_AFTER": 2}
    assert attempt("run", export, *SMALL, "--set", "epochs=4", env=probe).returncode == -signal.SIGKILL
    assert statuses() == ["RUNNING"]

    parameters = {"model": "dkt", "settings": {"units": 8, "epochs": 4}}
    result = pipeline(str(export), **parameters)
    said = capsys.readouterr().err
    assert "Epoch 3:" in said and "Epoch 2:" not in said
    assert result["test"] == undisturbed(export, tmp_path, monkeypatch, **parameters)["test"]
    assert statuses() == ["FINISHED"]
    assert len(store.client().get_metric_history(result["run_id"], "train_loss")) == 4


def test_ctrl_c_ends_training_and_its_server(export):
    training = start("run", export, *SMALL, "--set", "epochs=100000", env=NO_SERVER)
    first, second = training.stderr.readline(), training.stderr.readline()
    assert first.startswith("Epoch 1:") and second.startswith("Epoch 2:")  # and no noise before them
    client = store.client()
    (live,) = client.search_runs([client.get_experiment_by_name("dkt").experiment_id])
    wait_until(lambda: client.get_metric_history(live.info.run_id, "validation_auc"))

    done = press_ctrl_c(training)
    assert done.returncode == 130 and "Traceback" not in done.stderr
    close_abandoned()  # only if the machine was too busy for an orderly stop is there anything left for this
    assert statuses() == ["KILLED"]


def test_sigkill_leaves_no_server_and_two_runs_at_once_then_succeed(export, home):
    doomed = start("run", export, env=NO_SERVER)
    wait_until(lambda: list(home.glob("prefect/prefect.db")))  # in the middle of creating its database
    started = family(doomed)
    doomed.kill()
    finish(doomed)
    assert started
    wait_until(lambda: not alive(started), 10)

    both = [start("run", export, "--model", "pfa", "--json", env=NO_SERVER) for _ in range(2)]
    first, second = map(finish, both)
    assert (first.returncode, second.returncode) == (0, 0), first.stderr + second.stderr
    assert json.loads(first.stdout)["run_id"] == json.loads(second.stdout)["run_id"]
    assert statuses() == ["FINISHED"]


def test_an_unreachable_mlflow_does_not_cost_the_training(export):
    down = {"MLFLOW_TRACKING_URI": f"http://127.0.0.1:{any_port()}"}
    done = attempt("run", export, "--model", "pfa", env=down)
    assert (done.returncode, done.stderr.count("\n")) == (1, 1)
    assert "cannot be reached" in done.stderr
    assert pipeline(str(export), "pfa")["stages"]["train"]["cached"]


def test_a_full_disk_is_named_and_leaves_nothing_half_written(export, home):
    def no_room():
        resource.setrlimit(resource.RLIMIT_FSIZE, (5_000, 5_000))

    done = attempt("run", export, "--model", "pfa", preexec_fn=no_room, env={"PYTHONDONTWRITEBYTECODE": 1})
    assert (done.returncode, done.stderr.count("\n")) == (1, 1)
    assert "The disk is full" in done.stderr
    assert not list(home.glob("stages/*/*"))
    assert pipeline(str(export), "pfa")["version"] == 1
