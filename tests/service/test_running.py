"""The service through crashes, promotions and retraining."""

import itertools
import threading
from concurrent.futures import ThreadPoolExecutor

import pytest
import requests
import sqlalchemy

from dkt.service.log import AnswerLog
from flows.pipeline import pipeline
from tests.commands import any_port, attempt, dkt, wait_until
from tests.conftest_postgres import PASSWORD
from tests.service.serving import LATER, PAST, Server, as_sent


def test_a_kill_loses_and_doubles_nothing(saved, home, log_url):
    acknowledged, unsure = [], []

    def write(server, client):
        for number in itertools.count():
            answer = {"student": f"learner-{client}", "item": "q1", "correct": number % 2, "id": number}
            try:
                server.post("/answers", answer)
            except requests.RequestException:
                unsure.append(answer)
                return
            acknowledged.append(answer)

    with Server("--from", saved, "--log", log_url) as server, ThreadPoolExecutor(4) as pool:
        writers = [pool.submit(write, server, client) for client in range(4)]
        wait_until(lambda: len(acknowledged) > 200 or any(writer.done() for writer in writers))
        server.kill()
    with Server("--from", saved, "--log", log_url) as server:
        assert server.post("/answers", acknowledged)["recorded"] == 0
        server.post("/answers", unsure)
        rows = [server.post("/mastery", {"student": f"learner-{client}"})["skills"] for client in range(4)]
    assert sum(max(row["attempts"] for row in skills) for skills in rows) == len(acknowledged) + 4 > 200


def test_replicas_share_a_log_and_outlive_its_connections(saved, home, postgres):
    words = "--from", saved, "--log", postgres
    with Server(*words) as first, Server(*words) as second:
        first.post("/answers", {"student": "ada", "item": "fresh", "skills": ["Area"], "correct": 0})
        second.post("/answers", {"student": "ada", "item": "fresh", "correct": 0})
        with sqlalchemy.create_engine(postgres).connect() as database:
            ended = "SELECT pg_terminate_backend(pid) FROM pg_stat_activity WHERE datname = current_database()"
            database.exec_driver_sql(f"{ended} AND pid <> pg_backend_pid()")
        for number, answer in enumerate(as_sent(LATER[:20])):
            (first, second)[number % 2].post("/answers", answer)
        question = {"student": answer["student"], "item": "fresh"}
        assert first.post("/predict", question) == pytest.approx(second.post("/predict", question), abs=1e-5)
    assert [row.submission.skills for row in AnswerLog(postgres).of_students(["ada"])] == [["Area"]] * 2


def test_a_log_that_is_down_is_a_503_until_it_is_back(saved, home, postgres):
    def rename(old, new):
        with sqlalchemy.create_engine(postgres).begin() as database:
            database.exec_driver_sql(f"ALTER TABLE {old} RENAME TO {new}")

    answer = {"student": "learner-1", "item": "q1", "correct": 1, "id": 1}
    with Server("--from", saved, "--log", postgres) as server:
        rename("dkt_log", "away")
        replies = server.send("/answers", answer), server.get("/ready"), server.get("/health")
        assert [reply.status_code for reply in replies] == [503, 503, 200]
        rename("away", "dkt_log")
        assert server.post("/answers", answer)["recorded"] == 1
    assert server.said.count("does not exist") == 1 and PASSWORD not in server.said


def test_anything_but_loopback_needs_a_key(saved, home):
    done = attempt("serve", "--from", saved, "--host", "0.0.0.0", "--port", any_port())
    assert done.returncode == 2 and "DKT_API_KEY" in done.stderr
    with Server("--from", saved, env={"DKT_API_KEY": "old-key,new-key"}) as server:
        for route in "/answers", "/predict", "/mastery", "/next", "/invocations":
            for headers in {}, {"Authorization": "Bearer wrong"}, {"X-API-Key": ""}:
                assert server.send(route, {"student": "ada"}, headers=headers).status_code == 401
        for headers in {"Authorization": "Bearer old-key"}, {"X-API-Key": "new-key", "Host": "school.example"}:
            assert server.send("/predict", {"student": "ada"}, headers=headers).ok
        assert [server.get(route).status_code for route in ("/health", "/ready", "/metrics")] == [200, 200, 401]
        assert server.get("/openapi.json").json()["paths"]["/next"]["post"]["security"]


def test_the_loop_closes_with_no_request_failing(stack, home, tmp_path):
    """Load, serve, retrain on the log, take up the promotion, roll back, and forget."""
    PAST.to_parquet(export := tmp_path / "past.parquet")
    pipeline(str(export), "elo")
    assert dkt("load", export)["recorded"] == len(PAST)
    student, replies, done = LATER["student"].iloc[-1], [], threading.Event()

    def attempts():
        return sum(row["attempts"] for row in server.post("/mastery", {"student": student})["skills"])

    def keep_asking():
        while not done.wait(0.05):
            replies.append(server.post("/predict", {"student": student, "item": "q1"}))

    with Server() as server, ThreadPoolExecutor(1) as pool:
        server.post("/answers", as_sent(LATER))
        before, asking = attempts(), pool.submit(keep_asking)
        try:
            retrained = dkt("retrain", f"sqlite:///{home}/live/dkt.db", "--model", "elo")
            assert retrained["promoted"] and retrained["data"]["answers"] == len(PAST) + len(LATER)
            wait_until(lambda: asking.done() or replies[-1]["model_version"] == 2)
            assert attempts() == before
            dkt("promote", 1)
            wait_until(lambda: asking.done() or replies[-1]["model_version"] == 1)
        finally:
            done.set()
        asking.result()
        assert [version for version, _ in itertools.groupby(reply["model_version"] for reply in replies)] == [1, 2, 1]
        assert replies[-1] == pytest.approx(replies[0], abs=1e-6)

        dkt("forget", student)
        assert server.post("/answers", {"student": student, "item": "q1", "correct": 1})["forgotten"] == 1
        assert attempts() == 0
    assert "Now serving dkt version 2" in server.said
