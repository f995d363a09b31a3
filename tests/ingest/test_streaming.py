"""Reading in pieces and cleaning in partitions give what reading and cleaning all at once give."""

import csv
import gc

import numpy as np
import pandas as pd
import pyarrow as pa
import pytest
from hypothesis import given, settings
from hypothesis import strategies as st

from dkt import partitions
from dkt.answers import codes
from dkt.errors import BadInput
from dkt.ingest import limits
from dkt.ingest.chain import read_and_clean
from dkt.ingest.column import Column
from dkt.ingest.options import ReadOptions
from dkt.ingest.reader import Reader
from dkt.ingest.workspace import Workspace
from tests.ingest.helpers import FIXTURES, cleaned, repeated_flips
from tests.ingest.test_samples import READABLE


def streamed(folder, paths, rows=100, **options):
    with pytest.MonkeyPatch.context() as patch:
        patch.setattr(partitions, "PARTITION_ROWS", rows)
        patch.setattr(limits, "PIECE_ROWS", rows)
        patch.setattr(limits, "PIECE_BYTES", max(30 * rows, 3000))
        answers, summary = read_and_clean(Reader(ReadOptions(**options), Workspace(folder)), paths)
        count = partitions.partition_count(summary.answers + summary.questions)
    numbers = [set(partitions.partition_of(codes(table["student"])[1], count)) for table in answers]
    assert all(len(one) == 1 for one in numbers) and len(set.union(*numbers)) == len(answers)
    for table in answers:
        assert table.equals(table.sort_by([("student", "ascending"), ("step", "ascending")]))
        assert table.schema.equals(answers[0].schema, check_metadata=True)
    return answers.joined().sort_by("student"), summary


def same_either_way(folder, *paths, rows=100, **options):
    """The answers and the summary, or the refusal."""
    try:
        expected, summary = cleaned(*paths, **options)
    except BadInput as refusal:
        with pytest.raises(BadInput) as also:
            streamed(folder, paths, rows, **options)
        assert str(also.value) == str(refusal)
        return None, str(refusal)
    answers, also = streamed(folder, paths, rows, **options)
    assert also == summary
    assert answers.equals(expected, check_metadata=True)
    return answers, summary


def log(size=600, seed=0):
    random = np.random.default_rng(seed)
    frame = pd.DataFrame({name: random.integers(count, size=size) for name, count in [("user", 30), ("item", 40)]})
    frame["skill"], frame["correct"] = frame["item"] % 7, random.integers(2, size=size)
    return frame.assign(log_id=range(size), time=1_770_000_000 + 97 * np.arange(size))


def saved(folder, *frames, kind="csv", **how):
    paths = [folder / f"{number}.{kind}" for number in range(len(frames))]
    for frame, path in zip(frames, paths, strict=True):
        getattr(frame, f"to_{kind}")(path, index=False, **how)
    return paths


@settings(max_examples=60, derandomize=True, deadline=None, database=None)
@given(st.data())
def test_overlapping_logs_with_gaps_and_copies(tmp_path_factory, data):
    folder, random = tmp_path_factory.mktemp("logs"), np.random.default_rng(data.draw(st.integers(0, 99)))
    frame = log(400).assign(name=lambda rows: "Pupil " + rows["user"].astype(str), group=random.choice([*"AB"], 400))
    per_skill = frame.sample(60, random_state=0).assign(skill=9)
    frame = pd.concat([frame, per_skill]).sort_index(kind="stable").astype(object)
    files = []
    for start, end in data.draw(st.lists(st.sampled_from([(0, 460), (0, 250), (200, 460)]), min_size=1, max_size=3)):
        file = frame[start:end].mask(
            random.random((end - start, frame.shape[1])) < data.draw(st.sampled_from([0, 0.03]))
        )
        ids = data.draw(st.sampled_from([file["log_id"], range(len(file)), "e" + file["log_id"].astype(str)]))
        without = data.draw(st.sets(st.sampled_from(["log_id", "time", "item"])))
        files.append(file.assign(log_id=ids).drop(columns=list(without)))
    options = data.draw(st.sampled_from([{}, {"questions": True}, {"min_answers": 12}, {"as_published": True}]))
    same_either_way(folder, *saved(folder, *files), **options)


@pytest.mark.parametrize("name", READABLE)
def test_every_format(tmp_path, name):
    assert same_either_way(tmp_path, FIXTURES / name, FIXTURES / name, rows=3)[0]


def last(frame, column, usual, rare):
    """Only the last row, which is in the last piece, has the rare value."""
    return frame.assign(**{column: [*np.broadcast_to(usual, len(frame))[:-1], rare]})


@pytest.mark.parametrize("kind", ["csv", "parquet"])
@pytest.mark.parametrize(
    ("frame", "options", "decided"),
    [
        (last(log(), "time", "01/02/2026 10:00", "13/02/2026 10:00"), {}, {"dates": "day-first"}),
        (last(log(), "time", "1 listopada 2026", "1 prosinca 2026"), {}, {"language": "hr"}),
        (last(log(), "correct", log()["correct"], 4), {"max_score": 4}, {"max_score": 4}),
        (last(log(), "log_id", np.arange(600), 0.5).drop(columns="time"), {}, {"event_ids": "fractions"}),
        (last(log(), "log_id", np.arange(600).astype(str), "x"), {}, {"event_ids": "text"}),
        (last(log(), "skill", "NA", "7"), {"accept": ["mostly-dropped"]}, {"no_skill": "NA"}),
    ],
)
def test_the_last_piece_decides_how_the_first_is_read(tmp_path, kind, frame, options, decided):
    summary = same_either_way(tmp_path, *saved(tmp_path, frame, kind=kind), **options)[1]
    assert decided.items() <= summary.readings[0].items()


