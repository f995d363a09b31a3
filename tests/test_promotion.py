import numpy as np
import pyarrow.compute as pc

from dkt.evaluation.promotion import Champion, decide, fingerprints
from dkt.evaluation.split import positions, split
from dkt.recipe import Recipe
from dkt.simulate import simulate

PARTS = split(simulate(students=200, answers_each=30, items=48))
MODEL = Recipe.of("logistic").fit(PARTS.train, PARTS.validation)


def against(unseen):
    return decide(PARTS.train, PARTS.test, MODEL.predict(PARTS.test), Champion(MODEL, unseen))


def test_an_equal_challenger_is_promoted():
    assert against(PARTS.unseen).promoted


def test_students_that_the_champion_saw_are_left_out():
    expected = pc.count_distinct(PARTS.test["student"].filter(positions(PARTS.test) < 0.1)).as_py()
    assert against((0, 0.1)).figures["students"] == expected < 40


def test_a_champion_that_cannot_be_compared_stays():
    assert not against((0, 0)).promoted


def test_repeated_answers_have_their_own_fingerprints():
    twice = PARTS.test.take([0, 0, 1])
    assert list(np.isin(fingerprints(twice), fingerprints(twice.take([0, 2])))) == [True, False, True]
