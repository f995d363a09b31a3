"""Each row of expected.csv: an export of a kind that was once misread, and its right result or refusal."""

import csv
import shlex
from pathlib import Path

import pytest

import dkt
from tests.ingest.helpers import FIXTURES, REAL

with Path(__file__).with_name("expected.csv").open(encoding="utf-8") as file:
    CASES = list(csv.DictReader(file))
# What settles each refusal that has a right result behind it.
SETTLED = {
    "logs/prairielearn.csv": "--column max_score=",
    "logs/newest-first.csv": "--column time=Zeitpunkt",
    "moodle/croatian": "--language hr",
}


def read(sources, typed):
    options = {"columns": {}, "where": {}}
    for option, value in zip(*[iter(shlex.split(typed))] * 2, strict=True):
        if option in ("--column", "--where"):
            options["columns" if option == "--column" else "where"] |= dict([value.split("=")])
        else:
            options[option[2:].replace("-", "_")] = FIXTURES / value if option == "--skills" else value
    return dkt.read(
        *(REAL / name[7:] if name.startswith("shared/") else FIXTURES / name for name in sources), **options
    )


@pytest.mark.parametrize("case", CASES, ids=lambda case: case["source"])
def test_expected(case):
    sources, options = case["source"].split(), case["options"]
    if sources[0].startswith("shared/") and not REAL.is_dir():
        pytest.skip("the real exports may not be passed on, and are not here")
    if not case["answers"] or case["source"] in SETTLED:
        with pytest.raises(dkt.BadInput, match=case["or_refused_naming"]):
            read(sources, options)
    if case["answers"]:
        answers = read(sources, f"{options} {SETTLED.get(case['source'], '')}")
        found = answers.attrs["summary"] | {"steps": len(answers[["student", "step"]].drop_duplicates())}
        counts = [name for name in ("answers", "correct", "students", "skills", "items", "steps") if case[name]]
        assert {name: found[name] for name in counts} == {name: int(case[name]) for name in counts}
        if case["first_row"]:
            column, start = case["first_row"].split("=")
            assert str(answers[column].iloc[0]).startswith(start)
