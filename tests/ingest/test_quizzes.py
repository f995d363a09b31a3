"""Reports with a row per attempt, and which quiz each is of."""

import pytest

from dkt.answers import conventions, labels, student_groups
from dkt.errors import BadInput
from dkt.files.tables import write_table
from dkt.ingest import read, skills_template
from dkt.ingest.clean import clean
from dkt.ingest.options import ReadOptions
from tests.ingest.helpers import FIXTURES, brief, cleaned, fixture
from tests.ingest.test_formats import WEEK_1, WEEK_2, moodle
from tests.ingest.test_table import workbook

SPRING = [("x", 20, "1.00", "-"), ("y", 21, "0.00", "1.00")]
MATRIX = "Student,Q1,Q2,Q3\nann,1,0,1\nbob,0,0,1\ncy,1,1,\n"
RESULTS = [1, 0, 1, 0, 0, 1, 1, 1]


@pytest.fixture
def folder(tmp_path):
    def load(files, **options):
        for name, text in files.items():
            (tmp_path / name).write_text(text)
        return cleaned(*(tmp_path / name for name in files), **options)

    return load


def items(result):
    return sorted(set(result[0]["item"].to_pylist()))


@pytest.mark.parametrize(
    "text",
    [
        "Student,Q1,Q2,Q3,Total\nann,1,0,1,2\nbob,0,0,1,1\ncy,1,1,,2\nAverage,0.67,0.33,1,1.67\n",
        "Week 1,,,,\n,,,,\nName,ID,1,2,3\nAnn,11,1,0,1\nBob,12,0,0,1\nCy,13,1,1,\n",
        "Name,Adding,Taking away,Halving,Score,Comment\nann,1,0,1,2,good\nbob,0,0,1,1,\ncy,1,1,,2,ill\n",
        ",Item 1,Item 2,Item 3\nann,TRUE,FALSE,TRUE\nbob,FALSE,FALSE,TRUE\ncy,TRUE,TRUE,\n",
        "Student,Q1 /2,Q2 (3 pts),Q3 /1\nann,2,1,1\nbob,1,0,1\ncy,2,3,\n",
        "Student,Q1,Q2,Q3\nPoints possible,2,3,1\nann,2,1,1\nbob,1,0,1\ncy,2,3,\n",
        "Student,Percentages,Markets,Ratios\nMax,1,0,1\nbob,0,0,1\ncy,1,1,\n",
        "Q1,Q2,Q3\n1,0,1\n0,0,1\n1,1,\n",
        "Name,1a,1b,2\nann,✓,✗,✓\nbob,✗,✗,✓\ncy,✓,✓,abs\n",
        "Student,Q1,Q2,Q3,Correct\nann,1,0,1,2\nbob,0,0,1,1\ncy,1,1,-1,2\n",
        "Student,Sums,Total area?,Ratios,Avg\nann,1,0,1,0.67\nbob,0,0,1,0.33\ncy,1,1,skipped,1\n",
        "Name;Brüche;Winkel;Terme;Gesamt\nann;1;0;1;2\nbob;0;0;1;1\ncy;1;1;;2\nDurchschnitt;0,7;0,3;1;1,7\n",
        '"","V1","V2","V3"\n"1",1,0,1\n"2",0,0,1\n"3",1,1,NA\n',
        "ann,1,0,1\nbob,0,0,1\ncy,1,1,\n",
        "101,1,0,1,2\n102,0,0,1,1\n103,1,1,,2\n",
        "1,0,1\n0,0,1\n1,1,\n",
        "1,0,1,2\n0,0,1,1\n1,1,,2\n",
        ",0,1,2\n0,1,0,1\n1,0,0,1\n2,1,1,\n",
        "0,1,2\n1,0,1\n0,0,1\n1,1,\n",
        "Student,Q1 [2],Q2 [3 marks],Q3 [1]\nann,2,1,1\nbob,1,0,1\ncy,2,3,\n",
        "Student,Q1,Q2,Q3\nTotal marks available,2,3,1\nann,2,1,1\nbob,1,0,1\ncy,2,3,\n",
        "Student,1a,1b,1,2\nann,1,0,1,1\nbob,0,0,0,1\ncy,1,1,1,\n",
        "Student,Year 7,Q1,Q2,Q3,Part 1\nann,1,1,0,1,1\nbob,0,0,0,1,0\ncy,1,1,1,,1\n",
        "Student,Q1,Q1_time,Q2,Q2_time,Q3,Q3_time\nann,1,9,0,8,1,7\nbob,0,9,0,8,1,7\ncy,1,9,1,8,,\n",
        "Student,Gender,Sums,Angles,Ratios,Passed\nann,1,1,0,1,yes\nbob,0,0,0,1,no\ncy,0,1,1,,yes\n",
        *(f"{MATRIX}{row},1,1,1\n" for row in ("Answer key", "Item difficulty", "Number correct", "Std. dev.")),
        MATRIX + "Key,A,C,B\n",
        MATRIX.replace("\nann", "\nTopic,sums,sums,ratios\nann"),
        "Name,ID,Q1,Q2,Q3\nKey,0,1,1,1\nann,1,1,0,1\nbob,2,0,0,1\ncy,3,1,1,\nAverage,2,0.67,0.33,1\n",
        "Class,Name,Q1,Q2,Q3\n,Max points,2,1,1\nA,ann,2,0,1\nA,bob,0,0,1\nA,cy,2,1,\n,Average,0.67,0.33,1\n",
        "Last name,First name,Q1,Q2,Q3\nKey,Ann,1,0,1\nMarks,Bob,0,0,1\nMean,Cy,1,1,\nMean,,0.67,0.33,1\n",
        workbook(Marks=[["Quiz"], ["Student", 1, 2, 3], ["ann", 1, 0, 1], ["bob", 0, 0, 1], ["cy", 1, 1]]),
    ],
    ids=range(35),
)
def test_a_matrix_with_or_without_ids_titles_and_totals(load, text):
    answers, summary = load(text)
    assert (summary.answers, summary.correct, summary.students, summary.items) == (8, 5, 3, 3)
    assert set(answers["step"].to_pylist()) == {0}


