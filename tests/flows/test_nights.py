"""What surrounds a retraining: its class reports, its alerts, and what `dkt status` says of it."""

import signal
import time

import pandas as pd
import pytest
from prefect import get_client
from prefect.blocks.notifications import CustomWebhookNotificationBlock

from dkt.datasets.simulate import simulate_class
from dkt.errors import BadInput
from flows import retrain as retraining
from flows.retrain import retrain
from tasks.class_reports import file_names
from tasks.nightly.status import status
from tasks.operations import alerts
from tests import listeners
from tests.commands import NO_SERVER, attempt, dkt, files_holding
from tests.ingest.helpers import REAL
from tests.ingest.test_moodle_database import load_tables

pytestmark = pytest.mark.usefixtures("stack", "home")
CLASS = simulate_class(students=24, weeks=4).to_pandas()[["student", "step", "item", "correct", "time"]]
STUDENTS = sorted(set(CLASS["student"]))


@pytest.fixture
def hook():
    with listeners.webhook() as listening:
        yield listening


@pytest.fixture
def exports(tmp_path):
    (tmp_path / "exports").mkdir()
    return tmp_path / "exports"


def save(path, weeks, groups=None, spoiled=False):
    log = CLASS[CLASS["step"].isin(weeks)].assign(skill=lambda log: "Topic " + log["step"].astype(str))
    log = log.assign(group=log["student"].map(groups)) if groups else log
    log.assign(correct=1 - log["correct"] if spoiled else log["correct"]).drop(columns="step").to_csv(path, index=False)


def night(*sources, **parameters):
    return retrain(list(map(str, sources)), "elo", name="maths", **parameters)


def students_in(page):
    text = page.read_text()
    return [student for student in STUDENTS if student in text]


def test_each_group_has_a_page_of_its_own_students(exports, tmp_path):
    out, groups = tmp_path / "out", dict.fromkeys(STUDENTS[:10], "Section A") | dict.fromkeys(STUDENTS[10:22], "../B")
    save(first := exports / "a.csv", [0, 1], groups)
    save(second := tmp_path / "second.csv", [2], groups)
    result = night(exports, second, reports=str(out))
    assert result["data"]["answers"] == (CLASS["step"] < 3).sum()
    other, section_a, rest = sorted(out.iterdir())
    assert sorted(result["reports"]) == list(map(str, [other, section_a, rest]))
    assert (section_a.name, rest.name) == ("maths - Section A.html", "maths - no group.html")
    assert list(map(students_in, [section_a, other, rest])) == [STUDENTS[:10], STUDENTS[10:22], STUDENTS[22:]]

    # With nothing new the pages stay, and one that was deleted comes back.
    written = section_a.stat().st_mtime_ns
    assert not night(exports, second, reports=str(out))["trained"] and section_a.stat().st_mtime_ns == written
    rest.unlink()
    night(exports, second, reports=str(out))
    assert rest.exists()

    # The pages of groups that are gone go too, and the user's own files stay.
    (mine := out / "notes.html").write_text("mine")
    save(first, [0, 1, 2])
    night(exports, reports=str(out))
    assert sorted(out.iterdir()) == [out / "maths.html", mine] and students_in(out / "maths.html") == STUDENTS

    with pytest.raises(BadInput, match="taken for an export"):
        night(exports, reports=str(exports / "pages"))


@pytest.mark.skipif(not REAL.exists(), reason="a real Moodle's tables, in ../shared, are absent")
def test_a_real_moodle_gives_a_named_page_for_each_section(postgres, tmp_path):
    load_tables(postgres, REAL / "moodle" / "tables")
    result = dkt("retrain", postgres, "--where", "course=MATH-F26", "--reports", "out/", "--model", "elo", cwd=tmp_path)
    assert (result["promoted"], result["data"]["answers"]) == (True, 500)

    users, members, groups, courses = (
        pd.read_csv(REAL / "moodle" / "tables" / f"mdl_{table}.csv").set_index("id")
        for table in ("user", "groups_members", "groups", "course")
    )
    ours = groups[groups["courseid"].map(courses["shortname"]) == "MATH-F26"]
    assert len(ours) == len(result["reports"]) == 2
    for group, name in ours["name"].items():
        page = (tmp_path / "out" / f"dkt - {name}.html").read_text()
        theirs = users.loc[members[members["groupid"] == group]["userid"]]
        assert {user for user in users["username"] if f'"{user}"' in page} == set(theirs["username"])
        assert all(surname in page for surname in theirs["lastname"] if surname.isascii() and surname.isalpha())


def test_any_name_of_a_group_gives_a_file_of_its_own():
    groups = ["7b", "7B", "a/b", "a_b", "a\\b", "..", "x\0\n:*", "Ü" * 300, "Ü" * 301, "数学 1", "Year 9 (set 2)"]
    files = file_names("maths", groups)
    assert len({file.casefold() for file in files.values()}) == len(groups)
    assert all(len(file.encode()) < 230 and not set(file) & set('/\\\0\n:*?"<>|') for file in files.values())
    assert (files["数学 1"], files["Year 9 (set 2)"]) == ("maths - 数学 1.html", "maths - Year 9 (set 2).html")


