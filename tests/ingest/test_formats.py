"""What is particular to each system's export."""

import json

import pytest

from dkt.answers import skill_names
from dkt.errors import BadInput
from tests.ingest.helpers import brief, fixture

MOODLE = "Last name,First name,Email address,Status,Started,Completed,Duration,Grade/2.00,Q. 1 /1.00,Q. 2 /1.00\n"


def moodle(*attempts):
    """Each attempt is a student, a day in March and two marks."""
    rows = [
        f"L,F,{name}@example.org,Finished,{day} March 2026  9:00 AM,{day} March 2026  9:10 AM,-,1.00,{one},{two}\n"
        for name, day, one, two in attempts
    ]
    return MOODLE + "".join(rows) + "Overall average,,,,,,,1.00,0.50,0.50\n"


WEEK_1 = [("a", 2, "1.00", "0.00"), ("b", 3, "0.50", "Requires grading")]
WEEK_2 = [("c", 9, "1.00", "1.00"), ("b", 3, "1.00", "1.00"), ("a", 10, "0.00", "0.00"), ("a", 2, "1.00", "0.00")]


@pytest.mark.parametrize("downloads", [(WEEK_1, WEEK_2), (WEEK_2, WEEK_1)])
def test_moodle_download_that_grew_and_was_regraded_and_sorted_is_the_same_quiz(load, downloads):
    answers, _ = load(*(moodle(*download) for download in downloads))
    assert answers.equals(load(moodle(*WEEK_2))[0])
    assert set(answers["item"].to_pylist()) == set(load(moodle(*WEEK_1))[0]["item"].to_pylist())


def test_moodle_quizzes_of_one_length_differ_even_if_one_attempt_coincides(load):
    other = [("a", 2, "1.00", "1.00"), ("c", 3, "1.00", "1.00"), ("b", 4, "1.00", "1.00")]
    summary = load(moodle(*WEEK_2), moodle(*other))[1]
    assert (summary.items, summary.answers) == (4, 14)


def test_moodle_reports_of_two_groups_are_joined_by_that_of_the_class(load):
    summary = load(moodle(*WEEK_2[:2]), moodle(*WEEK_2[2:]), moodle(*WEEK_2))[1]
    assert (summary.items, summary.answers) == (2, 8)


def test_moodle_items_can_be_given_skills(load, tmp_path):
    first, second = sorted(set(load(moodle(*WEEK_1))[0]["item"].to_pylist()))
    (skills := tmp_path / "skills.csv").write_text(f"item,skill\n{first},sums\n{second},sums~~signs\n")
    assert load(moodle(*WEEK_2), skills=skills)[0]["skills"].to_pylist()[:2] == [["sums"], ["signs", "sums"]]


def test_moodle_namesakes_without_ids_are_not_taken_for_one_student(load):
    text = moodle(*WEEK_1).replace("a@example.org", "").replace("b@example.org", "")
    with pytest.raises(BadInput, match="share a name.* --column student=NAME.* --accept same-names"):
        load(text)
    assert set(load(text, accept=["same-names"])[0]["student"].to_pylist()) == {"F L"}
    assert set(load(text.replace("L,F", "M,F", 1))[0]["student"].to_pylist()) == {"F L", "F M"}


def test_moodle_totals_of_parts_are_no_questions(load):
    text = moodle(*WEEK_2).replace("Grade/2.00,", "Grade/2.00,Part 1/1.00,").replace(",-,1.00,", ",-,1.00,1.00,")
    assert load(text.replace("average,", "average,,"))[0].equals(load(moodle(*WEEK_2))[0])


def test_moodle_negative_mark_behind_an_apostrophe_is_wrong(load):
    assert load(moodle(("a", 2, "'-0.25", "1.00")))[0]["correct"].to_pylist() == [0, 1]


def test_moodle_responses_report_is_refused_naming_the_right_one(load):
    with pytest.raises(BadInput, match="Results > Grades"):
        load(moodle(*WEEK_1).replace("Q. 1 /1.00,Q. 2 /1.00", "Response 1,Response 2"))


def test_canvas_quiz_in_another_language(load):
    english = fixture("canvas-student-analysis.csv")
    german = english.replace("submitted,attempt", "abgegeben,Versuch").replace("n correct", "n richtig")
    assert load(german)[0].equals(load(english)[0])


@pytest.mark.parametrize("header", ["Pick the prime,1.0", "502: Pick the prime,points"])
def test_canvas_question_with_an_edited_header_is_not_passed_over(load, header):
    with pytest.raises(BadInput, match="a question needs two columns"):
        load(fixture("canvas-student-analysis.csv").replace("502: Pick the prime,1.0", header))


def test_anonymous_canvas_survey_is_refused(load):
    with pytest.raises(BadInput, match="anonymous"):
        load("section,section_id,submitted,501: Why?,1.0,n correct,n incorrect,score\nA,3,2026-04-10,x,1.0,1,0,1.0\n")


def test_empty_canvas_outcomes_report_adds_nothing(load):
    report = fixture("canvas-outcomes.csv")
    answers, _ = load(report, report.splitlines()[0] + "\nNo outcomes found\n")
    assert answers.equals(load(report)[0])
    assert skill_names(answers)["21"] == "Fractions"


def test_canvas_outcome_with_no_date_comes_last(load):
    header = "student id,assessment id,submission date,learning outcome id,learning outcome mastered\n"
    assert load(header + "1,5,,undated,1\n1,6,2026-04-12,dated,1\n")[0]["skills"].to_pylist() == [
        ["dated"],
        ["undated"],
    ]


