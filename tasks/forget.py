"""Removing students from everything that dkt wrote and still looks after."""

import csv
import itertools
import sys
from collections.abc import Sequence
from contextlib import closing, suppress
from dataclasses import dataclass, field
from pathlib import Path

import pyarrow as pa

from dkt.files import atomic_write, remove
from dkt.files.tables import escape_formulas
from dkt.partitions import Partitions
from dkt.service.log import AnswerLog
from tasks import class_reports
from tasks.cache.prune import prune
from tasks.nightly import nights, seen
from tasks.runtime.home import folder, forgotten, forgotten_file, home, is_locked, lock


@dataclass
class Erased:
    answers: dict[str, int] = field(default_factory=dict)  # by course
    logged: dict[str, int] = field(default_factory=dict)  # answers, by log of the live service
    reports: list[str] = field(default_factory=list)
    scores: list[str] = field(default_factory=list)
    stage_outputs: int = 0
    not_found: list[str] = field(default_factory=list)  # the ids that nothing held, which may be mistyped


def forget(students: Sequence[str], log: str | None = None) -> Erased:
    """Listing them comes first, so that whatever starts meanwhile leaves them out. If interrupted, run it again."""
    with lock("forgotten"):
        forgotten().adding(students).save(forgotten_file())
    _wait_for_flows()

    erased, found = Erased(), _in_cleaned_answers(students)

    def count(totals: dict[str, int], place: str, of_each: list[int]) -> None:
        found.update(itertools.compress(students, of_each))
        if any(of_each):
            totals[place] = sum(of_each)

    for course in sorted(path.name for path in home().glob("retraining/*/")):
        with nights.retraining(course):
            count(erased.answers, course, seen.forget(course, students).tolist())
            erased.reports += class_reports.forget(course, students)
    # All of them, as they are rebuilt when they are needed, and a raw download cannot be edited.
    erased.stage_outputs = prune(0, downloads=True)["outputs"]
    erased.scores = [str(file) for file in sorted(home().glob("scores/*")) if _erase_from_scores(file, students)]
    # Last, so that a database which is down holds up nothing else.
    for url in [*(f"sqlite:///{file}" for file in sorted(home().glob("live/*.db"))), *([log] if log else [])]:
        with closing(AnswerLog(url)) as answers:
            count(erased.logged, answers.shown, [answers.forget(student) for student in students])
    erased.not_found = [student for student in students if student not in found]
    return erased


def let_back(students: Sequence[str]) -> None:
    with lock("forgotten"):
        forgotten().removing(students).save(forgotten_file())


def _wait_for_flows() -> None:
    """One that read the students before they were listed would write them again."""
    while running := [marker.name for marker in folder("running").iterdir() if is_locked(marker.name)]:
        print(f"Waiting for {len(running)} running flows to end.", file=sys.stderr)
        for name in running:
            with lock(name):
                pass


def _in_cleaned_answers(students: Sequence[str]) -> set[str]:
    found: set[str] = set()
    for file in home().glob("stages/clean/[!.]*/answers.parquet"):
        with suppress(OSError, ValueError):  # it is cut, and is about to be deleted
            for part in Partitions.read(file, ["student"]):
                found |= set(part["student"].unique().to_pylist()).intersection(students)
    return found


def _erase_from_scores(file: Path, students: Sequence[str]) -> bool:
    """Whether the file was changed. Other programs read the tables of `dkt-score`, so those keep their other rows."""
    if file.suffix != ".csv":
        remove(file)
        return True
    theirs = set(escape_formulas(pa.array(students, pa.string())).to_pylist())
    with file.open(newline="", encoding="utf-8") as table:
        if not any(row.get("student") in theirs for row in csv.DictReader(table)):
            return False
        table.seek(0)
        rows = csv.reader(table)
        column = (header := next(rows)).index("student")
        with atomic_write(file) as partial, partial.open("w", newline="", encoding="utf-8") as rest:
            kept = (row for row in rows if row[column] not in theirs)
            csv.writer(rest, lineterminator="\n").writerows(itertools.chain([header], kept))
    return True
