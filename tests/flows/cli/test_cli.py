from datetime import UTC, datetime

import pandas as pd
import pytest
from prefect import get_client
from prefect.client.schemas.filters import LogFilter
from prefect.client.schemas.sorting import LogSort

from dkt.errors import BadInput
from flows.pipeline import pipeline
from flows.services.prefect_server import hand_over_history
from tests.commands import attempt, dkt, wait_until

HEADER = "user_id,skill_id,correct\n"


@pytest.mark.parametrize(
    ("text", "cause"),
    [
        ("", "empty"),
        ("user_id,skill_id\na,1\n", "correct"),
        (HEADER + "".join(f"s{n},1,1\n" for n in range(20)), "every answer is right"),
        (HEADER + "a,1,1\nb,1,0\n", "too few"),
        (HEADER + 'a,1,1\nSecret Name,1,0,"x\n', "line 3"),
        (HEADER + "a,1,1\n1,0,Secret Name\n", "line 3, column correct"),
    ],
)
def test_bad_data_is_refused_with_nothing_half_written(stack, home, tmp_path, text, cause):
    (tmp_path / "bad.csv").write_text(text)
    with pytest.raises(BadInput, match=cause):
        pipeline(str(tmp_path / "bad.csv"), "pfa")
    assert not [*home.rglob(".partial-*"), *home.glob("stages/split/*"), *home.glob("mlruns")]
    hand_over_history()
    with get_client(sync_client=True) as client:
        assert not [log for log in client.read_logs(sort=LogSort.TIMESTAMP_DESC) if "Secret Name" in log.message]


@pytest.mark.parametrize(
    ("words", "cause"),
    [
        (["run", "missing.csv"], "no file or folder missing.csv"),
        (["run", "--set", "epoks=3"], "no dkt-context setting called 'epoks'"),
        (["run", "--set", "epochs=many"], "epochs"),
        (["run", "--model", "akt"], "no model called 'akt'"),
        (["run", "--name", "a'b"], "--name"),
        (["inspect", "sample", "--column", "pupil=x"], "not a role"),
        (["mastery", "sample", "-o", "out.doc"], ".html"),
        (["predict", "export.csv", "-o", "export.csv"], "being read"),
        (["mastery", ".", "-o", "mastery.csv"], "taken for an export"),
        (["up", "--cron", "nightly"], "--cron"),
    ],
)
def test_bad_options_exit_2_with_one_line(home, export, words, cause):
    done = attempt(*words, cwd=export.parent)
    assert done.returncode == 2 and not done.stdout
    assert cause in done.stderr.splitlines()[-1] and "Traceback" not in done.stderr


def test_the_terminal_shows_the_bad_cell_that_the_log_hides(stack, home, tmp_path):
    (tmp_path / "bad.csv").write_text(HEADER + "a,1,maybe\n")
    since = LogFilter(timestamp={"after_": datetime.now(UTC)})
    done = attempt("run", ".", "--model", "pfa", cwd=tmp_path)  # DKT_HOME is in this folder, and is no export
    assert (done.returncode, done.stderr.count("\n")) == (2, 1)
    assert "bad.csv, line 2, column correct: 'maybe'" in done.stderr
    with get_client(sync_client=True) as client:
        wait_until(lambda: any("Finished in state Failed" in log.message for log in client.read_logs(since)))
        logged = "\n".join(log.message for log in client.read_logs(since))
    assert "bad.csv, line 2, column correct" in logged and "maybe" not in logged


def test_help_and_inspect_stay_light(home, export, tmp_path):
    profile = {"PYTHONPROFILEIMPORTTIME": 1}
    imported = attempt("--help", env=profile).stderr
    assert " click" in imported and " numpy" not in imported
    imported = attempt("inspect", export, env=profile).stderr
    assert " pyarrow" in imported and not any(f" {name}" in imported for name in ("prefect", "mlflow", "tensorflow"))


def test_inspect_counts_and_writes(home, export, tmp_path):
    result = dkt("inspect", export, "-o", tmp_path / "clean.csv", "--write-skills", tmp_path / "skills.csv")
    assert (result["students"], result["answers"]) == (60, len(pd.read_csv(export)))
    assert (tmp_path / "clean.csv").read_bytes() == export.read_bytes()
    assert pd.read_csv(tmp_path / "skills.csv")["item"].nunique() == 48
    assert attempt("inspect", export, "--write-skills", tmp_path / "skills.csv").returncode == 2


@pytest.mark.parametrize(
    ("lower", "upper", "proxied"),
    [
        ("school.example", None, ["lms.example"]),
        (None, "school.example", ["lms.example"]),
        (None, None, ["school.example", "lms.example"]),
        ("*", None, []),
    ],
)
def test_loopback_skips_the_proxy_and_the_users_exceptions_stay(lower, upper, proxied):
    hosts = ["127.0.0.1", "localhost", "school.example", "lms.example"]
    script = f"import tasks, urllib.request as web; print(*(host for host in {hosts} if not web.proxy_bypass(host)))"
    env = {"http_proxy": "http://127.0.0.1:1", "no_proxy": lower, "NO_PROXY": upper}
    done = attempt("-c", script, program="python", env=env)
    assert (done.returncode, done.stdout.split()) == (0, proxied)


def test_inspect_shows_the_reading_and_brings_a_skills_file_up_to_date(home, tmp_path):
    (export := tmp_path / "a.csv").write_text("user,item,score,kind\na,p,10,try\na,q,5,retry\na,r,0,hint\n")
    (skills := tmp_path / "skills.csv").write_text("item,skill\np,sums\n")
    options = ["--where", "kind=try", "--where", "kind=retry", "--max-score", "10", "--skills", skills]
    shown = attempt("inspect", export, *options, "--write-skills", skills).stdout
    assert "scores out of 10, rows chosen by kind" in shown and "lacks 1 of the items" in shown
    assert skills.read_text().replace('"', "") == "item,skill,quiz,text\np,sums,,\nq,,,\n"
    skills.write_text("item,skill,my notes\np,sums,hard\n")
    assert "could be lost" in attempt("inspect", export, *options, "--write-skills", skills).stderr
