"""The class report, used in a real browser as a teacher would."""

import re
from datetime import UTC, datetime

import pyarrow.compute as pc
import pytest
from axe_playwright_python.sync_playwright import Axe
from playwright.sync_api import expect

from dkt.answers import with_labels
from dkt.datasets.simulate import simulate, simulate_class
from dkt.errors import BadInput
from dkt.models.recipe import Recipe
from dkt.reports import classroom
from dkt.reports.classroom import tables
from dkt.tutor.assessment import Assessment
from dkt.tutor.standing import standings
from tests.models.learners import with_column
from tests.tutor.by_hand import Counting, mastery, table

IDS = [f"learner-{number:06d}" for number in range(30)]
NAMES = {id: f"Pupil {chr(65 + number // 5)}{chr(97 + number % 5)}son" for number, id in enumerate(IDS)}
NAMES |= {IDS[0]: "Zoë Åberg", IDS[1]: "Sam Lee", IDS[2]: "Sam Lee", IDS[3]: "Leena Samuels", "absent": "Abe Sent"}
GROUPS = {id: "Early" if number % 2 else "Late" for number, id in enumerate(NAMES)}
VIEWS = ["view=class", "view=map", "view=questions", "view=week", f"student={IDS[0]}"]


@pytest.fixture(scope="module")
def model():
    return Recipe.of("pfa").fit(simulate(students=100), simulate(students=5))


@pytest.fixture(scope="module")
def answers():
    return with_labels(with_labels(simulate(students=30), "student_names", NAMES), "student_groups", GROUPS)


@pytest.fixture
def open_report(page, model, answers, tmp_path):
    """Opens the report on some answers, and fails the test if the page errs or asks for any other file."""
    faults, path = [], tmp_path / "class.html"
    page.on("pageerror", lambda error: faults.append(error))
    page.on("console", lambda message: message.type == "error" and faults.append(message.text))
    page.on("request", lambda request: request.url.startswith(tmp_path.as_uri()) or faults.append(request.url))

    def open_(answers=answers, model=model, place="", **terms):
        classroom.write(path, Assessment(model, answers, **terms), "Maths 7", "marks.csv")
        page.goto("about:blank")
        page.goto(f"{path.as_uri()}#{place}")
        return path

    yield open_
    assert not faults


def go(page, view):
    page.get_by_role("link", name=view, exact=True).click()
    expect(page.locator("nav [aria-current]")).to_have_text(view)


def rows(page, id):
    """Each row's cells, as they read."""
    cells = "rows => rows.map(row => [...row.cells].map(cell => cell.innerText.trim().replace(/\\s+/g, ' ')))"
    return page.locator(f"#{id} tbody tr").evaluate_all(cells)


def names(page, id):
    return page.locator(f"#{id} tbody th a").all_text_contents()


def focused(page):
    return page.locator(":focus")


def test_the_page_agrees_with_the_tables(page, open_report, model, answers):
    open_report()
    students = standings(Assessment(model, answers)).to_pandas().set_index("student", drop=False)
    students.loc[IDS[1:3], "name"] += " (" + students["student"] + ")"
    helped = students[students["needs_help"]]
    assert len(helped) and rows(page, "help") == [
        [f"{one.name} {one.reason}", f"{100 * one.correct // one.attempts}% {one.correct} of {one.attempts}", estimate]
        for one, estimate in zip(helped.itertuples(), (f"{int(100 * p)}%" for p in helped["probability"]), strict=True)
    ]
    assert ["Abe Sent", "–", "Never started"] in rows(page, "away")
    for fact in "Maths 7", "Early, Late", "marks.csv", f"{students['last_answer'].max():%b %Y}":
        assert fact in page.inner_text("#about")
    assert "simulated" not in page.inner_text("#about")

    go(page, "Heat map")
    cells = mastery(model, answers).to_pandas()
    skills = page.locator("#heat-map thead th").all_inner_texts()[2:]
    found = {
        (row[0], skill): text for row in rows(page, "heat-map") for skill, text in zip(skills, row[2:], strict=True)
    }
    assert {cell: text for cell, text in found.items() if text} == {
        (students["name"][cell.student], cell.skill): (
            f"{int(100 * cell.probability)}{'✓' * (cell.status == 'mastered')} {cell.correct}/{cell.attempts}"
        )
        for cell in cells[cells["attempts"] > 0].itertuples()
    }
    assert names(page, "heat-map") == list(students["name"])

    page.get_by_role("link", name="Zoë Åberg").click()
    theirs = cells[cells["student"] == IDS[0]]
    advised = theirs.dropna(subset="practise_next").sort_values("practise_next")["skill"]
    expect(page.locator("#next b")).to_have_text([f"{rank}. {skill}" for rank, skill in enumerate(advised, 1)])
    own = answers.filter(pc.field("student") == IDS[0]).to_pandas().explode("skills")
    for skill, results in own.groupby("skills")["correct"]:
        chart = page.locator("#skills tr", has=page.locator("th", has_text=re.compile(f"^{skill}"))).locator("svg")
        marks = chart.locator(".right, .wrong").evaluate_all("marks => marks.map(mark => mark.getAttribute('class'))")
        assert marks == ["right" if correct else "wrong" for correct in results]


