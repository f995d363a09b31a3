import json
import shutil
import sqlite3
from pathlib import Path

import mlflow.pyfunc
import numpy as np
import pandas as pd
import pytest
from prefect import flow, get_client
from sklearn.metrics import roc_auc_score

import dkt
from dkt.datasets.simulate import simulate
from dkt.errors import BadInput, Diverged
from dkt.evaluation import split as splitting
from dkt.ingest import write_answers
from dkt.ingest.options import ReadOptions
from dkt.models.recipe import Recipe
from flows.compare import compare
from flows.pipeline import pipeline
from flows.prepare import prepare
from flows.retrain import retrain
from flows.tune import tune
from tasks import store
from tasks.cache.prune import prune
from tasks.sources.provenance import Provenance
from tasks.split import split
from tasks.store import registry
from tasks.store.tracking import Destination
from tasks.train import train
from tests.ingest.helpers import repeated_flips
from tests.models.learners import with_twins

pytestmark = pytest.mark.usefixtures("stack", "home")


def run(source, **parameters):
    return pipeline(str(source), **{"model": "pfa"} | parameters)


def reran(result):
    return [name for name, stage in result["stages"].items() if not stage["cached"]]


def mlflow_runs(name="dkt"):
    client = store.client()
    return client.search_runs([client.get_experiment_by_name(name).experiment_id])


def test_a_rerun_repeats_only_what_changed(export, home):
    first = run(export)
    assert reran(first) == ["read", "clean", "split", "train", "evaluate", "next_period", "refit", "report", "log"]

    again = run(export.rename(export.with_name("renamed.csv")))
    assert (reran(again), again["run_id"], again["version"], len(mlflow_runs())) == ([], first["run_id"], 1, 1)

    export = export.with_name("renamed.csv")
    assert reran(run(export, settings={"seed": 1})) == ["train", "evaluate", "next_period", "refit", "report", "log"]
    assert reran(run(export, name="other")) == ["log"]

    export.write_text("".join(export.read_text().splitlines(keepends=True)[:-5]))
    assert reran(run(export)) == reran(first)


def test_a_cut_or_deleted_output_is_rebuilt(export, home):
    first = run(export)
    (train,) = home.glob("stages/split/*/train.parquet")
    train.write_bytes(train.read_bytes()[:100])
    shutil.rmtree(home / "stages" / "evaluate")
    next(home.glob("mlruns/**/weights.npz")).unlink()

    again = run(export)
    assert reran(again) == ["split", "evaluate"]
    assert (again["test"], again["run_id"]) == (first["test"], first["run_id"])
    assert dkt.load(again["model_path"]).model.skills


def test_a_passing_fault_is_retried_and_bad_input_is_not(export, monkeypatch):
    real, faults = splitting.assign, [BadInput("bad"), OSError("a hiccup")]

    def faulty(*arguments):
        if faults:
            raise faults.pop(0)
        return real(*arguments)

    monkeypatch.setattr("tasks.split.assign", faulty)
    with pytest.raises(BadInput):
        run(export)
    assert len(faults) == 1
    assert run(export)["version"] == 1
    assert not faults


def test_mlflow_gets_the_whole_run_and_no_student(export, home):
    result = run(export, model="dkt", settings={"units": 8, "epochs": 2})
    client, (logged,) = store.client(), mlflow_runs()
    assert logged.info.status == "FINISHED"
    assert logged.data.params.items() >= {"model": "dkt", "units": "8", "test_students": "12"}.items()
    assert logged.data.metrics["test_auc"] == result["test"]["auc"]
    assert logged.data.metrics["next_period_auc"] == result["next_period"]["auc"]
    assert result["next_period"]["against_average"] in Path(result["report"]).read_text()
    assert [point.step for point in client.get_metric_history(result["run_id"], "validation_auc")] == [1, 2]
    artifacts = {artifact.path for artifact in client.list_artifacts(result["run_id"])}
    assert artifacts >= {"model", "report.html", "roc.png", "calibration.png", "training_curves.png", "skills.csv"}

    files = [file for file in (home / "mlflow.db", *(home / "mlruns").rglob("*")) if file.is_file()]
    assert not [file for file in files if b"learner-0" in file.read_bytes() or file.suffix in (".pkl", ".pyc")]

    history = pd.read_csv(export, dtype=str)
    served = mlflow.pyfunc.load_model(client.get_model_version_download_uri("dkt", "1")).predict(history)
    assert np.allclose(served["probability"], dkt.load(result["model_path"]).predict(history)["probability"])


