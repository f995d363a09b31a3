"""DKT_HOME and the MLflow store in it, when they are not as dkt would have made them."""

import ctypes
import os
import shutil
import stat
from pathlib import Path

import mlflow
import pytest

from dkt.errors import Unavailable
from flows.pipeline import pipeline
from tasks import store
from tasks.runtime.home import folder
from tasks.store import registry
from tests.commands import attempt


@pytest.mark.parametrize(("before", "after"), [(0o755, 0o700), (0o775, 0o700), (0o2775, 0o2770)])
def test_a_home_that_exists_is_closed_to_other_users(home, before, after):
    home.mkdir()
    home.chmod(before)
    folder("stages")
    assert stat.S_IMODE(home.stat().st_mode) == after


def test_a_folder_for_everyone_is_refused_and_left_as_it_is(home):
    home.mkdir()
    home.chmod(0o1777)
    with pytest.raises(Unavailable, match=f"Other users can read {home}"):
        folder("stages")
    assert stat.S_IMODE(home.stat().st_mode) == 0o1777 and not list(home.iterdir())


@pytest.mark.parametrize(
    ("words", "said"),
    [
        (["retrain"], "no folder {}/artifacts/inbox. Make it"),
        (["retrain", "exports"], "no folder {}/exports."),
        (["run", "exports"], "no file or folder exports in {}."),
        (["run", "."], "folder {} holds no exports"),
        (["promote", "1"], "no model called dkt in {}/artifacts/mlflow.db. Train"),
        (["mastery", "sample", "-o", "out.csv"], "DKT_HOME is not set, so it is {}/artifacts"),
        (["predict", "sample", "-o", "out.csv", "--from", "champion"], "no model called dkt in {}/artifacts"),
        (["prune"], "no folder {}/artifacts."),
        (["status"], "no folder {}/artifacts."),
        (["forget", "ada"], "no folder {}/artifacts."),
        (["schedule"], "no folder {}/artifacts."),
        (["retrain", Path(__file__).parent], "no folder {}/artifacts. DKT_HOME is not set"),
        (["retrain", "https://127.0.0.1/a.csv"], "no folder {}/artifacts. DKT_HOME is not set"),
        (["schedule", "maths", Path(__file__).parent], "no folder {}/artifacts. DKT_HOME is not set"),
    ],
)
def test_the_wrong_working_directory_is_named_and_gets_no_home(tmp_path, words, said):
    done = attempt(*words, cwd=tmp_path, env={"DKT_HOME": None})
    assert (done.returncode, done.stderr.count("\n")) == (2, 1)
    assert said.format(tmp_path) in done.stderr
    assert not list(tmp_path.iterdir())


def test_a_new_default_home_is_announced(stack, tmp_path):
    done = attempt("retrain", ".", cwd=tmp_path, env={"DKT_HOME": None})
    assert f"Starting afresh in a new folder. DKT_HOME is not set, so it is {tmp_path}/artifacts" in done.stderr


def obey_permissions():
    if os.geteuid() == 0:
        drop_capability = 24  # PR_CAPBSET_DROP
        for capability in 1, 2:  # CAP_DAC_OVERRIDE, CAP_DAC_READ_SEARCH
            ctypes.CDLL(None).prctl(drop_capability, capability)


@pytest.mark.parametrize("command", ["inspect", "run", "retrain"])
def test_exports_behind_a_closed_folder_are_not_called_missing(home, tmp_path, command):
    (exports := tmp_path / "closed" / "exports").mkdir(parents=True)
    exports.parent.chmod(0)
    done = attempt(command, exports, preexec_fn=obey_permissions)
    exports.parent.chmod(0o700)
    assert done.returncode == 1
    assert f"Permission denied: '{exports}'" in done.stderr


@pytest.mark.parametrize("command", [["status"], ["mastery", "sample", "-o", "out.csv"]])
def test_a_closed_home_is_not_taken_for_an_empty_one(home, tmp_path, command):
    store.prepare()
    home.chmod(0)
    done = attempt(*command, cwd=tmp_path, preexec_fn=obey_permissions)
    home.chmod(0o700)
    assert done.returncode == 1
    assert f"right to read and write all of {home}" in done.stderr


def test_a_read_only_home_is_named(home):
    home.mkdir(mode=0o500)
    for place in home, home / "new":
        done = attempt("inspect", "sample", env={"DKT_HOME": place}, preexec_fn=obey_permissions)
        assert (done.returncode, done.stderr.count("\n")) == (1, 1)
        assert f"right to read and write all of {place}, or set DKT_HOME" in done.stderr


def test_a_damaged_database_is_named_and_left_as_it_is(home):
    store.prepare()
    content = store.database().read_bytes()
    for damaged in b"", b"not a database", content[: len(content) // 2]:
        store.database().write_bytes(damaged)
        done = attempt("promote", 1)
        assert (done.returncode, done.stderr.count("\n")) == (1, 1)
        assert f"{home}/mlflow.db, is damaged. Restore it from a backup" in done.stderr
        assert store.database().read_bytes() == damaged


@pytest.mark.parametrize("place", ["home", "own"])
def test_models_lie_beside_the_database_that_the_environment_names(stack, home, export, monkeypatch, place):
    monkeypatch.chdir(home.parent)
    monkeypatch.setenv("MLFLOW_TRACKING_URI", f"sqlite:///{place}/mlflow.db")
    assert Path(pipeline(str(export), "logistic")["model_path"]).is_relative_to(home.with_name(place) / "mlruns")
    assert not home.with_name("mlruns").exists()


def test_models_that_mlflow_placed_outside_stay_usable_and_new_ones_move_with_the_home(
    stack, home, export, tmp_path, monkeypatch
):
    monkeypatch.chdir(tmp_path)
    plain = mlflow.MlflowClient(f"sqlite:///{folder()}/mlflow.db")
    outside = plain.create_run(plain.create_experiment("dkt")).info
    plain.log_text(outside.run_id, "kept", "note.txt")
    assert outside.artifact_uri.startswith(f"{tmp_path}/mlruns/")

    assert Path(pipeline(str(export), "logistic")["model_path"]).is_relative_to(home)
    monkeypatch.setenv("DKT_HOME", str(shutil.move(home, tmp_path / "moved")))
    assert registry.is_intact("dkt", 1)
    assert (registry.kept_folder(outside.run_id) / "note.txt").read_text() == "kept"
