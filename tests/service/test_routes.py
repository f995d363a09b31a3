"""One running service, as an app calls it."""

import json
import socket
from urllib.parse import urlsplit

import pandas as pd
import pytest

import dkt
from tests.commands import attempt
from tests.service.serving import LATER, Server, as_sent

JSON = {"Content-Type": "application/json"}
ROW = {"student": "007", "item": "q1", "skill": "Rounding", "correct": 1}


@pytest.fixture(scope="module")
def server(saved, tmp_path_factory):
    with Server("--from", saved, env={"DKT_HOME": tmp_path_factory.mktemp("home")}) as running:
        yield running
    assert len(running.said.splitlines()) == 4  # the banner


def invoke(server, rows, **params):
    return server.send("/invocations", {"dataframe_records": rows, "params": params})


def test_the_service_is_the_python_tutor(server, saved):
    tutor, answers = dkt.load(saved).live(), as_sent(LATER)
    for answer in answers:
        tutor.record(**answer)
    assert server.post("/answers", answers[0])["recorded"] == 1
    receipt = server.post("/answers", answers)
    assert (receipt["recorded"], receipt["repeats"]) == (len(answers) - 1, 1)

    for student in answers[-1]["student"], "nobody yet":
        question = {"student": student, "item": "q3", "time": "2026-06-01T09:00:00Z"}
        assert server.post("/predict", question) == {
            "probability": pytest.approx(tutor.predict(**question), abs=1e-5),
            "model_version": receipt["model_version"],
        }
        mastery = pd.DataFrame(server.post("/mastery", {"student": student, "at": "2026-06-01"})["skills"])
        expected = tutor.mastery(student, "2026-06-01")
        pd.testing.assert_frame_equal(mastery.astype(expected.dtypes), expected, atol=1e-5)
        for request in {"n": 5, "target": 0.6}, {"candidates": ["q1", {"item": "fresh", "skills": ["Area"]}]}:
            questions = server.post("/next", {"student": student} | request)["questions"]
            expected = pd.DataFrame(tutor.next(student, **request))
            pd.testing.assert_frame_equal(pd.DataFrame(questions), expected, atol=1e-5)


def test_ids_stay_apart_and_answers_with_no_time_are_steps_of_their_own(server):
    ids = [9007199254740993, 9007199254740992, "007", 7]
    answers = [{"student": id, "item": "q1", "correct": 1} for count, id in enumerate(ids, 1) for _ in range(count)]
    server.post("/answers", answers)
    for count, id in enumerate(ids, 1):
        rows = server.post("/mastery", {"student": str(id)})["skills"]
        assert max(row["attempts"] for row in rows) == count
    server.post("/answers", [{"student": "mixed", "skills": "Area", "correct": result} for result in (0, 0, 1, 1)])
    assert server.post("/next", {"student": "mixed"})["questions"][0]["reason"].startswith("Area is begun")


@pytest.mark.parametrize(
    ("route", "body", "status", "cause"),
    [
        ("/answers", '{"student": "a", "corect": 1}', 422, "'corect'"),
        ("/answers", '{"item": "q1", "correct": 1}', 422, "`student`"),
        ("/answers", '{"student": " ", "correct": 1}', 422, "`student`"),
        ("/answers", '{"student": {"id": 1}, "correct": 1}', 422, "`student`"),
        ("/answers", '{"student": ["a"], "correct": 1}', 422, "`student`"),
        ("/answers", '{"student": Infinity, "correct": 1}', 422, "`student`"),
        ("/answers", '{"student": "a\\u0000", "correct": 1}', 422, "`student`"),
        ("/answers", '{"student": "\\ud800", "correct": 1}', 422, "`student`"),
        ("/answers", '[{"student": "a", "correct": 1}, {"student": "a", "correct": 0.5}]', 422, "`1.correct`"),
        ("/answers", '[{"student":"a", "correct":1}, {"student":"a", "correct":1, "time":"2026-13-01"}]', 422, "time"),
        ("/answers", '{"student": "a", "correct": 1, "time": 1767600000000}', 422, "`time`"),
        ("/answers", json.dumps({"student": "a", "correct": 1, "skills": list(range(2000))}), 422, "at most 100"),
        ("/answers", json.dumps([{"student": "a", "correct": 1}] * 10_001), 422, "at most 10000"),
        ("/answers", json.dumps([{"student": "a", "correct": 1, "skills": list(range(99))}] * 600), 422, "50,000"),
        ("/answers", json.dumps([{"student": "a", "correct": 1, "skills": [n, -n, f"+{n}"]} for n in range(7000)]),
         422, "at most 20,000 skills"),
        ("/answers", '{"student": "a", "correct": 1, "time": "2206-01-05T09:00:00Z"}', 422, "a year from now"),
        ("/answers", "{", 400, "not JSON"),
        ("/answers", "[" * 99_999, 400, "pars"),
        ("/predict", '{"student": "a", "correct": 1}', 422, "'correct'"),
        ("/next", '{"student": "a", "target": 75}', 422, "`target`"),
        ("/mastery", '"' + "x" * 16_000_000 + '"', 413, "at most 16,000,000 bytes"),
    ],
    ids=lambda value: str(value)[:50],
)  # fmt: skip
def test_a_mistake_is_named_and_nothing_of_it_is_kept(server, route, body, status, cause):
    reply = server.send(route, data=body, headers=JSON)
    assert (reply.status_code, cause in reply.json()["message"]) == (status, True), reply.text
    assert not any(row["attempts"] for row in server.post("/mastery", {"student": "a"})["skills"])


