import json

import pandas as pd
import pytest

from dkt.models.base import Epoch
from dkt.reports import study

EPOCHS = [Epoch(1, 0.7, 0.68, 0.6, 1.0), Epoch(2, 0.6, 0.65, 0.7, 1.0)]
ABOUT = {
    "data": {"name": "<u>a.csv</u>", "simulated": True, "digest": "0123"},
    "summary": {"answers": 9, "students": 6},
}


def row(label, auc, name="dkt", students="test", **settings):
    figures = {"auc": auc, "auc_low": auc - 0.02, "auc_high": auc + 0.02, "log_loss": 0.5, "seconds": 3.0}
    return {"model": label, "name": name, "settings": settings, "students": students} | figures


def files(folder):
    return {file.name for file in folder.iterdir()} - {"report.html", "summary.csv"}


def test_a_comparison_shows_gaps_and_the_ablation(tmp_path, page):
    rows = [row("<b>$^$</b>", 0.65, use_result=False), row("dkt", 0.75, use_result=True), row("pfa", 0.7, "pfa")]
    for each in rows[0], rows[2]:
        gap = each["auc"] - 0.75
        each.update(difference=gap, difference_low=gap * 1.1, difference_high=gap * 0.9)
    study.write(
        tmp_path, title="Models", **ABOUT, rows=rows, histories={"dkt": [EPOCHS, EPOCHS], "<b>$^$</b>": [EPOCHS]}
    )
    assert files(tmp_path) == {"auc.png", "differences.png", "validation_curves.png", "ablation.png"}
    summary = pd.read_csv(tmp_path / "summary.csv")
    assert summary["model"].tolist() == ["dkt", "pfa", "<b>$^$</b>"]
    assert json.loads(summary["settings"][0]) == {"use_result": True}

    page.set_content((tmp_path / "report.html").read_text(encoding="utf-8"))
    assert page.locator("#test b").all_inner_texts() == summary["model"].tolist()
    assert "−0.0550 to −0.0450" in page.inner_text("#test")
    ablation = ["dkt", "use_result", "True", "0.7500", "False", "0.6500", "−0.1000"]
    assert page.locator("#ablation td").all_inner_texts() == ablation
    assert page.evaluate("[...document.images].map(image => image.naturalWidth > 0)") == [True] * 4


@pytest.mark.parametrize(("high", "verdict"), [(-0.01, "dkt beats pfa: the gap of 0.0500"), (0.01, "could be chance")])
def test_two_models_get_a_verdict_too(tmp_path, page, high, verdict):
    gap = {"difference": -0.05, "difference_low": -0.1, "difference_high": high}
    rows = [row("dkt", 0.75) | {"best_epoch_was_last": True}, row("pfa", 0.7, "pfa") | gap]
    study.write(tmp_path, title="Models", **ABOUT, rows=rows, histories={})
    page.set_content((tmp_path / "report.html").read_text(encoding="utf-8"))
    assert verdict in page.inner_text("#gaps") and "differences.png" in files(tmp_path)
    assert page.locator("#test td").all_inner_texts()[2] == "best"
    assert "the last for dkt, so" in page.inner_text("#undertrained")
    assert "Data: <u>a.csv</u>" in page.inner_text("#source") and "This data is simulated" in page.inner_text("body")


def test_a_search_shows_optimizers_and_keeps_unfinished_trials_last(tmp_path):
    unfinished = {"name": "dkt", "students": "validation", "settings": {"optimizer": "adam", "units": 5}}
    rows = [
        unfinished | {"model": "trial 0", "state": "failed", "auc": float("nan"), "log_loss": None},
        unfinished | {"model": "trial 1", "state": "pruned", "auc": 0.9},
        row("trial 2", 0.7, students="validation", optimizer="adam", units=10),
        row("trial 3", 0.8, students="validation", optimizer="adagrad", units=20),
    ]
    study.write(
        tmp_path,
        title="Search",
        **ABOUT,
        rows=rows,
        histories={"trial 0": [], "trial 2": [EPOCHS], "trial 3": [EPOCHS]},
    )
    assert files(tmp_path) == {"auc.png", "validation_curves.png", "optimizers.png"}
    assert pd.read_csv(tmp_path / "summary.csv")["model"].tolist() == ["trial 3", "trial 2", "trial 1", "trial 0"]


def test_an_ablation_is_one_setting_of_one_model_on_the_same_students():
    rows = [
        row("base", 0.8, units=1, seed=0),
        row("wider", 0.7, units=2, seed=0),
        row("reseeded", 0.7, units=1, seed=1),
        row("validated", 0.7, students="validation", units=3, seed=0),
        row("another", 0.7, "pfa", units=4, seed=0),
    ]
    assert study.ablations(rows) == [("units", rows[0], rows[1])]