def test_a_matrix_keeps_namesakes_apart_by_their_ids_and_says_what_it_left_out(load):
    answers, summary = load("Student,ID,Q1,Q2,Q3,Bonus\nAnn,1,1,0,1,1\nAnn,2,0,0,1,0\n")
    assert labels(answers, "student_names") == {"1": "Ann", "2": "Ann"}
    assert summary.notes[0].endswith("were left out: 6.")


def test_a_matrix_of_marks_needs_full_marks_and_its_blanks_can_be_wrong(load):
    text = MATRIX.replace(",1", ",5")
    with pytest.raises(BadInput, match="line 2.* '5' is not a score from 0 to 1.* --max-score"):
        load(text)
    assert load(text, max_score=5)[0]["correct"].to_pylist() == RESULTS
    assert load(MATRIX, blanks="wrong")[0]["correct"].to_pylist() == [*RESULTS, 0]


@pytest.mark.parametrize(
    ("text", "message"),
    [
        (MATRIX.replace("bob,0,0", "bob,0,maybe"), "line 3, column 3: 'maybe'"),
        ("Student,Q1,Q2\nAnn,1,0\nAnn,0,0\n", "share a name"),
        (
            "Student,SIS User ID,Quiz 1 (7),Current Score\nPoints Possible,,9,(read only)\nAnn,1,5,55\n",
            "for each question",
        ),
        ("P. 2 /1.00,P. 1 /1.00,Nota/2.00,Correo\n0,1,1,a@x.org\n0,0,0,b@x.org\n", "for each question"),
        ("Question,Ann Lee,Bob Roy\nQ1,1,0\nQ2,0,1\n", "a row for each student"),
        (",Ann Lee,Bob Roy\nQ1,1,0\nQ2,0,1\n", "a row for each student"),
        ("Student,Q1,Q2,Q3\nann,A,C,B\nbob,A,D,B\n", "a column of marks for each question"),
        ("Student,Essay,Midterm\nann,71,64\nbob,55,80\n", "a column of marks for each question"),
        ("Timestamp,Email,Score,Is 7 prime?,Is 9?\n2026-03-03,a@x.org,1 / 2,True,True\n", "a column of marks"),
        ("Who,When,Said,Got,Then\nAnn,today,4,1,5\nBob,today,4,1,5\n", "a column of marks"),
        (MATRIX.replace("ann,1", "ann,about 1"), "line 2, column 2: 'about 1'"),
        ("Student,Q1,Q2,Q3\nKey,T,F,T\nAnn,T,F,T\nBob,F,F,T\n", "its cells are responses"),
        ("Name,SID,HW1,HW1 - Max Points,HW2,HW2 - Max Points\nAnn,1,1,1,0,1\nBob,2,1,1,1,1\n", "for each question"),
    ],
    ids=range(13),
)
def test_what_is_no_matrix_is_refused_and_no_name_gets_into_a_log(load, text, message):
    with pytest.raises(BadInput, match=message) as refusal:
        load(text)
    refusal.value.hide_cell()
    assert "Ann" not in str(refusal.value)


