"""What every model must do, dkt's and those of installed packages. For one alone: pytest THIS_FILE -k NAME"""

import json
import sys
from concurrent.futures import ThreadPoolExecutor

import numpy as np
import optuna
import pyarrow as pa
import pytest

from dkt import models
from dkt.answers import with_skill_names
from dkt.datasets.simulate import SKILLS, simulate
from dkt.errors import BadInput
from dkt.evaluation.split import split
from dkt.models import histories
from dkt.models.base import Monitor
from tests.models.learners import in_quizzes, score, table, with_column

ANSWERS = in_quizzes(simulate(students=300, answers_each=60))
SIDES = split(with_skill_names(ANSWERS, {"Area": "Area of shapes"}))
TEST = SIDES.test
QUICK = {"units": 16, "epochs": 3, "steps": 20, "learning_rate": 0.02}


def fit(kind, sides=SIDES, monitor=None):
    settings = kind.Settings(**{name: value for name, value in QUICK.items() if name in kind.Settings.model_fields})
    return kind.fit(sides.train, sides.validation, settings, monitor)


def same(actual, expected):
    np.testing.assert_allclose(actual, expected, atol=1e-5, rtol=0)


def count_calls(work, interrupt_at=None):
    """How often `work` calls a function of dkt's. Ctrl-C is pressed at the call with the given number."""
    calls = 0

    def count(frame, event, _):
        nonlocal calls
        if event == "call" and frame.f_globals.get("__name__", "").startswith("dkt."):
            calls += 1
            if calls == interrupt_at:
                raise KeyboardInterrupt

    sys.setprofile(count)
    try:
        work()
    finally:
        sys.setprofile(None)
    return calls


@pytest.fixture(scope="module", params=models.names())
def model(request):
    return fit(models.find(request.param))


@pytest.fixture(scope="module")
def predicted(model):
    return model.predict(TEST)


@pytest.mark.parametrize("step", [0, 3, 16, 25])
def test_a_result_changes_later_steps_only(model, predicted, step):
    steps, correct = TEST["step"].to_numpy(), TEST["correct"].to_numpy()
    changed = model.predict(with_column(TEST, "correct", np.where(steps == step, 1 - correct, correct)))
    same(changed[steps <= step], predicted[steps <= step])
    assert np.abs(changed - predicted)[steps > step].max() > 0.001


def test_the_future_changes_nothing(model, predicted):
    early = TEST["step"].to_numpy() <= 16
    same(model.predict(TEST.filter(early)), predicted[early])


def test_how_long_an_answer_took_is_not_used_to_predict_it(model, predicted):
    steps, time = TEST["step"].to_numpy(), TEST["time"].cast(pa.int64()).to_numpy()
    quick = (steps == 5) & (np.diff(time, prepend=0) < 300e6)
    same(model.predict(with_column(TEST, "time", time + quick * 400_000_000))[quick], predicted[quick])


def test_an_answer_is_predicted_as_the_question_would_be(model, predicted):
    asked = TEST["step"].to_numpy() == 16
    hidden = with_column(TEST, "correct", pa.array(TEST["correct"].to_numpy(), mask=asked))
    same(model.predict(hidden)[asked], predicted[asked])


def test_questions_and_step_numbers_add_nothing(model, predicted):
    steps = TEST["step"].to_numpy()
    questions = with_column(TEST, "correct", [None] * len(TEST))
    parts = [with_column(part, "step", 7 * steps - 50 + shift) for part, shift in [(TEST, 0), (questions, -1)]]
    same(model.predict(pa.concat_tables(parts))[: len(TEST)], predicted)


def test_row_order_changes_nothing(model, predicted):
    order = np.random.default_rng(0).permutation(len(TEST))
    same(model.predict(TEST.take(order)), predicted[order])


def test_other_students_batches_and_padding_change_nothing(model, predicted, monkeypatch):
    students = np.array(TEST["student"])
    for student in students[[0, 1000, -1]]:
        same(model.predict(TEST.filter(students == student)), predicted[students == student])
    monkeypatch.setattr(histories, "BLOCK_ROWS", 1000)
    same(model.predict(TEST), predicted)


