import json
import signal
from pathlib import Path

import pandas as pd
import pytest

from dkt.errors import BadInput
from flows.compare import compare
from flows.tune import tune
from tasks import store
from tests.commands import any_port, attempt, dkt, finish, press_ctrl_c, start, wait_until

pytestmark = pytest.mark.usefixtures("stack", "home")


def children(result):
    client = store.client()
    experiment = client.get_experiment_by_name("dkt").experiment_id
    return client.search_runs([experiment], f"tags.`mlflow.parentRunId` = '{result['run_id']}'")


def figures(rows):
    return [(row["model"], *(round(row[name], 6) for name in ("auc", "auc_low", "auc_high"))) for row in rows]


def test_compare_nests_a_run_for_each_fold_and_repeats_for_free(export):
    result = compare(str(export), ["pfa", "logistic:penalty=2"], folds=2)
    best, other = result["models"]
    assert best["auc"] > other["auc"] and other["auc_low"] < other["auc"] < other["auc_high"]
    assert other["difference"] == pytest.approx(other["auc"] - best["auc"])
    assert list(pd.read_csv(Path(result["report"]).with_name("summary.csv"))["model"]) == [
        best["model"],
        other["model"],
    ]

    again = compare(str(export), ["pfa", "logistic:penalty=2"], folds=2)
    assert (again["run_id"], again["models"]) == (result["run_id"], result["models"])
    assert [run.info.status for run in children(again)] == ["FINISHED"] * 4
    assert not store.client().search_model_versions()
    with pytest.raises(BadInput, match="epoks"):
        compare(str(export), ["pfa"], {"epoks": 1})


def test_a_comparison_says_which_model_stopped_while_still_improving(export):
    short, overfitted = "dkt:epochs=2", "dkt:epochs=12,learning_rate=0.1,dropout=0"
    done = attempt("compare", export, "--model", short, "--model", overfitted, "--set", "units=16", "--json")
    result = json.loads(done.stdout)
    assert {row["model"]: row["best_epoch_was_last"] for row in result["models"]} == {short: True, overfitted: False}
    for text in done.stderr, Path(result["report"]).read_text():
        assert f"The best epoch was the last for {short}, so" in text
    assert {run.info.run_name for run in children(result)} == {f"{one} on export.csv" for one in (short, overfitted)}


def test_compare_by_time_sets_a_model_beside_elo_and_the_average(export):
    done = attempt("compare", export, "--by", "time", "--model", "pfa", "--json")
    result = json.loads(done.stdout)
    rows = {row["model"]: row for row in result["models"]}
    assert list(rows)[0] == "elo" and rows.keys() == {"pfa", "elo", "average"}
    assert rows["average"]["difference_high"] < 0
    assert rows["elo"]["answers"] == pytest.approx(0.8 * result["data"]["answers"], abs=2)
    assert 0 < rows["elo"]["new_students_answers"] < rows["elo"]["answers"]
    assert "from new students" in done.stderr and "from new students" in Path(result["report"]).read_text()
    assert {run.data.metrics["forward_auc"] for run in children(result)} == {row["auc"] for row in rows.values()}
    assert len(children(compare(str(export), ["pfa"], by="time"))) == 3

    pd.read_csv(export).drop(columns="time").to_csv(export, index=False)
    with pytest.raises(BadInput, match="--column time="):
        compare(str(export), ["pfa"], by="time")


def test_a_search_resumes_and_scores_only_its_winner_on_test(export, home):
    killed = start("tune", export, "--model", "pfa", env={"PROBE_KILL_AT": r"stages/train/\w+$", "PROBE_KILL_AFTER": 2})
    assert finish(killed).returncode == -signal.SIGKILL
    finished = {folder: (folder / "training.json").read_text() for folder in home.glob("stages/train/[!.]*")}

    result = tune(str(export), "pfa", trials=5)
    assert len(finished) == 2 and all((folder / "training.json").read_text() == was for folder, was in finished.items())
    runs = children(result)
    assert (result["trials"], len(runs), {run.info.status for run in runs}) == (5, 6, {"FINISHED"})
    (winner,) = [run for run in runs if "test_auc" in run.data.metrics]
    best = max((run for run in runs if run != winner), key=lambda run: run.data.metrics["best_validation_auc"])
    assert winner.data.params == best.data.params
    assert {name: str(value) for name, value in result["best"].items()}.items() <= winner.data.params.items()
    assert tune(str(export), "pfa", minutes=1e-6)["trials"] == 6  # the five that are done, and one more


def test_dask_gives_the_serial_result_though_a_worker_is_killed(export, tmp_path, monkeypatch):
    address = f"tcp://127.0.0.1:{any_port()}"
    loopback = ["--host", "127.0.0.1", "--no-dashboard", "--dashboard-address", "127.0.0.1:0"]
    scheduler = start("scheduler", "--port", address.rpartition(":")[2], *loopback, program="dask")
    worker = ["worker", address, "--nthreads", 1, "--no-nanny", *loopback]
    doomed = start(*worker, program="dask", env={"PROBE_KILL_AT": r"stages/train/\w+$"})
    survivor = start(*worker, program="dask")
    try:
        for process in doomed, survivor:
            wait_until(lambda process=process: "Registered to" in process.stderr.readline())
        spread = dkt("compare", export, "--model", "pfa", "--model", "bkt", "--folds", 2, "--scheduler", address)
        assert doomed.poll() == -signal.SIGKILL
    finally:
        for process in doomed, survivor, scheduler:
            press_ctrl_c(process) if process.poll() is None else finish(process)
    assert [run.info.status for run in children(spread)] == ["FINISHED"] * 4

    monkeypatch.setenv("DKT_HOME", str(tmp_path / "serial"))
    assert figures(spread["models"]) == figures(compare(str(export), ["pfa", "bkt"], folds=2)["models"])