def test_advice_to_go_on_is_the_same_as_in_the_table(model):
    wide = simulate(students=40, answers_each=6, skills=60)
    assessment = Assessment(model := Recipe.of("pfa").fit(wide, wide), wide)
    cells = tables.students_and_cells(assessment)[1].query("rank > 0")
    expected = mastery(model, wide).filter(pc.field("practise_next").is_valid())
    assert (cells["attempts"] == 0).any()
    assert assessment.skills.take(cells["skill"].to_numpy()).to_pylist() == expected["skill"].to_pylist()
    assert cells["rank"].tolist() == expected["practise_next"].to_pylist()


def test_search_finds_any_part_of_a_name_or_id_and_never_guesses(page, open_report):
    open_report()
    for text, count in ("aberg", 1), ("LEE sam", 3), ("00002", 11), ("nobody", 0):
        page.fill("#search", text)
        assert page.locator("#matches a").count() == count
    page.fill("#search", "sam lee")
    assert page.locator("#matches a").all_inner_texts()[:2] == [f"Sam Lee\n{id} · {GROUPS[id]}" for id in IDS[1:3]]
    page.keyboard.press("Enter")
    assert page.inner_text("h1") == "Class report"
    page.keyboard.press("ArrowDown")
    page.keyboard.press("Enter")
    expect(page.locator("h1")).to_have_text(f"Sam Lee ({IDS[2]})")

    for _ in range(2):  # the second time, she is shown already
        page.fill("#search", "zoe")
        page.keyboard.press("Enter")
        expect(focused(page)).to_have_text("Zoë Åberg")
        expect(page.locator("#matches a")).to_have_count(0)
    page.reload()
    assert page.inner_text("h1") == page.title() == "Zoë Åberg"


def test_a_link_to_someone_who_is_not_there_shows_nobody_else(page, open_report):
    open_report(place=f"student={IDS[0]}")
    page.evaluate("location.hash = 'student=left'")
    expect(page.locator("h1")).to_have_text("No such student")
    assert page.locator("#skills").count() == 0


def test_one_student_prints_and_saves_whole_and_alone(page, open_report, model, answers, tmp_path):
    weakest = standings(Assessment(model, answers))["student"][0].as_py()
    open_report(place=f"student={weakest}")
    on_screen = rows(page, "skills")
    practised = pc.list_flatten(answers.filter(pc.field("student") == weakest)["skills"])
    assert len(on_screen) == len(pc.unique(practised)) and "May need help" in page.inner_text("#student")
    with page.expect_download() as download:
        page.click("#save")
    download.value.save_as(tmp_path / "saved.html")
    assert download.value.suggested_filename == f"{NAMES[weakest]}.html"

    page.emulate_media(media="print")
    printed, saved = page.inner_text("body"), (tmp_path / "saved.html").read_text()
    assert rows(page, "skills") == on_screen
    assert len(re.findall(rb"/Type\s*/Page\b", page.pdf(format="A4"))) <= 2
    for text in printed, saved:
        assert {id for id in NAMES if id in text or NAMES[id] in text} == {weakest}
        assert "Maths 7" in text and "need help" not in text and "<script" not in text

    page.emulate_media(media="screen")
    page.goto((tmp_path / "saved.html").as_uri())
    assert rows(page, "skills") == on_screen and page.locator("#skills svg").count() == len(on_screen)


def test_a_groups_page_holds_nothing_of_other_students(page, open_report):
    text = open_report(group="Early").read_text()
    assert {id for id in NAMES if id in text} == {id for id in NAMES if GROUPS[id] == "Early"}
    assert "Abe Sent" not in text and "Late" not in page.inner_text("#about")