@pytest.mark.parametrize("kind", ["csv", "parquet"])
@pytest.mark.parametrize(
    ("frame", "refusal"),
    [
        (last(log(), "correct", "1", "maybe"), "601|row 600"),
        (last(log(), "email", "a@b.org", "c@b.org"), "as namesakes do"),
        (last(log().assign(item=1), "quiz", "A", "B"), "question 1 is under more than one"),
        (log(2000).assign(log_id=np.arange(2000) % 20).drop(columns="item"), "both right and wrong"),
        (log().assign(time=1_770_000_000).drop(columns="log_id"), "no history can be traced"),
    ],
)
def test_what_shows_only_in_the_whole_is_refused(tmp_path, kind, frame, refusal):
    message = same_either_way(tmp_path, *saved(tmp_path, frame, kind=kind))[1]
    assert any(words in message for words in refusal.split("|"))


def test_ids_that_start_again_are_seen_across_partitions(tmp_path):
    one, other = log(6).assign(user=1), log(600).assign(user=lambda rows: rows["user"] + 2)
    assert "stand alone" in str(same_either_way(tmp_path, *saved(tmp_path, one, other), rows=10)[1].notes)


def test_a_leak_is_seen_across_partitions(tmp_path):
    frame = repeated_flips("option", (2, 2), False, None, None).drop(columns="flip")
    assert same_either_way(tmp_path, *saved(tmp_path, frame))[1].looks_leaky


@pytest.mark.parametrize("line_break", ["\n", "\r\n", "\r"])
@pytest.mark.parametrize("quoting", [csv.QUOTE_MINIMAL, csv.QUOTE_ALL])
def test_no_piece_begins_inside_a_quoted_cell(tmp_path, line_break, quoting):
    essays = np.random.default_rng(0).choice(["", 'a "b"\nc, d\n' * 9, '"\n"', "x\n", "plain"], 600)
    paths = saved(tmp_path, log().assign(essay=essays), lineterminator=line_break, quoting=quoting)
    assert same_either_way(tmp_path, *paths)[1].answers == 600


def test_stray_quotes_in_two_pieces_are_refused(tmp_path):
    lines = log().assign(note="-").to_csv(index=False).splitlines()
    lines[50], lines[500] = lines[50].replace("-", '"-'), lines[500].replace("-", '-"')
    (path := tmp_path / "log.csv").write_text("\n".join(lines))
    assert "line 51: a quote is not closed" in same_either_way(tmp_path, path)[1]


def test_cleaned_answers_keep_the_pass_mark_that_all_their_pieces_show(tmp_path):
    frame = log().rename(columns={"user": "student", "skill": "skills"}).assign(step=range(600), correct=1)
    frame = last(frame, "credit", 0.8, 0.5)
    answers, summary = same_either_way(tmp_path, *saved(tmp_path, frame, kind="parquet"))
    assert summary.readings[0]["pass_mark"] == 0.5 and answers["credit"].type == pa.float64()


def in_one_file(column, usual, rare):
    frame = log(1200)
    return frame.assign(**{column: np.where(frame["user"] == 7, rare, usual)})


@pytest.mark.parametrize(
    ("frame", "options", "at_once"),
    [
        (log(), {}, True),
        (log().assign(name=lambda rows: "Pupil " + rows["user"].astype(str), question_text="Why?"), {}, True),
        (log().assign(log_id=lambda rows: "x" + rows["log_id"].astype(str)), {"questions": True}, True),
        (in_one_file("correct", log(1200)["correct"], 0.5), {"pass_mark": 0.5}, True),
        (
            in_one_file("time", "13/02/2026 10:00", "01/02/2026 10:00").drop(columns="item"),
            {"dates": "day-first"},
            True,
        ),
        (in_one_file("time", "13/02/2026 10:00", "01/02/2026 10:00"), {}, False),
        (in_one_file("correct", log(1200)["correct"], -1), {}, False),
        (in_one_file("correct", "1", "maybe"), {}, False),
        (in_one_file("log_id", [f"x{number}" for number in range(1200)], np.arange(1200).astype(str)), {}, False),
        (in_one_file("skill", "a", ["NA", "1"] * 600), {}, False),
        (in_one_file("question_text", "Why?", "How?"), {}, False),
        (pd.concat([log(), *[log().query("user == 7")] * 2]).assign(log_id=lambda rows: range(len(rows))), {}, False),
        (log(), {"where": {"skill": [1, 2]}}, False),
    ],
)
def test_small_files_read_at_once_give_what_each_gives_alone(tmp_path, monkeypatch, frame, options, at_once):
    paths, alone, read = saved(tmp_path, *(rows for _, rows in frame.groupby("user"))), [], Reader.read
    monkeypatch.setattr(Reader, "read", lambda self, file: alone.append(self.workspace.folder) or read(self, file))
    same_either_way(tmp_path, *paths, rows=10_000, **options)
    assert (tmp_path not in alone) == at_once


@pytest.mark.parametrize("name", ["joined-skills.csv", "datashop-student-step.txt", "datashop-transactions.txt"])
def test_a_piece_is_freed_without_the_garbage_collector(tmp_path, name):
    """The command line seldom runs it, so a cycle of references would keep all of a large file in memory."""

    def columns():
        return sum(type(one) is Column for one in gc.get_objects())

    gc.collect()
    gc.disable()
    try:
        before = columns()
        Reader(ReadOptions(), Workspace(tmp_path)).read(FIXTURES / name)
        assert columns() == before
    finally:
        gc.enable()
