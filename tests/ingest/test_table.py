"""Plain tables, as people and programs save them."""

import gzip
import io
import json
import subprocess
import sys
import zipfile
from datetime import datetime
from uuid import UUID

import openpyxl
import pandas as pd
import pyarrow as pa
import pyarrow.parquet as pq
import pytest
from pydantic import ValidationError

from dkt.answers import skill_names
from dkt.errors import BadInput
from dkt.ingest import read_frame
from dkt.ingest.clean import clean
from dkt.ingest.options import ReadOptions
from tests.ingest.helpers import brief, core

HEADER = ["Student ID", "Skill", "Score", "Timestamp"]
ROWS = [["Zoé", 10, 1.0, datetime(2026, 9, 24, 10, 15)], ["Zoé", "Géo", 0.5, datetime(2026, 9, 3, 9)]]
ROWS += [["007", 10, 1.0, datetime(2026, 9, 25, 11, 40)]]
TEXT = "".join(",".join(map(str, row)) + "\n" for row in [HEADER, *ROWS])
FRAME = pd.DataFrame(ROWS, columns=HEADER)


def workbook(**sheets):
    book, data = openpyxl.Workbook(), io.BytesIO()
    for title, rows in sheets.items():
        sheet = book.create_sheet(title)
        for row in rows:
            sheet.append(row)
    book.save(data)
    return data.getvalue()


def zipped(packing=zipfile.ZIP_DEFLATED, **members):
    with zipfile.ZipFile(data := io.BytesIO(), "w", packing) as archive:
        for name, content in members.items():
            archive.writestr(name, content)
    return data.getvalue()


SAVED = {
    "byte order mark": "\ufeff" + TEXT,
    "windows-1252": TEXT.encode("cp1252"),
    "utf-16 with tabs": TEXT.replace(",", "\t").replace("\n", "\r\n").encode("utf-16"),
    "old mac lines": TEXT.replace("\n", "\r"),
    "decomposed accents": TEXT.replace("é", "e\u0301", 1),
    "semicolons and decimal commas": TEXT.replace(",", ";").replace(".", ","),
    "title and blank rows": "\nResults, term 1\n\n" + TEXT.replace("\n", "\n,,,\n  \n\n"),
    "spaces": TEXT.replace(",", " , "),
    "words": TEXT.replace("1.0", "TRUE").replace("0.5", "false"),
    "percentages": TEXT.replace("1.0", "100%").replace("0.5", "50 %"),
    "ids as floats": TEXT.replace(",10,", ",10.0,"),
    "header again": TEXT.replace("007", ",".join(HEADER) + "\n007"),
    "gzip": gzip.compress(TEXT.encode()),
    "zip": zipped(**{"README.txt": "About", "__MACOSX/x": "\0", "a/b.gz": gzip.compress(TEXT.encode())}),
    "xlsx": workbook(About=[["Notes"]], Answers=[[], [None, "Results"], *([None, *row] for row in [HEADER, *ROWS])]),
    "parquet": FRAME.astype({"Skill": str, "Student ID": "category"}).to_parquet(),
    "json lines": FRAME.to_json(orient="records", lines=True, date_format="iso"),
    "json list": json.dumps(FRAME.to_dict("records"), default=str, indent=2),
}


@pytest.mark.parametrize("way", SAVED)
def test_however_it_is_saved_the_answers_are_the_same(load, way):
    answers, summary = load(SAVED[way])
    assert brief(answers) == ["007 0 - 10 1", "Zoé 0 - Géo 0", "Zoé 1 - 10 1"]
    assert core(answers).equals(core(load(TEXT)[0]))
    assert summary.rows == 3


def test_a_frame_gives_the_same_answers_as_its_file(load):
    assert clean([read_frame(FRAME, ReadOptions())], ReadOptions())[0].equals(load(TEXT)[0])