def test_a_group_in_which_nobody_has_answered_gets_a_page(page, open_report, answers):
    open_report(with_labels(answers, "student_groups", {"absent": "Empty"}), group="Empty")
    assert "Nobody in this group" in page.inner_text(".warning:visible")
    go(page, "Heat map")
    page.get_by_role("link", name="Abe Sent").click()
    expect(page.locator("#student")).to_contain_text("Has not started")


def test_questions_go_by_their_labels_and_a_wrong_key_stands_out(page, open_report):
    answers = simulate_class(students=150, weeks=2, questions=10)
    miskeyed = pc.equal(answers["item"], "q3").to_numpy()
    answers = with_column(answers, "correct", answers["correct"].to_numpy() ^ miskeyed)
    answers = with_column(answers, "skills", [[item] for item in answers["item"].to_pylist()])
    answers = with_labels(answers, "item_texts", {f"q{n}": f"Q. {n % 10 + 1}" for n in range(20)})
    quizzes = {f"q{n}": "quiz-2025-09-01-46a9" if n < 10 else "Ratios" for n in range(20)}
    answers = with_labels(answers, "item_quizzes", quizzes)
    open_report(answers, Recipe.of("pfa").fit(answers, answers))
    assert "Quiz of 1 Sep 2025: Q. 4" in page.text_content("#weakest")

    go(page, "Questions")
    ((question, stronger, weaker),) = rows(page, "suspects")
    assert question == "Q. 4 Quiz of 1 Sep 2025 150 students" and int(stronger[:-1]) < int(weaker[:-1])
    assert page.locator("#hardest tbody tr:visible").count() == 10
    page.get_by_role("button", name="Show all 20").click()
    right = sorted(answers.to_pandas().groupby("item")["correct"].sum())
    assert [row[1] for row in rows(page, "hardest")] == [f"{100 * one // 150}% {one} of 150" for one in right]
    assert {row[0] for row in rows(page, "quizzes")} == {"Ratios 10 questions", "Quiz of 1 Sep 2025 10 questions"}


def test_the_week_is_set_beside_the_one_before(page, open_report):
    def week(number, **results):
        time = {"time": datetime(2026, 1, 5 + 7 * number, 9 + 8 * (1 - number), tzinfo=UTC)}
        return [
            (student, 100 * number + step, "a", int(result), time)
            for student, text in results.items()
            for step, result in enumerate(text)
        ]

    answers = table(*week(0, falls="11111", rises="00100", rests="11011"), *week(1, falls="0" * 7, rises="1" * 10))
    open_report(answers, Counting({"a": 0.9}), "view=week")
    assert "6 Jan 2026 to 12 Jan 2026" in page.inner_text("#week-view")
    assert rows(page, "newly") == [["falls", "100% 5 of 5", "0% 0 of 7"]]
    assert (names(page, "recovered"), names(page, "quiet")) == (["rises"], ["rests"])
    assert rows(page, "changed") == [["a Mastered by 1 (was 1)", "66% 10 of 15", "58% 10 of 17"]]

    open_report(answers, Counting({"a": 0.9}), "student=rises", at="2026-03-01")
    assert "As of1 Mar 2026" in page.text_content("#about") and "Due for review" in page.inner_text("#next")


@pytest.mark.parametrize("width", [360, 1280])
def test_every_view_fits_and_passes_axe(page, open_report, width):
    page.set_viewport_size({"width": width, "height": 740})
    open_report()
    for view in VIEWS:
        page.evaluate("view => { location.hash = view; showView() }", view)
        page.fill("#search", "lee" if view == VIEWS[-1] else "")
        assert page.evaluate("document.documentElement.scrollWidth") <= width, view
        assert min(page.locator("tbody th:visible").evaluate_all("all => all.map(one => one.offsetWidth)")) > 120, view
        results = Axe().run(page)
        assert not results.violations_count, results.generate_report()


def test_a_swipe_over_a_chart_or_the_map_scrolls(browser, open_report):
    path = open_report()
    with browser.new_context(viewport={"width": 360, "height": 740}, has_touch=True, is_mobile=True) as phone:
        page = phone.new_page()
        touch = phone.new_cdp_session(page)
        for view, target, (dx, dy), scrolled in [
            (VIEWS[-1], "#skills svg", (0, -15), "scrollY"),
            ("view=map", "#heat-map td", (-15, 0), "byId('heat-map').parentElement.scrollLeft"),
        ]:
            page.goto(f"{path.as_uri()}#{view}")
            page.locator(target).first.scroll_into_view_if_needed()
            box, before = page.locator(target).first.bounding_box(), page.evaluate(scrolled)
            for move, kind in enumerate(["touchStart", *["touchMove"] * 8]):
                finger = {"x": box["x"] + 20 + move * dx, "y": box["y"] + 10 + move * dy}
                touch.send("Input.dispatchTouchEvent", {"type": kind, "touchPoints": [finger]})
            touch.send("Input.dispatchTouchEvent", {"type": "touchEnd", "touchPoints": []})
            page.wait_for_function(f"() => {scrolled} > {before + 50}")


