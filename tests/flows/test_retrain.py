import os
import time

import numpy as np
import pyarrow as pa
import pyarrow.compute as pc
import pytest
from prefect.artifacts import Artifact

from dkt import partitions
from dkt.datasets.simulate import simulate, simulate_class
from dkt.errors import BadInput
from dkt.ingest import write_answers
from flows.pipeline import pipeline
from flows.retrain import retrain
from tasks import store
from tasks.cache.prune import prune
from tasks.runtime.home import folder
from tasks.store import registry, tracking
from tests.commands import attempt, dkt, wait_until

pytestmark = pytest.mark.usefixtures("stack")
TERM = simulate(students=200, answers_each=60, items=64)
NEW_SKILL = "<b>Volume</b> | [x](y)"


def steps(first, last, answers=TERM):
    return answers.filter((pc.field("step") >= first) & (pc.field("step") < last))


def save(answers, path, age=3600):
    write_answers(answers, path)
    os.utime(path, (time.time() - age,) * 2)


def night(model="logistic"):
    return retrain(model=model, settle_seconds=60)


def verdict(result):
    return result["trained"], result["promoted"], result["champion"]


def test_a_night_in_partitions_counts_all_answers_however_they_were_cut_before(home, monkeypatch):
    first, both = steps(0, 20), steps(0, 30)
    monkeypatch.setattr(partitions, "PARTITION_ROWS", 1500)
    save(first, home / "inbox" / "term.csv")
    assert verdict(night("elo")) == (True, True, 1)

    kept = both.filter(pc.field("student") != both["student"][0])
    save(kept, home / "inbox" / "term.csv")
    result = night("elo")
    assert verdict(result) == (True, True, 2)
    figures, new = store.client().get_run(result["run_id"]).data.metrics, steps(20, 30, kept)
    assert (figures["change_answers"], figures["change_new_answers"]) == (len(kept), len(new))
    assert figures["change_lost_answers"] == len(first) - len(steps(0, 20, kept)) > 0
    assert figures["change_new_share_correct"] == pytest.approx(pc.mean(new["correct"]).as_py())
    assert 0 < result["forward"]["answers"] < len(new) / 2 and result["forward"]["auc"] > 0.6  # on one partition


def test_weeks_of_exports(home):
    inbox = home / "inbox"
    assert verdict(night()) == (False, False, None)

    save(steps(0, 6), inbox / "week1.csv")
    assert verdict(night()) == (True, True, 1)
    assert verdict(night()) == (False, False, 1)

    # A renamed copy and a part of the same answers are nothing new.
    save(steps(0, 6), inbox / "copy.csv")
    save(steps(2, 4), inbox / "part.csv")
    assert verdict(night()) == (False, False, 1)

    # A cumulative export waits while it is being written, then counts once.
    save(steps(0, 25), inbox / "week1.csv", age=0)
    assert verdict(night()) == (False, False, 1)
    save(steps(0, 25), inbox / "week1.csv")
    grown = night()
    assert verdict(grown) == (True, True, 2)
    figures = store.client().get_run(grown["run_id"]).data.metrics
    assert (figures["change_answers"], figures["change_new_answers"]) == (200 * 25, 200 * 19)
    assert figures["forward_answers"] == 200 * 19 and figures["forward_auc"] == grown["forward"]["auc"]
    assert figures["next_period_auc"] == grown["next_period"]["auc"]
    assert figures["promotion_difference_low"] < figures["promotion_difference"] < figures["promotion_difference_high"]

    # An overlapping export with a new skill.
    later = steps(25, 99)
    renamed = [[NEW_SKILL] if "Volume" in skills else skills for skills in later["skills"].to_pylist()]
    save(pa.concat_tables([steps(20, 25), later.set_column(3, "skills", [renamed])]), inbox / "week3.csv")
    third = night()
    assert verdict(third) == (True, True, 3)
    assert store.client().get_run(third["run_id"]).data.metrics["change_new_skills"] == 1
    (curve,) = tracking.find_runs("dkt", "mlflow.runName", "going forward")
    points = store.client().get_metric_history(curve.info.run_id, "forward_auc")
    assert [(point.step, point.value) for point in points] == [
        (2, grown["forward"]["auc"]),
        (3, third["forward"]["auc"]),
    ]
    page = Artifact.get("retraining-decision").data
    assert third["reason"] in page and "Volume" in page and "<b>" not in page

    (inbox / "week4.csv").write_text("student,skill,correct\na,Area,1\na,Area,perhaps\n")
    os.utime(inbox / "week4.csv", (0, 0))
    files = {file: file.read_bytes() for file in inbox.iterdir()}
    with pytest.raises(BadInput, match=r"week4\.csv.*line 3"):
        night()
    assert registry.champion("dkt") == 3
    assert {file: file.read_bytes() for file in inbox.iterdir()} == files
    (inbox / "week4.csv").unlink()

    worse = night("average")
    assert verdict(worse) == (True, False, 3)
    assert "worse than the champion" in worse["reason"]
    assert store.client().get_run(worse["run_id"]).data.tags["promotion"] == "turned down"

    # A roll-back holds while nothing is new.
    assert dkt("promote", 2)["before"] == 3
    assert verdict(night("average")) == (False, False, 2)
    assert attempt("promote", 99).returncode == 2


