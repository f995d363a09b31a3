"""Time the commands on simulated logs of growing size: `python benchmarks/scale.py 3000 300000 [--set epochs=1]`.

Options other than the sizes and --only go to the commands that train. Memory is the command's own peak.
"""

import argparse
import json
import os
import subprocess
import sys
import tempfile
import time
from pathlib import Path

import numpy as np
import pyarrow as pa
import pyarrow.csv as csv

DKT = str(Path(sys.executable).with_name("dkt"))
BARE = """
import sys, pyarrow.csv, pyarrow.parquet
table = pyarrow.csv.read_csv(sys.argv[1]).sort_by([("user_id", "ascending"), ("order_id", "ascending")])
pyarrow.parquet.write_table(table, sys.argv[2])
"""
API = "import dkt; answers = dkt.read('inbox'); dkt.fit(answers, epochs=1).predict(answers)"


def write_log(count: int, path: Path) -> None:
    """Shuffled rows. At ten million: 100,000 items, 2,000 skills, and one student with 50,000 answers."""
    random = np.random.default_rng(0)
    students, items = max(count // 100, 10), min(max(count // 30, 50), 100_000)
    student = np.where(np.arange(count) < min(count // 6, 50_000), 0, random.integers(1, students, count))
    item = random.integers(items, size=count)
    logit = random.normal(0.6, 1, students)[student] + random.normal(0, 1, items)[item]
    columns = {
        "order_id": random.permutation(count),
        "user_id": student,
        "problem_id": item,
        "skill_id": item % (items // 50 + 1),
        "correct": (random.random(count) < 1 / (1 + np.exp(-logit))).astype(np.int8),
    }
    csv.write_csv(pa.table(columns).take(random.permutation(count)), path)


def timed(label: str, *command: str, folder: Path) -> tuple[float, str]:
    started = time.perf_counter()
    with (folder / "stderr").open("w+") as errors:
        env = os.environ | {"DKT_HOME": str(folder / "home")}
        process = subprocess.Popen(command, stdout=subprocess.PIPE, stderr=errors, cwd=folder, env=env, text=True)
        output = process.stdout.read()
        _, status, usage = os.wait4(process.pid, 0)
        seconds = time.perf_counter() - started
        errors.seek(0)
        fault = f"  FAILED: {errors.read()[-300:]}" if status else ""
    print(f"  {label:<24}{seconds:8.1f} s {usage.ru_maxrss / 2**20:6.2f} GB{fault}", flush=True)
    return seconds, output


def measure(count: int, training: list[str], only: list[str] | None, folder: Path) -> None:
    (folder / "inbox").mkdir()
    # In a process of its own, because a child's peak memory starts from its parent's.
    subprocess.run([sys.executable, __file__, str(count), "--write", folder / "inbox" / "log.csv"], check=True)
    print(f"{count:,} answers, {(folder / 'inbox' / 'log.csv').stat().st_size / 1e6:.1f} MB")
    bare, _ = timed("bare pyarrow", sys.executable, "-c", BARE, "inbox/log.csv", "bare.parquet", folder=folder)
    commands = {
        "inspect": ["inspect", "inbox"],
        "run": ["run", "inbox", *training],
        "run, cached": ["run", "inbox", *training],
        "retrain, model cached": ["retrain", "inbox", *training],
        "retrain, nothing new": ["retrain", "inbox", *training],
        "predict": ["predict", "inbox", "-o", "predictions.csv"],
        "mastery": ["mastery", "inbox", "-o", "mastery.parquet"],
        "mastery, only practised": ["mastery", "inbox", "-o", "mastery.parquet", "--only-practised"],
        "class report": ["mastery", "inbox", "-o", "class.html"],
        "items": ["items", "inbox", "-o", "items.csv"],
        "skills": ["skills", "inbox", "-o", "skills.csv"],
        "load": ["load", "inbox"],
        "compare pfa": ["compare", "inbox", "--model", "pfa"],
        "tune pfa, 2 trials": ["tune", "inbox", "--model", "pfa", "--trials", "2"],
        "promote": ["promote", "1"],
        "schedule": ["schedule", "maths", "inbox"],
        "status": ["status"],
        "forget": ["forget", "7"],
        "prune": ["prune", "--days", "0"],
    }
    for label in only or [*commands, "Python API"]:
        if label == "Python API":
            timed(label, sys.executable, "-c", API, folder=folder)
            continue
        _, output = timed(label, DKT, *commands[label], "--json", folder=folder)
        if label == "run" and output:
            stages = {name: stage["seconds"] for name, stage in json.loads(output)["stages"].items()}
            to_parquet = stages["read"] + stages["clean"] + stages["split"]
            print(
                f"    {stages}\n    file to split Parquet: {to_parquet:.1f} s, {to_parquet / bare:.1f} x bare pyarrow"
            )


if __name__ == "__main__":
    parser = argparse.ArgumentParser(description=__doc__, allow_abbrev=False)
    parser.add_argument("sizes", type=int, nargs="+")
    parser.add_argument("--only", action="append", metavar="LABEL", help="time only this row. Repeats")
    parser.add_argument("--write", type=Path, help="only write the log, to this file")
    arguments, training = parser.parse_known_args()
    for size in arguments.sizes:
        if arguments.write:
            write_log(size, arguments.write)
            continue
        with tempfile.TemporaryDirectory() as scratch:
            measure(size, training, arguments.only, Path(scratch))