def test_datashop_model_can_be_chosen_and_must_be_without_a_default(load):
    text = fixture("datashop-student-step.txt")
    assert load(text, columns={"skill": "KC (Coarse)"})[0]["skills"].to_pylist() == [["algebra"]] * 3
    with pytest.raises(BadInput, match=r"KC \(Fine\), KC \(Coarse\)"):
        load(text.replace("Default", "Fine"))


def test_datashop_quotes_nothing(load):
    answers, _ = load(fixture("datashop-student-step.txt").replace("x=3", '"x is 3'))
    assert answers["item"].to_pylist() == ["P1 / 2x=6", 'P1 / "x is 3', "P1 / 2x=6"]


def test_datashop_steps_and_transactions_of_one_data_set_count_once(load):
    assert load(fixture("datashop-student-step.txt"), fixture("datashop-transactions.txt"))[1].answers == 3


def test_kdd_cup(load):
    header = "Anon Student Id\tProblem Name\tStep Name\tFirst Transaction Time\tCorrect First Attempt\tKC(SubSkills)\n"
    assert brief(load(header + "s\tP\tR1C1\t2005-09-09 12:24:35.0\t1\tb~~a\n")[0]) == ["s 0 P / R1C1 a+b 1"]


def test_openedx_lines_with_a_loggers_prefix_or_shipped_twice(load):
    log = fixture("openedx.log")
    prefix = "2026-01-15 10:00:00,618 INFO 29 [tracking] [user 3] [ip 192.0.2.1] logger.py:42 - "
    assert load("".join(prefix + line for line in log.splitlines(keepends=True)))[0].equals(load(log)[0])
    assert load(log + log)[0].equals(load(log)[0])


@pytest.mark.parametrize(
    ("change", "reason"),
    [
        ({"event_type": "save_problem_check"}, "not understood"),
        ({"event_source": "Server"}, "not understood"),
        ({"event": {"grades": {}}}, "not understood"),
        ({"event": {"correct_map": ["right"]}}, "not understood"),
        ({"event_type": "problem_rescore"}, "a rescoring"),
        ({"event_type": "reset_problem", "event": {"old_state": {"correct_map": {"a": {}}}}}, None),
    ],
)
def test_openedx_graded_events_that_are_not_read_are_counted(load, change, reason):
    log = fixture("openedx.log")
    graded = next(json.loads(line) for line in log.splitlines() if "correct_map" in line)
    (answers, summary), (expected, before) = load(log + json.dumps(graded | change) + "\n"), load(log)
    assert answers.equals(expected) and summary.dropped == before.dropped | ({reason: 1} if reason else {})
    assert ("1 for not understood" in str(summary.notes)) == (reason == "not understood")


def test_openedx_students_by_number(load):
    assert set(load(fixture("openedx.log"), columns={"student": "user_id"})[0]["student"].to_pylist()) == {"3", "5"}


def test_xapi_as_a_list_as_lines_and_with_the_voiding_in_a_later_file(load):
    statements = json.loads(fixture("xapi.json"))["statements"]
    expected, summary = load(fixture("xapi.json"))
    assert summary.dropped == {"not an answer": 2, "total of other answers": 1, "no result": 1, "voided": 1}
    assert load(json.dumps(statements))[0].equals(expected)
    assert load("\n".join(map(json.dumps, statements[:-1])), json.dumps(statements[-1]))[0].equals(expected)


def test_xapi_page_with_no_statements_adds_nothing(load):
    assert load(fixture("xapi.json"), '{"statements": [], "more": ""}', "[]")[0].equals(load(fixture("xapi.json"))[0])


def test_xapi_accounts_of_two_sites_are_two_students(load):
    answer = json.loads(fixture("xapi.json"))["statements"][1]
    statements = [answer | {"actor": {"account": {"homePage": f"https://{site}.org", "name": "1"}}} for site in "ab"]
    assert load(json.dumps(statements))[1].students == 2


def test_three_line_files_do_not_share_students(load):
    answers, summary = load(fixture("three-line.csv"))
    assert [line.partition(" ")[2] for line in brief(answers)] == [
        "0 - 51 0",
        "1 - 51 1",
        "2 - 7 1",
        "0 - 7 1",
        "1 - 8 0",
    ]
    assert load(fixture("three-line.csv"), '"1";\n"51";\n1.0;\n')[1].students == 3


def test_three_line_file_with_lines_of_spaces(load):
    assert load(fixture("three-line.csv").replace("\n", "\n  \n"))[0].equals(load(fixture("three-line.csv"))[0])


@pytest.mark.parametrize(("cut", "message"), [(3, "line 6: 1 values"), (5, "line 5: the last student")])
def test_three_line_file_cut_short(load, cut, message):
    with pytest.raises(BadInput, match=message):
        load(fixture("three-line.csv")[:-cut])


def test_the_format_can_be_forced(load):
    text = "Anon Student Id,Problem Name,Step Name,Outcome\ns,P,x,correct\n"
    assert load(text)[1].formats == ["datashop"]
    assert brief(load(text, format="table")[0]) == ["s 0 P P 1"]
    with pytest.raises(BadInput, match="not in the format moodle"):
        load(text, format="moodle")
    with pytest.raises(BadInput, match="The formats are .*moodle"):
        load(text, format="muddle")
