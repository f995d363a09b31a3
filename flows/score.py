"""dkt-score: mastery or predictions for the students in some exports."""

from pathlib import Path
from typing import Any

from prefect import flow, get_run_logger

from flows.prepare import listed, read_options
from tasks import store
from tasks.home import folder
from tasks.recovery import watched
from tasks.score import score as write_scores
from tasks.stage import stage


@flow(name="dkt-score", persist_result=False)
@watched
def score(
    source: str | list[str] | None = None,
    output: str | None = None,
    what: str = "mastery",
    model: str | int | None = None,
    name: str = "dkt",
    columns: dict[str, str] | None = None,
    skills: str | None = None,
    format: str | None = None,
    reading: dict[str, Any] | None = None,
    at: str | None = None,
    prerequisites: str | None = None,
    rules: dict[str, Any] | None = None,
    course: str | None = None,
    group: str | None = None,
) -> dict[str, Any]:
    """Write mastery, students or predictions. By default: the inbox, the champion, and `scores` under DKT_HOME."""
    store.check_name(name)
    options = read_options(columns, skills, format, reading)
    sources = listed(source or str(folder("inbox")))
    path = Path(output).expanduser() if output else folder("scores") / f"{what}.csv"
    result = stage(write_scores)(sources, options, path, what, name, model, at, prerequisites, rules, course, group)
    for note in result["notes"]:
        get_run_logger().warning(note)
    get_run_logger().info("Wrote %s with %s.", path, result["model"])
    return result
