"""`dkt schedule`."""

import shlex
from pathlib import Path
from types import ModuleType
from typing import Any

import click
from click.core import ParameterSource

from dkt.errors import BadInput
from flows.cli.command import Command, Result, print_result
from flows.cli.launch import check_exist, refuse_stray_home
from flows.cli.lines import Lines, aligned
from flows.cli.night_options import night_options
from flows.cli.options import ReadingArguments, model_option, reading_options, settings_option
from flows.cli.status import not_running
from tasks.operations import notify
from tasks.runtime.home import home, require_home
from tasks.store import check_name

ABOUT = """With no NAME, it lists the courses. Changing a course keeps all that you do not give again; --reports "" and
--notify "" turn those off."""


@click.command(cls=Command, epilog=ABOUT)
@click.argument("name", required=False)
@click.argument("source", nargs=-1)
@click.option("--cron", help="When to retrain, in UTC. By default '0 2 * * *'.")
@click.option("--list", "only_list", is_flag=True, help="Show the course, or all of them, and change nothing.")
@click.option("--remove", is_flag=True, help="Stop retraining the course. Its models and reports stay.")
@night_options
@model_option
@settings_option()
@reading_options
def schedule(name: str | None, cron: str | None, only_list: bool, remove: bool, **options: Any) -> None:
    """Retrain a course every night while `dkt up` runs. Also changes, lists and removes courses."""
    from flows.services.deployments import DEFAULT, check_cron
    from flows.services.prefect_server import connected

    changes = _changes(**options)
    changing = bool(changes or cron)
    if sum([changing, only_list, remove]) > 1 or ((changing or remove) and not name):
        raise click.UsageError("Give a NAME with its sources or options, a NAME with --remove, or --list alone.")
    if name == DEFAULT:
        raise BadInput(f"{DEFAULT} is the deployment that `dkt up` sets up itself. Choose another name.")
    if name:
        check_name(name)
    check_cron(cron)
    if "source" in changes:
        check_exist(options["source"])
        refuse_stray_home(options["source"])
    else:
        require_home()

    with connected(_courses) as courses:
        if name and remove:
            courses.remove(name)
            print_result({"removed": name}, f"{name} is no longer scheduled. Its models and reports stay.")
        elif name and changing:
            course = courses.schedule(name, cron, changes)
            now = ("To run it now", f"prefect deployment run {shlex.quote(course['deployment'])}")
            print_result(course, aligned([*_lines(course), now, *not_running()]))
        else:
            found = [course for course in courses.listed() if name in (None, course["name"])]
            summaries = [aligned(_lines(course)) for course in found]
            print_result({"courses": found}, "\n\n".join(summaries) or f"No such course is scheduled in {home()}.")


def _courses() -> ModuleType:
    from flows.services import courses

    return courses


def _changes(
    source: list[str], reports: str | None, notify: list[str], model: str, settings: Result, reading: ReadingArguments
) -> dict[str, Any]:
    """The parameters that were given. Paths are made absolute, as a night starts in no folder of the user's."""
    from tasks.sources import absolute, check_output

    changes = {"source": list(map(absolute, source)), "settings": settings, **reading.for_flow()}
    changes = {name: value for name, value in changes.items() if value}
    for name, value in {"reports": reports, "notify": notify, "model": model}.items():
        if click.get_current_context().get_parameter_source(name) != ParameterSource.DEFAULT:
            changes[name] = value
    for name in "reports", "skills":
        if changes.get(name):
            changes[name] = str(Path(changes[name]).expanduser().resolve())
    if reading.options.query:
        changes["reading"]["query"] = str(reading.options.query.expanduser().resolve())
    if reports:
        check_output(Path(changes["reports"], "page.html"), source, reading.options, also=[".html"])
    return changes


def _lines(course: Result) -> Lines:
    parameters = dict(course["parameters"])
    when = [
        f"{one['cron']} ({one.get('timezone', 'UTC')})" if "cron" in one else str(one) for one in course["schedules"]
    ]
    lines = [("Course", course["name"]), ("When", ", ".join(when) or "paused")]
    lines += [("Source", source) for source in notify.listed(parameters.pop("source", None))]
    lines += [("Reports", parameters.pop("reports", None) or "none")]
    lines += [("Alerts to", ", ".join(["the terminal of `dkt up`", *notify.listed(parameters.pop("notify", None))]))]
    rest = {name: value for name, value in parameters.items() if name not in ("name", "settle_seconds")}
    return lines + [(name.capitalize(), str(value)) for name, value in rest.items()]
