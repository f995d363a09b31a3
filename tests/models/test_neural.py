"""The LSTM layer, the batches and the training loop."""

import os
import subprocess
import sys

import numpy as np
import pytest

from dkt.datasets.simulate import simulate
from dkt.errors import Diverged
from dkt.evaluation.split import split
from dkt.models.base import Epoch, Monitor
from dkt.models.context.model import ContextDKT
from dkt.models.histories import Histories
from dkt.models.neural import compiled, gradients, trainer
from dkt.models.neural.backend import keras, tf
from dkt.models.neural.checkpoints import FILE, Checkpoint
from dkt.models.neural.lanes import Sequences
from dkt.models.neural.trainer import Trainer
from dkt.models.neural.training_set import TrainingSet
from dkt.models.published.model import DKT
from dkt.partitions import Partitions
from tests.models.learners import in_quizzes, score, table, with_column

RANDOM = np.random.default_rng(0)
CLASS = split(simulate(students=12, answers_each=40, skills=4, items=16))


def normal(*shape):
    return tf.constant(RANDOM.normal(size=shape), tf.float32)


def untrained(answers, **settings):
    model = DKT.untrained(answers, DKT.Settings(units=5, **settings))
    train = TrainingSet(model, Partitions.of(answers))
    sequences = Sequences.of(train.histories(0), model.prepare(train)(0), model.settings.window)
    model.network = model.build()
    model.network.start_weights(0)
    return model, sequences


def test_the_lstm_equals_the_keras_one_in_outputs_and_gradients():
    inputs, emphasis, state = normal(7, 3, 4), normal(7, 3, 5), (normal(3, 5), normal(3, 5))
    ours, theirs = (
        {"lstm.kernel": normal(5, 20) / 2, "lstm.bias": normal(20)},
        keras.layers.LSTM(5, return_sequences=True),
    )
    theirs.build((3, None, 4))
    network = untrained(CLASS.train)[0].network.on(keras.ops, gradients.look_up, ours)
    theirs.set_weights([normal(4, 20), *ours.values()])
    carries = np.ones((7, 3), np.float32)
    carries[4] = 0  # the next student of each lane

    with tf.GradientTape(persistent=True) as tape:
        tape.watch([inputs, ours])
        actual = gradients.lstm(network, inputs @ theirs.cell.kernel, carries, state)[0]
        by_lane = tf.transpose(inputs, (1, 0, 2))
        parts = [theirs(by_lane[:, :4], initial_state=list(state)), theirs(by_lane[:, 4:])]
        expected = tf.transpose(tf.concat(parts, axis=1), (1, 0, 2))
        losses = [tf.reduce_sum(outputs * emphasis) for outputs in (actual, expected)]
    np.testing.assert_allclose(actual, expected, atol=1e-5)
    slopes = tape.gradient(losses[0], [inputs, theirs.cell.kernel, *ours.values()])
    for found, wanted in zip(slopes, tape.gradient(losses[1], [inputs, *theirs.weights]), strict=True):
        np.testing.assert_allclose(found, wanted, atol=1e-4)


@pytest.mark.parametrize("mean", [False, True])
@pytest.mark.parametrize("jit_compile", [False, True])
def test_a_look_up_has_the_gradient_of_a_product_with_ones(mean, jit_compile):
    embeddings, emphasis = normal(4, 3), normal(3, 3)
    slots, ones = tf.constant([[0, 2], [2, -1], [1, -1]]), np.float32([[1, 0, 1, 0], [0, 0, 1, 0], [0, 1, 0, 0]])

    @tf.function(jit_compile=jit_compile)
    def gradient(embeddings, slots):
        with tf.GradientTape() as tape:
            tape.watch(embeddings)
            loss = tf.reduce_sum(gradients.look_up(embeddings, slots, mean) * emphasis)
        return tape.gradient(loss, embeddings)

    weights = ones / ones.sum(axis=1, keepdims=True) if mean else ones
    np.testing.assert_allclose(gradient(embeddings, slots), weights.T @ emphasis.numpy(), atol=1e-6)


def test_dkt_equals_the_one_hot_keras_model_over_a_long_history():
    answers = simulate(students=1, answers_each=800, skills=4, items=16)
    model, _ = untrained(answers)
    weights, slots = model.weights(), len(model.skills) + 1
    asked = np.array([[0, *(skill in skills for skill in model.skills)] for skills in answers["skills"].to_pylist()])
    right = answers["correct"].to_numpy()[:, None]
    lstm = keras.layers.LSTM(5, return_sequences=True)
    lstm.build((1, None, 2 * slots))
    lstm.set_weights([weights["input.embeddings"], weights["lstm.kernel"], weights["lstm.bias"]])
    outputs = tf.function(lstm)(np.hstack([asked * (1 - right), asked * right]).astype(np.float32)[None])[0]
    logits = np.vstack([np.zeros(5), outputs[:-1]]) @ weights["output.embeddings"].T
    expected = 1 / (1 + np.exp(-(logits * asked).sum(axis=1) / asked.sum(axis=1)))
    np.testing.assert_allclose(model.predict(answers), expected, atol=1e-5)


