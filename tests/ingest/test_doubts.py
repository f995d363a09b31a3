"""What stops, what is dropped and counted, and what settles each."""

import io
import zipfile

import openpyxl
import pytest
from openpyxl.styles import Font

from dkt.answers import conventions, labels, student_groups
from dkt.errors import BadInput
from tests.ingest.helpers import brief


def log(header, row, count=12):
    return header + "\n" + "".join(f"s{n % 3},q{n},{row(n)}\n" for n in range(count))


MOSTLY_VIEWS = log("user,item,correct,kind", lambda n: f"{n % 2},try" if n < 4 else ",view")


@pytest.mark.parametrize(
    ("text", "options", "doubt", "settled"),
    [
        (log("user,item,score", lambda n: n % 3 * 0.4), {}, "nothing-correct", {"pass_mark": 0.8}),
        (log("user,item,correct,date", lambda n: f"{n % 2},2026-01-05"), {}, "one-step", {"columns": {"time": ""}}),
        (log("user,item,correct,log_id", lambda n: f"{n % 2},{n % 3}"), {}, "one-step", {"columns": {"order": ""}}),
        (log("user,item,score", lambda n: n % 2), {"max_score": 100}, "two-scales", {"max_score": 1}),
        (log("user,item,score", lambda n: n % 11), {"max_score": 100}, "two-scales", {"max_score": 10}),
        (log("user,item,score", lambda n: [0, 1, 80, 100, 1][n % 5]), {"max_score": 100}, "two-scales",
         {"max_score": 100, "where": {"score": [80, 100]}}),
        (MOSTLY_VIEWS, {}, "mostly-dropped", {"where": {"kind": "try"}}),
    ],
    ids=range(7),
)  # fmt: skip
def test_an_implausible_outcome_stops_until_it_is_settled_or_accepted(load, text, options, doubt, settled):
    with pytest.raises(BadInput, match=f"--accept {doubt}"):
        load(text, **options)
    assert doubt not in str(load(text, **settled)[1].findings)
    assert doubt in str(load(text, **options, accept=[doubt, "nothing-correct"])[1].findings)
    assert load(text, **options, questions=True)[1].answers


def test_two_scales_in_one_file(load):
    text = "user,item,score\n" + "".join(f"s{n},small,{n % 2}\ns{n},large,{100 - n * 10}\n" for n in range(8))
    with pytest.raises(BadInput, match="another scale than 0 to 100"):
        load(text, max_score=100)


@pytest.mark.parametrize("cell", ["-1", "n.a.", "Unknown", "#DIV/0!", "#WERT!", "Err:502", "Not graded", "?"])
def test_one_cell_with_no_result_is_dropped_and_counted(load, cell):
    summary = load(f"user,item,correct\na,p,1\na,q,{cell}\na,r,0\n")[1]
    assert (summary.answers, summary.dropped) == (2, {"no result": 1})
    assert "Rows were dropped: 1 for no result." in summary.notes


def test_minus_one_may_be_how_a_file_says_wrong(load):
    text = log("user,item,correct", lambda n: -1 if n % 3 == n % 2 else 1)
    with pytest.raises(BadInput, match="--blanks wrong"):
        load(text)
    assert [load(text, blanks=blanks)[1].answers for blanks in ("wrong", "drop")] == [12, 8]


def test_where_takes_any_of_a_columns_values_and_all_of_the_columns(load):
    text = "user,item,correct,kind,course\na,p,1,Try,7\na,q,0,hint,7\na,r,0,retry,7.0\na,s,oops,try,8\n"
    answers, summary = load(text, where={"Kind": ["try", "retry"], "course": 7})
    assert (answers["item"].to_pylist(), summary.dropped) == (["p", "r"], {"left out by --where": 2})
    with pytest.raises(BadInput, match="no export has a column term"):
        load(text.replace("oops", "1"), where={"term": "1"})
    with pytest.raises(BadInput, match="4 for left out by --where"):
        load(text, where={"course": "9"})
    assert load("Student,Section,Q1,Q2\na,A,1,0\nb,B,0,0\n", where={"section": "A"})[1].dropped == {
        "left out by --where": 2
    }


