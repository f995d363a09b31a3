"""The stage that keeps a class report for each group of a course up to date."""

import math
import re
from collections import Counter
from collections.abc import Callable, Collection, Iterator, Sequence
from dataclasses import dataclass, field
from datetime import UTC, datetime, timedelta
from functools import partial
from pathlib import Path
from typing import TYPE_CHECKING

import pyarrow as pa
import pyarrow.compute as pc

from dkt.answers import labels, student_groups, with_labels
from dkt.errors import BadInput
from dkt.partitions import Partitions
from dkt.progress import with_progress
from dkt.threads import map_in_threads
from tasks.cache import Output, key
from tasks.cache.code import code_digest
from tasks.nightly import seen
from tasks.nightly.course_file import CourseFile
from tasks.runtime.stage import stage
from tasks.store import registry

if TYPE_CHECKING:
    from dkt.tutor.assessment import Assessment

MOST_GROUPS = 500
UNDER_WAY = timedelta(days=30)  # a course has had an answer this lately
NO_GROUP = "no group"
UNSAFE = re.compile(r"[^\w .,()+&'-]")  # in a file's name on some system, as a share may be read from Windows
LONGEST = 100  # bytes of a group's name in a file's


@dataclass
class Written(CourseFile):
    """The pages that dkt last wrote for a course. It replaces and deletes no others."""

    FILE = "reports.json"
    work: str | None = None  # the key of all that they were made from
    pages: dict[str, list[str]] = field(default_factory=dict)  # each page's path, and the `key` of its students

    def delete(self, paths: Collection[str]) -> None:
        for path in paths:
            Path(path).unlink(missing_ok=True)
            del self.pages[path]
        self.work = None
        self.save()


@stage
def class_reports(
    name: str, version: int, cleaned: Output, to: Path, sources: Sequence[str], map: Callable | None = None
) -> list[str]:
    """The paths of the pages. If the answers, the model and the day are those of last time, so are the pages."""
    day = _day(seen.newest_answer(cleaned))
    written, work = Written.load(name), key(cleaned.digest, version, day, str(to), code_digest("tasks.score"))
    if written.work == work and all(Path(path).is_file() for path in written.pages):
        return list(written.pages)

    from dkt import models
    from dkt.tutor.assessment import Assessment
    from tasks.score import write_report

    answers = Partitions.read(cleaned.folder / "answers.parquet")
    roster = _roster(answers)
    answers = _with_everyone_in_a_group(answers, roster)
    members = _members(answers[0]) or {None: roster}
    if len(members) > MOST_GROUPS:
        raise BadInput(
            f"There are {len(members):,} groups, and --reports writes at most {MOST_GROUPS}. Name the column of "
            "classes with --column group=NAME, or leave it out with --column group="
        )
    paths = {group: str(to / file) for group, file in file_names(name, members).items()}
    with registry.chosen(name, version) as (saved, _):
        model = models.load(saved)

    written.delete(written.pages.keys() - paths.values())
    to.mkdir(mode=0o700, parents=True, exist_ok=True)
    course = Assessment(model, answers, at=day, map=map or map_in_threads)
    for assessment in with_progress(_by_group(course, members), "Class reports", len(members), "page"):
        path, keys = paths[assessment.group], [key(student) for student in members[assessment.group]]
        # Until the page is replaced it may hold either, and `dkt forget` must find it even after a crash.
        written.pages[path] = sorted({*written.pages.get(path, []), *keys})
        written.save()
        write_report(Path(path), assessment, sources, name)
        written.pages[path] = keys
    written.work = work
    written.save()
    return list(written.pages)


def forget(name: str, students: Sequence[str]) -> list[str]:
    """Delete the pages that hold any of the students, and return their paths."""
    written, keys = Written.load(name), set(map(key, students))
    if theirs := [path for path, held in written.pages.items() if keys.intersection(held)]:
        written.delete(theirs)
    return theirs


def file_names(name: str, groups: Collection[str | None]) -> dict[str | None, str]:
    """A group's name is users' text. Where it had to be changed or cut, or has a twin, a digest keeps it apart."""
    safe = {group: UNSAFE.sub("_", group).encode()[:LONGEST].decode(errors="ignore") for group in groups if group}
    twins = Counter(text.casefold() for text in safe.values())
    files: dict[str | None, str] = {None: f"{name}.html"} if None in groups else {}
    for group, text in safe.items():
        digest = "" if text == group and twins[text.casefold()] == 1 else f" {key(group)[:8]}"
        files[group] = f"{name} - {text}{digest}.html"
    return files


def _day(newest_answer: datetime | None) -> str | None:
    """Today while a course is under way, so that skills fade. The pages of one that is over show how it ended."""
    now = datetime.now(UTC)
    return now.date().isoformat() if newest_answer and now - UNDER_WAY <= newest_answer <= now else None


def _roster(answers: Partitions) -> list[str]:
    """All the students, with those who have not answered yet."""
    answering = (student for some in answers for student in pc.unique(some["student"]).to_pylist())
    return sorted({*answering, *labels(answers[0], "student_names")})


def _with_everyone_in_a_group(answers: Partitions, roster: list[str]) -> Partitions:
    if not (groups := labels(first := answers[0], "student_groups")):
        return answers
    rest, taken = NO_GROUP, {group for some in student_groups(first).values() for group in some}
    while rest in taken:
        rest += "+"
    metadata = with_labels(first, "student_groups", dict.fromkeys(roster, rest) | groups).schema.metadata
    return answers.map(lambda part: part.replace_schema_metadata(metadata))


def _members(answers: pa.Table) -> dict[str | None, list[str]]:
    members: dict[str | None, list[str]] = {}
    for student, groups in student_groups(answers).items():
        for group in groups:
            members.setdefault(group, []).append(student)
    return dict(sorted(members.items()))


def _by_group(course: "Assessment", members: dict[str | None, list[str]]) -> "Iterator[Assessment]":
    """A group's students are spread over all partitions, so each pass gathers a partition's worth of groups."""
    from dkt.tutor.assessment import answers_of

    if not (groups := [group for group in members if group is not None]):
        yield course
        return
    size = math.ceil(len(groups) / len(course.partitions))
    for first in range(0, len(groups), size):
        some = groups[first : first + size]
        students = [student for group in some for student in members[group]]
        answers = course.partitions.map(partial(answers_of, students)).joined()
        yield from (course.of_group(group, answers) for group in some)
