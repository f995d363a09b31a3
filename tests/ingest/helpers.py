"""Short ways to go from text or files to cleaned answers."""

from pathlib import Path

import numpy as np
import pandas as pd
import pyarrow as pa

from dkt.answers import SCHEMA
from dkt.ingest import read
from dkt.ingest.clean import clean
from dkt.ingest.options import ReadOptions

FIXTURES = Path(__file__).parents[1] / "fixtures"
REAL = Path(__file__).parents[3] / "shared" / "data"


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


def repeated_flips(per, copies, items, ids, seconds, students=40):
    """A log of coin flips, each on several rows: per "skill", per "option", or per cumulative "export".

    `copies` is the least and the most rows, `ids` is None, "shared" or "own", and a flip's rows are `seconds` apart.
    """
    random, count = np.random.default_rng(0), students * 40
    flip = np.arange(count).repeat(
        random.integers(copies[0], copies[1] + 1, 1 if per == "export" else count).clip(2 * (per == "export"))
    )
    frame = pd.DataFrame({"flip": flip, "user": flip // 40, "correct": random.integers(2, size=count)[flip]})
    nth, item = frame.groupby("flip").cumcount(), flip % 40
    frame["skill"] = (item + nth * (per == "skill")) % 11
    if items:
        frame["item"] = item
    if seconds is not None:
        frame["timestamp"] = 1_770_000_000 + 600 * item + seconds * nth
    if per == "export":
        frame = frame.iloc[np.argsort(nth, kind="stable")]
    return frame.assign(log_id=frame["flip"] if ids == "shared" else range(len(frame))) if ids else frame