def test_matrices_of_two_quizzes_differ_and_a_grown_copy_counts_once(folder):
    other = "Student,Q1,Q2,Q3\nann,0,0,1\nbob,1,0,1\ncy,0,1,1\n"
    assert items(folder({"a.csv": MATRIX, "b.csv": other}))[2:4] == ["a/Q3", "b/Q1"]
    grown = "Student,Q1,Q2,Q3,Q4\nann,1,0,1,1\nbob,0,0,1,0\ncy,1,1,,0\ndi,0,0,0,1\n"
    summary = folder({"a.csv": MATRIX, "b.csv": grown})[1]
    assert (summary.answers, summary.items) == (15, 4)
    assert folder({"a.csv": "1,0,1\n0,0,1\n", "b.csv": "1,0,1\n0,0,1\n1,1,0\n"})[1].students == 3


def test_canvas_new_quizzes_takes_the_best_marks_for_full_marks_if_they_add_up(load):
    text = fixture("wide/canvas-new-quizzes.csv")
    weighted = text.replace("902,choice,a,1.0", "902,choice,a,3.0").replace(",0,3,", ",0,5,")
    assert load(weighted)[1].readings[0]["full_marks"] == {"901": 1, "902": 3, "903": 1}
    with pytest.raises(BadInput, match="fall short.* --accept best-is-full"):
        load(weighted.replace("a,3.0", "a,1.5"))
    assert load(text.replace("902,choice,a,1.0", "902,choice,a,0.5"))[1].correct == 2


def test_forms_leave_out_fields_and_essays_that_wait_and_count_blanks_as_wrong(load):
    header = "Horodateur,Score total,Nom,Nom [Score],Nom [Commentaires],Why?,Why? [Score],Why? [Commentaires]\n"
    rows = [("ann", "So", "2.00 / 2"), ("bob", "", "-- / 2"), ("cy", "Well", "-- / 2")]
    text = header + "".join(
        f"2026/03/03 2:30:00 PM UTC+1,,{name},-- / 0,,{said},{score},\n" for name, said, score in rows
    )
    with pytest.raises(BadInput, match="--column student=NAME"):
        load(text)
    answers, summary = load(text, columns={"student": "Nom"})
    assert brief(answers) == ["ann 0 Why? Why? 1", "bob 0 Why? Why? 0"]
    assert summary.dropped == {"question with no points": 3, "no result": 1}


def test_an_anonymous_microsoft_form_is_refused(load):
    with pytest.raises(BadInput, match="anonymous"):
        load(
            fixture("wide/ms-forms.csv")
            .replace("s0@x.org,S", "anonymous,")
            .replace("s1@x.org,S", "anonymous,")
            .replace("s2@x.org,S", "anonymous,")
        )


