"""Three courses on a real server and worker, over several nights, with a source down and a restart in the middle."""

import json
import os
import re
import time
from contextlib import contextmanager
from urllib.parse import quote

import pytest
from prefect.client.orchestration import SyncPrefectClient
from prefect.client.schemas.filters import FlowRunFilter

from dkt.datasets.simulate import simulate_class
from tests import listeners
from tests.commands import NO_SERVER, alive, any_port, dkt, family, files_holding, press_ctrl_c, start, wait_until
from tests.conftest_postgres import PASSWORD
from tests.conftest_sources import KEY, SECRET

NEVER = "0 0 29 2 *"
PATIENCE = 400  # seconds for a night, on a busy machine


class Course:
    """Weekly exports of 24 students in two groups."""

    def __init__(self, prefix, seed):
        log = simulate_class(students=24, weeks=4, seed=seed).to_pandas()
        log["student"] = prefix + log["student"].str[-2:]
        self.groups = {student: f"Set {at % 2 + 1}" for at, student in enumerate(sorted(set(log["student"])))}
        self.log = log.assign(skill=log["skills"].str[0], group=log["student"].map(self.groups))

    def export(self, *weeks, spoiled=False):
        log = self.log[self.log["step"].isin(weeks)].drop(columns=["skills", "step"])
        return log.assign(correct=1 - log["correct"] if spoiled else log["correct"]).to_csv(index=False)


class College:
    def __init__(self, folder):
        self.folder, self.home, self.port = folder, folder / "home", any_port()
        self.env = {"HOME": folder, "PREFECT_HOME": None, "DKT_HOME": self.home} | NO_SERVER
        self.terminal, self.reports = folder / "terminal", folder / "reports"

    def dkt(self, *words):
        return dkt(*words, env=self.env, cwd=self.folder)

    @contextmanager
    def up(self):
        words = ["up", "--json", "--cron", NEVER, "--prefect-port", self.port, "--mlflow-port", any_port()]
        with self.terminal.open("a") as terminal:  # and from another folder than the one that the paths start at
            self.process = start(*words, env=self.env, cwd=self.home, stderr=terminal)
        try:
            assert (banner := self.process.stdout.readline()), self.terminal.read_text()
            with SyncPrefectClient(f"http://127.0.0.1:{self.port}/api") as self.client:
                yield json.loads(banner)
        finally:
            if self.process.poll() is None:
                press_ctrl_c(self.process)

    def cut_the_power(self):
        for process in (processes := [*family(self.process), self.process]):
            process.kill()
        self.process.wait()
        wait_until(lambda: not alive(processes[:-1]))

    def night(self, *names):
        """Run the courses, and return how each ended."""
        deployments = [self.client.read_deployment_by_name(f"dkt-retrain/{name}") for name in names]
        for deployment in deployments:
            # Those of a minute ago are not waited for. The rest is as `dkt schedule` left it.
            self.client.create_flow_run_from_deployment(deployment.id, parameters={"settle_seconds": 0})
        self.wait_for_quiet()
        return [self.last_night(name)["outcome"] for name in names]

    def wait_for_quiet(self):
        due = {"type": {"any_": ["SCHEDULED", "PENDING", "RUNNING"]}}

        def busy():
            runs = self.client.read_flow_runs(flow_run_filter=FlowRunFilter.model_validate({"state": due}))
            return [run for run in runs if not (run.auto_scheduled and run.state.is_scheduled())]

        wait_until(lambda: time.sleep(0.5) or not busy(), PATIENCE)

    def last_night(self, name):
        path = self.home / "retraining" / name / "night.json"
        return json.loads(path.read_text()) if path.exists() else {}

    def pages(self):
        return {page.name: page.read_text() for page in self.reports.iterdir()}


def headlines(listener):
    return sorted(text.partition("\n")[0] for text in listener.texts)


@pytest.fixture
def hook():
    with listeners.webhook() as listening:
        yield listening


@pytest.fixture
def mail():
    with listeners.mail_server() as listening:
        yield listening


