"""What the default model promises beyond the contract, with its default settings."""

import numpy as np
import pytest

from dkt.datasets.simulate import simulate
from dkt.mastery import reversals, timeline
from dkt.models.context.difficulty import Difficulty
from dkt.models.context.model import ContextDKT
from dkt.models.histories import Histories
from dkt.models.logistic import Logistic
from tests.models.learners import score, with_column

ANSWERS = simulate(students=400)
NUMBER = np.array([int(student[-6:]) for student in ANSWERS["student"].to_pylist()])
TRAIN, VALIDATION, OTHERS = (ANSWERS.filter(rows) for rows in (NUMBER < 20, NUMBER // 4 == 5, NUMBER >= 24))


@pytest.fixture(scope="module")
def model():
    """Trained on what a class of 30 leaves for training, with no times."""
    train, validation = (with_column(part, "time", [None] * len(part)) for part in (TRAIN, VALIDATION))
    return ContextDKT.fit(train, validation, ContextDKT.Settings())


def test_a_class_of_thirty_does_better_than_logistic(model):
    ours, baseline = score(model, OTHERS), score(Logistic.fit(TRAIN, VALIDATION, Logistic.Settings()), OTHERS)
    assert ours["auc"] > baseline["auc"]
    assert ours["log_loss"] < baseline["log_loss"]


def test_mastery_seldom_moves_against_a_result(model):
    assert reversals(timeline(model, OTHERS)) < 0.03


def test_a_question_with_no_item_is_about_a_typical_item(model):
    items = np.repeat(model.predict(OTHERS), OTHERS["skills"].combine_chunks().value_lengths())
    by_skill = timeline(model, OTHERS).assign(items=items).groupby("skill")[["before", "items"]].mean()
    assert (by_skill["before"] - by_skill["items"]).abs().mean() < 0.04
    assert by_skill["before"].corr(by_skill["items"]) > 0.9


def test_times_are_ignored_if_training_had_none(model):
    np.testing.assert_array_equal(
        model.predict(OTHERS), model.predict(with_column(OTHERS, "time", [None] * len(OTHERS)))
    )


def test_on_large_data_everyone_informs_the_difficulty_and_the_network_stays(model, monkeypatch):
    monkeypatch.setattr("dkt.models.context.model.MOST_TRAINED_ANEW", 0)
    skills = [["Added"] if row % 9 == 0 else own for row, own in enumerate(ANSWERS["skills"].to_pylist())]
    answers = with_column(ANSWERS, "skills", skills)
    everyone = model.with_everyone(answers.filter(NUMBER < 300))
    assert everyone.skills == ["Added", *model.skills]
    np.testing.assert_array_equal(everyone.weights()["skill.embeddings"][2:], model.weights()["skill.embeddings"][1:])
    unseen = answers.filter(NUMBER >= 300)
    assert score(everyone, unseen)["auc"] > score(model, unseen)["auc"] + 0.02


def test_a_training_answer_does_not_inform_its_own_difficulty():
    def told(answers):
        model = ContextDKT.untrained(answers, ContextDKT.Settings())
        inputs = model.prepare(Histories.of(answers, model.skill_slots, model.item_slots))
        return np.hstack([inputs["before"], inputs["about_item"]])

    correct = TRAIN["correct"].to_numpy()
    changed = told(with_column(TRAIN, "correct", np.where(np.arange(len(TRAIN)) == 10, 1 - correct, correct)))
    np.testing.assert_array_equal(changed[:11], told(TRAIN)[:11])
    assert (changed[11] != told(TRAIN)[11]).any()


def test_difficulty_allows_for_who_was_asked():
    """Strong students get the hard item more often, so that the two items look about equally easy."""
    random, count = np.random.default_rng(0), len(ANSWERS)
    ability = random.choice([-1.5, 1.5], NUMBER.max() + 1)[NUMBER]
    hard = random.random(count) < np.where(ability > 0, 0.7, 0.3)
    answers = with_column(ANSWERS, "item", np.where(hard, "hard", "easy"))
    answers = with_column(answers, "correct", (random.logistic(size=count) < ability - hard).astype(int))
    histories = Histories.of(answers, {}, {"easy": 1, "hard": 2})
    estimates = Difficulty(histories, 1, 3, np.unique(histories.combination)).estimate(np.ones(count, bool))
    _, easy, difficult = estimates.item_easiness[0]
    assert easy - difficult == pytest.approx(1, abs=0.2)