def test_runs_say_which_data_they_had_and_simulated_ones_rank_apart(export):
    real, simulated = run(export, settings={"penalty": 2}), run("sample")
    ours, theirs = (store.client().get_run(result["run_id"]) for result in (real, simulated))
    assert (ours.info.run_name, theirs.info.run_name) == ("pfa:penalty=2.0 on export.csv", "pfa on simulated learners")
    assert sorted(ours.data.metrics)[:2] == ["AUC next period", "AUC test"]
    assert ours.data.metrics["AUC test"] == real["test"]["auc"] and "AUC test" not in theirs.data.metrics
    assert theirs.data.metrics["Simulated AUC test"] == simulated["test"]["auc"]

    dataset, other = (logged.inputs.dataset_inputs[0].dataset for logged in (ours, theirs))
    assert (dataset.name, json.loads(dataset.profile)["answers"]) == ("export.csv", real["data"]["answers"])
    assert dataset.digest != other.digest and dataset.digest in Path(real["report"]).read_text()
    assert ["is simulated" in Path(result["report"]).read_text() for result in (real, simulated)] == [False, True]


def test_the_name_of_the_data_holds_no_secret_and_no_file_named_after_a_student():
    sources = ["class/ada.csv", "class/bo.csv", "https://me:hunter2@lms.example/week.csv?token=hunter2", "sample"]
    assert Provenance.of(sources) == Provenance("class and week.csv and simulated learners", simulated=True)


def test_mlflow_and_prefect_link_to_each_other(export, stack):
    logged = store.client().get_run(run(export)["run_id"])
    flow_run_id = logged.data.tags["prefect.flow_run_id"]
    assert f"({stack.addresses['prefect']}/runs/flow-run/{flow_run_id})" in logged.data.tags["mlflow.note.content"]
    with get_client(sync_client=True) as client:
        (link,) = [one.data for one in client.read_artifacts() if str(one.flow_run_id) == flow_run_id]
    assert f"/#/experiments/{logged.info.experiment_id}/runs/{logged.info.run_id}?" in link


@pytest.mark.parametrize("deployed", [pipeline, retrain, compare, tune])
def test_the_run_form_has_help_for_each_parameter_and_lists_the_models(deployed):
    form = deployed.parameters.properties
    assert all(field.get("description") for field in form.values())
    assert "logistic" in (form["model"]["enum"] if "model" in form else form["models"]["description"])


def test_the_predictions_give_the_reported_auc_which_the_loaded_model_keeps(export, tmp_path):
    for file in tmp_path / "first.csv", tmp_path / "from the cache.csv":
        result = run(export, predictions=str(file))
        written = pd.read_csv(file)
        assert roc_auc_score(written["correct"], written["probability"]) == result["test"]["auc"]
        assert (len(written), written["student"].nunique()) == (result["test"]["answers"], 12)
    assert dkt.load(result["model_path"]).test == result["test"]
    with pytest.raises(BadInput, match="one of the files being read"):
        run(export, predictions=str(export))


def test_groups_are_scored_when_asked_for_and_a_small_one_is_shown_nowhere(home, tmp_path):
    answers = dkt.sample(students=150)
    answers["section"] = np.where(answers["student"].str.endswith("0"), "a-rare-group", "<most> of 'them'")
    answers.explode("skills").to_csv(path := tmp_path / "answers.csv", index=False)
    assert run(path)["groups"] == {}

    result = run(path, columns={"group": "section"}, predictions=str(tmp_path / "predictions.csv"))
    ((name, figures),) = result["groups"].items()
    theirs = pd.read_csv(tmp_path / "predictions.csv").query("group == @name")
    assert (name, result["groups_too_small"]) == ("<most> of 'them'", 1) and theirs["student"].nunique() < 30
    assert figures["auc"] == roc_auc_score(theirs["correct"], theirs["probability"])
    assert dkt.fit(dkt.read(path, columns={"group": "section"}), "pfa").groups.keys() == {name}
    files = [file for file in (home / "mlflow.db", *(home / "mlruns").rglob("*")) if file.is_file()]
    assert not [file for file in files if b"a-rare-group" in file.read_bytes()]


def test_the_registered_model_has_learned_from_everyone_unless_the_split_is_named(export):
    answers = pd.read_csv(export, dtype=str)
    answers["skills"] = answers["student"].str[-2:]  # each student has a skill of their own
    answers["part"] = answers["student"].str[-1].map(lambda digit: {"0": "test", "1": "validation"}.get(digit, "train"))
    answers.drop(columns="time").to_csv(export, index=False)

    everyone, named = run(export), run(export, columns={"split": "part"})
    assert [len(dkt.load(result["model_path"]).model.skills) for result in (everyone, named)] == [60, 48]
    assert everyone["next_period"] is None