def test_three_courses_over_several_nights(home, tmp_path, moodle, s3, bucket, hook, mail):
    college, physics, latin = College(tmp_path), Course("physicist-", 1), Course("latinist-", 2)
    (exports := tmp_path / "exports").mkdir()
    groups = {"maths": moodle.groups, "physics": physics.groups, "latin": latin.groups}
    everyone = [student for course in groups.values() for student in course]

    def check_pages(fresh, before):
        pages = college.pages()
        expected = {
            f"{name} - {group}.html": [student for student in course if course[student] == group]
            for name, course in groups.items()
            for group in set(course.values())
        }
        assert {file: [one for one in everyone if f'"{one}"' in page] for file, page in pages.items()} == expected
        assert [name in pages["maths - Section A.html"] for name in ("Firstname01", "Firstname02")] == [True, False]
        assert {file.split()[0] for file in pages if pages[file] != before.get(file)} == fresh
        return pages

    moodle.week(1), moodle.week(2), moodle.week(1, course="OTHER")
    bucket.put("physics/autumn.csv", physics.export(0, 1, 2))
    (exports / "autumn.csv").write_text(latin.export(0, 1, 2))
    in_bucket = f"s3://{KEY}:{quote(SECRET, safe='')}@{bucket.name}/physics"
    each = ["--model", "elo", "--cron", NEVER, "--reports", "reports", "--notify", hook.url]
    college.dkt("schedule", "maths", moodle.url, "--where", "course=MATH-F26", *each)  # with no server running

    with college.up() as banner:
        assert banner["courses"] == ["maths"]
        college.dkt("schedule", "physics", in_bucket, *each, "--notify", mail.url)
        college.dkt("schedule", "latin", "exports", *each)

        assert college.night("maths", "physics", "latin") == ["promoted"] * 3
        pages = check_pages({"maths", "physics", "latin"}, {})
        assert not hook.texts and not mail.texts

        moodle.week(3)
        bucket.put("physics/winter.csv", physics.export(3))
        (winter := exports / "winter.csv").write_text(latin.export(3, spoiled=True))
        s3.stop()
        try:
            assert college.night("maths", "physics", "latin") == ["promoted", "failed", "turned down"]
        finally:
            s3.start()
        pages = check_pages({"maths", "latin"}, pages)
        assert headlines(hook) == ["dkt: latin was turned down", "dkt: physics failed"]
        assert headlines(mail) == ["dkt: physics failed"] and bucket.name in mail.texts[0]
        assert [course["champion"] for course in college.dkt("status")["courses"]] == [1, 2, 1]

        # The schedule itself starts this night, and it is cut short.
        winter.write_text(latin.export(3))
        for file in exports.iterdir():
            os.utime(file, (0, 0))
        college.dkt("schedule", "latin", "--cron", "* * * * *")
        wait_until(lambda: college.last_night("latin")["outcome"] == "running", PATIENCE)
        college.cut_the_power()
    assert college.dkt("status", "latin")["courses"][0]["last_night"]["outcome"] == "crashed"
    college.dkt("schedule", "latin", "--cron", NEVER)

    with college.up() as banner:
        assert banner["courses"] == ["latin", "maths", "physics"]
        assert college.night("maths", "physics") == ["nothing new", "promoted"]
        assert college.last_night("latin")["outcome"] == "promoted"  # made up, unasked
        check_pages({"physics", "latin"}, pages)
        status = college.dkt("status")
        college.dkt("schedule", "physics", "--remove")
        assert [course["name"] for course in college.dkt("schedule")["courses"]] == ["latin", "maths"]
        assert len(college.client.read_block_documents()) == 3  # two webhooks, and the database's user

    told = ["dkt: latin crashed", "dkt: latin was turned down", "dkt: physics failed"]
    assert (headlines(hook), headlines(mail)) == (told, told[2:])
    said = college.terminal.read_text()
    assert [said.count(headline) for headline in told] == [1, 1, 1] and "Traceback" not in said

    assert status["up"] and [(course["name"], course["champion"]) for course in status["courses"]] == [
        ("latin", 3),
        ("maths", 2),
        ("physics", 2),
    ]
    _, maths, science = status["courses"]
    assert maths["forward"]["last"]["answers"] == 24 * 12 and maths["forward"]["last"]["auc"] > 0.6
    assert science["newest_answer"][:10] == str(physics.log["time"].max().date())

    assert not re.search("|".join([*everyone, "Firstname"]), said + str(hook.texts + mail.texts))
    for secret in listeners.TOKEN, PASSWORD, SECRET, quote(SECRET, safe=""):
        assert not files_holding(secret, college.home) and secret not in said
    for student in "Firstname01", "physicist-01", "latinist-01":
        holders = {file.relative_to(college.home).parts[0] for file in files_holding(student, college.home)}
        assert holders == {"stages"}
