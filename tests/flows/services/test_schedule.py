"""`dkt schedule`, and the watch that `dkt up` keeps. test_college.py runs the nights."""

import re
from datetime import timedelta
from pathlib import Path

import pytest
from prefect import get_client
from prefect.states import Failed, Running

from flows.services import lookout
from tasks.nightly.status import status
from tests.commands import attempt, dkt

pytestmark = pytest.mark.usefixtures("stack", "home")
NEVER = "0 0 29 2 *"


def deployment(name):
    with get_client(sync_client=True) as client:
        return client.read_deployment_by_name(f"dkt-retrain/{name}")


def secret_blocks():
    with get_client(sync_client=True) as client:
        return {block.name for block in client.read_block_documents() if block.name.startswith("dkt-secret-")}


def test_a_change_keeps_what_it_does_not_name(tmp_path):
    (tmp_path / "exports").mkdir()
    others = secret_blocks()
    options = ["--model", "dkt", "--set", "epochs=2", "--pass-mark", "0.5", "--reports", "out", "--cron", NEVER]
    first = dkt("schedule", "Year 9", "exports", *options, "--notify", "https://127.0.0.1/hunter2", cwd=tmp_path)
    assert "hunter2" not in deployment("Year 9").model_dump_json() and len(secret_blocks() - others) == 1
    assert (first["parameters"]["source"], first["parameters"]["reports"]) == (
        [f"{tmp_path}/exports"],
        f"{tmp_path}/out",
    )

    with get_client(sync_client=True) as client:
        client.pause_deployment(deployment("Year 9").id)
    second = dkt("schedule", "Year 9", "--model", "elo", "--blanks", "drop", "--notify", "")
    kept = {name: first["parameters"][name] for name in ("source", "reports", "name", "settle_seconds")}
    assert second["parameters"] == kept | {"model": "elo", "reading": {"pass_mark": 0.5, "blanks": "drop"}}
    changed = deployment("Year 9")
    assert (changed.paused, changed.schedules[0].schedule.cron, secret_blocks()) == (True, NEVER, others)

    dkt("schedule", "Year 9", "--remove")
    assert not dkt("schedule", "Year 9")["courses"]


@pytest.mark.parametrize(
    ("words", "said"),
    [
        (["new", "--cron", NEVER], "name its sources"),
        (["new", "--remove"], "No course called new"),
        (["new", "sample", "--remove"], "Give a NAME"),
        (["new", "sample", "--cron", "nightly"], "five fields"),
        (["new", "sample", "--set", "colour=red"], "colour"),
        (["new", "absent"], "no folder"),
        (["default", "sample"], "another name"),
        (["a/b", "sample"], "letters, digits"),
    ],
)
def test_what_cannot_be_scheduled_is_refused(home, words, said):
    home.mkdir()
    done = attempt("schedule", *words)
    assert done.returncode == 2 and said in done.stderr


def test_the_stanza_of_the_manual_is_what_the_command_makes(home, tmp_path):
    home.mkdir()
    manual = (Path(__file__).parents[3] / "docs" / "courses.md").read_text()
    stanza = re.search(r"```yaml\n(.*?)```", manual, re.DOTALL)[1]
    (tmp_path / "prefect.yaml").write_text(stanza.replace("0 2 * * *", NEVER))
    done = attempt("--no-prompt", "deploy", "--all", program="prefect", cwd=tmp_path)
    assert done.returncode == 0, done.stdout + done.stderr

    def settings():
        parts = "entrypoint pull_steps parameters work_pool_name work_queue_name"
        made = deployment("maths")
        found = made.model_dump(include=set(parts.split())), made.global_concurrency_limit.limit, made.schedules[0].slug
        dkt("schedule", "maths", "--remove")
        return found

    written = settings()
    options = ["--where", "course=MATH-F26", "--reports", "/srv/reports", "--notify", "${DKT_SECRET_ALERTS}"]
    dkt("schedule", "maths", *written[0]["parameters"]["source"], *options, "--cron", NEVER)
    assert settings() == written


def test_a_night_that_is_stuck_or_fails_unseen_is_told_once(monkeypatch, capsys):
    def shown():
        lookout.look()
        return re.findall("dkt: stuck (.*)", capsys.readouterr().err)

    dkt("schedule", "stuck", "sample", "--cron", NEVER)
    with get_client(sync_client=True) as client:
        run = client.create_flow_run_from_deployment(deployment("stuck").id, state=Running())
        assert shown() == []
        monkeypatch.setattr(lookout, "TOO_LONG", timedelta(0))
        assert (shown(), shown()) == (["is still running"], [])
        client.set_flow_run_state(run.id, Failed(), force=True)
        assert (shown(), shown()) == (["failed"], [])
    assert status("stuck")["last_night"]["outcome"] == "failed"
    dkt("schedule", "stuck", "--remove")