@pytest.mark.parametrize("seed", range(4))
def test_repeated_coin_flips_score_a_half_or_are_never_registered(tmp_path, seed):
    """tests/ingest/test_repeats.py tries many more layouts, without training."""
    random = np.random.default_rng(seed)
    per, items = [("skill", True), ("skill", False), ("option", True), ("export", True)][seed]
    flips = repeated_flips(per, (2, 3), items, "own", int(random.integers(2)), students=150)
    flips.drop(columns="flip").to_csv(path := tmp_path / "coins.csv", index=False)
    result = run(path, model="logistic")
    assert result["version"] is None or result["test"]["auc"] == pytest.approx(0.5, abs=0.05)
    if result["version"] is None:
        assert "leak" in store.client().get_run(result["run_id"]).data.tags["findings"]
        assert "looks leaky" in (Path(result["report"]).parent / "reading.json").read_text()
        with pytest.raises(BadInput, match="looks leaky"):
            retrain(str(path), model="logistic")
        assert not store.client().search_model_versions()


def test_leaked_labels_are_removed_unless_asked_for(tmp_path):
    random = np.random.default_rng(0)
    answers = pd.DataFrame({"order_id": range(6000), "user_id": np.arange(6000) // 30})
    answers = answers.assign(correct=random.integers(2, size=6000), skill_id=random.integers(3, size=6000))
    rows = pd.concat([answers, answers, answers.assign(skill_id=answers["skill_id"] + 3)])
    rows.sort_values("order_id", kind="stable").to_csv(tmp_path / "coins.csv", index=False)
    small = {"model": "dkt", "settings": {"units": 16, "optimizer": "adam", "learning_rate": 0.02, "epochs": 5}}

    honest, leaky = run(tmp_path / "coins.csv", **small), run(tmp_path / "coins.csv", as_published=True, **small)
    assert honest["test"]["auc"] == pytest.approx(0.5, abs=0.05)
    assert leaky["test"]["auc"] > 0.75
    assert (honest["version"], leaky["version"]) == (1, None)
    assert store.client().get_run(leaky["run_id"]).data.tags["leaky"] == "true"


def test_a_pruned_trial_keeps_its_curve_and_best_weights(export):
    @flow
    def outclassed():
        splits = split(prepare(str(export), ReadOptions()).cleaned)
        return train(splits, Recipe.of("dkt", {"units": 8}), Destination("dkt"), rivals=[[0.99] * 10] * 3)

    trained = outclassed()
    assert trained.json("training.json")["pruned"]
    assert len(dkt.load(trained.folder / "model").model.history) == 3


def test_a_diverging_fit_is_never_registered(export):
    with pytest.raises(Diverged):
        run(export, model="dkt", settings={"units": 8, "epochs": 3, "learning_rate": 1e38})
    assert [logged.info.status for logged in mlflow_runs()] == ["FAILED"]
    assert not store.client().search_model_versions()


def test_a_moved_home_keeps_its_models_and_leaves_the_old_place_alone(export, home, tmp_path, monkeypatch):
    first = run(export)
    moved = home.rename(tmp_path / "new place")
    monkeypatch.setenv("DKT_HOME", str(moved))

    with registry.chosen("dkt", None) as (path, _):
        assert dkt.load(path).model.skills
    assert (reran(again := run(export)), again["run_id"]) == ([], first["run_id"])
    assert run(export, settings={"seed": 1})["model_path"].startswith(str(moved))
    assert not home.exists()
    assert str(home) not in "".join(sqlite3.connect(moved / "mlflow.db").iterdump())


def test_prune_frees_stage_outputs_and_keeps_exports_and_models(home):
    result = run("sample")
    assert prune(days=1)["outputs"] == 0
    assert prune(days=0)["bytes"] > 100_000
    assert {output.parent.name for output in home.glob("stages/*/*")} == {"download"}
    assert dkt.load(result["model_path"]).model.skills
    again = run("sample")
    assert "train" in reran(again)
    assert (again["test"], again["version"], len(mlflow_runs())) == (result["test"], 1, 1)


def test_simulated_learners_never_displace_real_ones(export):
    assert (run(export)["version"], run("sample")["version"]) == (1, 2)
    with registry.chosen("dkt", None) as (_, which):
        assert "version 1" in which


def test_a_leaky_version_that_an_earlier_release_registered_is_not_promoted(export):
    store.client().set_tag(run(export)["run_id"], "looks_leaky", "true")
    with pytest.raises(BadInput, match="looks leaky"):
        registry.promote("dkt", 1)


def test_twins_that_a_named_split_parts_are_told_of(tmp_path):
    answers = with_twins(simulate(students=4, answers_each=500, items=1600))
    sides = [
        "test" if id.startswith("new-") else splitting.SIDES[id.endswith("1")] for id in answers["student"].to_pylist()
    ]
    write_answers(answers.append_column("side", [sides]), export := tmp_path / "twice.csv")
    result = run(export, columns={"split": "side"})
    assert result["test_twins"] == 3
    assert "3 test students have the same results" in Path(result["report"]).read_text()
    with pytest.warns(dkt.DataWarning, match="3 test students"):
        dkt.fit(dkt.read(export, columns={"split": "side"}), "pfa")
