import threading

import pandas as pd
import pyarrow as pa
import pytest

from dkt.answers import labels, read_parquet
from dkt.datasets.simulate import simulate_class
from dkt.ingest.forgotten import REASON
from dkt.service.log import AnswerLog
from flows.retrain import retrain
from flows.score import score
from tasks import forget, store
from tasks.nightly import seen
from tasks.runtime.home import folder, forgotten, lock
from tests.commands import attempt, dkt, files_holding, wait_until

ADA, NAME = "=ada-1815", "Ada Lovelace"


def holders(folder):
    """The files in which Ada can be found, compressed or not."""
    found = {file for text in (ADA, NAME) for file in files_holding(text, folder)}
    tables = {file: read_parquet(file) for file in folder.rglob("*.parquet")}
    tables |= {file: pa.ipc.open_file(file).read_all() for file in folder.rglob("*.arrow")}
    for file, table in tables.items():
        values = [getattr(chunk, "dictionary", chunk).to_pylist() for column in table for chunk in column.chunks]
        if ADA in str(values) or ADA in labels(table, "student_names"):
            found.add(file)
    return {str(file.relative_to(folder)) for file in found}


def test_a_student_is_erased_and_stays_out(stack, home, tmp_path, postgres):
    log = simulate_class(students=24, weeks=3).to_pandas().drop(columns="step")
    log["student"] = log["student"].replace("learner-000000", ADA)
    log["name"] = log["student"].replace(ADA, NAME)
    log["group"] = "Set " + (log["student"] < "learner-000012").astype(int).astype(str)
    log.explode("skills").to_csv(export := tmp_path / "maths.csv", index=False)
    log[log["student"] != ADA].explode("skills").to_csv(other := tmp_path / "art.csv", index=False)
    hers, out = int((log["student"] == ADA).sum()), tmp_path / "out"

    def night(source):
        return retrain(str(source), "elo", name=source.stem, reports=str(out))

    night(export), night(other), score(str(export), name="maths")
    dkt("load", export, "--name", "maths"), dkt("load", export, "--name", "maths", "--log", postgres)
    assert {path.split("/")[0] for path in holders(home)} == {"stages", "scores", "live"}
    assert holders(out) == {"maths - Set 1.html"}
    scores = pd.read_csv(home / "scores" / "mastery.csv")

    result = dkt("forget", ADA, "nobody", "--log", postgres)
    assert list(result["logged"].values()) == [hers, hers] and not AnswerLog(postgres).of_students([ADA])
    assert (result["answers"], result["not_found"]) == ({"maths": hers}, ["nobody"])
    assert result["reports"] == [str(out / "maths - Set 1.html")] and len(list(out.iterdir())) == 3
    assert not holders(home) and not holders(out) and len(seen.fingerprints("maths")) == len(log) - hers
    others = scores[scores["student"].str.startswith("learner")].reset_index(drop=True)
    pd.testing.assert_frame_equal(pd.read_csv(home / "scores" / "mastery.csv"), others)
    assert "still hold the student" in result["cannot_undo"][0] and ADA in export.read_text()

    after = night(export)
    assert (after["promoted"], after["data"]["students"], after["data"]["dropped"]) == (True, 23, {REASON: hers})
    assert store.client().get_run(after["run_id"]).data.metrics["change_lost_answers"] == 0
    assert not night(other)["trained"]
    dkt("mastery", export, "--name", "maths", "-o", out / "mastery.csv")
    assert not holders(home) and not holders(out) and len(list(out.iterdir())) == 5

    dkt("forget", ADA, "--undo")
    assert dkt("inspect", export)["students"] == 24


def test_a_flow_that_is_running_cannot_write_the_student_back(home):
    (folder("running") / "flow").touch()
    with lock("flow"):
        (erasing := threading.Thread(target=forget.forget, args=[[ADA]])).start()
        wait_until(lambda: ADA in forgotten())
        erasing.join(0.5)
        assert erasing.is_alive()
        (folder("stages", "download", "late") / "export.csv").write_text(ADA)
    erasing.join()
    assert not holders(home)


@pytest.mark.parametrize("words", [[], [" "]])
def test_nobody_is_not_a_student(home, words):
    folder()
    assert attempt("forget", *words).returncode == 2 and not (home / "forgotten.json").exists()