@pytest.mark.parametrize("kind", [pd.DataFrame, pa.table])
def test_frames_may_hold_lists_booleans_and_gaps(kind):
    options = ReadOptions(questions=True)
    frame = kind({"user": [1e11, 1e11, None], "skills": [[13, 1], [2], [2]], "correct": [True, None, False]})
    answers, summary = clean([read_frame(frame, options)], options)
    assert brief(answers) == ["100000000000 0 - 1+13 1", "100000000000 1 - 2 None"]
    assert (summary.answers, summary.questions, summary.dropped) == (1, 1, {"no student": 1})


def test_an_accent_far_into_a_windows_file(load):
    text = "user,skill,correct,note\n" + f"a,b,1,{'x' * 1000}\n" * 1500 + "Zoé,b,1,€\n"
    assert load(text.encode("cp1252"))[0]["student"][0].as_py() == "Zoé"


def test_another_encoding_is_read_when_named(load):
    text = "user,skill,correct\nЖеня,b,1\n".encode("cp1251")
    assert brief(load(text, encoding="cp1251")[0]) == ["Женя 0 - b 1"]
    assert any("--encoding" in note for note in load(text)[1].notes)


@pytest.mark.parametrize(
    ("text", "expected", "names"),
    [
        (
            "problem_log_id,skill,problem_id,user_id,sequence_id,start_time,correct,actions,skill_id,problemlogid\n"
            '9,Area,p,u,5,2012-09-28 15:11:27.5,0.25,"one\ntwo",17,9\n'
            "8,,q,u,5,2012-09-28 15:10:27,1.0,,,8\n",
            ["u 0 p 17 0"],
            {"17": "Area"},
        ),
        ("user_id,log_id,sequence_id,correct\nu,10,7014,0.95\nu,9,7014,1\n", ["u 0 - 7014 1", "u 1 - 7014 0"], {}),
        (
            "studentId,action_num,skill,problemId,startTime,endTime,correct\n"
            "8,2,area,p,1096470301,1096470350,1\n8,1,area,p,1096470301,1096470350,0\n8,3,noskill,q,1096470400,,1\n",
            ["8 0 p area 0", "8 1 p area 1"],
            {},
        ),
    ],
    ids=["2012", "2015", "2017"],
)
def test_assistments_layouts(load, text, expected, names):
    answers, _ = load(text)
    assert (brief(answers), skill_names(answers)) == (expected, names)


def test_na_is_a_blank_among_numbered_skills_and_a_name_among_named_ones(load):
    assert load('"","user_id","skill_id","correct"\n"1",5,"1_13",1\n"2",5,NA,1\n')[1].dropped == {"no skill": 1}
    assert brief(load("user,skill,correct\na,K,1\na,NA,1\n")[0]) == ["a 0 - K 1", "a 1 - NA 1"]


@pytest.mark.parametrize(
    ("cell", "skills"),
    [
        *[(cell, ["a", "b c"]) for cell in ("['a', 'b c']", "['a' 'b c']", '["b c","a"]', '{a,"b c"}')],
        *[(cell, ["1", "13"]) for cell in ("[1, 13]", "[ 1.0 13.0]", "{1,13}", "1;13", "13|1")],
        ("['area, volume']", ["area, volume"]),
        *[(name, [name]) for name in ("[Unit 1]", "{1, 2}", "1,13", "[Rule: a; {b}]")],
    ],
)
def test_a_list_of_skills_that_was_printed_into_a_cell(load, cell, skills):
    answers, summary = load(pd.DataFrame({"user": "a", "skills": [cell, "[]"], "correct": 1}).to_csv())
    assert (answers["skills"].to_pylist(), summary.dropped) == ([skills], {"no skill": 1})


def test_a_databases_null_and_a_failed_formula_are_no_ids(load):
    answers, summary = load("user,item,skill,correct\n\\N,p,s,1\n#N/A,p,s,1\na,p,#REF!,1\na,\\N,s,1\n")
    assert (brief(answers), summary.dropped) == (["a 0 - s 1"], {"no student": 2, "no skill": 1})


