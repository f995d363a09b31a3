from dataclasses import replace

import numpy as np
import pytest
from scipy import special

from dkt.answers import with_conventions
from dkt.datasets.simulate import simulate, simulate_class
from dkt.evaluation import replay
from dkt.evaluation.changes import fingerprints, going_forward
from dkt.evaluation.promotion import Challenger, Champion, decide
from dkt.evaluation.split import split
from dkt.models.recipe import Recipe
from tests.models.learners import with_column

CLASS = simulate_class(students=60, weeks=5)
WEEK, CORRECT = CLASS["step"].to_numpy(), CLASS["correct"].to_numpy()
NEW = WEEK == 4


def challenger(answers=CLASS, model="elo"):
    recipe, sides = Recipe.of(model), split(answers)
    replayed = replay.next_period(recipe, answers)
    on_test = recipe.fit(sides.train, sides.validation).predict(sides.test)
    return Challenger(recipe, answers, sides, on_test, replayed and replayed[1])


def against(challenger, past=None, model="elo"):
    past = CLASS.filter(~NEW) if past is None else past
    champion = Recipe.of(model).fit(past, past)
    return decide(challenger, Champion(champion, ~champion.learned.among(challenger.answers)))


def last_week(results):
    correct = CORRECT.copy()
    correct[NEW] = results
    return with_column(CLASS, "correct", correct)


def turned_down(decision, words):
    return not decision.promoted and words in decision.reason


def test_a_fresher_model_ships_without_proving_itself():
    decision = against(challenger())
    assert decision.promoted and decision.figures["agreement"] == pytest.approx(1, abs=0.4)


def test_a_hard_new_quiz_is_no_contradiction():
    hard = CORRECT[NEW] * (np.random.default_rng(0).random(NEW.sum()) < 0.3)
    assert against(challenger(last_week(hard))).promoted


def test_exchanged_results_are_turned_down():
    assert turned_down(against(challenger(last_week(1 - CORRECT[NEW]))), "stronger now do worse")


def test_results_beside_the_wrong_students_are_turned_down():
    shifted = np.roll(CORRECT[NEW], 20)
    assert turned_down(against(challenger(last_week(shifted))), "wrong students")


def test_exchanged_results_of_new_students_are_turned_down_by_the_questions():
    answers = simulate(students=120, items=48)
    new, correct = np.array(answers["student"]) >= "learner-000100", answers["correct"].to_numpy()
    spoiled = with_column(answers, "correct", np.where(new, 1 - correct, correct))
    assert turned_down(against(challenger(spoiled), answers.filter(~new)), "worse than chance")
    assert against(challenger(answers), answers.filter(~new)).promoted


def test_lost_answers_are_noticed_though_as_many_have_come():
    assert turned_down(against(challenger(CLASS.filter(WEEK >= 2)), CLASS.filter(WEEK < 3)), "lacks 2,400 of the 3,600")


def test_skills_that_a_new_skills_file_replaces_are_not_lost():
    regrouped = CLASS.set_column(3, "skills", [[[f"new {skills[0]}"] for skills in CLASS["skills"].to_pylist()]])
    assert turned_down(against(challenger(regrouped)), "of the champion's skills")
    assert against(challenger(with_conventions(regrouped, {"item_skills": {"q1": "new"}}))).promoted


def test_a_model_that_is_worse_than_the_running_average_is_turned_down():
    sound = challenger()
    noise = np.random.default_rng(0).random(len(sound.next_period))
    assert turned_down(decide(replace(sound, next_period=sound.next_period.assign(probability=noise)), None), "average")


def test_a_badly_calibrated_model_is_turned_down():
    sound = challenger()
    assert decide(sound, None).promoted
    too_hopeful = special.expit(special.logit(sound.on_test) + 1.5)
    assert turned_down(decide(replace(sound, on_all_test=too_hopeful), None), "badly calibrated")


def test_a_fresher_model_that_is_shown_to_be_worse_is_turned_down():
    sound = challenger()
    backwards = np.where(sound.sides.test["step"].to_numpy() == 4, 1 - sound.on_test, sound.on_test)
    assert turned_down(against(replace(sound, on_all_test=backwards)), "clearly worse than the champion")


@pytest.mark.parametrize("timed", [True, False])
def test_another_recipe_has_to_earn_its_place_against_a_fit_as_fresh(timed):
    answers = CLASS if timed else with_column(CLASS, "time", [None] * len(CLASS))
    past = answers.filter(WEEK < 1)  # so stale that the running average would beat it
    assert turned_down(against(challenger(answers, "average"), past), "worse than the champion's")
    assert against(challenger(answers), past, "average").promoted


def test_the_outgoing_model_is_scored_once_on_each_answer():
    past = CLASS.filter(WEEK < 3)
    figures = going_forward(Recipe.of("elo").fit(past, past), CLASS, WEEK >= 3, NEW)
    assert figures["answers"] == NEW.sum() and figures["auc"] > figures["saved_auc"] > 0.55


def test_repeated_answers_have_their_own_fingerprints():
    twice = CLASS.take([0, 0, 1])
    assert list(np.isin(fingerprints(twice), fingerprints(twice.take([0, 2])))) == [True, False, True]
