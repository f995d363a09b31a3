"""The log, and the tutor that follows it."""

import sqlite3
from concurrent.futures import ThreadPoolExecutor
from pathlib import Path

import pytest

import dkt
from dkt.frames import training_answers
from dkt.service import follower as following
from dkt.service.loading import load
from dkt.service.log import AnswerLog
from dkt.tutor.arguments import Submission, submission
from dkt.tutor.rules import Rules
from tests.service.serving import LATER, PAST, as_sent

ANSWER = Submission("007", 1, "q1", ["Area", "Ratios"], 1_767_600_000_000_000, "event-1")
STUDENTS = sorted(set(PAST["student"]))


def everything(log):
    return [row.submission for row in log.between(1, log.head().sequence)]


def follow(saved, log):
    follower = following.Follower(dkt.load(saved).model, 1, log, Rules(), {})
    follower.catch_up()
    return follower


def predictions(follower):
    found = []
    for student in STUDENTS:
        follower.recall([student])
        found.append(follower.tutor.predict(student, "q5"))
    return found


def test_an_answer_with_an_id_counts_once(log_url):
    log = AnswerLog(log_url)
    others = [ANSWER._replace(**change) for change in ({"student": "7"}, {"item": "q2"}, {"item": None}, {"id": None})]
    assert log.append([ANSWER, ANSWER, *others]) == [True, False, True, True, True, True]
    assert log.append([ANSWER._replace(correct=0), *others]) == [False, False, False, False, True]
    assert everything(AnswerLog(log_url)) == [ANSWER, *others, others[-1]]


def test_a_reader_misses_nothing_of_replicas_that_start_and_write_together(log_url):
    def write(replica):
        log = AnswerLog(log_url)
        return sum(sum(log.append([ANSWER._replace(id=f"{replica % 2} {number}")])) for number in range(40))

    with ThreadPoolExecutor(4) as pool:
        writers, log, position, seen = [pool.submit(write, n) for n in range(4)], AnswerLog(log_url), 0, []
        while not all(writer.done() for writer in writers) or position < log.head().sequence:
            first, position = position + 1, log.head().sequence
            seen += [row.submission.id for row in log.between(first, position)]
    assert sum(writer.result() for writer in writers) == len(seen) == len(set(seen)) == 80


def test_format_1_opens_whole(tmp_path):
    """log-format-1.sql was dumped when the format was made, and is never made anew."""
    with sqlite3.connect(tmp_path / "log.db") as database:
        database.executescript(Path(__file__).with_name("log-format-1.sql").read_text())
    log = AnswerLog(f"sqlite:///{tmp_path}/log.db")
    assert everything(log) == [ANSWER, Submission("bob", 0, None, [], None, None)]
    assert log.append([ANSWER, ANSWER._replace(id="event-2")]) == [False, True]


@pytest.mark.parametrize("url", ["answers.db", "sqlite://", "mysql://127.0.0.1/answers"])
def test_another_kind_of_address_is_refused(url):
    with pytest.raises(dkt.BadInput, match="postgresql://"):
        AnswerLog(url)


@pytest.mark.parametrize("timed", [True, False])
def test_loading_a_history_again_adds_only_what_is_new(tmp_path, timed):
    log, answers = AnswerLog(f"sqlite:///{tmp_path}/log.db"), PAST if timed else PAST.drop(columns="time")
    assert load(log, training_answers(answers[:1000])) == (1000, 0)
    assert load(log, training_answers(answers)) == (len(answers) - 1000, 1000)


def test_loading_keeps_an_exports_own_ids(tmp_path):
    log = AnswerLog(f"sqlite:///{tmp_path}/log.db")
    load(log, training_answers(PAST[:9].drop(columns="step").assign(event_id=range(9))))
    assert sorted(submission.id for submission in everything(log)) == list("012345678")


@pytest.mark.parametrize("loaded_while_serving", [False, True])
def test_a_follower_is_the_python_tutor_and_learns_nothing_twice(saved, log_url, monkeypatch, loaded_while_serving):
    monkeypatch.setattr(following, "CHUNK", 170)
    log, tutor = AnswerLog(log_url), dkt.load(saved).live(PAST)
    early = follow(saved, log) if loaded_while_serving else None
    load(log, training_answers(PAST))
    follower = early or follow(saved, log)
    follower.catch_up()
    assert follower.tutor.students_held == 0
    for answer in as_sent(LATER):
        tutor.record(**answer)
    log.append([submission(**answer) for answer in as_sent(LATER)])
    follower.catch_up()
    assert predictions(follower) == pytest.approx([tutor.predict(student, "q5") for student in STUDENTS], abs=1e-5)


def test_students_who_are_put_aside_come_back_much_as_they_were(saved, tmp_path, monkeypatch):
    log = AnswerLog(f"sqlite:///{tmp_path}/log.db")
    log.append([submission(**answer) for answer in as_sent(PAST) + as_sent(LATER)])
    expected = predictions(follow(saved, log))
    monkeypatch.setattr(following, "MOST_HELD", 200)
    follower = follow(saved, log)
    assert predictions(follower) == pytest.approx(expected, abs=0.05)
    assert follower.tutor.students_held < 6


def test_forgetting_leaves_no_trace_on_disk_or_in_a_follower(saved, tmp_path):
    log = AnswerLog(f"sqlite:///{tmp_path}/log.db")
    log.append([submission(**answer) for answer in as_sent(LATER)] + [ANSWER._replace(student="leaver", id=None)] * 3)
    follower = follow(saved, log)
    assert "leaver" in follower.tutor
    assert AnswerLog(f"sqlite:///{tmp_path}/log.db").forget("leaver") == 3
    follower.catch_up()
    follower.recall(["leaver"])
    assert "leaver" not in follower.tutor and len(everything(log)) == len(LATER)
    assert not any(b"leaver" in file.read_bytes() for file in tmp_path.iterdir())
