"""Coin flips, repeated in any layout, score about 0.5 or look leaky. Real practice stays, and does not."""

import numpy as np
import pandas as pd
import pytest
from hypothesis import given, settings
from hypothesis import strategies as st

from dkt.datasets.simulate import simulate
from tests.ingest.helpers import cleaned_text, repeated_flips

LAYOUTS = st.fixed_dictionaries(
    {
        "per": st.sampled_from(["skill", "option", "export"]),
        "copies": st.sampled_from([(2, 2), (1, 3), (4, 4), (9, 9)]),
        "items": st.booleans(),
        "ids": st.sampled_from([None, "shared", "own"]),
        "seconds": st.sampled_from([None, 0, 1, 20]),
    }
)


@settings(max_examples=120, derandomize=True, deadline=None, database=None)
@given(LAYOUTS)
def test_each_flip_is_in_one_step_or_the_data_looks_leaky(tmp_path_factory, layout):
    frame = repeated_flips(**layout)
    answers, summary = cleaned_text(tmp_path_factory.getbasetemp(), frame.drop(columns="flip").to_csv(index=False))
    steps = answers.group_by(["student", "step"]).aggregate([]).num_rows
    assert steps == frame["flip"].nunique() or summary.looks_leaky


@pytest.mark.parametrize("seconds", [None, 0, 1])
@pytest.mark.parametrize("ids", [None, "own"])
def test_rows_per_skill_are_merged_whatever_their_ids(load, ids, seconds):
    frame = repeated_flips("skill", (1, 3), True, ids, seconds)
    summary = load(frame.drop(columns="flip").to_csv())[1]
    assert (summary.answers, summary.looks_leaky) == (frame["flip"].nunique(), False)


def flips_without_items(per, share, together, count=8000):
    """A share of the flips have a copy, which follows once so many flips have been written."""
    random = np.random.default_rng(0)
    flip = np.arange(count).repeat(1 + (random.random(count) < share))
    nth = np.r_[False, flip[1:] == flip[:-1]]
    skill = (random.integers(11, size=count)[flip] + nth * (per == "skill")) % 11
    frame = pd.DataFrame({"user": flip // 40, "skill": skill, "correct": random.integers(2, size=count)[flip]})
    return frame.iloc[np.lexsort([nth, flip // together])].to_csv(index=False)


@pytest.mark.parametrize("per", ["skill", "option"])
@pytest.mark.parametrize(("share", "together"), [(1, 5), (1, 10), (0.7, 4), (0.2, 1), (0, 1)])
def test_copies_look_leaky_though_they_are_few_or_far_apart(load, per, share, together):
    assert load(flips_without_items(per, share, together))[1].looks_leaky == (share > 0)


@pytest.mark.parametrize("per", ["skill", "option"])
@pytest.mark.parametrize(("share", "together"), [(0.25, 1), (0.5, 5), (1, 40), (0, 1)])
def test_copies_look_leaky_in_a_class_of_thirty(load, per, share, together):
    assert load(flips_without_items(per, share, together, 30 * 40))[1].looks_leaky == (share > 0)


def test_a_very_long_history_has_like_stretches_by_chance(load):
    random = np.random.default_rng(0)
    frame = pd.DataFrame(
        {"user": 1, "skill": random.integers(20, size=50_000), "correct": random.random(50_000) < 0.65}
    )
    assert not load(frame.to_csv(index=False))[1].looks_leaky


@pytest.mark.parametrize("each", [5, 12, 20, 60])
@pytest.mark.parametrize("spread", [0.3, 1])
def test_students_who_only_differ_do_not_look_leaky(load, each, spread):
    random, user = np.random.default_rng(0), np.arange(12_000) // each
    correct = random.logistic(size=len(user)) < random.normal(0.5, spread, len(user))[user]
    frame = pd.DataFrame({"user": user, "skill": random.integers(25, size=len(user)), "correct": correct})
    assert not load(frame.to_csv(index=False))[1].looks_leaky


def test_rows_per_option_are_merged(load):
    frame = repeated_flips("option", (4, 4), True, "own", 0)
    assert load(frame.drop(columns="flip").to_csv())[1].answers == frame["flip"].nunique()


@pytest.mark.parametrize("without", [[], ["time"], ["log_id"], ["time", "log_id"], ["item", "time", "log_id"]])
@pytest.mark.parametrize(("chance", "seconds"), [(0.3, 2), (0.6, 30), (0.85, 0)])
def test_practice_until_right_stays(load, chance, seconds, without):
    random = np.random.default_rng(0)
    rows = [
        (student, item, item // 5, int(one == tries - 1), 1_770_000_000 + 600 * item + seconds * one)
        for student in range(60)
        for item, tries in enumerate(random.geometric(chance, 30))
        for one in range(tries)
    ]
    frame = pd.DataFrame(rows, columns=["user", "item", "skill", "correct", "time"]).rename_axis("log_id").reset_index()
    summary = load(frame.drop(columns=without).to_csv(index=False))[1]
    assert (summary.answers, summary.looks_leaky) == (len(rows), False)


@pytest.mark.parametrize("take_turns", [False, True])
@pytest.mark.parametrize(("learn", "guess", "slip", "block"), [(0.3, 0.1, 0.05, 5), (0.2, 0.05, 0.02, 8)])
def test_quick_learners_who_seldom_guess_or_slip_do_not_look_leaky(load, learn, guess, slip, block, take_turns):
    random, shape = np.random.default_rng(0), (200, 6, block)
    knows = np.logical_or.accumulate(random.random(shape) < learn, axis=2)
    correct = random.random(shape) < np.where(knows, 1 - slip, guess)
    user, skill, turn = np.indices(shape).reshape(3, -1)
    frame = pd.DataFrame({"user": user, "skill": skill, "correct": correct.ravel()})
    assert not load(frame.iloc[np.lexsort([turn * take_turns, user])].to_csv(index=False))[1].looks_leaky


@pytest.mark.parametrize("students", [2, 5, 12, 40])
def test_small_honest_classes_do_not_look_leaky(load, students):
    for seed in range(10):
        frame = simulate(students, answers_each=30, items=48, seed=seed).to_pandas().drop(columns="step")
        assert not load(frame.to_csv())[1].looks_leaky


def test_cumulative_files_without_ids_in_another_order_count_once(load):
    random = np.random.default_rng(0)
    histories = [(random.integers(5, size=30), random.integers(2, size=30)) for _ in range(20)]

    def file(students, length):
        return "".join(
            f"{length}\n" + "".join(",".join(map(str, one[:length])) + "\n" for one in lines) for lines in students
        )

    summary = load(file(histories[:15], 12), file(histories[::-1], 30))[1]
    assert (summary.students, summary.answers) == (20, 600)
    assert load(file(histories[:10], 12), file(histories[10:], 12))[1].students == 20
