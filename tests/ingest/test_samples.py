"""Each sample export gives its known result."""

from pathlib import Path

import pytest

from dkt.answers import SCHEMA, skill_names
from dkt.errors import BadInput
from dkt.ingest.export import load_exports, save_exports
from dkt.ingest.options import ReadOptions
from dkt.ingest.reader import Reader, read
from dkt.ingest.workspace import Workspace
from tests.ingest.helpers import FIXTURES, REAL, brief, cleaned, core

real = pytest.mark.skipif(not REAL.is_dir(), reason="the real exports may not be passed on, and are not here")

ASSISTMENTS = ["a 0 p1 1+13 0", "a 1 p2 1 1", "a 2 p3 1 1", "b 0 p1 1+13 1"]
DATASHOP = ["Stu_a 0 P1 / 2x=6 divide+simplify 0", "Stu_a 1 P1 / x=3 simplify 1", "Stu_b 0 P1 / 2x=6 divide+simplify 0"]
MADE_UP = {
    "row-per-skill.csv": ASSISTMENTS,
    "joined-skills.csv": ASSISTMENTS,
    "awkward-ids.csv": [
        *["007 0 - solve_for_x 1", "007 1 - solve_for_x 1", "7 0 - Area (r^2), circles 0"],
        *["NA 0 - =SUM(A1) 1", "NA 1 - <b>Ratios</b> 0"],
    ],
    "spreadsheet.csv": ["Noël 0 - Équations 1", "Zoé 0 - Géométrie 0", "Zoé 1 - Équations 1"],
    "canvas-student-analysis.csv": [
        *["11 0 501 501 0", "11 0 502 502 1", "11 1 501 501 1", "11 1 502 502 1", "12 0 501 501 1"]
    ],
    "canvas-outcomes.csv": [
        *["11 0 question-7 21+22 1", "11 0 question-8 21 0", "11 1 assignment-7 31 1", "11 1 assignment-7 32 0"],
        "12 0 question-7 21 1",
    ],
    "datashop-student-step.txt": DATASHOP,
    "datashop-transactions.txt": DATASHOP,
    "openedx.log": [
        *["ada 0 p1_2_1 p1_2_1 1", "ada 0 p1_3_1 p1_3_1 0", "ada 1 p1_2_1 p1_2_1 1", "ada 1 p1_3_1 p1_3_1 0"],
        *["grace 0 p1_2_1 p1_2_1 0", "grace 0 p1_3_1 p1_3_1 1"],
    ],
    "xapi.json": [
        f"ada@example.org {step} https://example.org/{item} https://example.org/{item} {correct}"
        for step, item, correct in [(0, "q1", 1), (0, "q2", 0), (1, "p1_2_1", 1)]
    ],
}
READABLE = [*MADE_UP, "moodle-german.csv", "three-line.csv"]


@pytest.mark.parametrize("name", MADE_UP)
def test_made_up_export(name):
    answers, _ = cleaned(FIXTURES / name)
    assert core(answers).schema.equals(SCHEMA)
    assert brief(answers) == MADE_UP[name]


def test_german_moodle_report():
    answers, summary = cleaned(FIXTURES / "moodle-german.csv")
    assert (summary.answers, summary.correct, summary.students, summary.items) == (4, 2, 2, 2)
    assert str(answers["time"][0]) == "2026-03-03 08:02:00+00:00"


def test_bad_result_is_refused_with_its_place():
    with pytest.raises(BadInput, match="bad-result.csv, line 4, column correct: 'maybe'"):
        cleaned(FIXTURES / "bad-result.csv")


@pytest.mark.parametrize("name", READABLE)
def test_a_renamed_copy_counts_once(name, tmp_path):
    copy = tmp_path / "another name.dat"
    copy.write_bytes((FIXTURES / name).read_bytes())
    assert cleaned(FIXTURES / name, copy)[0].equals(cleaned(FIXTURES / name)[0])


def test_an_export_of_every_format_survives_being_saved(tmp_path):
    reader = Reader(ReadOptions(), Workspace(tmp_path))
    save_exports([reader.read(FIXTURES / name) for name in READABLE], tmp_path)

    def content(export):
        return [{**vars(part), "pieces": part.rows.to_pydict()} for part in export.parts]

    for name, loaded in zip(READABLE, load_exports(tmp_path), strict=True):
        assert content(loaded.renamed(Path(name).name)) == content(read(FIXTURES / name, ReadOptions()))


@real
@pytest.mark.parametrize(
    ("name", "expected"),
    [
        ("exports/assistments-2009-raw.csv", {"rows": 1887, "dropped": {"no skill": 338}, "answers": 1210}),
        ("exports/assistments-2009-raw.csv", {"correct": 818, "students": 15, "skills": 74}),
        ("exports/assistments-2009-skill-names.csv", {"rows": 24437, "answers": 15882, "correct": 10644}),
        ("exports/assistments-2009-skill-names.csv", {"students": 250, "skills": 100}),
        ("exports/moodle-grades.csv", {"answers": 3789, "correct": 2483, "students": 272}),
        ("exports/datashop-student-step.txt", {"answers": 951, "correct": 660, "students": 7, "skills": 20}),
        ("exports/datashop-transactions.txt", {"answers": 1012, "correct": 703, "students": 7, "skills": 20}),
        ("exports/openedx-tracking.log", {"answers": 108, "correct": 71, "students": 5}),
        ("exports/xapi-moodle-multichoice.json", {"answers": 1, "correct": 1}),
        ("exports/xapi-moodle-truefalse.json", {"answers": 1, "correct": 1}),
        ("exports/xapi-openedx-three-parts.json", {"answers": 3, "correct": 2}),
        ("exports/three-line.csv", {"answers": 117567, "students": 856}),
        ("benchmarks/assist09-original.csv.gz", {"dropped": {"no skill": 66326}, "students": 4163, "skills": 123}),
    ],
)
def test_real_export(name, expected):
    summary = cleaned(REAL / name)[1].model_dump()
    assert {count: summary[count] for count in expected} == expected


@real
@pytest.mark.parametrize("name", ["kdd-cup-unlabelled.txt.gz", "xapi-moodle-essay.json"])
def test_real_export_without_results_is_refused(name):
    with pytest.raises(BadInput, match="no results"):
        cleaned(REAL / "exports" / name)


@real
def test_real_skill_names_are_kept():
    assert skill_names(cleaned(REAL / "exports/assistments-2009-raw.csv")[0])["1"] == "Box and Whisker"


@real
@pytest.mark.parametrize("name", ["assist09-original", "assist09", "assist15", "assist17", "forget-se", "statics"])
@pytest.mark.parametrize("columns", [{}, {"order": "", "time": ""}])
def test_only_the_uncorrected_benchmark_looks_leaky_even_without_ids(name, columns):
    summary = cleaned(REAL / f"benchmarks/{name}.csv.gz", columns=columns)[1]
    assert summary.looks_leaky == (name == "assist09-original")
