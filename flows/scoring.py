"""All of the flow dkt-score but Prefect, which takes longer to start than a class takes to score."""

from pathlib import Path
from typing import Any

from flows.parameters import Columns, Format, Name, Reading, Scheduler, Skills, Workers, listed, read_options
from flows.workers import mapper
from tasks import store
from tasks.runtime.home import folder
from tasks.score import Terms, write_scores


def score(
    source: str | list[str] | None = None,
    output: str | None = None,
    what: str = "mastery",
    model: str | int | None = None,
    name: Name = "dkt",
    columns: Columns = None,
    skills: Skills = None,
    format: Format = None,
    reading: Reading = None,
    at: str | None = None,
    prerequisites: str | None = None,
    rules: dict[str, Any] | None = None,
    course: str | None = None,
    group: str | None = None,
    only_practised: bool = False,
    workers: Workers = 1,
    scheduler: Scheduler = None,
) -> dict[str, Any]:
    """Write mastery, students or predictions to a file.

    Args:
        source: Files, folders or URLs of answers. By default `inbox` under DKT_HOME.
        output: A .csv, .parquet or .xlsx file, or .html for the class report. By default in `scores` under DKT_HOME.
        what: `mastery`, `students` (who needs help, and who has stopped) or `predictions`.
        model: A model folder, a version or an MLflow URI. By default the champion, else the newest version.
        at: The day to give mastery on: `today` or 2026-01-05. By default, just after each student's last answer.
        prerequisites: The path of a table with the columns skill and needs, for advice to follow.
        rules: Thresholds of mastery and help, such as `{"mastered": 0.9}`.
        course: What the class report calls the course. By default `name`.
        group: Only the students of this group or section.
        only_practised: Of mastery, only the skills that each student has practised or is advised to.
    """
    store.check_name(name)
    options = read_options(columns, skills, format, reading)
    sources = listed(source or str(folder("inbox")))
    path = Path(output).expanduser() if output else folder("scores") / f"{what}.csv"
    terms = Terms(at, prerequisites, rules or {}, course, group, only_practised)
    with mapper(workers, scheduler) as map:
        return write_scores(sources, options, path, what, name, model, terms, map)
