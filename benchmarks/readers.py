"""Time reading and cleaning each format: `python benchmarks/readers.py [--answers N] [CASE ...]`.

Each case is written once to --folder, and timed in a process of its own so that its peak memory is its own.
"""

import argparse
import gzip
import json
import shutil
import sqlite3
import statistics
import subprocess
import sys
import tempfile
import timeit
import uuid
from collections.abc import Callable
from contextlib import closing
from functools import partial
from pathlib import Path

import numpy as np
import pandas as pd
import pyarrow as pa
import pyarrow.compute as pc
import pyarrow.csv as csv

from dkt.files.tables import write_table
from dkt.ingest import read, read_frame
from dkt.ingest.clean import clean
from dkt.ingest.options import ReadOptions
from dkt.ingest.places import DatabaseUrl

QUESTIONS = 20  # of a quiz
PARTS = 2  # of an Open edX problem


def log(count: int) -> pa.Table:
    """Shuffled answers to 100,000 items of 2,000 skills. One student gives a two-hundredth of them."""
    random = np.random.default_rng(0)
    item = random.integers(100_000, size=count)
    order = random.permutation(count)
    return pa.table(
        {
            "order_id": order,
            "user_id": np.where(random.random(count) < 0.005, 0, random.integers(count // 100, size=count)),
            "problem_id": item,
            "skill_id": item % 2_000,
            "correct": (random.random(count) < 0.65).astype(np.int8),
            "timestamp": pa.array(1_756_000_000 + order * 30_000_000 // count, pa.timestamp("s")),
        }
    )


def write_csv(columns: pa.Table | dict, path: Path, delimiter: str = ",") -> None:
    table = pa.table(columns) if isinstance(columns, dict) else columns
    options = csv.WriteOptions(delimiter=delimiter, quoting_style="none" if delimiter == "\t" else "needed")
    csv.write_csv(table, path, options)


def filled(count: int, text: str) -> pa.Array:
    return pa.repeat(text, count)


def table_csv(count: int, path: Path, without: tuple[str, ...] = ()) -> None:
    write_csv(log(count).drop_columns(list(without)), path)


def table_gzip(count: int, path: Path) -> None:
    table_csv(count, plain := path.with_suffix(".csv"))
    with plain.open("rb") as source, gzip.open(path, "wb", compresslevel=1) as packed:
        shutil.copyfileobj(source, packed)
    plain.unlink()


def table_by_skill(count: int, path: Path) -> None:
    """A row per skill: a fifth of the answers have a second."""
    table = log(count).drop_columns("timestamp")
    second = table[: count // 5]
    write_csv(pa.concat_tables([table, second.set_column(3, "skill_id", pc.divide(second["problem_id"], 50))]), path)


def table_wide(count: int, path: Path) -> None:
    table = log(count)
    for number in range(24):
        table = table.append_column(f"other_{number}", filled(count, "12345.678"))
    write_csv(table.append_column("answer_text", filled(count, 'First line,\nthen a "second".\n' * 5)), path)


def table_spelled(count: int, path: Path) -> None:
    table = log(count)
    write_csv(table.set_column(5, "timestamp", pc.strftime(table["timestamp"], "%m/%d/%Y %I:%M:%S %p")), path, ";")


def table_typed(count: int, path: Path, extension: str) -> None:
    write_table(log(count), named := path.with_suffix(extension))
    named.replace(path)


def table_json(count: int, path: Path) -> None:
    log(count).to_pandas().to_json(path, orient="records", lines=True, date_format="iso")


def marks(count: int) -> list[pa.Array]:
    random = np.random.default_rng(1)
    return [pa.array(["0.00", "1.00"]).take(random.integers(2, size=count)) for _ in range(QUESTIONS)]


def moodle(count: int, path: Path) -> None:
    attempts = log(count)[: count // QUESTIONS]
    when = pc.replace_substring(pc.strftime(attempts["timestamp"], "%d. %B %Y  %H:%M"), "March", "März")
    for english, german in {"January": "Januar", "February": "Februar", "May": "Mai", "June": "Juni"}.items():
        when = pc.replace_substring(when, english, german)
    for english, german in {"July": "Juli", "October": "Oktober", "December": "Dezember"}.items():
        when = pc.replace_substring(when, english, german)
    name = filled(len(when), "Muster")
    email = pc.binary_join_element_wise(attempts["user_id"].cast(pa.string()), "example.org", "@")
    header = ["Nachname", "Vorname", "E-Mail-Adresse", "Status", "Begonnen", "Beendet", "Dauer", "Bewertung/20,00"]
    header += [f"F {number} /1,00" for number in range(1, QUESTIONS + 1)]
    write_csv(pa.table([name, name, email, name, when, when, name, name, *marks(len(when))], names=header), path)


def canvas_quiz(count: int, path: Path) -> None:
    attempts = log(count)[: count // QUESTIONS]
    text = filled(len(attempts), "some text")
    header = ["name", "id", "section", "submitted"]
    columns = [text, attempts["user_id"], text, pc.strftime(attempts["timestamp"], "%Y-%m-%d %H:%M:%S UTC")]
    for number, mark in enumerate(marks(len(attempts))):
        header += [f"{500 + number}: Solve\nthis", "1.0"]
        columns += [text, mark]
    write_csv(pa.table([*columns, text, text, text], names=[*header, "n correct", "n incorrect", "score"]), path)


def quiz(count: int, path: Path, attempt: list[str], question: list[str]) -> None:
    """A row per attempt. `attempt` titles the student and the time, and `question` a question's columns."""
    attempts = log(count)[: count // QUESTIONS]
    size = len(attempts)
    header, columns = list(attempt), [attempts["order_id"], attempts["timestamp"], filled(size, "")][: len(attempt)]
    for number, mark in enumerate(marks(size), 1):
        for title in question:
            name, _, cell = title.format(number).partition("=")  # with no cell, the column has the marks
            header, columns = [*header, name], [*columns, filled(size, cell) if cell else mark]
    write_csv(pa.table(columns, names=header), path)


def brightspace(count: int, path: Path) -> None:
    table = log(count).rename_columns(["Attempt", "Username", "Answer Match", "Q Text", "Score", "Attempt End"])
    write_csv(table.append_column("Out Of", filled(count, "1")), path)


def sqlite(count: int, path: Path) -> None:
    with closing(sqlite3.connect(path)) as connection:
        log(count).to_pandas().to_sql("log", connection, index=False)
    path.with_suffix(".sql").write_text("SELECT * FROM log")


def canvas_outcomes(count: int, path: Path) -> None:
    table = log(count)
    columns = {
        "student id": table["user_id"],
        "assessment id": pc.divide(table["problem_id"], QUESTIONS),
        "assessment type": filled(count, "quiz"),
        "submission date": pc.strftime(table["timestamp"], "%Y-%m-%dT%H:%M:%S-06:00"),
        "learning outcome name": table["skill_id"],
        "learning outcome id": table["skill_id"],
        "attempt": filled(count, "1"),
        "assessment question id": table["problem_id"],
        "learning outcome mastered": table["correct"],
    }
    write_csv(columns | {f"other {number}": filled(count, "some text") for number in range(23)}, path)


def datashop(count: int, path: Path) -> None:
    table = log(count)
    columns = {
        "Anon Student Id": table["user_id"],
        "Problem Name": pc.divide(table["problem_id"], 10),
        "Step Name": table["problem_id"],
        "First Transaction Time": table["timestamp"],
        "First Attempt": pa.array(["incorrect", "correct"]).take(table["correct"]),
        "KC (Default)": table["skill_id"],
    }
    write_csv(columns | {f"Other {number}": filled(count, "some text") for number in range(20)}, path, "\t")


def three_line(count: int, path: Path) -> None:
    with path.open("w") as file:
        for _, rows in log(count).to_pandas().groupby("user_id"):
            file.write(f"{len(rows)}\n{','.join(map(str, rows.skill_id))}\n{','.join(map(str, rows.correct))}\n")


def openedx(count: int, path: Path) -> None:
    with path.open("w") as file:
        for row in log(count)[: count // PARTS].to_pandas().itertuples():
            grade = {"correctness": ["incorrect", "correct"][row.correct], "npoints": None, "queuestate": None}
            grades = {f"problem-{row.skill_id}_{part}_1": grade for part in range(PARTS)}
            event = {"event_type": "problem_check", "event_source": "server", "username": f"user{row.user_id}"}
            event |= {"time": f"{row.timestamp.isoformat()}+00:00", "context": {"agent": "some text " * 100}}
            file.write(json.dumps(event | {"event": {"correct_map": grades, "state": {"correct_map": grades}}}) + "\n")


def xapi(count: int, path: Path) -> None:
    with path.open("w") as file:
        for row in log(count).to_pandas().itertuples():
            statement = {
                "id": str(uuid.UUID(int=row.order_id)),
                "actor": {"account": {"homePage": "https://example.org", "name": str(row.user_id)}},
                "verb": {"id": "http://adlnet.gov/expapi/verbs/answered"},
                "object": {"id": f"https://example.org/question/{row.skill_id}"},
                "result": {"success": bool(row.correct)},
                "context": {"extensions": {"https://example.org/other": "some text " * 70}},
                "timestamp": f"{row.timestamp.isoformat()}Z",
            }
            file.write(json.dumps(statement) + "\n")


CASES: dict[str, Callable[[int, Path], None]] = {
    "csv": table_csv,
    "csv-ids": partial(table_csv, without=("timestamp",)),
    "csv-times": partial(table_csv, without=("order_id",)),
    "csv-gzip": table_gzip,
    "csv-row-per-skill": table_by_skill,
    "csv-wide": table_wide,
    "csv-us-dates": table_spelled,
    "parquet": partial(table_typed, extension=".parquet"),
    "xlsx": partial(table_typed, extension=".xlsx"),
    "json-lines": table_json,
    "moodle": moodle,
    "canvas-quiz": canvas_quiz,
    "canvas-new-quiz": partial(
        quiz, attempt=["ID", "Submitted"], question=["ItemID={}", "ItemType=choice", "Solve=x", "EarnedPoints"]
    ),
    "forms": partial(quiz, attempt=["Email", "Completion time"], question=["Solve {}=x", "Points - Solve {}"]),
    "blackboard": partial(
        quiz,
        attempt=["Username"],
        question=[
            "Question {0}=Solve {0}",
            "Answer {}=x",
            "Possible Points {}=1",
            "Auto Score {}",
            "Manual Score {}=-",
        ],
    ),
    "brightspace": brightspace,
    "gradescope": partial(quiz, attempt=["SID", "Submission Time", "Total Score"], question=["{}: Solve (1.0 pts)"]),
    "matrix": partial(quiz, attempt=["Student"], question=["Q{}"]),
    "sqlite": sqlite,
    "canvas-outcomes": canvas_outcomes,
    "datashop": datashop,
    "three-line": three_line,
    "openedx": openedx,
    "xapi": xapi,
}


def measure(path: Path) -> str:
    query = path.with_suffix(".sql")
    if query.exists():
        export = read(DatabaseUrl(f"sqlite:///{path}"), ReadOptions(query=query))
    else:
        export = read(path, ReadOptions())
    _, summary = clean([export], ReadOptions())
    peak = next(line for line in Path("/proc/self/status").read_text().splitlines() if line.startswith("VmHWM"))
    return f"{summary.answers:>11,} answers, peak {int(peak.split()[1]) / 2**20:.2f} GB"


def timed(clone: Path, path: Path) -> tuple[float, str]:
    """The seconds that `measure` takes in a new process, with this clone's code, and what it says."""
    script = "from benchmarks.readers import *; import sys, time; start = time.perf_counter(); "
    script += "said = measure(Path(sys.argv[1])); print(time.perf_counter() - start, said, sep='\\n')"
    lines = subprocess.check_output([sys.executable, "-c", script, path], cwd=clone, text=True).splitlines()
    return float(lines[0]), lines[1]


def measure_request(frame: pd.DataFrame | pa.Table) -> str:
    options = ReadOptions()
    seconds = timeit.repeat(lambda: clean([read_frame(frame, options)], options), number=1, repeat=300)
    return f"200 answers in a {type(frame).__name__}: median {statistics.median(seconds) * 1000:.1f} ms"


def main() -> None:
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("cases", nargs="*", default=[*CASES, "request"], help=", ".join([*CASES, "request"]))
    parser.add_argument("--answers", type=int, default=1_000_000)
    parser.add_argument("--folder", type=Path, default=Path(tempfile.gettempdir()) / "dkt-reader-benchmark")
    parser.add_argument("--runs", type=int, default=3, help="of which the quickest counts")
    parser.add_argument("--against", type=Path, help="another clone, which takes turns with this one")
    arguments = parser.parse_args()
    arguments.folder.mkdir(exist_ok=True)
    clones = [Path(__file__).parents[1], *filter(None, [arguments.against])]
    for case in arguments.cases:
        if case == "request":
            history = log(200).set_column(1, "user_id", filled(200, "ada"))
            print(measure_request(history), measure_request(history.to_pandas()), sep="\n")
            continue
        if not (path := arguments.folder.resolve() / f"{case}-{arguments.answers}").exists():
            CASES[case](arguments.answers, path)
        runs = [[timed(clone, path) for clone in clones] for _ in range(arguments.runs)]
        (seconds, said), *others = map(min, zip(*runs, strict=True))
        ratios = [f"{seconds / other:.2f} times the other clone's" for other, _ in others]
        print(f"{case:18} {path.stat().st_size / 2**20:5.0f} MB {said} {seconds:6.2f} s", *ratios, flush=True)


if __name__ == "__main__":
    main()
