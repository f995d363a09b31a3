"""Folders, the limits on input, and the files that dkt writes to be read again."""

import gzip
import io

import numpy as np
import openpyxl
import pytest

from dkt.datasets.simulate import simulate
from dkt.errors import BadInput
from dkt.files.tables import write_table
from dkt.ingest import export_files, limits, skills_template, write_answers
from tests.ingest.helpers import FIXTURES, brief, cleaned

TEXT = b"user,skill,correct\na,s,1\n"


def test_a_folder_gives_all_that_could_be_an_export(tmp_path):
    wanted = ["a/week2.csv", "a/week10.csv", "no-extension", "tracking.log-20260115"]
    others = [".hidden", ".git/config", "~$open.xlsx", "README.md", "big.csv.crdownload", "Thumbs.db", "a/_SUCCESS"]
    for name in wanted + others:
        (tmp_path / name).parent.mkdir(exist_ok=True)
        (tmp_path / name).touch()
    (tmp_path / "a" / "loop").symlink_to(tmp_path)
    assert export_files(tmp_path) == [tmp_path / name for name in wanted]
    assert export_files(tmp_path / ".hidden") == [tmp_path / ".hidden"]
    with pytest.raises(BadInput, match="does not exist"):
        export_files(tmp_path / "absent")


def stray_cell():
    book, data = openpyxl.Workbook(), io.BytesIO()
    book.active["A1"], book.active["XFD1000000"] = "user", " "
    book.save(data)
    return data.getvalue()


@pytest.mark.parametrize(
    ("content", "message"),
    [
        (lambda: gzip.compress(TEXT) + gzip.compress(bytes(limits.MB)) * 101, "unpacks to more than 100 MB"),
        (lambda: gzip.compress(gzip.compress(gzip.compress(gzip.compress(TEXT)))), "more than 3 deep"),
        (lambda: TEXT + b"x" * 2 * limits.LINE_BYTES, "longer than the limit"),
        (lambda: b'{"a": 1}\n{"a": "' + b"x" * limits.LINE_BYTES + b'"}\n', "line 2: a line is longer"),
        (lambda: b'{"a": 1}\n{"a": ' + b"[" * 400_000 + b"]" * 400_000 + b"}", "line 2: the JSON is nested"),
        (lambda: b'{"user": 1, "skill": 1, "correct": 1, "note": ' + b"[" * 5000 + b"]" * 5000 + b"}", "is nested"),
        (lambda: b"[" * 800_000, "the JSON is nested"),
        (lambda: TEXT + b"".join(b"a,%d,1\n" % skill for skill in range(limits.SKILLS)), "an id column was taken"),
        (stray_cell, "reaches to XFD1000000"),
    ],
)
def test_input_past_a_limit_is_refused(load, content, message):
    with pytest.raises(BadInput, match=message):
        load(content())


@pytest.mark.parametrize("extension", ["csv", "parquet", "xlsx"])
@pytest.mark.parametrize("name", ["awkward-ids.csv", "row-per-skill.csv", "canvas-outcomes.csv", "moodle-german.csv"])
def test_written_answers_read_back_the_same(tmp_path, name, extension):
    answers, _ = cleaned(FIXTURES / name)
    scored = answers.append_column("probability", [np.full(len(answers), 0.5)])
    write_answers(scored, path := tmp_path / f"out.{extension}")
    assert cleaned(path)[0].equals(answers)


@pytest.mark.parametrize("options", [{}, {"as_published": True}])
def test_written_answers_keep_steps_that_times_would_not_give(load, tmp_path, options):
    text = "log_id,user,item,correct,timestamp\n3,'=a,1_13,1,2026-01-02\n1,'=a,-x,0,2026-01-01\n2,'=a,-x,0,2026-01-01\n"
    answers, _ = load(text.replace("'", ""), **options)
    assert answers["step"].to_pylist() == [0, 1, 2]
    write_answers(answers, path := tmp_path / "out.csv")
    assert path.read_text().splitlines()[0].replace('"', "") == "student,step,item,skills,correct,time,event_id"
    assert cleaned(path)[0].equals(answers)


def test_answers_that_pandas_saved_read_back_the_same(load):
    answers, _ = cleaned(FIXTURES / "row-per-skill.csv")
    assert load(answers.to_pandas().to_csv())[0].equals(answers)


def test_written_answers_are_not_merged_again(load, tmp_path):
    answers, _ = load("user,item,skill,correct,date\n" + "".join(f"a,p,{skill},1,2026-01-01\n" for skill in "xxy"))
    write_answers(answers, path := tmp_path / "out.csv")
    assert brief(cleaned(path)[0]) == brief(answers) == ["a 0 p x 1", "a 0 p x+y 1"]


def test_simulated_answers_read_back_the_same(tmp_path):
    write_answers(answers := simulate(40), path := tmp_path / "out.csv")
    assert cleaned(path)[0].equals(answers)


def test_the_skills_template_is_blank_where_it_must_be_filled_in(tmp_path):
    blank = skills_template(cleaned(FIXTURES / "canvas-student-analysis.csv")[0])
    assert blank.to_pydict() == {
        "item": ["501", "502"],
        "skill": [None, None],
        "quiz": ["canvas-student-analysis"] * 2,
        "text": ["Solve\n2x = 6", "Pick the prime"],
    }
    answers, _ = cleaned(FIXTURES / "row-per-skill.csv")
    write_table(skills_template(answers), path := tmp_path / "skills.csv")
    assert brief(cleaned(FIXTURES / "row-per-skill.csv", skills=path)[0]) == brief(answers)
