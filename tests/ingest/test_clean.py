"""The cleaning rules, and what happens where files overlap."""

from functools import partial

import numpy as np
import pytest

from dkt.errors import BadInput
from tests.ingest.helpers import brief, cleaned_text

PLAIN, WITH_ID, WITH_TIME = (f"user,item,skill,correct{more}\n" for more in ("", ",order_id", ",timestamp"))
BOTH = "user,item,skill,correct,order_id,timestamp\n"
DAY = "2026-01-15"


@pytest.fixture
def load(tmp_path):
    return partial(cleaned_text, tmp_path)


def lines(header, *rows):
    return header + "".join(f"{row}\n" for row in rows)


@pytest.mark.parametrize(
    ("text", "expected"),
    [
        (lines(PLAIN, "a,p,x,1", "a,p,y,1"), ["a 0 p x+y 1"]),
        (lines(PLAIN, "a,p,x,1", "a,p,x,1"), ["a 0 p x 1", "a 1 p x 1"]),
        (lines(PLAIN, "a,p,x,1", "a,p,y,0"), ["a 0 p x 1", "a 1 p y 0"]),
        (lines(PLAIN, "a,p,x,1", "a,p,y,1", "a,p,x,1", "a,p,y,1"), ["a 0 p x+y 1", "a 1 p x+y 1"]),
        (lines(PLAIN, "a,p,x,1", "a,q,x,1", "a,p,y,1"), ["a 0 p x 1", "a 1 q x 1", "a 2 p y 1"]),
        (lines(PLAIN, "a,,x,1", "a,,y,1"), ["a 0 - x 1", "a 1 - y 1"]),
        (lines(WITH_TIME, f"a,p,x,1,{DAY}", f"a,q,x,1,{DAY} 10:00", f"a,p,y,1,{DAY}"), ["a 0 p x+y 1", "a 1 q x 1"]),
        (lines(WITH_ID, "a,p,x,1,1", "b,p,y,1,1"), ["a 0 p x 1", "b 0 p y 1"]),
        (lines(WITH_ID, "a,q,x,1,1", "a,p,y,0,1"), ["a 0 p y 0", "a 0 q x 1"]),
        (lines(WITH_ID, "a,p,x,1,e9", "a,q,x,1,e1", "a,p,y,1,e9"), ["a 0 p x+y 1", "a 1 q x 1"]),
        (lines(WITH_ID, "a,p,x,1,NA", "a,p,x,1,NA", "a,q,x,1,7.0"), ["a 0 q x 1", "a 1 p x 1", "a 2 p x 1"]),
        (lines(WITH_ID, "a,p,x,1,9007199254740993", "a,p,x,0,9007199254740992"), ["a 0 p x 0", "a 1 p x 1"]),
    ],
)
def test_which_rows_are_one_answer(load, text, expected):
    assert brief(load(text)[0]) == expected


def test_ids_that_seem_not_to_identify_answers_are_pointed_out(load):
    answers, summary = load(lines(WITH_ID, "a,p,x,1,1", "a,p,x,0,1"))
    assert brief(answers) == ["a 0 p x 0"]
    assert "both right and wrong" in summary.notes[0]
    assert "several items" in load(lines(WITH_ID, "a,p,x,1,1", "a,q,x,0,1"))[1].notes[0]
    assert not load(lines(WITH_ID, "a,p,x,1,1", "a,p,y,1,1", "a,q,x,0,2"))[1].notes


def test_a_questions_place_in_a_retaken_quiz_is_not_taken_for_an_event_id(load):
    rows = [f"a,q{place},x,{result},{place}" for result in (0, 1) for place in range(20)]
    text = lines("user,item,skill,correct,order\n", *rows)
    with pytest.raises(BadInput, match="20 of those are both right and wrong.* --column order= for none"):
        load(text)
    assert load(text, columns={"order": ""})[1].answers == 40
    assert load(text, columns={"order": "order"})[1].answers == 20