def test_the_model_in_use_is_defended_though_it_is_not_champion(home):
    save(steps(0, 20), export := home / "inbox" / "a.csv")
    pipeline(str(export), "logistic")
    assert verdict(night("pfa")) == (True, False, None)
    assert verdict(night()) == (True, True, 1)


def test_lost_history_is_not_trained_away(home):
    save(steps(0, 10), first := home / "inbox" / "a.csv")
    save(steps(10, 20), second := home / "inbox" / "b.csv")
    assert verdict(night()) == (True, True, 1)

    prune(days=0)
    first.touch()
    assert verdict(night()) == (False, False, 1)

    first.unlink()
    save(TERM.set_column(3, "skills", [[["Juggling"]] * len(TERM)]), second)
    forgetful = night()
    assert verdict(forgetful) == (True, False, 1) and "lacks 16 of the champion's skills" in forgetful["reason"]


def test_a_spoiled_week_is_turned_down_until_it_is_mended(home):
    weeks = simulate_class(students=30, weeks=4)
    save(steps(0, 3, weeks), home / "inbox" / "a.csv")
    assert verdict(night("elo")) == (True, True, 1)

    last = steps(3, 4, weeks)
    save(last.set_column(4, "correct", [1 - last["correct"].to_numpy()]), home / "inbox" / "b.csv")
    spoiled = night("elo")
    assert verdict(spoiled) == (True, False, 1) and "contradict" in spoiled["reason"]

    save(last, home / "inbox" / "b.csv")
    done = attempt("retrain", "--model", "elo")
    assert done.stdout.index("Next period") < done.stdout.index("Test AUC")
    assert "beats the running average" in done.stdout
    assert "version 3, promoted" in done.stdout


@pytest.mark.parametrize("grown", [False, True])
def test_a_champion_whose_files_are_lost_is_mended(home, grown):
    save(steps(0, 10), home / "inbox" / "a.csv")
    assert verdict(night()) == (True, True, 1)
    next(home.glob("mlruns/**/weights.npz")).write_bytes(b"cut")
    if grown:
        save(steps(10, 20), home / "inbox" / "b.csv")
    mended = night()
    assert mended["champion"] == 1 + grown and "lost" in mended["reason"]
    assert registry.is_intact("dkt", mended["champion"])


def test_a_first_challenger_that_learned_nothing_is_not_shipped(home):
    coins = np.random.default_rng(0).integers(2, size=len(TERM), dtype=np.int8)
    save(TERM.set_column(4, "correct", [coins]), home / "inbox" / "a.csv")

    assert verdict(night()) == (True, False, None)
    with pytest.raises(BadInput, match="no model called dkt to use"), registry.chosen("dkt", None):
        pass


def test_nothing_new_imports_no_tensorflow(home):
    save(steps(0, 10), home / "inbox" / "a.csv")
    assert retrain(settings={"epochs": 1})["trained"]
    done = attempt("retrain", "--set", "epochs=1", env={"PYTHONPROFILEIMPORTTIME": 1})
    assert "Nothing new" in done.stdout
    assert " prefect" in done.stderr and " tensorflow" not in done.stderr


def test_the_schedule_fires_and_promotes(stack, monkeypatch):
    monkeypatch.setenv("DKT_HOME", str(stack.home))
    assert wait_until(lambda: registry.champion("nightly"), 180) == 1


def test_retraining_reads_as_the_champion_did_and_says_when_that_changes(home):
    log = TERM.to_pandas().assign(score=lambda log: log["correct"] * np.where(log["step"] % 4, 100, 60), quiz="Old")
    inbox, skills = folder("inbox"), folder("inbox") / "skills.csv"
    log[["item", "skills"]].explode("skills").drop_duplicates().to_csv(skills, index=False)
    log, late = log[["student", "item", "quiz", "score", "time"]], log["step"] >= 40
    log[~late].to_csv(inbox / "week1.csv")
    first = retrain(model="logistic", skills=str(skills), reading={"pass_mark": 0.5, "max_score": 100})
    assert verdict(first) == (True, True, 1)
    assert verdict(retrain(model="logistic")) == (False, False, 1)

    log[late].assign(item="new-" + log["item"], quiz="This week").to_csv(inbox / "week2.csv")
    second = dkt("retrain", "--model", "logistic")
    assert (second["data"]["answers"], second["data"]["correct"]) == (len(TERM), pc.sum(TERM["correct"]).as_py())
    assert (second["data"]["skills"], verdict(second)) == (17, (True, True, 2))
    assert "lacks 64 of the items" in second["data"]["notes"][0] and "reading differs" not in second["reason"]

    third = retrain(model="logistic", reading={"pass_mark": 1})
    assert "pass mark was 0.5 and is now 1" in third["reason"] and "not compared" in third["reason"]
    assert third["data"]["correct"] < second["data"]["correct"] and "champion_auc" not in third