def test_blackboard_manual_scores_blanks_and_second_attempts(load):
    text = fixture("logs/blackboard-long.csv").partition("s1,")[0].replace("2+2?,4,2,0,", "2+2?,4,2,0,2")
    text += "s0,L,F,F L,Question ID 1,3+3?,<Unanswered>,2,,\ns0,L,F,F L,Question ID 2,2+2?,words,2,,\n"
    assert brief(load(text)[0]) == ["s0 0 2+2? 2+2? 1", "s0 0 3+3? 3+3? 1", "s0 1 3+3? 3+3? 0"]


@pytest.mark.parametrize(("blanks", "results"), [(None, [1, 0, 0, 1]), ("drop", [1, 0, 1])])
def test_a_blank_in_a_finished_attempt(load, blanks, results):
    assert load(moodle(*SPRING), blanks=blanks)[0]["correct"].to_pylist() == results
    canvas = fixture("canvas-student-analysis.csv").replace(",4,0.0,", ",,0.0,")
    assert load(canvas, blanks=blanks)[1].answers == (4 if blanks else 5)


@pytest.mark.parametrize(
    ("one", "two", "name"),
    [
        ("MATH-F26-Week 1", "MATH-S27-Week 1", "MATH-Week 1"),
        ("BIO101-A-Quiz-2", "BIO101-B-Quiz-2", "BIO101-Quiz-2"),
        ("CHEM-101-Fall 2026-Unit 1 - Test", "CHEM-101-Spring 2027-Unit 1 - Test", "CHEM-101-Unit 1 - Test"),
        ("Maths 2025-Sums", "Maths 2026-Sums", "Maths-Sums"),
        ("CS1_FA26-001-Loops", "CS1_SP27-002-Loops", "CS1-Loops"),
        ("BIO-2026FA-Cells", "BIO-2027SP-Cells", "BIO-Cells"),
        ("BIO_26_27-Cells", "BIO-2027S1-Cells", "BIO-Cells"),
        ("MATH-F26-Week 1", "MATH-F26-Week 2", None),
        ("MATH-F26-Quiz 1", "BIO-F26-Quiz 1", None),
        ("MATH-101-Quiz", "MATH-102-Quiz", None),
        ("MATH-F26-Unit 1-Test", "MATH-F26-Unit 2-Test", None),
    ],
)
def test_a_moodle_downloads_name_says_which_quiz_it_is_of(folder, one, two, name):
    found = items(folder({f"{one}-grades.csv": moodle(*WEEK_2), f"{two}-grades (1).csv": moodle(*SPRING)}))
    assert found == [f"{name}/Q1", f"{name}/Q2"] if name else len(found) == 4


def test_names_that_only_seem_to_differ_in_the_term_are_of_two_quizzes_if_the_class_is_one(folder):
    later = [(name, day + 14, *marks) for name, day, *marks in WEEK_2]
    assert folder({"M-1-Test-grades.csv": moodle(*WEEK_2), "M-A-Test-grades.csv": moodle(*later)})[1].items == 4
    assert folder({"M-01-Test-grades.csv": moodle(*WEEK_2), "M-02-Test-grades.csv": moodle(*later)})[1].items == 4


def test_reports_that_may_be_of_two_groups_are_not_silently_two_quizzes(load):
    with pytest.raises(BadInput, match="same quiz.* --accept separate-quizzes"):
        load(moodle(*WEEK_2), moodle(*SPRING))
    assert load(moodle(*WEEK_2), moodle(*SPRING), accept=["separate-quizzes"])[1].items == 4
    groups = (moodle(*one).replace("Overall", "Group average,,,,,,,1,1,0\nOverall") for one in (WEEK_2, SPRING))
    assert load(*groups)[1].items == 2