def test_threads_predict_at_once(model, predicted):
    lengths = [50, 700, 3000, 200] * 2
    with ThreadPoolExecutor(4) as pool:
        results = list(pool.map(lambda length: model.predict(TEST.slice(0, length)), lengths))
    for length, result in zip(lengths, results, strict=True):
        same(result[:-4], predicted[: length - 4])  # the cut may fall in a quiz


@pytest.mark.parametrize(
    "answers",
    [
        table(),
        table(("new", 0, None, ["Area"], None)),
        table(("new", 0, "new item", ["new skill"], 1), ("new", 1, "new item", ["new skill", "Area"], None)),
        table(("new", 0, "q1", SKILLS[:3], 0), ("new", 1, "q1", SKILLS[:3], 1)),
        with_column(TEST, "time", [None] * len(TEST)),
        with_column(TEST, "time", pa.array(TEST["time"].to_numpy()[::-1], mask=np.arange(len(TEST)) % 3 == 0)),
        with_column(with_column(TEST, "student", ["one"] * len(TEST)), "step", np.arange(len(TEST))),
    ],
    ids=["empty", "no history", "unknown ids", "more skills than seen", "no times", "odd times", "long history"],
)
def test_unusual_answers_give_probabilities(model, answers):
    probability = model.predict(answers)
    assert probability.shape == (len(answers),)
    assert ((probability >= 0) & (probability <= 1)).all()


def test_a_reloaded_model_predicts_the_same(model, predicted, tmp_path):
    model.save(tmp_path)
    assert b"learner-" not in b"".join(path.read_bytes() for path in tmp_path.iterdir())
    (tmp_path / "notes.txt").write_text("ignored")
    loaded = models.load(tmp_path)
    same(loaded.predict(TEST), predicted)
    assert (loaded.settings, loaded.history, loaded.skills) == (model.settings, model.history, sorted(SKILLS))
    assert loaded.learned.among(SIDES.train).all() and not loaded.learned.among(TEST).any()
    assert loaded.item_skills == model.item_skills != {}
    assert loaded.skill_names == {"Area": "Area of shapes"}


def test_weights_of_another_vocabulary_are_refused(model, tmp_path):
    if model.name == "average":
        pytest.skip("it has no weights by skill")
    model.save(tmp_path)
    description = json.loads((tmp_path / "model.json").read_text())
    description["vocabulary"]["skills"].append("one more")
    (tmp_path / "model.json").write_text(json.dumps(description))
    with pytest.raises(BadInput, match="damaged"):
        models.load(tmp_path)


def test_a_fit_that_was_interrupted_gives_the_same_model_when_run_again(model, predicted, tmp_path):
    """A model with epochs is stopped after its second, and goes on from there. Any other is stopped half way."""
    reported = []

    def stop_after_two(history):
        reported.append(len(history))
        if len(history) == 2:
            raise KeyboardInterrupt

    monitor = Monitor(stop_after_two, tmp_path)

    def fit_with_monitor():
        return fit(type(model), monitor=monitor)

    with pytest.raises(KeyboardInterrupt):
        if model.history:
            fit_with_monitor()
        else:
            count_calls(fit_with_monitor, interrupt_at=count_calls(fit_with_monitor) // 2)
    again = fit_with_monitor()
    same(again.predict(TEST), predicted)
    assert reported == [epoch.number for epoch in model.history]
    same([epoch.loss for epoch in again.history], [epoch.loss for epoch in model.history])


def test_it_beats_chance_on_simulated_learners(model):
    assert score(model, TEST)["auc"] > 0.62


def test_it_scores_a_half_on_coin_flips(model):
    coins = split(with_column(ANSWERS, "correct", np.random.default_rng(0).integers(2, size=len(ANSWERS))))
    assert score(fit(type(model), coins), coins.test)["auc"] == pytest.approx(0.5, abs=0.03)


def test_it_describes_itself(model):
    assert sum(count for _, _, count in model.layers()) >= (1 if model.name == "average" else len(SKILLS))
    model.Settings(**model.search_space(optuna.create_study().ask()))
    assert all(field.description for field in model.Settings.model_fields.values())
    with pytest.raises(ValueError, match="no_such"):
        model.Settings(no_such=1)