@pytest.mark.parametrize(
    ("text", "expected"),
    [
        (lines(BOTH, f"a,p,x,1,1,{DAY} 11:00", f"a,q,x,1,10,{DAY}", f"a,r,x,1,9,{DAY}"), "r0 q1 p2"),
        (lines(WITH_TIME, f"a,r,x,1,{DAY} 10:00:01", f"a,q,x,1,{DAY} 10:00:00.9", f"a,p,x,1,{DAY} 10:00"), "p0 q0 r1"),
        (lines(BOTH, f"a,r,x,1,3,{DAY}", "a,q,x,1,2,", f"a,p,x,1,1,{DAY}"), "p0 q1 r2"),
        (lines(WITH_TIME, "a,r,x,1,", f"a,p,x,1,{DAY}", "a,q,x,1,"), "p0 r1 q2"),
        ("user,item,correct,step\na,r,1,7\na,q,1,3\na,p,1,3\n", "p0 q0 r1"),
        (f"user,item,correct,step,time\na,q,1,1,{DAY} 11:00\na,p,1,2,{DAY} 10:00\n", "p0 q1"),
    ],
)
def test_order_and_steps(load, text, expected):
    assert " ".join(f"{row['item']}{row['step']}" for row in load(text)[0].to_pylist()) == expected


def test_dropped_rows_are_counted_by_their_first_reason(load):
    text = lines(PLAIN, ",p,,1", "a,p,,", "a,p,x,", "a,p,x,1", "a,p,x,0", "b,p,x,1", "c,p,,1")
    summary = load(text, min_answers=2)[1]
    assert summary.dropped == {"no student": 1, "no skill": 2, "no result": 1, "student with too few answers": 1}
    assert (summary.rows, summary.answers, summary.students, summary.raw_students) == (7, 2, 1, 3)
    assert any("order of the file" in note for note in summary.notes)
    with pytest.raises(BadInput, match="all 7 rows were dropped"):
        load(text, min_answers=3)


def test_questions_alone_are_enough_to_predict(load):
    assert brief(load(lines(PLAIN, "a,p,x,"), questions=True)[0]) == ["a 0 p x None"]


def test_as_published_neither_merges_nor_orders(load):
    answers, _ = load(lines(WITH_ID, "a,q,x,1,2", "a,p,x,0,1", "a,p,y,0,1", "a,p,,0,1"), as_published=True)
    assert brief(answers) == ["a 0 q x 1", "a 1 p x 0", "a 2 p y 0"]


def test_the_skills_file_replaces_skills_after_they_have_shown_what_to_merge(load, tmp_path):
    (skills := tmp_path / "skills.csv").write_text("Item;Skill\np;new\nr;one\nr;two\n")
    answers, _ = load(lines(PLAIN, "a,p,x,1", "a,p,y,1", "a,q,x,1", "a,r,,0"), skills=skills)
    assert brief(answers) == ["a 0 p new 1", "a 1 q x 1", "a 2 r one+two 0"]
    answers, summary = load("user,item,correct\na,p,1\na,q,1\n", skills=skills)
    assert brief(answers) == ["a 0 p new 1", "a 1 q q 1"]
    assert any("lacks 1 of the items" in note for note in summary.notes)


def test_the_file_that_reaches_further_has_the_regraded_result(load):
    old, new = lines(WITH_ID, "a,p,x,0,1"), lines(WITH_ID, "a,p,x,1,1", "a,q,x,1,2")
    assert brief(load(old, new)[0]) == brief(load(new, old)[0]) == ["a 0 p x 1", "a 1 q x 1"]


@pytest.mark.parametrize(
    "files",
    [
        (lines(WITH_ID, "a,p,x,1,1", "a,q,x,1,2"), lines(WITH_ID, "a,r,x,1,1", "a,s,x,1,2")),
        (lines(WITH_ID, "a,p,x,1,3", "a,q,x,1,4", "b,p,x,1,1"), lines(WITH_ID, "a,r,x,1,1", "a,s,x,1,2")),
    ],
)
def test_ids_that_start_again_in_each_file_neither_merge_nor_interleave(load, files):
    answers, summary = load(*files)
    assert brief(answers)[:4] == ["a 0 p x 1", "a 1 q x 1", "a 2 r x 1", "a 3 s x 1"]
    assert "ids stand alone" in summary.notes[0]


def test_the_same_id_and_item_a_week_apart_is_another_answer(load):
    assert load(lines(BOTH, f"a,p,x,1,1,{DAY}"), lines(BOTH, "a,p,x,1,1,2026-01-22"))[1].answers == 2