def test_a_filter_on_students_is_not_kept(load):
    answers, summary = load(
        "user,SIS ID,item,correct,kind\nada,ada1,p,1,try\n", where={"user": "ada", "SIS ID": "ada1", "kind": "try"}
    )
    assert conventions(answers)["where"] == {"kind": ["try"]}
    assert "ada" not in f"{conventions(answers)} {summary}"


@pytest.mark.parametrize(
    "cell", ["2026-01-05", "05.01.2026 10:00", "5 January 2026", '"Jan 5, 2026 9:00"', "1767607200"]
)
def test_a_column_of_dates_is_never_silently_ignored(load, cell):
    text = f"user,item,correct,saved_at\na,p,1,{cell}\n"
    with pytest.raises(BadInput, match="--column 'time=saved_at'"):
        load(text)
    assert load(text, columns={"time": "saved_at"})[0]["time"][0].as_py().day == 5
    assert load(text, columns={"time": ""})[0]["time"].null_count == 1
    assert "saved_at holds dates" in load(text.replace("\n", ",log_id\n", 1)[:-1] + ",1\n")[1].notes[0]


def test_namesakes_are_told_apart_by_a_column_that_can(load):
    text = "student,email,item,correct\nAnn Lee,a@x.org,p,1\nAnn Lee,b@x.org,p,0\n"
    with pytest.raises(BadInput, match="--column 'student=email'"):
        load(text)
    answers, _ = load(text, columns={"student": "email", "name": "student"})
    assert labels(answers, "student_names") == {"a@x.org": "Ann Lee", "b@x.org": "Ann Lee"}
    assert load(text.replace("b@", "A@"))[1].students == 1


def test_a_tables_names_and_groups_and_a_section_that_is_of_the_book(load):
    answers, _ = load("user,name,class,item,correct\na,Ann,7b,p,1\n", "user,group,item,correct\na,chess,q,1\n")
    assert (labels(answers, "student_names"), student_groups(answers)) == ({"a": "Ann"}, {"a": ["7b", "chess"]})
    assert not student_groups(load(log("user,item,correct,section", lambda n: f"{n % 2},{n}"))[0])


@pytest.mark.parametrize(
    "text", ["user,item,correct\n7,p,1\n7,p,20241234\n", "user,item,correct,timestamp\n7,p,1,20241234\n"]
)
def test_a_number_in_the_wrong_column_is_kept_out_of_logs(load, text):
    with pytest.raises(BadInput, match="20241234") as refusal:
        load(text)
    refusal.value.hide_cell()
    assert "20241234" not in str(refusal.value) and "line" in str(refusal.value)


@pytest.mark.parametrize(("first", "second"), [('"5 cm', '6"'), ('"a', '"b')])
@pytest.mark.parametrize("between", [0, 3])
def test_two_stray_quotes_in_a_large_file_are_found(load, first, second, between):
    row = f"a,{'x' * 200},s,1\n"
    text = "user,note,skill,correct\n" + 'a,"two\nlines",s,1\n' + row * 110_000
    with pytest.raises(BadInput, match="line 110004: a quote"):
        load(text + f"a,{first},s,1\n" + row * between + f"a,{second},s,0\n" + row)


def test_one_windows_byte_in_a_utf8_file_garbles_nothing(load):
    text = "user,skill,correct,note\nZoé,Géo,1,caf".encode() + b"\xe9\nZo\xe9,G\xe9o,0,\n" + "Женя,Géo,1,\n".encode()
    assert brief(load(text)[0]) == ["Zoé 0 - Géo 1", "Zoé 1 - Géo 0", "Женя 0 - Géo 1"]


