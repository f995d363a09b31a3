import re

import numpy as np
import pandas as pd
import pyarrow.parquet as pq
import pytest

import dkt
from dkt.answers import conventions, skill_names
from dkt.ingest import write_answers
from tests.ingest.helpers import cleaned

ANSWERS = dkt.sample(students=40)
MODEL = dkt.fit(ANSWERS, "logistic")


def test_a_model_remembers_its_skills_file_and_pass_mark(tmp_path):
    log = ANSWERS[["student", "item", "time"]].assign(score=ANSWERS["correct"] * 0.6)
    log.to_csv(tmp_path / "log.csv", index=False)
    ANSWERS[["item", "skills"]].explode("skills").drop_duplicates().to_csv(tmp_path / "skills.csv", index=False)
    answers = dkt.read(tmp_path, skills=tmp_path / "skills.csv", pass_mark=0.5)
    dkt.fit(answers, "logistic").save(tmp_path / "model")

    model = dkt.load(tmp_path / "model")
    assert np.allclose(model.predict(log)["probability"], MODEL.predict(ANSWERS)["probability"])
    assert not model.predict(log, pass_mark=1)["correct"].any()


@pytest.mark.parametrize("columns", [ANSWERS.columns, ANSWERS.columns.drop("time")])
def test_joined_tables_whose_steps_start_again_are_refused(columns):
    early, late = ANSWERS[ANSWERS["step"] < 20], ANSWERS[ANSWERS["step"] >= 20]
    with pytest.raises(dkt.BadInput, match="start again from 0"):
        MODEL.predict(pd.concat([early, late.assign(step=late["step"] - 20)])[columns])
    assert len(MODEL.predict(pd.concat([late, early])[columns])) == len(ANSWERS)


def test_times_in_the_index_give_the_order():
    shuffled = ANSWERS.drop(columns="step").sample(frac=1, random_state=0).set_index("time").rename_axis(None)
    assert np.allclose(MODEL.predict(shuffled)["probability"], MODEL.predict(ANSWERS)["probability"])


def test_a_split_named_on_reading_is_used_in_fitting(tmp_path):
    side = ANSWERS["student"].str[-1].map(lambda digit: {"0": "test", "1": "validation"}.get(digit, "train"))
    ANSWERS.assign(part=side).to_parquet(tmp_path / "a.parquet")
    model = dkt.fit(dkt.read(tmp_path / "a.parquet", columns={"split": "part"}), "pfa")
    assert model.test["answers"] == (side == "test").sum()


def test_mistakes_are_named():
    for call, cause in [
        (lambda: dkt.fit("answers.csv"), "dkt.read"),
        (lambda: dkt.read(ANSWERS), "takes paths"),
        (lambda: dkt.fit(ANSWERS, epoks=1), "epoks"),
        (lambda: MODEL.predict(ANSWERS, colums={}), "colums"),
    ]:
        with pytest.raises(dkt.BadInput, match=cause):
            call()


def moodle_report(students=40):
    random = np.random.default_rng(0)
    header = "Last name,First name,Email address,State,Started on,Completed,Time taken,Grade/6.00"
    lines = [header + "".join(f",Q. {number} /2.00" for number in (1, 2, 3))]
    for student in range(students):
        for day in 2, 9, 16:
            marks = ",".join(random.choice(["-", "0.00", "1.00", "2.00"], 3))
            when = f"{day} March 2026  9:00 AM"
            lines.append(f"Lee,Ann {student},s{student}@example.org,Finished,{when},{when},-,1.00,{marks}")
    return "\n".join(lines) + "\n"


