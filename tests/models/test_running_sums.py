import numpy as np
import pytest

from dkt.datasets.simulate import simulate
from dkt.models.histories import Histories
from dkt.models.running_sums import RunningSums
from tests.models.learners import in_quizzes, with_column


@pytest.mark.parametrize("kind", ["overall", "by_skill", "by_item"])
def test_running_sums_equal_a_plain_loop(kind):
    answers = in_quizzes(simulate(students=3, answers_each=40, skills=3, items=6))
    for name, every in ("correct", 7), ("item", 5):
        values = [None if row % every == 0 else value for row, value in enumerate(answers[name].to_pylist())]
        answers = with_column(answers, name, values)
    histories = Histories.of(answers, {}, {})
    topics = {"overall": 0 * histories.step, "by_skill": histories.skill_code, "by_item": histories.item_code}[kind]
    record, values = getattr(RunningSums, kind)(histories), np.random.default_rng(0).normal(size=len(histories))
    sums, steps, students = (
        record.sums(values[None])[0],
        histories.step[record.row],
        histories.student[record.row],
    )

    for entry, topic in enumerate(topics):
        counted = (students == students[entry]) & (topics == topic) & (topic >= 0) & histories.answered[record.row]
        for opportunity, earlier in (record.before, steps < steps[entry]), (record.after, steps <= steps[entry]):
            expected = values[record.row[counted & earlier]].sum()
            assert sums[opportunity[entry]] == pytest.approx(expected, abs=1e-9)
