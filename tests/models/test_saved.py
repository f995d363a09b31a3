"""The registry, and saved folders.

Each format-N holds a tiny model of each kind, trained on simulated learners, with what it predicted when it was saved.
Every later release must load them and predict the same, so they are never made anew.
"""

import json
import shutil
import subprocess
import sys
from pathlib import Path

import numpy as np
import pyarrow as pa
import pytest

from dkt import models
from dkt.answers import SCHEMA
from dkt.errors import BadInput

SAVED = Path(__file__).parent / "format-1"


@pytest.fixture
def folder(tmp_path):
    return shutil.copytree(SAVED / "pfa", tmp_path / "model")


@pytest.mark.parametrize("name", ["dkt-context", "dkt", "logistic", "pfa", "bkt"])
def test_format_1_loads_and_predicts_as_it_did(name):
    expected = json.loads((SAVED / "expected.json").read_text())
    predicted = models.load(SAVED / name).predict(pa.table(expected["answers"], SCHEMA))
    np.testing.assert_allclose(predicted, expected[name], atol=1e-5)


@pytest.mark.parametrize("name", ["dkt-context", "dkt", "logistic", "pfa", "bkt", "elo", "average"])
@pytest.mark.parametrize("version", [2, 3])
def test_later_formats_predict_as_they_did_and_know_what_they_learned(name, version):
    folder = SAVED.with_name(f"format-{version}")
    expected, model = json.loads((folder / "expected.json").read_text()), models.load(folder / name)
    answers = pa.table(expected["answers"], SCHEMA)
    np.testing.assert_allclose(model.predict(answers), expected[name], atol=1e-5)
    assert model.learned.among(answers).tolist() == expected["learned"]
    assert (model.item_skills, model.earliness) == (expected["item_skills"], expected["earliness"])


def test_a_newer_format_is_refused(folder):
    (folder / "model.json").write_text('{"format_version": 4}')
    with pytest.raises(BadInput, match="format version 4.*Upgrade"):
        models.load(folder)


@pytest.mark.parametrize("file", ["model.json", "weights.npz"])
@pytest.mark.parametrize("kept", [None, 0, 100])
def test_a_missing_or_cut_file_is_bad_input(folder, file, kept):
    content = (folder / file).read_bytes()
    (folder / file).unlink()
    if kept is not None:
        (folder / file).write_bytes(content[:kept])
    with pytest.raises(BadInput, match="damaged|not a saved model"):
        models.load(folder)


def test_an_unknown_name_lists_the_models():
    with pytest.raises(BadInput, match=", ".join(models.NAMES)):
        models.find("akt")


def test_only_training_a_network_imports_tensorflow_and_quietly():
    script = f"""
import sys
from dkt import models
assert "numpy" not in sys.modules
from dkt.datasets.simulate import simulate
answers = simulate(10)
for name in models.NAMES:
    models.find(name).Settings()
for kind in map(models.find, ["logistic", "pfa", "bkt", "elo", "average"]):
    kind.fit(answers, answers, kind.Settings()).predict(answers)
for name in "/dkt", "/dkt-context":
    models.load({str(SAVED)!r} + name).predict(answers)
assert not {{"tensorflow", "keras"}} & set(sys.modules)
import dkt.models.neural.training
"""
    result = subprocess.run([sys.executable, "-c", script], capture_output=True, text=True)
    assert (result.returncode, result.stdout, result.stderr) == (0, "", "")
