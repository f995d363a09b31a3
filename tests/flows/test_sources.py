"""Databases and S3 through the flows and the commands, and an MLflow server that keeps its models in S3."""

import os
import signal
import subprocess

import pandas as pd
import pytest
import requests
from prefect.blocks.system import Secret

from dkt.datasets.simulate import simulate
from dkt.errors import BadInput, Unavailable
from dkt.ingest import reader, remote, write_answers
from flows.pipeline import pipeline
from flows.retrain import retrain
from flows.services.process import responds
from tasks.runtime.home import forgotten, forgotten_file
from tasks.store import registry
from tests.commands import any_port, attempt, dkt, files_holding, start, wait_until
from tests.conftest_postgres import PASSWORD

pytestmark = pytest.mark.usefixtures("stack")


@pytest.fixture(autouse=True)
def no_waiting(monkeypatch):
    monkeypatch.setattr(remote, "FIRST_WAIT", 0)


def stage_outputs(home):
    return set(home.glob("stages/*/*"))


def test_nights_of_a_moodle_course(moodle, home):
    def night(url=moodle.url):
        return retrain(url, "elo", reading={"where": {"course": "MATH-F26"}})

    assert night()["reason"] == "Nothing new: nobody has answered yet."
    for week in range(1, 5):
        moodle.week(week)
    assert night()["champion"] == 1

    assert not night()["trained"]
    before = stage_outputs(home)
    moodle.week(1, "ANOTHER")
    assert not night()["trained"] and stage_outputs(home) == before

    moodle.add("role_assignments", moodle.student_role, moodle.contexts["MATH-F26"], moodle.user("late"))
    moodle.save()
    assert not night()["trained"]

    with pytest.raises(Unavailable, match="Could not connect to postgresql://127.0.0.1"):
        night(f"postgresql://dkt:{PASSWORD}@127.0.0.1:{any_port()}/moodle")
    assert registry.champion("dkt") == 1

    moodle.week(5)
    before = stage_outputs(home)
    forgotten().adding(["s07"]).save(forgotten_file())
    result = night()
    assert (result["trained"], result["data"]["answers"]) == (True, 5 * 12 * 23)
    assert not [file for folder in stage_outputs(home) - before for file in files_holding("Firstname07", folder)]
    assert not files_holding(PASSWORD, home)


def test_nights_of_a_bucket(s3, bucket, export, home, monkeypatch):
    fetched, fetch = [], reader.fetched
    monkeypatch.setattr(reader, "fetched", lambda file, under: fetched.append(file.path) or fetch(file, under))
    bucket.put("week1.csv", export)
    assert retrain(bucket.url, "elo")["champion"] == 1
    assert not retrain(bucket.url, "elo")["trained"]
    assert fetched == [f"{bucket.name}/week1.csv"]

    s3.stop()
    try:
        with pytest.raises(Unavailable, match=f"Could not read {bucket.url}"):
            retrain(bucket.url, "elo")
    finally:
        s3.start()
    assert registry.champion("dkt") == 1

    bucket.put("week2.csv", export.read_text().replace("learner-", "newcomer-"))
    assert retrain(bucket.url, "elo")["data"]["students"] == 120
    assert fetched[1:] == [f"{bucket.name}/week2.csv"]

    bucket.client.delete_objects(Bucket=bucket.name, Delete={"Objects": [{"Key": key} for key in bucket.listed()]})
    with pytest.raises(BadInput, match="The last retraining had some"):
        retrain([bucket.url, str(export)], "elo")


def test_commands_take_a_query_and_a_secret_block(postgres, home, tmp_path):
    log = simulate(students=60, answers_each=30, items=48).to_pandas()
    log.explode("skills").drop(columns="step").to_sql("log", postgres, index=False)
    (query := tmp_path / "answers.sql").write_text("SELECT * FROM log")
    source = [postgres.replace(PASSWORD, "${DKT_SECRET_TEST_LMS}"), "--query", query]
    assert "Secret block dkt-secret-test-lms" in attempt("inspect", *source).stderr
    Secret(value=PASSWORD).save("dkt-secret-test-lms")
    assert dkt("inspect", *source)["answers"] == len(log)
    assert dkt("run", *source, "--model", "elo")["version"] == 1
    dkt("predict", *source, "-o", tmp_path / "out.csv")
    assert len(pd.read_csv(tmp_path / "out.csv")) == len(log)
    assert not files_holding(PASSWORD, home)


@pytest.fixture(params=["--artifacts-destination", "--default-artifact-root"], ids=["through the server", "direct"])
def mlflow_server(request, bucket, tmp_path, monkeypatch):
    """A real `mlflow server` that keeps artifacts in S3. Either it or its client talks to the bucket."""
    port = any_port()
    words = ["server", "--host", "127.0.0.1", "--port", port, "--workers", 1, request.param, f"{bucket.url}/mlflow"]
    words += ["--backend-store-uri", f"sqlite:///{tmp_path}/server.db"]
    with (tmp_path / "server.log").open("w") as log:
        env = {"MLFLOW_SERVER_ENABLE_JOB_EXECUTION": "false"}
        server = start(*words, program="mlflow", env=env, cwd=tmp_path, stdout=log, stderr=subprocess.STDOUT)
    try:
        wait_until(lambda: responds(f"http://127.0.0.1:{port}/health"), 240)
        monkeypatch.setenv("MLFLOW_TRACKING_URI", f"http://127.0.0.1:{port}")
        yield f"http://127.0.0.1:{port}"
    finally:
        os.killpg(server.pid, signal.SIGKILL)
        server.wait()


def test_an_mlflow_server_with_its_models_in_s3(mlflow_server, bucket, export, home, tmp_path):
    assert pipeline(str(export), "elo", name="study")["version"] == 1
    assert retrain(str(export), "elo")["champion"] == 1
    assert not retrain(str(export), "elo")["trained"]
    write_answers(simulate(students=90, answers_each=30, items=48), export)
    assert retrain(str(export), "elo")["challenger"] == 2
    registry.promote("dkt", 1)

    alias = requests.get(
        f"{mlflow_server}/api/2.0/mlflow/registered-models/alias", {"name": "dkt", "alias": "champion"}
    )
    assert alias.json()["model_version"]["version"] == "1"
    assert sum(key.endswith("/weights.npz") for key in bucket.listed()) == 3
    assert not [*home.glob("mlflow.db"), *home.glob("mlruns")]
    elsewhere = {"DKT_HOME": tmp_path / "another machine"}
    assert "champion" in dkt("predict", export, "-o", tmp_path / "out.csv", env=elsewhere)["model"]
