import numpy as np
import pandas as pd
import pytest
from scipy.special import expit

import dkt
from tests.commands import attempt
from tests.commands import dkt as command


def rasch_answers(students, items, seed=0):
    """Able students meet the hard items more often, as in a tutor, so the share correct misleads."""
    random = np.random.default_rng(seed)
    ability, difficulty = random.normal(size=students), random.normal(size=items)
    student, item = np.nonzero(random.random((students, items)) < 0.6 * expit(2 * np.outer(ability, difficulty)))
    correct = random.random(len(item)) < expit(0.5 + ability[student] - difficulty[item])
    answers = pd.DataFrame({"student": student, "item": item, "skill": item % 5, "correct": correct.astype(int)})
    return answers, pd.Series(difficulty - difficulty.mean(), [str(one) for one in range(items)])


@pytest.mark.parametrize("students", [30, 400])
def test_difficulty_finds_the_truth_and_its_error_is_honest(students):
    answers, truth = rasch_answers(students, 300)
    table = dkt.items(answers).set_index("item")
    miss = (table["difficulty"] - truth[table.index]).abs()
    assert 0.91 < (miss < 1.96 * table["difficulty_error"]).mean() < 0.985
    assert table["difficulty"].corr(truth) > -table["share_correct"].corr(truth)
    assert table["difficulty"].is_monotonic_decreasing and table["answers"].sum() == len(answers)


def test_a_repeated_answer_is_counted_but_does_not_change_the_difficulty():
    answers, _ = rasch_answers(30, 20)
    once = dkt.items(answers.assign(order=answers.index))
    retried = pd.concat([answers, answers.assign(correct=1)], ignore_index=True)
    twice = dkt.items(retried.assign(order=retried.index))
    pd.testing.assert_frame_equal(
        once.drop(columns=["answers", "share_correct"]), twice[once.columns.drop(["answers", "share_correct"])]
    )
    assert (twice["answers"] == 2 * twice["students"]).all()


def test_answers_without_items_have_no_table_of_items():
    with pytest.raises(dkt.BadInput, match="name no items"):
        dkt.items(rasch_answers(30, 20)[0].drop(columns="item"))


def test_a_learning_curve_counts_steps_on_the_skill_and_bkt_adds_its_parameters():
    tracer = dkt.fit(dkt.sample(students=60), "bkt")
    first, second = tracer.model.skills[:2]
    rows = [
        ("ada", 0, [first], 0), ("ada", 1, [second], 1), ("ada", 2, [first, "new"], 1), ("ada", 3, [first], None),
        ("bo", 0, [first], 1), ("bo", 0, [first], 0), ("bo", 1, [first], 1),
    ]  # fmt: skip
    answers = pd.DataFrame(rows, columns=["student", "step", "skills", "correct"]).assign(item=list("abcdefg"))
    table = tracer.skills(answers).set_index("skill")
    skill = table.loc[first]
    assert skill[["students", "answers", "answers_1", "answers_2", "answers_3"]].tolist() == [2, 5, 3, 2, 0]
    assert skill[["observed_1", "observed_2"]].tolist() == pytest.approx([1 / 3, 1]) and np.isnan(skill["observed_3"])
    for known in first, second:  # a first answer is right by knowing and not slipping, or by guessing
        prior, guess, slip, predicted = table.loc[known, ["prior", "guess", "slip", "predicted_1"]]
        assert predicted == pytest.approx(prior * (1 - slip) + (1 - prior) * guess)
    assert np.isnan(table.loc["new", "learn"]) and table["known"].tolist() == [True, True, False]
    assert "prior" not in dkt.fit(dkt.sample(students=60), "pfa").skills(answers)


def test_the_commands_write_what_python_gives(export, home, tmp_path):
    answers = dkt.read(export)
    (tracer := dkt.fit(answers, "bkt")).save(tmp_path / "model")
    command("items", export, "-o", tmp_path / "items.csv")
    command("skills", export, "-o", tmp_path / "skills.parquet", "--from", tmp_path / "model")
    np.testing.assert_allclose(pd.read_csv(tmp_path / "items.csv")["difficulty"], dkt.items(answers)["difficulty"])
    np.testing.assert_allclose(pd.read_parquet(tmp_path / "skills.parquet")["learn"], tracer.skills(answers)["learn"])
    assert "one of the files being read" in attempt("items", export, "-o", export).stderr