def test_training_sees_what_prediction_sees():
    """So no padding is scored, no state passes between students, and a quiz may span several batches."""
    answers = in_quizzes(CLASS.train)
    model, sequences = untrained(answers, dropout=0, batch=1, steps=3, learning_rate=1e-30)
    model.network.weights["output.embeddings"][:] = 10 * normal(len(model.skills) + 1, 5)
    with compiled.borrowed(model.network, plan := model.plan(0)) as steps:
        losses, counts = zip(*Trainer(model.network, plan, steps).epoch(sequences, RANDOM), strict=True)
    assert sum(counts) == len(answers)
    assert sum(losses) / len(answers) == pytest.approx(score(model, answers)["log_loss"], rel=1e-5)


@pytest.mark.parametrize("lanes", [1, 7, 1000])
def test_an_epoch_has_every_answer_once(lanes):
    _, sequences = untrained(CLASS.train)
    grid = sequences.shuffled(lanes, RANDOM)
    assert sorted(grid[grid >= 0]) == list(range(len(CLASS.train)))


def test_a_window_forgets_and_the_ablation_ignores_results():
    rows = [("s", step, None, ["a"], 1) for step in range(6)]
    right, first_wrong = table(*rows), table(("s", 0, None, ["a"], 0), *rows[1:])
    windowed, blind = untrained(right, window=3)[0], untrained(right, use_result=False)[0]
    assert list(windowed.predict(right) != windowed.predict(first_wrong)) == [False, True, True, True, False, False]
    assert list(blind.predict(right)) == list(blind.predict(first_wrong))


def test_joint_skills_are_combinations_seen_in_training():
    model, _ = untrained(table(("s", 0, None, ["a"], 1), ("s", 1, None, ["a", "b"], 0)), joint_skills=True)
    asked = table(*[("s", step, None, list(skills), None) for step, skills in enumerate(["a", "ba", "ab", "b", "abc"])])
    alone, swapped, both, *unknown = model.inputs(Histories.of(asked, model.skill_slots, {}))["skills"][:, 0]
    assert (swapped, {alone, both}, unknown) == (both, {1, 2}, [0, 0])


def test_the_best_epoch_is_kept_and_patience_stops_the_fit(capsys):
    opposite = with_column(CLASS.train, "correct", 1 - CLASS.train["correct"].to_numpy())
    settings = DKT.Settings(units=5, patience=2, optimizer="rmsprop", learning_rate=0.02)
    model = DKT.fit(CLASS.train, opposite, settings, Monitor(progress_bar=True))
    assert (model.best_epoch.number, len(model.history)) == (1, 3)
    assert score(model, opposite)["log_loss"] == pytest.approx(model.best_epoch.validation_loss, abs=1e-6)
    assert "Epoch 3/10" in capsys.readouterr().err


@pytest.mark.parametrize(
    ("kind", "other"),
    [(DKT, {"use_result": False}), (ContextDKT, {"weight_decay": 50, "steadiness": 0})],
)
def test_a_fit_reuses_the_code_of_an_earlier_one_and_nothing_else(monkeypatch, kind, other):
    def fit(sides, **settings):
        return kind.fit(sides.train, sides.validation, kind.Settings(units=5, epochs=2, **settings)).weights()

    monkeypatch.setattr(compiled, "_idle", {})
    alone = fit(CLASS)
    monkeypatch.setattr(compiled, "_idle", {})
    fit(split(simulate(students=15, answers_each=40, skills=6, items=24)), dropout=0.1, learning_rate=0.02, **other)
    after_another = fit(CLASS)
    (steps,) = compiled._idle.values()
    assert steps.train.experimental_get_tracing_count() == 1
    for name, values in alone.items():
        np.testing.assert_array_equal(after_another[name], values, name)


def test_stacking_the_batches_changes_nothing(monkeypatch):
    settings = DKT.Settings(units=5, epochs=2, batch=3, steps=7)
    in_one_stack = DKT.fit(CLASS.train, CLASS.validation, settings).weights()
    monkeypatch.setattr(trainer, "STACKED_ANSWERS", 4 * 3 * 7)
    for name, values in DKT.fit(CLASS.train, CLASS.validation, settings).weights().items():
        np.testing.assert_array_equal(values, in_one_stack[name], name)


def test_the_number_of_threads_changes_nothing():
    script = """
import dkt
from dkt.models.context import model
model.ANSWERS_PER_SHARD = 100  # so that there are as many shards as in the largest fits
print(dkt.fit(dkt.sample(students=30), epochs=2).test["log_loss"])
"""
    losses = [
        subprocess.check_output([sys.executable, "-c", script], env=os.environ | {"TF_NUM_INTRAOP_THREADS": threads})
        for threads in ("1", "8")
    ]
    assert float(losses[0]) == pytest.approx(float(losses[1]), abs=1e-6)


def test_a_diverging_fit_fails():
    with pytest.raises(Diverged, match="learning_rate"):
        DKT.fit(CLASS.train, CLASS.validation, DKT.Settings(units=5, optimizer="adam", learning_rate=1e38))


def test_a_damaged_checkpoint_or_another_fits_is_ignored(tmp_path):
    checkpoint = Checkpoint([Epoch(1, 0.6, 0.6, 0.7, 1.0)], [np.ones(300)], [np.zeros(300)])
    checkpoint.write(tmp_path, "this fit")
    assert Checkpoint.read(tmp_path, "this fit").history == checkpoint.history
    assert Checkpoint.read(tmp_path, "another fit") is None
    content = (tmp_path / FILE).read_bytes()
    for damaged in b"", content[:2000], content[:2000] + b"changed" + content[2007:]:
        (tmp_path / FILE).write_bytes(damaged)
        assert Checkpoint.read(tmp_path, "this fit") is None