def test_the_keyboard_reaches_the_map_and_never_loses_its_place(page, open_report):
    open_report()
    for key in "Tab", "Tab", "Enter":
        page.keyboard.press(key)
    expect(focused(page)).to_have_text("Students by skills")
    for key in ["Tab"] * 6 + ["ArrowDown", "End", "ArrowLeft", "Home", "ArrowDown", "ArrowRight"]:
        page.keyboard.press(key)
    assert ". Estimate " in focused(page).get_attribute("aria-label")
    assert page.locator("#heat-map [tabindex='0']").count() == 1
    third = names(page, "heat-map")[2]
    page.keyboard.press("Enter")
    expect(page.locator("h1:focus")).to_have_text(third)
    page.go_back()
    expect(page.locator("#heat-map a:focus")).to_have_text(third)


def test_a_large_class_opens_in_bands_and_says_what_it_leaves_out(page, open_report, monkeypatch):
    monkeypatch.setattr(classroom, "MOST_STUDENTS", 400)
    monkeypatch.setattr(tables, "MOST_POINTS", 0)
    answers = simulate(students=500, skills=30, seed=1)
    open_report(answers, model := Recipe.of("pfa").fit(answers, answers))
    assert "500\nStudents" in page.inner_text("#totals")
    assert "weakest 400" in page.inner_text(".warning:visible")

    go(page, "Heat map")
    assert names(page, "heat-map")[:2] == ["Students 1–10", "Students 11–20"]
    for _ in range(2):  # the second time there is no next page
        page.get_by_label("Next skills").press("Enter")
        expect(page.locator("#heat-map thead th")).to_have_count(2 + 12)
        expect(page.get_by_label("Next skills")).to_be_focused()

    ranked = standings(Assessment(model, answers))["student"].to_pylist()
    page.get_by_role("link", name="Students 21–30").click()
    expect(page.locator("#heat-map tbody th")).to_have_text(ranked[20:30])
    expect(focused(page)).to_have_text(ranked[20])
    page.get_by_label("Next students").click()
    expect(page.locator("#heat-map tbody th")).to_have_text(ranked[30:40])
    page.click("#overview")
    expect(page.locator("#heat-map tbody th").last).to_have_text("Students 391–400")
    assert page.locator("#heat-map a:focus").count() == 1

    page.evaluate("id => location.hash = 'student=' + id", ranked[0])
    expect(page.locator("#skills")).to_contain_text("The last 1")


def test_names_stay_text_and_unknown_skills_get_no_figure(page, open_report):
    tagged = '</script><b>&amp;%{x} #"+'
    history = table(
        ("007", 0, ["Area"], 1),
        ("7", 0, ["=SUM(A1)"], 0),
        ("NA", 0, ["<b>Ratios</b>"], 0, {"item": tagged}),
        ("only asked", 0, ["Area"], None),
        *((tagged, step, ["Area"], 0) for step in range(9)),
    )
    open_report(history)
    assert "not trained on 2" in page.inner_text(".warning:visible") and tagged in page.text_content("#hardest")
    page.locator("#help a").click()
    expect(page.locator("h1")).to_have_text(tagged)
    page.reload()
    assert page.inner_text("h1") == tagged

    go(page, "Heat map")
    assert set(names(page, "heat-map")) == {"007", "7", "NA", "only asked", tagged}
    page.get_by_role("link", name="NA", exact=True).click()
    expect(page.locator("h1")).to_have_text("NA")
    assert rows(page, "skills")[0][:3] == ["<b>Ratios</b> Unknown to the model", "–", "0% 0 of 1"]


def test_only_unknown_skills_still_give_a_page(page, open_report):
    open_report(table(("a", 0, ["Knots"], 1)), place="view=map")
    assert rows(page, "heat-map") == [["a", "? 1/1", "? 1/1"]]


def test_with_no_answers_there_is_no_report(model, answers, tmp_path):
    for assessment in Assessment(model, table(("a", 0, ["Area"], None))), Assessment(model, answers, at="2020-01-01"):
        with pytest.raises(BadInput, match="result"):
            classroom.write(tmp_path / "class.html", assessment)
