"""The command line, the Python API and the endpoint give the same answers."""

import json
from concurrent.futures import ThreadPoolExecutor

import numpy as np
import pandas as pd
import pytest
import requests
from prefect import get_client
from prefect.client.schemas.filters import FlowFilter

import dkt as api
from dkt.datasets.simulate import simulate
from dkt.ingest import write_answers
from flows.pipeline import pipeline
from flows.services.process import responds
from tests.commands import any_port, attempt, dkt, press_ctrl_c, start, wait_until

HISTORY = [
    {"student": "007", "item": "q1", "skill": "Rounding", "correct": 1, "time": "2026-01-05T09:00:00Z"},
    {"student": "007", "item": "new", "skill": "Juggling", "correct": 0, "time": "2026-01-05T09:01:00Z"},
    {"student": "007", "item": "q1", "skill": "Rounding", "correct": None, "time": "2026-01-05T09:02:00Z"},
    {"student": "7", "item": "q4", "skill": "Fractions", "correct": 0, "time": "2026-01-06T10:00:00Z"},
]


@pytest.fixture(scope="module")
def trained(stack, tmp_path_factory):
    folder = tmp_path_factory.mktemp("using")
    write_answers(simulate(students=40, answers_each=30), folder / "export.csv")
    pd.DataFrame(HISTORY).to_csv(folder / "history.csv", index=False)
    with pytest.MonkeyPatch.context() as patch:
        patch.setenv("DKT_HOME", str(folder / "home"))
        yield folder, api.load(pipeline(str(folder / "export.csv"), settings={"epochs": 2})["model_path"])


@pytest.fixture(scope="module")
def url(trained):
    server = start("serve", "--port", any_port(), "--json")
    yield json.loads(server.stdout.readline())["url"]
    done = press_ctrl_c(server)
    assert "Traceback" not in done.stderr and "007" not in done.stderr


def ask(url, output, history=HISTORY):
    return requests.post(url, json={"dataframe_records": history, "params": {"output": output}}, timeout=60)


def table(reply):
    assert reply.ok and "NaN" not in reply.text, reply.text
    return pd.DataFrame(reply.json()["predictions"])


def test_predict_says_when_the_model_learned_from_its_source(trained):
    folder, _ = trained
    own, other = (attempt("predict", folder / name, "-o", folder / "out.csv") for name in ("export.csv", "history.csv"))
    count = len(pd.read_csv(folder / "export.csv"))
    assert f"learned from {count:,} of these {count:,} answers" in own.stdout
    assert "Wrote" in other.stdout and "learned from" not in other.stdout


@pytest.mark.parametrize(("command", "output"), [("predict", "predictions"), ("mastery", "mastery")])
def test_every_way_agrees(trained, url, command, output):
    folder, model = trained
    assert "version 1, the newest" in dkt(command, folder / "history.csv", "-o", folder / "out.csv")["model"]
    expected = getattr(model, command)(pd.DataFrame(HISTORY))
    assert set(expected["student"]) == {"007", "7"}
    for found in pd.read_csv(folder / "out.csv", dtype={"student": str}), table(ask(url, output)):
        assert list(found["student"]) == list(expected["student"])
        np.testing.assert_allclose(found["probability"].astype(float), expected["probability"], atol=1e-6)


@pytest.mark.parametrize("words", [["predict"], ["mastery", "--only-practised"]])
def test_dask_writes_the_same_file(trained, words):
    folder, _ = trained
    small = "import sys, dkt.partitions, flows.cli; dkt.partitions.PARTITION_ROWS = 400; sys.exit(flows.cli.main())"
    for name, workers in ("here.csv", 1), ("dask.csv", 2):
        done = attempt(
            "-c", small, *words, folder / "export.csv", "-o", folder / name, "--workers", workers, program="python"
        )
        assert done.returncode == 0, done.stderr
    here, dask = (pd.read_csv(folder / name) for name in ("here.csv", "dask.csv"))
    assert here["student"].nunique() == 40 and not here["student"].is_monotonic_increasing
    pd.testing.assert_frame_equal(dask, here, atol=1e-6)


def test_scoring_shows_in_prefect_while_dkt_up_runs(stack, trained):
    folder, model = trained
    model.save(folder / "saved")
    output = str(folder / "recorded.csv")
    dkt("mastery", folder / "history.csv", "-o", output, "--from", folder / "saved", env={"DKT_HOME": stack.home})
    with get_client(sync_client=True) as client:
        (run,) = client.read_flow_runs(
            flow_filter=FlowFilter(name={"any_": ["dkt-score"]}), sort="START_TIME_DESC", limit=1
        )
    assert (run.parameters["output"], run.state_name) == (output, "Completed")


def test_mastery_takes_a_day_prerequisites_and_thresholds(trained):
    folder, model = trained
    (folder / "needs.csv").write_text("skill,needs\nFractions,Volume\n")
    terms = ["--at", "2026-03-01", "--prerequisites", folder / "needs.csv", "--set", "streak=1"]
    dkt("mastery", folder / "history.csv", "-o", folder / "out.csv", *terms)
    found = pd.read_csv(folder / "out.csv", dtype={"student": str}).dropna(subset="reason")
    expected = model.mastery(pd.DataFrame(HISTORY), "2026-03-01", folder / "needs.csv", streak=1).dropna(
        subset="reason"
    )
    found, expected = (set(zip(one["student"], one["skill"], one["reason"], strict=True)) for one in (found, expected))
    assert found == expected >= {("007", "Rounding", "review"), ("7", "Volume", "prerequisite")}