def test_only_a_night_that_needs_a_person_tells_one(exports, home, hook, monkeypatch):
    with listeners.mail_server() as mail:

        def told(**parameters):
            hook.texts.clear(), mail.texts.clear()
            try:
                night(exports, notify=[hook.url, mail.url], **parameters)
            except BadInput, KeyError:
                assert status("maths")["last_night"]["outcome"] == "failed"
            assert [text.split() for text in mail.texts] == [text.split() for text in hook.texts]
            assert not [student for student in STUDENTS if student in str(hook.texts)]
            return "".join(hook.texts)

        save(exports / "a.csv", [0, 1, 2])
        assert not told()

        save(exports / "b.csv", [3], spoiled=True)
        assert told().startswith("dkt: maths was turned down\n\nThe new answers contradict the old")
        assert not told()
        now = status("maths")
        assert (now["champion"], now["last_night"]["outcome"], now["turned_down"]["version"]) == (1, "nothing new", 2)

        save(exports / "b.csv", [3])
        (exports / "b.csv").write_text((exports / "b.csv").read_text().rstrip())
        assert told().startswith("dkt: maths needs a look\n\nA file does not end with a line break")
        assert not told()
        now = status("maths")
        assert (now["champion"], now["turned_down"], len(now["findings"])) == (3, None, 1)
        assert pd.Timestamp(now["newest_answer"]) == CLASS["time"].max().floor("s")
        assert now["forward"]["last"]["answers"] == (CLASS["step"] == 3).sum() and now["forward"]["last"]["auc"] > 0.6

        (exports / "c.csv").write_text(f"student,skill,correct\na,Area,1\n1,Area,{STUDENTS[0]}\n")
        assert told().startswith("dkt: maths failed\n\n") and "c.csv" in hook.texts[0]
        for file in exports.iterdir():
            file.unlink()
        assert "holds no" in told()
        monkeypatch.setattr(retraining, "read_options", lambda *_: {}[STUDENTS[0]])
        assert "It ended with a KeyError" in told()
    assert not files_holding(listeners.TOKEN, home)


def test_an_alert_that_was_not_taken_is_sent_again_once(exports, hook, monkeypatch, capsys):
    hook.status = 503
    with pytest.raises(BadInput):
        night(exports / "missing", notify=hook.url)
    assert status("maths")["unsent_alerts"] == 1
    said = capsys.readouterr().err
    assert "could not be sent" in said and listeners.TOKEN not in said

    hook.status = 200
    assert [alert.subject for alert in alerts.follow_up()] == ["dkt: maths failed"] and not hook.texts
    later = time.time() + alerts.FIRST_WAIT
    monkeypatch.setattr(time, "time", lambda: later)
    for _ in range(2):
        assert not list(alerts.follow_up()) and len(hook.texts) == 1
    assert status("maths")["unsent_alerts"] == 0


def test_a_saved_block_can_be_the_target(exports, hook):
    CustomWebhookNotificationBlock(name="ops", url=hook.url, json_data={"text": "{{subject}}"}).save("ops", True)
    with pytest.raises(BadInput):
        night(exports / "missing", notify=["custom-webhook/absent", "custom-webhook/ops"])
    assert hook.texts == ["dkt: maths failed"]


def test_with_no_dkt_up_the_next_night_tells_of_a_crash(exports, home, hook, tmp_path):
    save(exports / "a.csv", [0, 1])
    words = ["retrain", exports, "--name", "maths", "--model", "elo", "--notify", hook.url]
    assert attempt(*words, env={"PROBE_KILL_AT": "stages/split/"}).returncode == -signal.SIGKILL
    assert status("maths")["last_night"]["outcome"] == "crashed"

    done = attempt(*words, "--reports", "out", cwd=tmp_path, env=NO_SERVER)
    assert f"{tmp_path}/out/maths.html" in done.stdout and listeners.TOKEN not in done.stdout + done.stderr
    assert [text.partition("\n")[0] for text in hook.texts] == ["dkt: maths crashed"]
    assert (home / "prefect" / "prefect.db").exists() and not files_holding(listeners.TOKEN, home)
    with get_client(sync_client=True) as client:
        assert listeners.TOKEN not in str([run.parameters for run in client.read_flow_runs()])

    (course,) = dkt("status")["courses"]
    assert (course["name"], course["champion"], course["last_night"]["outcome"]) == ("maths", 1, "promoted")


def test_a_target_that_can_never_work_is_refused_at_once():
    done = attempt("retrain", "--notify", "admin@school.example")
    assert done.returncode == 2 and "mailto://" in done.stderr
