"""Short ways to go from text or files to cleaned answers."""

from pathlib import Path

import pyarrow as pa

from dkt.answers import SCHEMA
from dkt.ingest import read
from dkt.ingest.clean import clean
from dkt.ingest.options import ReadOptions

FIXTURES = Path(__file__).parents[1] / "fixtures"


def fixture(name):
    return (FIXTURES / name).read_text(encoding="utf-8")


def cleaned(*paths, **options):
    options = ReadOptions(**options)
    answers, summary = clean([read(path, options) for path in paths], options)
    assert summary.rows == summary.answers + summary.questions + summary.merged + sum(summary.dropped.values())
    assert len(answers) == summary.answers + summary.questions
    return answers, summary


def cleaned_text(folder, *contents, **options):
    """Each content, text or bytes, is one file: 1.csv, 2.csv and so on."""
    paths = [folder / f"{number}.csv" for number in range(1, len(contents) + 1)]
    for path, content in zip(paths, contents, strict=True):
        path.write_bytes(content.encode() if isinstance(content, str) else content)
    return cleaned(*paths, **options)


def core(answers: pa.Table):
    return answers.select(SCHEMA.names)


def brief(answers: pa.Table):
    """A line per answer: student, step, item, skills and result."""
    return [
        f"{row['student']} {row['step']} {row['item'] or '-'} {'+'.join(row['skills'])} {row['correct']}"
        for row in answers.to_pylist()
    ]
