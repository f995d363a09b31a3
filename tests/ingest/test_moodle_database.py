import csv
from pathlib import Path

import pandas as pd
import psycopg
import pytest

import dkt
from dkt.answers import labels, student_groups
from dkt.errors import BadInput
from dkt.ingest.places import DatabaseUrl
from tests.ingest.helpers import REAL, cleaned
from tests.ingest.moodle import RIGHT, START, WRONG, Moodle

FINISH = {"-finish": 1}


def tried(fraction, number=1):
    return {"-submit": 1, "-_try": number, "-_rawfraction": fraction}


# What Moodle's question behaviours write, and the share of full marks that it should be read as.
BEHAVIOURS = {
    "right": (RIGHT, 1),
    "wrong": (WRONG, 0),
    "half": ([("complete", None, {}), ("gradedpartial", 0.5, FINISH)], 0.5),
    "penalty": ([("complete", None, {}), ("gradedwrong", -0.25, FINISH)], 0),
    "blank": ([("gaveup", None, FINISH)], "blank"),
    "blank, with a comment": ([("gaveup", None, FINISH), ("mangaveup", None, {})], "blank"),
    "blank, given a mark": ([("gaveup", None, FINISH), ("mangrright", 1, {})], 1),
    "essay": ([("complete", None, {}), ("needsgrading", None, FINISH)], None),
    "essay, marked twice": ([("needsgrading", None, FINISH), ("mangrwrong", 0, {}), ("mangrright", 1, {})], 1),
    "overruled": ([*WRONG, ("mangrright", 1, {})], 1),
    "adaptive, blank": ([("gaveup", 0, FINISH)], "blank"),
    "adaptive, second try": ([("todo", 0, tried(0)), ("complete", 1, tried(1, 2)), ("gradedright", 1, FINISH)], 0),
    "adaptive, then erased": ([("complete", 1, tried(1)), ("todo", 1, {}), ("gaveup", 1, FINISH)], 1),
    "interactive, first try": ([("invalid", None, {"-submit": 1}), ("gradedright", 1, {"-submit": 1})], 1),
    "interactive, second try": ([("todo", None, {"-_triesleft": 2}), ("todo", None, {}), ("gradedright", 1, {})], 0),
    "certain and right": ([("gradedright", 3, FINISH | {"-_rawfraction": 1})], 1),
    "certain and half right": ([("gradedpartial", 1.5, FINISH | {"-_rawfraction": 0.5})], 0.5),
}


@pytest.fixture
def site(tmp_path):
    return Moodle(f"sqlite:///{tmp_path}/moodle.db", prefix="lms_")


def read(site, **options):
    site.save()
    return cleaned(DatabaseUrl(site.url), **options)


def by_text(answers):
    texts = labels(answers, "item_texts")
    return {texts[row["item"]]: "blank" if row["blank"] else row["credit"] for row in answers.to_pylist()}


@pytest.mark.parametrize("kind", ["site", "moodle"])
def test_the_first_try_counts_unless_a_teacher_gave_a_mark(kind, request):
    site = request.getfixturevalue(kind)
    site.attempt(site.quiz("Quiz"), site.users["s01"], {site.question(n): one[0] for n, one in BEHAVIOURS.items()})
    answers, summary = read(site)
    assert by_text(answers) == {name: share for name, (_, share) in BEHAVIOURS.items() if share is not None}
    assert (summary.formats, summary.dropped) == (["moodle-database"], {"no result": 1})
    assert set(answers["step"].to_pylist()) == {0}


def test_what_is_no_answer_is_left_out(site):
    quiz, again, ada = site.quiz("Quiz"), site.quiz("Again", builds_on_last=1), site.users["s01"]
    one, two = site.question("One"), site.question("Two")
    site.attempt(quiz, ada, {one: RIGHT, site.question("Read this", kind="description"): [("finished", None, {})]})
    site.attempt(quiz, site.user("teacher"), {one: RIGHT}, preview=1)
    site.attempt(quiz, site.user("gone", deleted=1), {one: RIGHT})
    site.attempt(quiz, ada, {one: [("complete", None, {})]}, number=2, state="inprogress")
    site.attempt(site.quiz("Survey"), ada, {two: WRONG}, maxmark=0)
    site.attempt(again, ada, {one: RIGHT, two: WRONG}, START + 100)
    site.attempt(again, ada, {one: [("gradedright", 1, FINISH)], two: RIGHT}, START + 200, number=2)
    answers, summary = read(site)
    assert answers["correct"].to_pylist() == [1, 1, 0, 1]
    assert summary.dropped == dict.fromkeys(
        ["not a finished attempt", "question with no points", "carried over from the last attempt"], 1
    )


