import csv
from datetime import datetime

import openpyxl
import pyarrow as pa
import pyarrow.parquet as pq
import pytest
from hypothesis import given, settings
from hypothesis import strategies as st

from dkt.datasets.simulate import simulate
from dkt.errors import BadInput
from dkt.files.tables import EXCEL_ROWS, check_extension, escape_formulas, unescape_formulas, write_table

AWKWARD = ["007", "NA", "=SUM(A1)", "{=A1}", "https://example.org", "<r>bold</r>", "-5", 'Zoé, "the"\nsecond']


def csv_rows(path):
    with path.open(newline="", encoding="utf-8") as file:
        return list(csv.DictReader(file))


def test_parquet_keeps_every_type(tmp_path):
    answers = simulate(students=3)
    write_table(answers, tmp_path / "new" / "answers.parquet")
    assert pq.read_table(tmp_path / "new" / "answers.parquet").equals(answers)


def test_csv_joins_lists_and_disarms_formulas(tmp_path):
    table = pa.table(
        {
            "student": pa.array(["=1+1", "-5", "@a", "\tb", "+1e3", "-1+2", "007"]).dictionary_encode(),
            "skills": [["=a", "b"], ["c"], ["c"], ["c"], ["c"], ["c"], ["c"]],
            "score": [-1.5, None, 0, 0, 0, 0, 0],
        }
    )
    write_table(table, tmp_path / "table.CSV")
    rows = csv_rows(tmp_path / "table.CSV")
    assert [row["student"] for row in rows] == ["'=1+1", "-5", "'@a", "'\tb", "+1e3", "'-1+2", "007"]
    assert [(row["skills"], row["score"]) for row in rows[:2]] == [("'=a~~b", "-1.5"), ("c", "")]


@settings(derandomize=True, database=None, deadline=None)
@given(st.lists(st.none() | st.text("'=+-@\t\r1.eé", max_size=4)))
def test_escaping_can_be_undone(texts):
    assert unescape_formulas(escape_formulas(pa.array(texts, pa.string()))).to_pylist() == texts


def test_other_apostrophes_stay():
    assert unescape_formulas(pa.array(["'t Hooft", "'-5", "'=x"])).to_pylist() == ["'t Hooft", "'-5", "=x"]


def test_xlsx_text_stays_text(tmp_path):
    write_table(pa.table({"student": AWKWARD}), tmp_path / "table.xlsx")
    cells = openpyxl.load_workbook(tmp_path / "table.xlsx").active["A"][1:]
    assert [(cell.value, cell.data_type, cell.hyperlink) for cell in cells] == [(text, "s", None) for text in AWKWARD]


def test_xlsx_keeps_numbers_times_and_blanks(tmp_path):
    time = datetime(2025, 9, 1, 8, 30)
    columns = {"skills": [["a", "b"]], "item": pa.nulls(1, pa.string()), "probability": [0.25], "known": [True]}
    write_table(pa.table(columns | {"time": pa.array([time], pa.timestamp("us", "UTC"))}), tmp_path / "table.xlsx")
    assert list(openpyxl.load_workbook(tmp_path / "table.xlsx").active.values)[1] == ("a~~b", None, 0.25, True, time)


@pytest.mark.parametrize("column", [pa.nulls(EXCEL_ROWS, pa.int8()), ["x" * 40_000]], ids=["rows", "cell"])
def test_what_excel_cannot_hold_is_refused_and_the_old_file_stays(tmp_path, column):
    path = tmp_path / "table.xlsx"
    path.write_text("old")
    with pytest.raises(BadInput, match="Excel"):
        write_table(pa.table({"column": column}), path)
    assert [file.read_text() for file in tmp_path.iterdir()] == ["old"]


def test_other_extensions_are_refused(tmp_path):
    check_extension(tmp_path / "class.html", also=[".html"])
    with pytest.raises(BadInput, match=r"class\.html.*\.csv, \.parquet or \.xlsx"):
        write_table(pa.table({"a": [1]}), tmp_path / "class.html")