def test_mastery_writes_the_students_and_says_what_a_report_is_of(trained):
    folder, model = trained
    dkt("mastery", folder / "export.csv", "--students", "-o", folder / "out.csv")
    found, expected = pd.read_csv(folder / "out.csv"), model.students(api.read(folder / "export.csv"))
    assert found["needs_help"].any() and found["needs_help"].tolist() == expected["needs_help"].tolist()

    dkt("mastery", "sample", "--course", "Maths 7", "-o", folder / "class.html")
    assert all(words in (folder / "class.html").read_text() for words in ("Maths 7", "This data is simulated"))
    model.report(api.sample(10), folder / "class.html")
    assert "This data is simulated" in (folder / "class.html").read_text()
    model.report(api.read(folder / "export.csv"), folder / "class.html")
    assert "export.csv" in (page := (folder / "class.html").read_text()) and "This data is simulated" not in page


def test_a_reply_has_its_findings_and_the_requests_rows(url):
    assert table(ask(url, "predictions", HISTORY[::-1]))["row"].tolist() == [3, 2, 1, 0]
    params = {"output": "mastery", "skill": ["Rounding"], "needs": ["Counting"]}
    reply = table(requests.post(url, json={"dataframe_records": HISTORY, "params": params}, timeout=60))
    assert "prerequisites" in [finding["kind"] for finding in reply["findings"][0]]


def test_an_unknown_skill_is_flagged_and_never_suggested(url):
    juggling = table(ask(url, "mastery")).query("skill == 'Juggling'")
    assert len(juggling) and not juggling["known"].any() and juggling["probability"].isna().all()
    suggested = table(ask(url, "next"))
    assert len(suggested) and "Juggling" not in set(suggested["skill"])


def test_concurrent_clients_get_their_own_answers(url):
    histories = [[HISTORY[0] | {"time": None}] * count for count in range(1, 9)]
    alone = [ask(url, "mastery", history).text for history in histories]
    with ThreadPoolExecutor(8) as pool:
        assert list(pool.map(lambda history: ask(url, "mastery", history).text, histories * 5)) == alone * 5
    assert len(set(alone)) == 8


def test_bad_requests_name_the_cause(url):
    for reply, status, cause in [
        (ask(url, "mastery", [HISTORY[0] | {"correct": "maybe"}]), 400, "maybe"),
        (ask(url, "mastery", [{"student": "a", "correct": 1}]), 400, "skill"),
        (ask(url, "mastery", []), 400, "column"),
        (ask(url, "grades"), 400, "predictions, mastery or next"),
        (ask(url, "mastery", [{"student": "a"}] * 100_001), 400, "at most 100,000 rows"),
        (requests.post(url, data="{", headers={"Content-Type": "application/json"}), 400, "JSON"),
        (requests.post(url, data="[" * 99_999, headers={"Content-Type": "application/json"}), 400, "nested"),
        (requests.post(url, data="student\n007"), 400, "Send JSON"),
        (requests.post(url, json="x" * 16_000_000), 413, "at most 16,000,000 bytes"),
    ]:
        assert (reply.status_code, cause in reply.text) == (status, True), reply.text
        assert "007" not in reply.text


def test_plain_mlflow_serves_the_registered_model(trained, url):
    port, store = any_port(), {"MLFLOW_TRACKING_URI": f"sqlite:///{trained[0]}/home/mlflow.db"}
    words = ["models", "serve", "-m", "models:/dkt/1", "--env-manager", "local", "--port", port]
    server = start(*words, program="mlflow", env=store)
    try:
        wait_until(lambda: responds(f"http://127.0.0.1:{port}/ping"))
        plain = f"http://127.0.0.1:{port}/invocations"
        pd.testing.assert_frame_equal(table(ask(plain, "mastery")), table(ask(url, "mastery")))
        as_csv = requests.post(plain, pd.DataFrame(HISTORY).to_csv(index=False), headers={"Content-Type": "text/csv"})
        assert set(table(as_csv)["student"]) == {"007", "7"}
        long_ids = [HISTORY[0] | {"student": id} for id in (2**53, 2**53 + 1, 1.5)]
        assert table(ask(plain, "predictions", long_ids))["student"].nunique() == 3
        misspelt = requests.post(plain, json={"dataframe_records": HISTORY, "params": {"outptu": "next"}})
        assert (misspelt.status_code, "outptu" in misspelt.text) == (400, True)
    finally:
        press_ctrl_c(server)


def test_from_takes_a_folder_a_version_or_a_uri(trained):
    from tasks.store import registry

    folder, model = trained
    model.save(folder / "saved")
    registry.promote("dkt", 1)
    run_id = registry.store.client().get_model_version("dkt", "1").run_id
    uris = ["models:/dkt/1", "models:/dkt/latest", "models:/dkt@champion", f"runs:/{run_id}/model"]
    for reference in None, 1, "champion", str(folder / "saved"), *uris:
        with registry.chosen("dkt", reference) as (path, _):
            assert (path / "model.json").read_text() == (folder / "saved" / "model.json").read_text()
    for reference in 2, "models:/dkt@best", "nowhere", "runs:/0/model":
        with pytest.raises(api.BadInput), registry.chosen("dkt", reference):
            pass