@pytest.mark.parametrize(
    ("row", "doubt"), [("NULL,s", "for an id"), ("a,nan", "for an id"), ("a,s; t", "~~"), ('a,"area, volume"', None)]
)
def test_ids_that_may_mean_something_else_stay_and_are_pointed_out(load, row, doubt):
    summary = load(f"user,skill,correct,log_id\na,s,1,1\n{row},1,2\n")[1]
    assert summary.answers == 2
    assert [doubt in note for note in summary.notes] == ([True] if doubt else [])


def test_questions_that_may_be_numbered_within_their_quiz_need_a_choice(load):
    text = "user,Quiz ID,question,correct,log_id\na,7,1,1,5\na,8,1,0,6\n"
    with pytest.raises(BadInput, match="--column 'quiz=Quiz ID'"):
        load(text)
    assert load(text, columns={"quiz": "Quiz ID"})[0]["item"].to_pylist() == ["7/1", "8/1"]
    assert load(text, columns={"quiz": ""})[1].items == 1
    assert load(text.replace("7,1", "7,501").replace("8,1", "8,502"))[0]["item"].to_pylist() == ["501", "502"]


def test_an_id_with_a_thousands_separator_is_not_a_smaller_id(load):
    answers, _ = load("user;skill;correct\n12;s;1\n12,000;s;1\n12,00;s;1\n")
    assert answers["student"].to_pylist() == ["12", "12", "12,000"]


def test_parquet_uuids_read_as_they_are_written_elsewhere(load):
    users = pa.array([UUID(int=255).bytes, None], pa.uuid())
    pq.write_table(pa.table({"user": users, "skill": [1, 1], "correct": [1, 1]}), data := io.BytesIO())
    assert brief(load(data.getvalue())[0]) == ["00000000-0000-0000-0000-0000000000ff 0 - 1 1"]


def test_a_sequence_id_beside_items_is_no_skill_unless_named(load):
    text = "user,item,sequence_id,correct\na,p,1,1\n"
    assert brief(load(text)[0]) == ["a 0 p p 1"]
    assert brief(load(text, columns={"skill": "sequence_id"})[0]) == ["a 0 p 1 1"]


def test_rarer_names_for_the_time_and_for_full_marks(load):
    text = "user,skill,score,possible,attempted_on\na,s,1,2,2026-01-02\na,t,1,1,2026-01-01\n"
    assert brief(load(text)[0]) == ["a 0 - t 1", "a 1 - s 0"]


def test_two_columns_for_one_role_need_a_choice(load):
    text = "user,skill,correct,score\na,s,1,0\n"
    with pytest.raises(BadInput, match="correct and score .* --column correct=NAME"):
        load(text)
    assert load(text, columns={"correct": "Score"})[1].correct == 0


def test_a_named_column_may_be_in_only_some_files_but_not_in_none(load):
    files = "who,skill,correct\na,s,1\n", "user,skill,correct\nb,s,1\n"
    assert load(*files, columns={"student": "who"})[1].students == 2
    with pytest.raises(BadInput, match="no export has a column whom"):
        load(files[1], columns={"student": "whom"})


def test_scores_out_of_more_than_one(load):
    text = "user,skill,score\na,s,1\na,s,70\na,s,100\n"
    with pytest.raises(BadInput, match="line 3, column score: '70' .* --max-score"):
        load(text)
    assert load(text, max_score=100)[1].correct == 1
    assert load(text, max_score=100, pass_mark=0.7)[1].correct == 2
    assert load("user,skill,score,max score\na,s,1,5\na,s,2,2\n")[0]["correct"].to_pylist() == [0, 1]


def test_a_split_column_is_used_only_when_named(load):
    text = "user,skill,correct,split\na,s,1,Train\nb,s,1,val\nc,s,1,TEST\n"
    assert "split" not in load(text)[0].column_names
    assert load(text, columns={"split": "split"})[0]["split"].to_pylist() == ["train", "validation", "test"]


