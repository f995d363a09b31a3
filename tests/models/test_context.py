"""What the default model promises beyond the contract, with its default settings."""

import numpy as np
import pyarrow.compute as pc
import pytest
from sklearn.metrics import roc_auc_score

from dkt import partitions
from dkt.datasets.simulate import simulate
from dkt.mastery import reversals, timeline
from dkt.models.context.difficulty import Difficulty
from dkt.models.context.model import ContextDKT
from dkt.models.histories import Histories
from dkt.models.logistic import Logistic
from dkt.models.neural.training_set import TrainingSet
from dkt.partitions import Partitions
from tests.models.learners import score, table, with_column, with_twins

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


def told(answers, partition=0):
    """The features of a partition's training answers."""
    model = ContextDKT.untrained(answers, ContextDKT.Settings())
    inputs = model.prepare(TrainingSet(model, Partitions.of(answers)))(partition)
    return np.hstack([inputs["before"], inputs["about_item"]])


def turned_round(answers, rows):
    correct = answers["correct"].to_numpy()
    return with_column(answers, "correct", np.where(rows, 1 - correct, correct))


@pytest.mark.parametrize(("rows", "partition"), [(10**6, 0), (6000, 0), (6000, 1), (1000, 3)])
def test_a_training_answer_does_not_inform_its_own_difficulty(monkeypatch, rows, partition):
    monkeypatch.setattr(partitions, "PARTITION_ROWS", rows)
    answers = ANSWERS.filter(NUMBER < 150)
    first = pc.equal(answers["student"], Partitions.of(answers)[partition]["student"][0])
    changed = turned_round(answers, np.arange(len(answers)) == np.flatnonzero(first)[10])
    before, after = told(answers, partition), told(changed, partition)
    np.testing.assert_allclose(after[:11], before[:11], atol=1e-7)
    assert (after[11] != before[11]).any()


def test_nor_does_the_same_answer_of_a_twin():
    answers = with_twins(simulate(students=12, answers_each=500, items=1600))
    of_twin = pc.equal(answers["student"], "new-" + answers["student"][0].as_py())
    changed = turned_round(answers, np.arange(len(answers)) == np.flatnonzero(of_twin)[0])
    np.testing.assert_array_equal(told(changed)[:100], told(answers)[:100])


def test_partitions_pool_their_evidence_and_train_in_turn(monkeypatch):
    train, validation, others = (ANSWERS.filter(rows) for rows in (NUMBER < 250, NUMBER // 50 == 5, NUMBER >= 300))
    settings = ContextDKT.Settings(units=8, epochs=2, patience=None)
    at_once = ContextDKT.fit(train, validation, settings)
    monkeypatch.setattr(partitions, "PARTITION_ROWS", len(train) // 4 + 1)
    in_turn = ContextDKT.fit(train, validation, settings)
    assert (len(at_once.history), len(in_turn.history)) == (2, 8)
    assert (in_turn.skills, in_turn.items, in_turn.item_skills) == (at_once.skills, at_once.items, at_once.item_skills)
    assert in_turn.earliness == pytest.approx(at_once.earliness)
    assert in_turn.learned.among(train).all()
    assert score(in_turn, others)["auc"] == pytest.approx(score(at_once, others)["auc"], abs=0.003)


def same_questions(results):
    """From [students, items] results. Everyone answers the items in order, and they all have one skill."""
    return table(*[(f"s{s}", i, str(i), ["a"], int(result)) for (s, i), result in np.ndenumerate(results)])


def test_a_result_carries_over_to_a_related_item_asked_much_later():
    results = np.random.default_rng(0).random((400, 60)) < 0.6
    results[:, 55] = results[:, 5]
    parts = [same_questions(part) for part in np.split(results, [250, 300])]
    model = ContextDKT.fit(*parts[:2], ContextDKT.Settings(units=8, epochs=2))
    probability = model.predict(parts[2]).reshape(100, 60)
    assert roc_auc_score(results[300:, 55], probability[:, 55]) > 0.9
    assert roc_auc_score(results[300:, :55].ravel(), probability[:, :55].ravel()) < 0.53


def test_rare_items_borrow_from_those_with_ids_next_to_theirs():
    random = np.random.default_rng(0)
    item = random.integers(3000, size=(300, 30))
    results = random.logistic(size=item.shape) < random.normal(0, 1.5, 100)[item // 30]  # thirty from each template

    def auc(ids):
        answers = with_column(same_questions(results), "item", ids[item].ravel().astype(str))
        model = ContextDKT.fit(answers[:6000], answers[6000:7500], ContextDKT.Settings(units=8, epochs=1))
        return score(model, answers[7500:])["auc"]

    assert auc(np.arange(3000)) > auc(random.permutation(3000)) + 0.05


def test_difficulty_allows_for_who_was_asked():
    """Strong students get the hard item more often, so that the two items look about equally easy."""
    random, count = np.random.default_rng(0), len(ANSWERS)
    ability = random.choice([-1.5, 1.5], NUMBER.max() + 1)[NUMBER]
    hard = random.random(count) < np.where(ability > 0, 0.7, 0.3)
    answers = with_column(ANSWERS, "item", np.where(hard, "hard", "easy"))
    answers = with_column(answers, "correct", (random.logistic(size=count) < ability - hard).astype(int))
    histories = Histories.of(answers, {}, {"easy": 1, "hard": 2})
    combinations = np.unique(histories.combination)
    evidence = Difficulty(histories, 1, 3, combinations).fit(np.ones(count, bool)).evidence
    estimates = evidence.estimates(combinations, np.arange(3), count)
    _, easy, difficult = estimates.item_easiness[0]
    assert easy - difficult == pytest.approx(1, abs=0.2)