def test_a_quiz_keeps_the_name_that_a_model_or_a_skills_file_knows(folder, tmp_path):
    by_attempt = items(folder({"any.csv": moodle(*WEEK_1)}))
    trained, _ = folder({"M-F26-Sums-grades.csv": moodle(*WEEK_1)})

    def read_for_model(name, kept, known):
        options = ReadOptions().for_model(kept)
        return items(clean([read(tmp_path / name, options)], options, known))

    assert read_for_model("any.csv", conventions(trained), {"M-Sums/Q1"}) == ["M-Sums/Q1", "M-Sums/Q2"]
    assert read_for_model("M-F26-Sums-grades.csv", {}, set(by_attempt)) == by_attempt
    (skills := tmp_path / "skills.csv").write_text(f"item,skill\n{by_attempt[0]},sums\n")
    assert cleaned(tmp_path / "M-F26-Sums-grades.csv", skills=skills)[0]["skills"][0].as_py() == ["sums"]


def test_a_datashop_item_keeps_the_name_that_a_skills_file_knows(load, tmp_path):
    (skills := tmp_path / "skills.csv").write_text("item,skill\nP1 / x,known\n")
    assert brief(load(fixture("logs/datashop-units.txt").rpartition("2\ta")[0], skills=skills)[0]) == [
        "a 0 P1 / x known 1"
    ]


def test_a_stale_skills_file_loses_nothing_and_can_be_brought_up_to_date(folder, tmp_path):
    (skills := tmp_path / "skills.csv").write_text("item,skill\nM-Sums/Q1,adding\nM-Sums/Q2,signs\nM-Gone/Q1,old\n")
    files = {"M-F26-Sums-grades.csv": moodle(*WEEK_2), "M-F26-Halves-grades.csv": moodle(*SPRING)}
    answers, summary = folder(files, skills=skills)
    assert (summary.answers, answers["skills"][-1].as_py()) == (12, ["M-Halves"])
    assert any("lacks 2 of the items" in note for note in summary.notes)
    table = skills_template(answers)
    assert [tuple(row.values()) for row in table.to_pylist()] == [
        ("M-Gone/Q1", "old", None, None),
        ("M-Halves/Q1", None, "M-Halves", "Q. 1"),
        ("M-Halves/Q2", None, "M-Halves", "Q. 2"),
        ("M-Sums/Q1", "adding", "M-Sums", "Q. 1"),
        ("M-Sums/Q2", "signs", "M-Sums", "Q. 2"),
    ]
    write_table(table, skills)
    assert folder(files, skills=skills)[0].equals(answers)


@pytest.mark.parametrize(
    ("name", "student", "called", "groups", "text"),
    [
        ("canvas-student-analysis.csv", "11", "Student One", ["A"], "Pick the prime"),
        ("wide/canvas-new-quizzes.csv", "100", "S0", ["A"], "3+3?"),
        ("canvas-outcomes.csv", "11", "One, Student", None, None),
        ("moodle-german.csv", "s1@example.org", "Eins Muster", None, "F 1"),
        ("wide/gradescope.csv", "a@example.org", "A One", None, "1: Limits"),
        ("wide/ms-forms.csv", "s0@x.org", "S", None, "2+2?"),
        ("logs/blackboard-long.csv", "s0", "F L", None, "2+2?"),
        ("logs/brightspace.csv", "s0", "F L", None, "text 0"),
    ],
)
def test_names_groups_and_labels_travel_beside_the_table(name, student, called, groups, text):
    answers, summary = cleaned(FIXTURES / name)
    assert (labels(answers, "student_names")[student], student_groups(answers).get(student)) == (called, groups)
    assert not text or text in labels(answers, "item_texts").values()
    assert labels(answers, "item_quizzes").keys() == set(answers["item"].to_pylist())
    assert f'"{called}"' not in f"{conventions(answers)}{summary.model_dump()}".replace("'", '"')


def test_gradescope_may_end_the_row_of_a_missing_submission_early(load):
    text = fixture("wide/gradescope.csv")
    (answers, summary), expected = load(text.replace("Missing,,,,,,,,", "Missing")), load(text)
    assert answers.equals(expected[0]) and summary == expected[1]


