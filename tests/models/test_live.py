"""A live tutor, on every model: one answer at a time gives what the batch gives."""

import numpy as np
import pandas as pd
import pyarrow as pa
import pytest

from dkt import models
from dkt.datasets.simulate import simulate
from dkt.evaluation import replay
from dkt.evaluation.split import split
from dkt.models.histories import Histories
from dkt.models.live import IN_MODEL, NEW
from dkt.tutor import arguments
from dkt.tutor.live import Tutor
from tests.models.learners import in_quizzes, with_column
from tests.models.test_saved import SAVED

LEARNERS = ["dkt-context", "dkt-context with a window", "dkt-context of format 1", "elo"]


def term():
    """Some quizzes, some answers with no item, and a skill, items and students that only come late."""
    answers = in_quizzes(simulate(students=24, answers_each=40, skills=4, items=24))
    seconds = replay.times(answers)
    late, rows = seconds >= np.quantile(seconds, 0.7), np.arange(len(answers))
    answers = with_column(answers, "time", (seconds * 1e6).astype(np.int64))
    items = np.where(late & (rows % 3 == 0), np.char.add("late ", (rows % 4).astype(str)), np.array(answers["item"]))
    answers = with_column(answers, "item", pa.array(items, mask=rows % 11 == 0))
    skills = [
        sorted([*own, "New"]) if late[row] and row % 5 == 0 else own
        for row, own in enumerate(answers["skills"].to_pylist())
    ]
    students = np.array(answers["student"])
    students = np.where(late & (students < "learner-000003"), students + " again", students)
    return with_column(with_column(answers, "skills", skills), "student", students), late


ANSWERS, LATE = term()
PAST = ANSWERS.filter(~LATE)


@pytest.fixture(scope="module", params=[*LEARNERS, "bkt"])
def model(request):
    name, sides = request.param.split()[0], split(PAST)
    if "format 1" in request.param:
        return models.load(SAVED / name)
    kind = models.find(name)
    settings = {"units": 8, "epochs": 3, "learning_rate": 0.05} if name == "dkt-context" else {}
    settings |= {"window": 7} if "window" in request.param else {}
    return kind.fit(sides.train, sides.validation, kind.Settings(**settings)).with_everyone(PAST)


def in_time_order(answers):
    histories = Histories.of(answers, {}, {})
    return histories.row[histories.time_order()]


def tutored(tutor, rows):
    probabilities = []
    for row in ANSWERS.take(rows).to_pylist():
        question = {name: row[name] for name in ("item", "skills", "time")}
        tutor.predict("somebody else", "another item", ["Another skill"])  # a question leaves no trace
        probabilities.append(tutor.predict(row["student"], **question))
        tutor.record(row["student"], row["correct"], **question)
    return probabilities


@pytest.mark.parametrize("in_history", [0, 101], ids=["all recorded", "some in the history"])
def test_live_equals_batch(model, in_history):
    order = in_time_order(ANSWERS)
    earlier, later = np.split(order, [len(PAST) + in_history])
    history = ANSWERS.take(np.sort(earlier))
    new = LATE if model.learned.answers else np.ones(len(ANSWERS), bool)
    replayed = model.replay(ANSWERS, new)[new.cumsum()[later] - 1]
    np.testing.assert_allclose(tutored(Tutor(model, history), later), replayed, atol=2e-5)


def entries(rows):
    fields = "student", "correct", "item", "skills", "time"
    return [arguments.submission(*(row[name] for name in fields), None) for row in ANSWERS.take(rows).to_pylist()]


def assert_alike(*tutors):
    for student in ANSWERS["student"].unique().to_pylist()[::4]:
        first, second = (tutor.mastery(student).sort_values("skill", ignore_index=True) for tutor in tutors)
        pd.testing.assert_frame_equal(first, second, atol=2e-5)
        assert tutors[0].predict(student, "late 1") == pytest.approx(tutors[1].predict(student, "late 1"), abs=2e-5)


def test_many_answers_at_once_give_what_they_would_one_at_a_time(model):
    """In no order of time, with quizzes cut in two, and students interleaved."""
    later = in_time_order(ANSWERS)[len(PAST) :]
    later = entries(later[np.argsort(np.arange(len(later)) + np.random.default_rng(0).normal(0, 2, len(later)))])
    singly, together = Tutor(model, PAST), Tutor(model, PAST)
    for entry in later:
        singly.record_all([entry], [NEW])
    for start, stop in (0, 2), (2, 41), (41, 42), (42, len(later)):
        together.record_all(later[start:stop], [NEW] * (stop - start))
    assert_alike(singly, together)


def test_answers_that_are_in_the_model_count_the_same_whenever_they_are_given(model):
    """So a service can leave a student in its log until they come back."""
    earlier, later = (entries(rows) for rows in np.split(in_time_order(ANSWERS), [len(PAST)]))
    at_first, when_needed = Tutor(model, PAST[:0]), Tutor(model, PAST[:0])
    at_first.record_all(earlier, [IN_MODEL] * len(earlier))
    at_first.record_all(later, [NEW] * len(later))
    for entry in later:
        if entry.student not in when_needed:
            own = [one for one in earlier if one.student == entry.student]
            when_needed.record_all(own, [IN_MODEL] * len(own))
        when_needed.record_all([entry], [NEW])
    rest = [one for one in earlier if one.student not in when_needed]
    when_needed.record_all(rest, [IN_MODEL] * len(rest))
    assert_alike(at_first, when_needed)


def test_what_the_model_has_learned_is_not_learned_twice(model):
    if not model.learned.answers:
        pytest.skip("a model of format 1 cannot tell what it learned from")
    first = in_time_order(ANSWERS)[len(PAST) :][:1]
    assert tutored(Tutor(model, PAST), first) == pytest.approx(model.predict(ANSWERS)[first], abs=1e-5)


def test_a_replay_uses_earlier_answers_only(model):
    order, correct = in_time_order(ANSWERS), ANSWERS["correct"].to_numpy()
    seconds = replay.times(ANSWERS)
    # From the first quiz on, so that answers of one step are among those changed.
    moment = next(seconds[row] for row in order[len(PAST) + 50 :] if (seconds == seconds[row]).sum() == 4)
    changed = with_column(ANSWERS, "correct", np.where(seconds >= moment, 1 - correct, correct))
    gap = np.abs(model.replay(changed, LATE) - model.replay(ANSWERS, LATE))
    assert gap[seconds[LATE] <= moment].max() < 1e-5 < 0.01 < gap[seconds[LATE] > moment].max()


def test_recording_leaves_the_model_as_it_was(model):
    weights, predicted = {name: values.copy() for name, values in model.weights().items()}, model.predict(ANSWERS)
    tutored(Tutor(model, PAST), in_time_order(ANSWERS)[len(PAST) :][:50])
    np.testing.assert_equal(model.weights(), weights)
    np.testing.assert_array_equal(model.predict(ANSWERS), predicted)
