import numpy as np
import pyarrow as pa
import pytest

from dkt.datasets.simulate import simulate, simulate_class
from dkt.evaluation import replay
from dkt.models.recipe import Recipe
from tests.models.learners import with_column

CLASS = simulate_class(students=40, weeks=5)
ELO = Recipe.of("elo")


def test_the_periods_are_the_last_four_fifths():
    answers = simulate(students=50)
    seconds = replay.times(answers)
    shares = [np.mean((period.start <= seconds) & (seconds < period.stop)) for period in replay.periods(answers)]
    assert shares == pytest.approx([0.2] * 4, abs=0.002)


def test_data_with_no_times_or_one_has_no_next_period():
    for time in None, 10**15:
        assert replay.next_period(ELO, with_column(CLASS, "time", [time] * len(CLASS))) is None
    assert replay.next_period(ELO, simulate(students=5)) is None


def test_a_period_is_fitted_on_the_past_alone():
    period, seconds, correct = replay.periods(CLASS)[1], replay.times(CLASS), CLASS["correct"].to_numpy()
    flipped = with_column(CLASS, "correct", np.where(seconds >= period.start, 1 - correct, correct))
    first = seconds[(period.start <= seconds) & (seconds < period.stop)] == period.start
    ours, theirs = (replay.replay(Recipe.of("logistic"), answers, period)[first] for answers in (CLASS, flipped))
    assert len(ours) == 20 and list(ours["probability"]) == list(theirs["probability"])


def test_new_items_and_new_students_are_scored_apart():
    students, week = np.array(CLASS["student"]), CLASS["step"].to_numpy()
    answers = CLASS.filter((students >= "learner-000005") | (week == 4))
    period = replay.Period(replay.times(CLASS)[week == 4].min(), np.inf)
    figures = replay.score(replay.replay(ELO, answers, period))
    assert (figures["answers"], figures["new_items_answers"], figures["new_students_answers"]) == (800, 800, 100)
    assert replay.against_average(figures).startswith("beats the running average")


def test_coin_flips_score_a_half_and_do_not_beat_the_average():
    coins = with_column(CLASS, "correct", np.random.default_rng(0).integers(2, size=len(CLASS)))
    figures = replay.score(replay.next_period(ELO, coins)[1])
    assert figures["auc_low"] < 0.5 < figures["auc_high"]
    assert replay.against_average(figures).startswith("is not shown to beat")


def test_the_next_period_leaves_out_named_test_students_and_samples_large_data(monkeypatch):
    side = np.where(np.array(CLASS["student"]) < "learner-000010", "test", "train")
    assert replay.next_period(ELO, CLASS.append_column("split", pa.array(side)))[1]["student"].min() >= "learner-000010"
    monkeypatch.setattr(replay, "SAMPLE_ANSWERS", len(CLASS) // 2)
    assert 10 < replay.next_period(ELO, CLASS)[1]["student"].nunique() < 30
