"""The manual's own model, as a class and as an installed package."""

import json
import os
import re
import runpy
import tomllib
from pathlib import Path

import numpy as np
import pytest

import dkt
from dkt.models import own
from dkt.models.base import Model
from dkt.models.pfa import PFA
from tests.commands import attempt
from tests.commands import dkt as command

ROOT = Path(__file__).parents[2]
BLOCKS = dict(re.findall(r"```(python|toml)\n(.*?)```", (ROOT / "docs/your-own-model.md").read_text(), re.DOTALL))


@pytest.fixture
def module(tmp_path, monkeypatch):
    monkeypatch.setattr(own, "handed_over", {})
    (tmp_path / "site").mkdir()
    (file := tmp_path / "site" / "surprise.py").write_text(BLOCKS["python"])
    return file


@pytest.fixture
def installed(module):
    """The environment of a command, with the files that pip would leave."""
    project = tomllib.loads(BLOCKS["toml"])["project"]
    (about := module.with_name("surprise-1.dist-info")).mkdir()
    (about / "METADATA").write_text("Metadata-Version: 2.1\nName: surprise\nVersion: 1\n")
    ((group, points),) = project["entry-points"].items()
    (about / "entry_points.txt").write_text(f"[{group}]\nsurprise = {points['surprise']}\n")
    paths = [ROOT / "tests" / "probe", module.parent, ROOT]
    return {"PYTHONPATH": os.pathsep.join(map(str, paths))}


def test_a_class_is_fitted_saved_and_loaded_by_another_program(module, tmp_path):
    assert len(BLOCKS["python"].splitlines()) <= 40
    kind, answers = runpy.run_path(module)["Surprise"], dkt.sample(students=60)
    tracer = dkt.fit(answers, kind, smoothing=10)
    assert tracer.test["auc"] > 0.6 and len(tracer.mastery(answers)) == 60 * len(tracer.model.skills)
    tracer.save(tmp_path / "model")

    own.handed_over.clear()
    with pytest.raises(dkt.BadInput, match="no model called 'surprise'.*pass its class"):
        dkt.load(tmp_path / "model")
    loaded = dkt.load(tmp_path / "model", kind)
    np.testing.assert_allclose(loaded.predict(answers)["probability"], tracer.predict(answers)["probability"])
    assert (loaded.test, loaded.model.settings.smoothing) == (tracer.test, 10)


@pytest.mark.parametrize(
    ("kind", "cause"),
    [
        (dict, "nor a subclass"),
        (type("Half", (Model,), {"name": "half"}), "lacks fit, predict"),
        (type("Mine", (PFA,), {}), "a `name` of its own"),  # it would be loaded as dkt's pfa
        (type("Mine", (PFA,), {"name": "a:b"}), "needs a `name`"),
    ],
)
def test_a_class_that_cannot_work_is_refused(kind, cause):
    with pytest.raises(dkt.BadInput, match=cause):
        dkt.fit(dkt.sample(students=10), kind)


def test_the_commands_take_an_installed_model_and_notice_an_edit(stack, home, export, module, installed):
    def compared():
        result = command("compare", export, "--model", "surprise", "--model", "pfa", env=installed)
        return {row["model"]: row for row in result["models"]}

    before = compared()
    module.write_text(BLOCKS["python"].replace("expected + surprise", "expected - surprise"))
    after = compared()
    assert after["surprise"]["auc"] < before["surprise"]["auc"] - 0.05
    assert after["pfa"]["seconds"] == before["pfa"]["seconds"]  # from the cache

    tuned = command("tune", export, "--model", "surprise", "--trials", 2, env=installed)
    assert len({json.dumps(row["settings"]) for row in tuned["table"]}) == 2


def test_the_contract_suite_passes_it_and_catches_a_leak(module, installed):
    def contract(*more):
        return attempt(
            "tests/models/test_contract.py", "-k", "surprise", *more, program="pytest", env=installed, cwd=ROOT
        )

    assert re.search(r"\b\d\d passed", (done := contract()).stdout) and done.returncode == 0, done.stdout
    module.write_text(BLOCKS["python"].replace("cumsum() - steps", "cumsum()"))
    assert (
        "FAILED tests/models/test_contract.py::test_a_result_changes_later_steps_only" in contract("-x", "-rf").stdout
    )