def test_a_file_with_ids_overlaps_one_without(load):
    assert load(lines(BOTH, f"a,p,x,1,1,{DAY} 10:00"), lines(WITH_TIME, f"a,p,x,1,{DAY} 10:00"))[1].answers == 1


def test_repeats_within_a_file_stay_while_its_copy_counts_once(load):
    twice = lines(WITH_TIME, f"a,p,x,1,{DAY}", f"a,p,x,1,{DAY}")
    assert load(twice, twice, lines(WITH_TIME, f"a,p,x,0,{DAY}"))[0]["correct"].to_pylist() == [0, 1, 1]


def test_a_copy_that_a_spreadsheet_saved_without_seconds_counts_once(load):
    exported = lines(WITH_TIME, f"a,p,x,1,{DAY} 10:00:05", f"a,p,x,1,{DAY} 10:00:31")
    saved = lines(WITH_TIME, "a,p,x,1,1/15/2026 10:00", "a,p,x,1,1/15/2026 10:00", "a,p,x,0,1/15/2026 10:02")
    later = lines(WITH_TIME, f"a,p,x,1,{DAY} 10:00:50")
    times = load(saved, exported, later)[0]["time"].to_pylist()
    assert [f"{time:%M:%S}" for time in times] == ["00:05", "00:31", "00:50", "02:00"]


def test_files_with_no_ids_or_times(load):
    rows = [f"{'ab'[number % 2]},q{number // 2 % 3},x,{number % 5 % 2}" for number in range(20)]
    whole = load(lines(PLAIN, *rows))[0]
    by_student = lines(PLAIN, *sorted(rows[:8], key=lambda row: row[0]))
    assert load(by_student, lines(PLAIN, *rows))[0].equals(whole)
    assert load(lines(PLAIN, *rows[:12]), lines(PLAIN, *rows[7:]))[0].equals(whole)
    answers, summary = load(lines(PLAIN, *rows[:12]), lines(PLAIN, *rows[12:]))
    assert answers.equals(whole)
    assert any("follow the one before" in note for note in summary.notes)


def test_a_file_without_times_follows_one_with_and_the_summary_says_so(load):
    answers, summary = load(lines(PLAIN, "a,q,x,1"), lines(WITH_TIME, f"a,p,x,1,{DAY}"))
    assert brief(answers) == ["a 0 p x 1", "a 1 q x 1"]
    assert any("1 answers have no time" in note for note in summary.notes)


@pytest.mark.parametrize(
    ("copies", "header", "options", "leaky"),
    [
        (1, "user,skill,correct,other", {}, False),
        (2, "user,skill,correct,other", {}, True),
        (2, "user,skill,correct,order_id", {}, False),
        (2, "user,skill,correct,order_id", {"as_published": True}, True),
    ],
)
def test_copied_coin_flips_look_leaky_unless_they_are_merged(load, copies, header, options, leaky):
    flips = np.random.default_rng(0).integers(2, size=2000)
    rows = [f"{row // 50},{row // 10 % 7},{flip},{row}" for row, flip in enumerate(flips) for _ in range(copies)]
    summary = load(lines(f"{header}\n", *rows), **options)[1]
    assert summary.looks_leaky == any("leaky" in note for note in summary.notes) == leaky


@pytest.mark.parametrize(
    ("more", "copies", "answers"),
    [("order_id,other", 2, 600), ("other,timestamp", 1, 600), ("other,timestamp", 2, 600), ("one,other", 1, 600)],
)
def test_no_step_follows_a_copy_of_itself(load, more, copies, answers):
    flips = np.random.default_rng(0).integers(2, size=600)
    rows = [
        f"a,q{row},{skill},{flip},{row},{1_770_000_000 + row}"
        for row, flip in enumerate(flips)
        for skill in "xyz"[: 1 + row % 3] * copies
    ]
    table, _ = load(lines(f"user,item,skill,correct,{more}\n", *rows))
    assert len(table) == answers
    by_step = dict(zip(table["step"].to_pylist(), table["correct"].to_pylist(), strict=True))
    assert list(by_step.values()) == flips.tolist()