def test_a_course_has_its_own_answers_and_its_whole_roster(site):
    correct = site.week(1)
    site.week(2, "MATH-S27")
    site.users["late"], site.groups["late"] = site.user("late", "Zoë", "Late"), "Section C"
    site.attempt(site.quiz("Quiz", "ART"), site.users["s01"], {site.question("One"): RIGHT})

    answers, summary = read(site, where={"course": "math-f26"})
    assert (summary.answers, summary.correct, summary.items, summary.skills) == (288, correct, 12, 3)
    assert labels(answers, "student_names") == site.names and not summary.findings
    assert student_groups(answers) == {student: [site.groups[student]] for student in site.names}
    assert set(labels(answers, "item_quizzes").values()) == {"Week 1"}

    answers, summary = read(site, where={"course": "ART"}, columns={"student": "email"})
    assert answers["student"].to_pylist() == ["s01@college.example"]
    assert labels(answers, "student_names")["late@college.example"] == "Zoë Late"
    assert student_groups(answers)["late@college.example"] == ["Section C"]

    assert read(site, where={"course": ["MATH-F26", "MATH-S27"], "quiz": "Week 2"})[1].answers == 288
    assert "3 courses were read as one" in read(site)[1].notes[0]
    with pytest.raises(BadInput, match="no course with the short name x' OR"):
        read(site, where={"course": "x' OR '1'='1"})


def test_two_categories_of_one_name_are_two_skills(site):
    parents = [site.add("question_categories", name, 0, 1) for name in ("Ratios", "Angles")]
    easy = [site.add("question_categories", "Easy", parent, 1) for parent in parents]
    copy = site.add("question_categories", "Ratios", 0, 2)  # in next term's bank
    questions = {site.question("Q", category): RIGHT for category in [*easy, parents[0], copy]}
    site.attempt(site.quiz("Quiz"), site.users["s01"], questions)
    assert sorted(read(site)[0]["skills"].to_pylist()) == [["Angles / Easy"], ["Ratios"], ["Ratios"], ["Ratios / Easy"]]


def test_a_second_site_or_an_old_one_is_named(site):
    site.week(1)
    other = Moodle(site.url, prefix="", students=5)
    other.week(1)
    with pytest.raises(BadInput, match=r"\?prefix= .*lms_"):
        dkt.read(site.url)
    assert [len(dkt.read(f"{site.url}?prefix={prefix}")) for prefix in ("lms_", "")] == [288, 60]
    site.tables["question_versions"].drop(site.engine)
    with pytest.raises(BadInput, match="has no lms_question_versions. It must be of Moodle 4.0"):
        dkt.read(f"{site.url}?prefix=lms_")


def load_tables(url, folder: Path):
    with (folder / "columns.csv").open() as file, psycopg.connect(url) as connection:
        types = {(row["table"], row["column"]): row["type"] for row in csv.DictReader(file)}
        for path in folder.glob("mdl_*.csv"):
            names = path.read_text(encoding="utf-8").partition("\n")[0].split(",")
            columns = ", ".join(f'"{name}" {types[path.stem, name]}' for name in names)
            connection.execute(f"CREATE TABLE {path.stem} ({columns})")
            with connection.cursor().copy(f"COPY {path.stem} FROM STDIN (FORMAT csv, HEADER)") as copy:
                copy.write(path.read_bytes())


@pytest.mark.skipif(not REAL.exists(), reason="needs ../shared/data")
def test_a_real_moodles_tables_give_what_its_question_engine_says(postgres):
    load_tables(postgres, REAL / "moodle" / "tables")
    truth = pd.read_csv(REAL / "moodle" / "truth.csv").query("attempt_state == 'finished' and state != 'needsgrading'")
    for course, right in truth.groupby("course"):
        answers, _ = cleaned(DatabaseUrl(postgres), where={"course": course})
        texts = labels(answers, "item_texts")
        found = [
            (row["student"], f"{row['time']:%F %T}", row["item"], texts[row["item"]], *row["skills"], row["credit"])
            for row in answers.to_pylist()
        ]
        right = right.astype({"bank_entry": str}).fillna({"first_try_fraction": 0})
        names = ["username", "handed_in", "bank_entry", "question", "category", "first_try_fraction"]
        assert sorted(found) == sorted(right[names].itertuples(index=False, name=None))
        assert student_groups(answers) == {row.username: [row.section] for row in right.itertuples()}
        assert labels(answers, "student_names").keys() == set(right["username"])
        assert answers["blank"].to_pandas().sum() == (right["state"] == "gaveup").sum()
