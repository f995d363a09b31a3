"""Time retraining on a file for each student: `python benchmarks/many_files.py 20000 [--model elo]`.

Options other than the count go to `dkt retrain`. Each time is also given as a ratio to a loop that parses the files.
"""

import argparse
import json
import sys
import tempfile
from pathlib import Path

import numpy as np
from scale import DKT, timed

ANSWERS_EACH, ITEMS = 20, 500
BARE = "import pathlib, pyarrow.csv; [pyarrow.csv.read_csv(file) for file in pathlib.Path('inbox').iterdir()]"


def write_students(numbers: range, folder: Path) -> None:
    difficulty = np.random.default_rng(0).normal(0, 1, ITEMS)
    for student in numbers:
        random = np.random.default_rng(student)
        items = random.integers(ITEMS, size=ANSWERS_EACH)
        right = random.random(ANSWERS_EACH) < 1 / (1 + np.exp(difficulty[items] - random.normal(0.6, 1)))
        times = 1_770_000_000 + random.integers(60, 86_400, ANSWERS_EACH).cumsum()
        rows = [
            f"u{student},q{item},{item % 25},{int(one)},{time}\n"
            for item, one, time in zip(items, right, times, strict=True)
        ]
        (folder / f"u{student}.csv").write_text("user_id,question_id,skill_id,correct,timestamp\n" + "".join(rows))


def measure(count: int, training: list[str], folder: Path) -> None:
    (inbox := folder / "inbox").mkdir()
    write_students(range(count), inbox)
    bare, _ = timed("bare pyarrow", sys.executable, "-c", BARE, folder=folder)

    def night(label: str, trains: bool) -> None:
        seconds, output = timed(label, DKT, "retrain", "inbox", *training, "--json", folder=folder)
        assert json.loads(output)["trained"] == trains
        print(f"    {seconds / bare:.1f} x bare pyarrow")

    night("first night", trains=True)
    night("nothing new", trains=False)


if __name__ == "__main__":
    parser = argparse.ArgumentParser(description=__doc__, allow_abbrev=False)
    parser.add_argument("count", type=int)
    arguments, training = parser.parse_known_args()
    with tempfile.TemporaryDirectory() as scratch:
        measure(arguments.count, training, Path(scratch))