@pytest.mark.parametrize(
    ("text", "message"),
    [
        ("", "is empty"),
        ("user,skill,correct\n", "no answers"),
        ("user,skill,mood\nAda,s,1\n", "no column for the role correct.*user, skill, mood"),
        ("Ada,s,correct\nAda,s,incorrect\n", "no known format"),
        ("user,skill,correct\nAda,s,1\nAda,s", "line 3: 2 cells"),
        ('user,correct,skill\nAda,1,s\nAda,1,"s', "line 3: a quote"),
        ('user,skill,correct,note\nAda,s,1,"a\nAda,s,1,b\nAda,s,0,"c\nAda,s,0,d\n', "line 2: a quote"),
        ('title\n\nuser,skill,correct\nAda,"s\nt",1\n,,\n\nAda,s,2\n', "line 8, column correct"),
        ("user,skill,correct\n1.23457E+11,s,1\n", "line 2, column user: a spreadsheet has rounded"),
        ("user,skill,correct,time\nAda,s,1,35\nAda,s,1,12\n", "line 3, column time: .* how long answers took"),
        ("user,skill,correct,time\nAda,s,1,3500\nAda,s,1,1200\nAda,s,1,50000000\n", "line 3.* how long answers took"),
        ("user,skill,correct\n1,s,Ada@example.org\n", "line 2, column correct: an email address is"),
        ("Student:,Ada,Score:,8\nquestion,result\np,1\n", "role student.* question, result"),
        ('{"user": {"id": 1, "name": "Ada"}, "skill": 1, "correct": 1}', r"got `object` - at `\$.user`"),
        ('{"user": "Ada", "skill": 1, "correct": 1}\n\n{"user": "Ada", "sk', "line 3: this is not valid JSON"),
        ('[\n{"user": "Ada", "skill": 1, "correct": 1},\n{"user": Ada}\n]', "line 3: this is not valid JSON"),
        ('{"user": "Ada", "skill": 1, "correct": 1}\n\n{"user": "Ada", "correct": 9}', "line 3, column correct"),
        (workbook(Marks=[[], ["user", "skill", "correct"], ["Ada", 1, 9]]), "sheet Marks, row 3, column correct"),
        (gzip.compress(TEXT.encode())[:-12], "damaged or unfinished"),
        (zipped(zipfile.ZIP_ZSTANDARD, one=TEXT).replace(b"\x28\xb5\x2f\xfd", b"none"), "damaged or unfinished"),
        (zipped(one=TEXT, two="user,skill,correct\nAda,s,9\n"), "1.csv/two, line 2"),
        (SAVED["parquet"][:-20], "damaged or unfinished"),
        (TEXT.encode("utf-16-le"), "--encoding"),
    ],
    ids=lambda value: value if isinstance(value, str) and "\n" not in value else "",
)
def test_refusals_name_the_cause_and_no_student(load, text, message):
    with pytest.raises(BadInput, match=message) as refusal:
        load(text)
    assert "Ada" not in str(refusal.value)


def test_quote_marks_that_swallow_nothing_are_let_be(load):
    assert load('user,skill,correct,note\na,s,1,5" long\na,s,0,"so" to say\n')[1].answers == 2


@pytest.mark.parametrize(
    "options",
    [{"columns": {"pupil": "x"}}, {"columns": {"student": ""}}, {"timezone": "Mars"}, {"encoding": "hex"}, {"x": 1}],
)
def test_bad_options_are_refused(options):
    with pytest.raises(ValidationError):
        ReadOptions(**options)


def test_the_options_load_without_arrow():
    code = "import sys, dkt.ingest.options; sys.exit('pyarrow' in sys.modules)"
    assert subprocess.run([sys.executable, "-c", code]).returncode == 0
