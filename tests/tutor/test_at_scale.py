"""Partitions, threads and shortcuts give what one table gives."""

from pathlib import Path

import numpy as np
import pandas as pd
import pyarrow.parquet as pq
import pytest

from dkt import partitions
from dkt.answers import with_labels
from dkt.datasets.simulate import simulate
from dkt.files.tables import write_table
from dkt.mastery import MASTERY_SCHEMA, mastery_batches, mastery_table, predictions
from dkt.models.base import Model
from dkt.models.recipe import Recipe
from dkt.partitions import Partitions, write_partitions
from dkt.reports import classroom
from dkt.threads import THREADS, map_in_threads
from dkt.tutor import cohort
from dkt.tutor.assessment import Assessment
from dkt.tutor.standing import standings
from tasks.cache import Output
from tasks.class_reports import class_reports
from tasks.score import write_predictions, write_report


@pytest.fixture(scope="module")
def answers():
    """Half of the students have only begun, and the roster has one who never started."""
    answers = simulate(students=60, answers_each=40, skills=30)
    ids = answers["student"].unique().to_pylist()
    answers = answers.filter(~np.isin(answers["student"], ids[::2]) | (answers["step"].to_numpy() < 2))
    return with_labels(
        answers, "student_groups", {id: "AB"[place % 3 > 0] for place, id in enumerate([*ids, "absent"])}
    )


@pytest.fixture(scope="module")
def model(answers):
    known = answers.filter(
        np.array([answers["skills"][0][0].as_py() not in one for one in answers["skills"].to_pylist()])
    )
    return Recipe.of("logistic").fit(known, known)


@pytest.fixture
def parts(answers, tmp_path, monkeypatch):
    monkeypatch.setattr(partitions, "PARTITION_ROWS", len(answers) // 4)
    monkeypatch.setattr(cohort, "BLOCK_ANSWERS", 100)
    write_partitions(Partitions.of(answers), tmp_path / "answers.parquet")
    assert len(parts := Partitions.read(tmp_path / "answers.parquet")) >= 4
    return parts


def assert_same(found, expected, *by):
    assert len(expected)
    found, expected = (table.to_pandas().sort_values(list(by), ignore_index=True) for table in (found, expected))
    pd.testing.assert_frame_equal(found, expected, atol=1e-6)


def midway(answers):
    return answers["time"].to_pandas().median()


@pytest.mark.parametrize("group", [None, "A"])
def test_mastery_and_students_from_partitions(model, answers, parts, tmp_path, group):
    terms = {"at": midway(answers), "group": group}
    streamed, whole = Assessment(model, parts, map=map_in_threads, **terms), Assessment(model, answers, **terms)
    write_table(mastery_batches(streamed), tmp_path / "mastery.parquet")
    assert (written := pq.read_table(tmp_path / "mastery.parquet")).schema == MASTERY_SCHEMA
    assert_same(written, mastery_table(whole), "student", "skill")
    pd.testing.assert_frame_equal(standings(streamed).to_pandas(), standings(whole).to_pandas(), atol=1e-6)


def test_predictions_from_partitions(model, answers, parts, tmp_path):
    counts = write_predictions(tmp_path / "out.parquet", model, parts, map_in_threads)
    expected = predictions(model, answers)
    assert_same(pq.read_table(tmp_path / "out.parquet", columns=expected.column_names), expected, "student", "step")
    assert counts == {"unknown_skills": 1, "learned_answers": model.learned.count_among(answers)}


def test_the_class_report_from_partitions(model, answers, parts, tmp_path):
    classroom.write(tmp_path / "streamed.html", Assessment(model, parts, map=map_in_threads))
    classroom.write(tmp_path / "whole.html", Assessment(model, answers))
    assert (tmp_path / "streamed.html").read_text().splitlines() == (tmp_path / "whole.html").read_text().splitlines()


def test_a_nights_reports_from_partitions(model, answers, parts, tmp_path, home):
    model.save(tmp_path / "model")
    cleaned = Output(tmp_path, "digest", 0, False)
    pages = class_reports.__wrapped__("maths", str(tmp_path / "model"), cleaned, tmp_path / "out", ["sample"])
    assert [Path(page).name for page in pages] == ["maths - A.html", "maths - B.html"]
    for page, group in zip(pages, "AB", strict=True):
        write_report(tmp_path / "whole.html", Assessment(model, answers, group=group), ["sample"], "maths")
        assert Path(page).read_text().splitlines() == (tmp_path / "whole.html").read_text().splitlines()


@pytest.mark.parametrize("with_prerequisites", [False, True])
def test_only_practised_is_a_part_of_the_whole(model, answers, with_prerequisites):
    needs = {later: [earlier] for earlier, later in zip(model.skills[::2], model.skills[1::2], strict=False)}
    assessment = Assessment(model, answers, at=midway(answers), prerequisites=needs if with_prerequisites else None)
    everything = mastery_table(assessment)
    expected = everything.filter((everything["attempts"].to_numpy() > 0) | everything["reason"].is_valid().to_numpy())
    assert {"new", "unfinished"} <= set(expected["reason"].to_pylist()) and len(expected) < len(everything) / 2
    assert_same(mastery_table(assessment, only_practised=True), expected, "student", "skill")


def test_the_default_models_shortcut_gives_what_predict_does(answers, monkeypatch):
    model = Recipe.of("dkt-context", {"epochs": 3}).fit(answers, answers)
    assert model.network.weights["correction.kernel"].any()
    assessment = Assessment(model, answers, at=midway(answers))
    quick = mastery_table(assessment)
    monkeypatch.setattr(type(model), "predict_skills", Model.predict_skills)
    assert_same(
        quick.select(MASTERY_SCHEMA.names[:3]),
        mastery_table(assessment).select(MASTERY_SCHEMA.names[:3]),
        "student",
        "skill",
    )


def test_threads_keep_the_order_and_read_only_a_little_ahead():
    items = iter(range(100))
    results = map_in_threads(str, items)
    assert next(results) == "0" and next(items) == THREADS + 1
    assert list(results) == [str(number) for number in range(1, 100) if number != THREADS + 1]