def test_google_forms_in_french_with_an_offset_and_a_field_for_the_name(load):
    header = "Horodateur,Score total,Nom,Nom [Score],Nom [Commentaires],2+2,2+2 [Score],2+2 [Commentaires]\n"
    row = "2026/01/22 3:49:23 PM UTC+1,1.00 / 1,Ada,-- / 0,,4,1.00 / 1,\n"
    answers, _ = load(header + row, columns={"student": "Nom"})
    assert brief(answers) == ["Ada 0 2+2 2+2 1"] and answers["time"][0].as_py().hour == 14


def test_brightspace_with_american_times_and_a_row_for_each_blank(load):
    header = fixture("logs/brightspace.csv").partition("\n")[0]
    row = "\n,ada,A,L, 1,8/21/2026 11:46 AM,8/21/2026 11:50 AM,,7,FIB,,Fill in,False,1,Answer for blank # {},x, 2,2"
    assert brief(load(header + row.format(1) + row.format(2))[0]) == ["ada 0 Fill in Fill in 1"]


@pytest.mark.parametrize(
    ("name", "columns", "item"),
    [
        ("google-forms", ", [Score], [Feedback]", "Question 2"),
        ("google-forms", "Untitled Question,Untitled Question [Score],Untitled Question [Feedback]", "Question 2"),
        ("google-forms", "Match [a],Match [Score] [a],Match [Feedback] [a]", "Match [a]"),
        ("google-forms", "Top [Score]?,Top [Score]? [Score],Top [Score]? [Feedback]", "Top [Score]?"),
        ("ms-forms", "Name2,Points - Name,Feedback - Name", "Name2"),
        ("ms-forms", " Why,Points -  Why,Feedback -  Why", "Why"),
        ("ms-forms", "A long title,Points - A lo,Feedback - A", "A long title"),
        ("ms-forms", "Points - lines,Points - Points - lines,Feedback - Points - lines", "Points - lines"),
    ],
)
def test_a_form_loses_no_question_to_its_title(load, name, columns, item):
    header, _, rows = fixture(f"wide/{name}.csv").partition("\n")
    answers, _ = load(f"{header.partition('3+3?')[0]}{columns}\n{rows}")
    assert {(row["item"], row["correct"]) for row in answers.to_pylist()} == {("2+2?", 1), (item, 0)}


def test_a_microsoft_form_may_have_its_feedback_before_its_points(load):
    text = fixture("wide/ms-forms.csv")
    rows = [line.split(",") for line in text.splitlines()]
    moved = "".join(",".join(row[at] for at in [*range(8), 9, 8, 10, 12, 11]) + "\n" for row in rows)
    assert brief(load(moved)[0]) == brief(load(text)[0])


def test_brightspace_keeps_questions_with_one_text_or_none_apart_and_drops_open_attempts(load):
    header = fixture("logs/brightspace.csv").partition("\n")[0]
    questions = [(1, "Which?", 1), (2, "Which?", 0), (3, "", 1)]
    rows = [
        f"\n,{student},A,L,1,2026-03-03 10:00,{end},,{number},MC,,{text},False,1,{option},x,{score},1"
        for student, end in [("ada", "2026-03-03 10:10"), ("bob", "")]
        for number, text, score in questions
        for option in "ab"
    ]
    answers, summary = load(header + "".join(rows))
    assert {row["item"]: row["correct"] for row in answers.to_pylist()} == {
        "Which?": 1,
        "Which? (2)": 0,
        "Question 3": 1,
    }
    assert summary.dropped == {"not a finished attempt": 6}


@pytest.mark.parametrize(("cells", "reason"), [("a,0.0,Not Graded", "no result"), (",,", "question not given")])
def test_canvas_new_quizzes_counts_no_waiting_or_undrawn_question_as_wrong(load, cells, reason):
    text = fixture("wide/canvas-new-quizzes.csv").replace("901,choice,a,0.0,Graded", f"901,choice,{cells}", 1)
    assert load(text)[1].dropped == {reason: 1}
