import math

import pyarrow as pa
import pyarrow.compute as pc
import pytest

from dkt import models
from dkt.answers import SCHEMA
from dkt.errors import BadInput
from dkt.mastery import mastery, timeline
from dkt.reports import classroom
from dkt.simulate import simulate
from dkt.tutor.assessment import Assessment
from dkt.tutor.rules import Rules


@pytest.fixture(scope="module")
def model():
    kind, answers = models.find("pfa"), simulate(students=100, skills=40)
    return kind.fit(answers, answers, kind.Settings())


@pytest.fixture
def open_report(page, model, tmp_path):
    """Opens the report on some answers, and fails the test if the page errs or asks for any other file."""
    faults, path = [], tmp_path / "class.html"
    page.on("pageerror", lambda error: faults.append(error))
    page.on("console", lambda message: message.type == "error" and faults.append(message.text))
    page.on("request", lambda request: request.url != path.as_uri() and faults.append(request.url))

    def open_(answers):
        classroom.write(path, Assessment(model, answers, Rules(known_share=0)))
        page.goto(path.as_uri())

    yield open_
    assert not faults


def table(*rows):
    columns = ["student", "step", "skills", "correct"]
    return pa.Table.from_pylist([dict(zip(columns, row, strict=True)) for row in rows], SCHEMA)


def labels(page, axis):
    return page.locator(f"#heat-map .{axis}tick text").all_text_contents()


def squares(page):
    values = page.evaluate("document.getElementById('heat-map').data[1].z")
    return {
        (student, skill): value
        for student, row in zip(labels(page, "y"), values, strict=True)
        for skill, value in zip(labels(page, "x"), row, strict=True)
        if value is not None
    }


def click_square(page, row, column):
    area = page.locator("#heat-map .nsewdrag")
    box = area.bounding_box()
    x, y = (column + 0.5) / len(labels(page, "x")), (row + 0.5) / len(labels(page, "y"))
    area.click(position={"x": x * box["width"], "y": y * box["height"]}, force=True)


def chosen(page):
    return page.locator("#student option:checked").text_content()


def test_a_class_report_agrees_with_mastery(page, open_report, model):
    answers = simulate(students=30, seed=1)
    model.item_skills = {}
    open_report(answers)
    expected = mastery(Assessment(model, answers)).to_pandas()
    practised = expected[expected["attempts"] > 0]
    assert squares(page) == {(row.student, row.skill): int(100 * row.probability) for row in practised.itertuples()}
    students, skills = (practised.groupby(key)["probability"].mean().sort_values() for key in ("student", "skill"))
    assert labels(page, "y") == list(students.index)
    assert page.locator("#weakest td:first-child").all_inner_texts() == list(skills.index)
    assert page.locator("#help button").all_inner_texts() == list(students.index[students < 0.6])

    page.locator("#help button").nth(1).click()
    assert chosen(page) == students.index[1]
    advice = (
        expected[expected["student"] == chosen(page)]
        .dropna(subset="practise_next")
        .sort_values("practise_next")["skill"]
    )
    assert [text[2:] for text in page.locator("#next b").all_inner_texts()] == list(advice)

    student, skill = practised.loc[practised["attempts"].idxmax(), ["student", "skill"]]
    click_square(page, labels(page, "y").index(student), labels(page, "x").index(skill))
    assert (chosen(page), page.inner_text("#charts h3")) == (student, skill)
    history = timeline(model, answers).query("student == @student and skill == @skill")
    marks = {
        trace.get("name"): trace for trace in page.evaluate("document.querySelector('#charts .js-plotly-plot').data")
    }
    for name, correct in ("right", 1), ("wrong", 0):
        points = [
            (x, math.floor(100 * row.after)) for x, row in enumerate(history.itertuples(), 1) if row.correct == correct
        ]
        assert list(zip(marks[name]["x"], marks[name]["y"], strict=True)) == points
    assert marks["mastery"]["y"][::2] == [math.floor(100 * before) for before in history["before"]]
    page.click("#more")
    assert page.locator("#charts h3").count() == min(12, (practised["student"] == student).sum())


def test_names_stay_text_and_unknown_skills_get_no_figure(page, open_report):
    tagged = "</script><b>&amp;%{x}"
    open_report(
        table(
            ("007", 0, ["Area"], 1),
            ("7", 0, ["=SUM(A1)"], 0),
            ("NA", 0, ["<b>Ratios</b>"], 0),
            ("only asked", 0, ["Area"], None),
            *((tagged, step, ["Area"], 0) for step in range(9)),
        )
    )
    assert set(labels(page, "y")) == {"007", "7", "NA", "only asked", tagged}
    assert labels(page, "x") == ["Area", "<b>Ratios</b>", "=SUM(A1)"]
    assert set(squares(page)) == {("007", "Area"), (tagged, "Area")}
    assert page.locator("#help button").all_inner_texts() == [tagged]
    assert "not trained on 2" in page.inner_text(".warning")

    click_square(page, labels(page, "y").index("NA"), 1)
    assert "NA<b>Ratios</b>Unknown to the model" in page.text_content("#heat-map .hovertext")
    assert "<b>Ratios</b>\nUnknown to the model, 0 of 1 right" in page.inner_text("#charts")
    page.select_option("#student", label="only asked")
    assert page.locator("#charts h3").count() == 0
    assert page.inner_text("#next").count("not practised yet") == 3


def test_a_large_class_opens_in_bands_and_says_what_it_leaves_out(page, open_report, model, monkeypatch):
    monkeypatch.setattr(classroom, "MOST_STUDENTS", 400)
    monkeypatch.setattr(classroom, "MOST_POINTS", 0)
    answers = simulate(students=500, skills=40, seed=1)
    open_report(answers)
    assert "500\nStudents" in page.inner_text("#totals")
    assert "weakest 400" in page.inner_text(".warning")
    assert "the last 1 shown" in page.inner_text("#charts")
    assert labels(page, "y")[:2] == ["Students 1–10", "Students 11–20"]
    page.get_by_label("Next skills").click()
    assert len(labels(page, "x")) == 10

    practised = mastery(Assessment(model, answers)).filter(pc.field("attempts") > 0).to_pandas()
    ranked = list(practised.groupby("student")["probability"].mean().sort_values().index)
    click_square(page, 2, 0)
    assert labels(page, "y") == ranked[20:60]
    page.get_by_label("Next students").click()
    assert labels(page, "y") == ranked[60:100]
    page.click("#overview")
    assert labels(page, "y")[-1] == "Students 391–400"


def test_only_unknown_skills_still_give_a_page(page, open_report):
    open_report(table(("a", 0, ["Knots"], 1)))
    assert (labels(page, "x"), squares(page)) == (["Knots"], {})


def test_questions_alone_are_refused(model, tmp_path):
    with pytest.raises(BadInput, match="result"):
        classroom.write(tmp_path / "class.html", Assessment(model, table(("a", 0, ["Area"], None))))
