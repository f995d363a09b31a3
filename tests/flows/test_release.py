"""A DKT_HOME that release 0.1 wrote with `dkt retrain --model logistic`. Never write the archive anew.

It holds `retraining/`, `mlflow.db`, the champion's own files, an inbox with 1,467 answers of simulated learners, and
their next 1,065. Beside it is `served_model.py`, which that release stored with each version.
"""

import runpy
import tarfile
from pathlib import Path
from types import SimpleNamespace

import pandas as pd
import pytest

from dkt import load
from flows.retrain import retrain
from tasks import forget
from tasks.nightly import seen
from tasks.nightly.status import status
from tests.commands import dkt


@pytest.fixture
def old_home(home):
    with tarfile.open(Path(__file__).with_name("release-0.1") / "home.tar.xz") as archive:
        archive.extractall(home, filter="data")
    return home


def test_it_reports_retrains_and_rolls_back(stack, old_home, tmp_path):
    (before,) = dkt("status")["courses"]
    assert (before["name"], before["champion"], before["last_night"]) == ("dkt", 1, None)

    (old_home / "week2.csv").rename(old_home / "inbox" / "week2.csv")
    result = retrain(folder=str(old_home / "inbox"), model="logistic")  # as its deployment names the parameter
    assert (result["promoted"], result["champion"]) == (True, 2)
    assert status("dkt")["forward"]["last"]["answers"] == 1065  # of the old champion, on the new export alone

    assert dkt("promote", 1)["before"] == 2
    result = retrain(model="logistic", reports=str(tmp_path / "out"))
    assert (result["trained"], result["champion"]) == (False, 1)
    assert "learner-000059" in (tmp_path / "out" / "dkt.html").read_text()


def test_its_versions_answer_through_mlflow_where_this_dkt_is_imported(old_home):
    saved = next(old_home.rglob("model.json")).parent
    served = runpy.run_path(Path(__file__).with_name("release-0.1") / "served_model.py")["ServedModel"]()
    served.load_context(SimpleNamespace(artifacts={"model": saved}))
    history, model = pd.DataFrame({"student": "ada", "skill": "Ratios", "correct": [1, 0, 0]}), load(saved)

    for output, expected in {"predictions": model.predict(history), "mastery": model.mastery(history)}.items():
        found = served.predict(None, history, {"output": output})
        assert found["probability"].tolist() == pytest.approx(expected["probability"].tolist())
    assert served.predict(None, history, {"output": "next"})["practise_next"].tolist() == [1, 2, 3]


def test_a_student_can_be_forgotten_in_it(old_home):
    assert len(seen.fingerprints("dkt")) == 1467
    forget.forget(["learner-000001"])
    assert not len(seen.fingerprints("dkt"))