def test_a_stray_far_cell_is_refused_before_it_is_loaded_and_an_empty_one_is_let_be(load):
    def saved(value):
        book, data = openpyxl.Workbook(), io.BytesIO()
        for row in ["user", "skill", "correct"], ["a", "s", 1]:
            book.active.append(row)
        book.active["CV900000"].value, book.active["CV900000"].font = value, Font(bold=True)
        book.save(data)
        return data.getvalue()

    with pytest.raises(BadInput, match="reaches to CV900000"):
        load(saved("x"))
    assert load(saved(None))[1].answers == 1


@pytest.mark.parametrize("far", [True, False])
def test_a_stray_far_cell_in_opendocument(load, far):
    def row(*texts, before=""):
        cells = (
            f'<table:table-cell office:value-type="string"><text:p>{text}</text:p></table:table-cell>' for text in texts
        )
        return f"<table:table-row>{before}{''.join(cells)}</table:table-row>"

    gap = '<table:table-cell table:number-columns-repeated="100"/>'
    rows = row("user", "skill", "correct") + row("a", "s", 1)
    rows += f'<table:table-row table:number-rows-repeated="900000">{gap}</table:table-row>' + row("x", before=gap) * far
    with zipfile.ZipFile(data := io.BytesIO(), "w") as archive:
        archive.writestr("mimetype", "application/vnd.oasis.opendocument.spreadsheet")
        archive.writestr("META-INF/manifest.xml", "<manifest:manifest/>")
        archive.writestr("content.xml", f'<office:body><table:table table:name="S">{rows}</table:table></office:body>')
    if far:
        with pytest.raises(BadInput, match="stray cell"):
            load(data.getvalue())
    else:
        assert load(data.getvalue())[1].answers == 1


def test_results_that_are_one_or_empty_stop(load):
    table = log("user,item,correct", lambda n: "" if n % 4 == 0 else 1)
    with pytest.raises(BadInput, match="No answer in 1.csv is wrong, and 3 have no result.* --accept nothing-wrong"):
        load(table)
    assert load(table, accept=["nothing-wrong"])[1].answers == 9
    ticks = "Student,Q1,Q2,Q3\nann,1,,1\nbob,1,1,1\ncy,1,1,\n"
    with pytest.raises(BadInput, match="--blanks wrong"):
        load(ticks, log("user,item,correct", lambda n: n % 2))
    assert [load(ticks, blanks=blanks)[1].answers for blanks in ("wrong", "drop")] == [9, 7]


def test_an_answer_key_is_not_taken_for_results(load):
    text = "user,item,answer,correct\n" + "".join(f"s{n // 4},q{n % 4},{n % 3 == 0},{n % 2 == 0}\n" for n in range(24))
    with pytest.raises(BadInput, match="looks like the answer key.* --column 'correct=correct'"):
        load(text)
    assert load(text, columns={"correct": "correct"})[1].answers == 24
    assert load(text.replace("True,True", "True,False", 1))[1].answers == 24


@pytest.mark.parametrize(("role", "header"), [("student", "user,item,correct"), ("item", "item,user,correct")])
def test_ids_that_lost_their_leading_zeros_in_one_file_stop(load, role, header):
    exported, saved_again = f"{header}\n007,a,1\n008,a,0\n", f"{header}\n7,b,1\n8,b,0\n"
    with pytest.raises(BadInput, match=f"{role}s' ids with leading zeros.* --accept leading-zeros"):
        load(exported, saved_again)
    assert load(exported, saved_again, accept=["leading-zeros"])[1].answers == 4
    assert load(exported + "7,a,1\n", saved_again)[1].answers == 5


@pytest.mark.parametrize(
    ("files", "note"),
    [
        (["user,skill,correct\nanonymous,a,1\n"], "taken for an id"),
        (["user,skill,correct\nada,Ratios,1\nada,ratios,0\n"], "only in their capitals"),
        (["user,skill,correct\nada,a,1\n", "email,skill,correct\nada@x.org,a,0\n"], "may count as two"),
    ],
)
def test_ids_that_may_mean_something_else_are_pointed_out(load, files, note):
    assert any(note in one for one in load(*files)[1].notes)