def test_a_web_page_cannot_reach_a_service_that_has_no_key(server):
    assert server.send("/mastery", {"student": "a"}, headers={"Host": "school.example"}).status_code == 403
    form = server.send("/answers", data='{"student": "a", "correct": 1}', headers={"Content-Type": "text/plain"})
    assert form.status_code == 400


def test_a_body_may_come_in_chunks_and_a_client_may_leave(server):
    assert server.send("/predict", data=iter([b'{"student"', b': "a"}']), headers=JSON).ok
    for route in "/answers", "/invocations":
        with socket.create_connection(("127.0.0.1", urlsplit(server.address).port)) as client:
            client.sendall(f"POST {route} HTTP/1.1\r\nHost: localhost\r\nContent-Length: 99\r\n\r\n{{".encode())
    assert server.get("/ready").json()["status"] == server.get("/health").json()["status"] == "ok"


def test_metrics_count_requests_and_name_nobody(server):
    server.post("/predict", {"student": "learner-1"})
    assert server.get("/learner-1").status_code == 404
    text = server.get("/metrics").text
    assert 'dkt_requests_total{route="/predict",status="200"}' in text and "learner-" not in text


def test_invocations_lose_no_row_and_no_digit(server):
    rows = [ROW | {"student": 9007199254740993}, ROW | {"student": 9007199254740992}, {"student": "007", "item": "q1"}]
    for history in rows, [{name: row[name] for name in row if name != "skill"} for row in rows]:
        found = invoke(server, history).json()["predictions"]
        assert sorted(row["student"] for row in found) == ["007", "9007199254740992", "9007199254740993"]
        assert all("Rounding" in row["skills"] for row in found)
    split = {"columns": list(ROW), "data": [list(ROW.values())]}
    assert server.post("/invocations", {"dataframe_split": split}) == invoke(server, [ROW]).json()


@pytest.mark.parametrize(
    ("rows", "params", "cause"),
    [
        ([ROW, ROW | {"student": None}], {}, "no student in 1 of the rows"),
        ([ROW, {"student": "007", "item": "new", "correct": 1}], {}, "no skill in 1 of the rows"),
        ([ROW | {"student": {"id": 1}}], {}, "a list or an object"),
        ([ROW | {"item": ["q1"]}], {}, "a list or an object"),
        ([ROW | {"skill": [{"id": 1}]}], {}, "no id"),
        ([ROW | {"student": float("inf")}], {}, "no id"),
        ([ROW, {"student": "007", "item": "q1", "corect": 0}], {}, "'corect'"),
        ([ROW], {"outptu": "mastery"}, "no parameter called 'outptu'"),
        ([ROW], {"output": "mastery", "mastered": "high"}, "mastered"),
        ([ROW | {"correct": 7}], {}, "correct"),
        ([ROW | {"time": "01/02/2026"}], {}, "time"),
        ([ROW | {f"key {number}": 1} for number in range(12_000)], {}, "100 columns"),
        ([ROW | {"skill": list(map(str, range(2000)))}], {"output": "mastery"}, "at most 100 skills"),
    ],
    ids=lambda value: value if isinstance(value, str) else "",
)
def test_invocations_refuse_what_they_would_misread(server, rows, params, cause):
    reply = server.send("/invocations", data=json.dumps({"dataframe_records": rows, "params": params}), headers=JSON)
    assert (reply.status_code, cause in reply.json()["message"]) == (400, True), reply.text
    assert "--" not in reply.text


def test_the_description_is_true(server, tmp_path):
    # A schema cannot say that a date exists, or that a history is sound, so some valid-looking requests are refused.
    options = ["--checks", "all", "--exclude-checks", "positive_data_acceptance", "--max-examples", 15, "--seed", 1]
    done = attempt("run", f"{server.address}/openapi.json", *options, program="schemathesis", cwd=tmp_path)
    assert done.returncode == 0, done.stdout[-5000:]


def test_the_page_of_documentation_works_with_nothing_from_elsewhere(server, page):
    page.goto(f"{server.address}/docs")
    page.get_by_text("/predict", exact=True).click()
    page.get_by_role("button", name="Try it out").click()
    with page.expect_response("**/predict") as reply:
        page.get_by_role("button", name="Execute").click()
    assert 0 < reply.value.json()["probability"] < 1