@pytest.mark.parametrize("options", [{"pass_mark": 0.5}, {"blanks": "drop"}])
def test_a_model_reads_alike_through_every_door(tmp_path, options):
    (path := tmp_path / "M-F26-Sums-grades.csv").write_text(moodle_report())
    model = dkt.fit(dkt.read(path, **options), "logistic")
    expected = model.mastery(dkt.read(path, **options))
    assert expected["known"].all()
    for history in dkt.read(path), pd.read_csv(path):
        assert model.mastery(history).equals(expected)
    model.save(tmp_path / "model")
    assert not re.search("Ann|example", (tmp_path / "model" / "model.json").read_text())


def test_a_quiz_keeps_the_name_that_the_model_knows(tmp_path):
    paths = [tmp_path / "any.csv", tmp_path / "M-F26-Sums-grades.csv"]
    for path in paths:
        path.write_text(moodle_report())
    for trained_on, asked_about in paths, paths[::-1]:
        model = dkt.fit(dkt.read(trained_on), "logistic")
        assert model.predict(dkt.read(asked_about))[["known_item", "known_skills"]].all(axis=None)


def test_a_model_keeps_a_scale_and_a_unit_for_columns_of_the_same_name():
    seconds = (ANSWERS["time"] - ANSWERS.groupby("student")["time"].transform("min")).dt.total_seconds()
    log = ANSWERS[["student", "item", "skills"]].assign(score=ANSWERS["correct"] * 20, elapsed=seconds)
    model = dkt.fit(log, "logistic", max_score=20, time_unit="s", columns={"time": "elapsed"})
    assert model.predict(log)["correct"].tolist() == ANSWERS["correct"].tolist()
    assert model.predict(log[:1])["time"].notna().all()
    assert model.predict(ANSWERS.drop(columns="step"))["correct"].tolist() == ANSWERS["correct"].tolist()


def test_an_edited_result_stands(tmp_path):
    (tmp_path / "a.csv").write_text("user,item,score\na,p,0.8\na,q,0.4\na,r,0.6\n")
    answers = dkt.read(tmp_path / "a.csv")
    assert MODEL.predict(answers.assign(correct=[0, 1, None]))["correct"].tolist() == [0, 1, pd.NA]


def test_written_parquet_keeps_its_version_labels_and_pass_mark(tmp_path):
    (tmp_path / "a.csv").write_text("user,skill_id,skill_name,score\na,1,Area,0.7\na,1,Area,0.2\n")
    write_answers(cleaned(tmp_path / "a.csv", pass_mark=0.5)[0], written := tmp_path / "a.parquet")
    answers, _ = cleaned(written)
    assert (conventions(answers)["pass_mark"], skill_names(answers)) == (0.5, {"1": "Area"})
    assert answers["correct"].to_pylist() == [1, 0]
    table = pq.read_table(written)
    assert table.schema.metadata[b"dkt.format_version"] == b"1"
    pq.write_table(table.replace_schema_metadata({"dkt.format_version": "2"}), written)
    with pytest.raises(dkt.BadInput, match="Upgrade dkt"):
        dkt.read(written)


def test_predictions_can_be_joined_back():
    history = pd.DataFrame(
        {"user": ["b", None, "a", "b"], "skill": "Area", "correct": [1, 1, None, 0], "log_id": [9, 8, 7, 6]},
        index=[40, 30, 20, 20],
    )
    with pytest.warns(dkt.DataWarning, match="1 for no student") as warned:
        predicted = MODEL.predict(history)
    assert warned[0].filename == __file__
    assert predicted["row"].tolist() == [2, 3, 0]
    assert predicted["event_id"].tolist() == history["log_id"].iloc[predicted["row"]].tolist()


def test_answers_that_were_read_in_another_way_than_the_models_are_pointed_out(tmp_path):
    ANSWERS.drop(columns="step").assign(kind="try").to_parquet(tmp_path / "a.parquet")
    model = dkt.fit(dkt.read(tmp_path / "a.parquet", where={"kind": "try"}), "logistic")
    with pytest.warns(dkt.DataWarning, match="not read with the model's where"):
        model.predict(dkt.read(tmp_path / "a.parquet"))
