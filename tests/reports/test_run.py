import numpy as np
import pandas as pd
import pyarrow as pa
import pytest
from sklearn.metrics import log_loss, roc_auc_score

from dkt import models
from dkt.answers import with_skill_names
from dkt.datasets.simulate import SKILLS, simulate
from dkt.evaluation import metrics
from dkt.evaluation.groups import Groups, by_group
from dkt.evaluation.split import SIDES, split
from dkt.models.base import Epoch
from dkt.reports import run

SUMMARY = {
    "rows": 5123, "raw_students": 61, "answers": 4800, "students": 60, "skills": 16, "items": 320, "correct": 2700,
    "merged": 300, "dropped": {"no_skill": 23}, "formats": ["table"], "notes": ["File order was used."],
    "looks_leaky": True,
}  # fmt: skip


@pytest.fixture
def inputs():
    sides = split(with_skill_names(simulate(students=60), {skill: f"<b>{skill}</b> $^$" for skill in SKILLS}))
    kind = models.find("pfa")
    model = kind.fit(sides.train, sides.validation, kind.Settings())
    predictions = sides.test.to_pandas(types_mapper=pd.ArrowDtype).assign(probability=model.predict(sides.test))
    return {
        "title": "<i>Algebra</i>",
        "data": {"name": "<u>week.csv</u>", "simulated": False, "digest": "0123abcd"},
        "summary": SUMMARY,
        "groups": Groups({}, 0),
        "splits": {side: getattr(sides, side) for side in SIDES},
        "model": model,
        "predictions": predictions,
        "metrics": metrics.score(predictions) | {"first_ten_auc": 0.6123, "reversals": 0.0321},
    }


def test_the_page_shows_the_run_and_names_no_student(tmp_path, inputs, page):
    inputs["model"].history = [Epoch(1, 0.7, 0.68, 0.6, 1.0), Epoch(2, 0.6, 0.65, 0.7, 1.0)]
    run.write(tmp_path, **inputs)
    files = {"report.html", "skills.csv", "training_curves.png", "roc.png", "calibration.png"}
    assert {file.name for file in tmp_path.iterdir()} == files
    assert not any(b"learner-" in file.read_bytes() for file in tmp_path.iterdir())

    page.set_content((tmp_path / "report.html").read_text(encoding="utf-8"))  # with no file beside it
    text = page.inner_text("body")
    for expected in (
        "<i>Algebra</i>",
        "Data: <u>week.csv</u>, with 4,800 answers from 60 students. Digest 0123abcd",
        "5,123",
        "no skill\t23",
        "leaky",
        "first ten\t–\t0.6123",
        "0.0321",
        "Test\t12",
        "wrongs on the skill",
    ):
        assert expected in text
    assert "simulated" not in text and "By group" not in text
    assert f"{inputs['metrics']['auc']:.3f}" in page.inner_text(".tiles")
    assert page.evaluate("[...document.images].map(image => image.naturalWidth > 0)") == [True] * 4
    skills = pd.read_csv(tmp_path / "skills.csv").query("answers >= 20")
    assert page.inner_text("#weakest td") == f"<b>{skills.loc[skills['share_correct'].idxmin(), 'skill']}</b> $^$"


def test_the_page_says_what_is_simulated_and_shows_large_groups_only(tmp_path, inputs, page):
    first, *others = inputs["predictions"]["student"].unique()
    groups = by_group(inputs["predictions"], {first: ["on their own"]} | dict.fromkeys(others, ["=<b>evening</b>"]))
    run.write(tmp_path, **inputs | {"groups": groups, "data": inputs["data"] | {"simulated": True}})
    assert not any(b"on their own" in file.read_bytes() for file in tmp_path.iterdir())
    assert pd.read_csv(tmp_path / "groups.csv")[["group", "students"]].values.tolist() == [["'=<b>evening</b>", 11]]

    page.set_content((tmp_path / "report.html").read_text(encoding="utf-8"))
    assert "This data is simulated" in page.inner_text("body")
    assert page.locator("#groups td").all_inner_texts()[:2] == ["=<b>evening</b>", "11"]
    assert "not shown: 1 here" in page.inner_text("#about-groups")


def test_a_run_without_epochs_items_metrics_or_wrong_answers_still_has_a_page(tmp_path, inputs):
    splits = {
        side: answers.set_column(2, "item", pa.nulls(len(answers), pa.string()))
        for side, answers in inputs["splits"].items()
    }
    predictions = inputs["predictions"].query("correct == 1").head(3)
    run.write(tmp_path, **inputs | {"splits": splits, "predictions": predictions, "metrics": {}})
    assert {file.name for file in tmp_path.iterdir()} == {"report.html", "skills.csv", "calibration.png"}
    assert pd.read_csv(tmp_path / "skills.csv")["auc"].isna().all()


def test_metrics_by_skill_are_those_of_scikit_learn(inputs):
    predictions = inputs["predictions"].round({"probability": 1}).query("0 < probability < 1")  # with ties
    found = run.by_skill(predictions, {}).set_index("skill")
    assert len(found) == len(SKILLS)
    for skill, rows in predictions.explode("skills").groupby("skills"):
        correct, probability = rows["correct"], rows["probability"]
        expected = len(rows), correct.mean(), probability.mean(), roc_auc_score(correct, probability)
        np.testing.assert_allclose(found.loc[skill].iloc[1:].astype(float), [*expected, log_loss(correct, probability)])
