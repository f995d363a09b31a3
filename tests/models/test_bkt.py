import numpy as np
import pyarrow as pa
import pytest

from dkt.answers import SCHEMA
from dkt.datasets.simulate import simulate
from dkt.models.bkt import BKT, NEVER, START

# prior, learn, forget, guess and slip, of the skills "a" and "b"
TRUTH = np.array([[0.2, 0.6], [0.25, 0.08], [0.03, 0.1], [0.15, 0.35], [0.2, 0.06]])


def learners(truth, students, steps, answers_a_step=1):
    """Students who really are BKT's, and take the skills in turn."""
    random = np.random.default_rng(0)
    prior, learn, forget, guess, slip = truth
    known, results = random.random((students, 2)) < prior, []
    for _ in range(steps):
        results.append(random.random((answers_a_step, students, 2)) < np.where(known, 1 - slip, guess))
        known = random.random((students, 2)) < np.where(known, 1 - forget, learn)
    step, _, student, skill = np.indices(np.shape(results)).reshape(4, -1)
    nulls, skills = pa.nulls(len(step)), pa.array([["a"], ["b"]]).take(skill)
    return pa.table([student, 2 * step + skill, nulls, skills, np.ravel(results), nulls], SCHEMA.names).cast(SCHEMA)


def fit(answers, **settings):
    return BKT.fit(answers, answers, BKT.Settings(**settings))


def textbook(model, answers):
    """Bayes' rule, one answer at a time."""
    rows, steps, state, predicted = answers.to_pylist(), {}, {}, np.zeros(len(answers))
    for place, row in enumerate(rows):
        for skill in row["skills"]:
            steps.setdefault((row["step"], row["student"], skill), []).append(place)
    for (_, student, skill), places in sorted(steps.items()):
        prior, learn, forget, guess, slip = model.parameters[:, model.skill_slots.get(skill, 0)]
        known, unknown = state.get((student, skill), (prior, 1 - prior))
        for place in places:
            predicted[place] += (known * (1 - slip) + unknown * guess) / len(rows[place]["skills"])
        results = [rows[place]["correct"] for place in places if rows[place]["correct"] is not None]
        for right in results:
            known, unknown = known * (1 - slip if right else slip), unknown * (guess if right else 1 - guess)
            known, unknown = known / (known + unknown), unknown / (known + unknown)
        if results:
            state[student, skill] = known * (1 - forget) + unknown * learn, known * forget + unknown * (1 - learn)
    return predicted


@pytest.mark.parametrize(("forgetting", "answers_a_step"), [(False, 1), (True, 1), (True, 3)])
def test_it_recovers_the_parameters_of_simulated_learners(forgetting, answers_a_step):
    truth = TRUTH * np.array([[1], [1], [forgetting], [1], [1]])
    weights = fit(learners(truth, 4000, 15, answers_a_step), forgetting=forgetting).weights()
    np.testing.assert_allclose([weights[name][1:] for name in START], truth, atol=0.025)
    assert (weights["forget"] > NEVER).all() == forgetting


@pytest.mark.parametrize("forgetting", [False, True])
def test_predictions_follow_bayes_rule_with_quizzes_questions_and_unknown_skills(forgetting):
    model = fit(simulate(students=40, skills=10), forgetting=forgetting)
    answers = simulate(students=10, skills=12, seed=1)
    answers = answers.set_column(1, "step", pa.array(answers["step"].to_numpy() // 3))
    asked = np.arange(len(answers)) % 7 == 0
    answers = answers.set_column(4, "correct", pa.array(answers["correct"].to_numpy(), mask=asked))
    np.testing.assert_allclose(model.predict(answers), textbook(model, answers), atol=1e-9)


@pytest.mark.filterwarnings("error::RuntimeWarning")
@pytest.mark.parametrize("forgetting", [False, True])
def test_a_very_long_history_stays_exact(forgetting):
    answers = learners(TRUTH, students=1, steps=25_000)
    model = fit(answers, forgetting=forgetting, iterations=30)
    np.testing.assert_allclose(model.predict(answers), textbook(model, answers), atol=1e-9)


@pytest.mark.filterwarnings("error::RuntimeWarning")
def test_a_huge_quiz_with_no_wrong_answer_gives_probabilities():
    answers = learners([1, 0, 0, 0, 0], students=1, steps=3, answers_a_step=2000)
    predicted = fit(answers).predict(answers)
    assert ((predicted > 0.9) & (predicted < 1)).all()
