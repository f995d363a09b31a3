"""`dkt status`."""

from datetime import UTC, datetime

import click

from dkt.errors import BadInput
from flows.cli.command import Command, Result, print_result
from flows.cli.lines import Lines, aligned
from tasks.runtime.home import home, is_locked, require_home


@click.command(cls=Command)
@click.argument("names", metavar="[NAME]...", nargs=-1)
def status(names: list[str]) -> None:
    """Show each course's champion, last night, newest answer and accuracy going forward."""
    from tasks.nightly import status

    require_home()
    known = status.courses()
    if unknown := sorted(set(names) - set(known)):
        raise BadInput(f"There is no course called {unknown[0]} in {home()}. There are: {', '.join(known) or 'none'}.")
    courses = [status.status(name) for name in names or known]
    parts = [aligned(lines) for lines in [*map(_lines, courses), not_running()] if lines]
    none = [] if courses else [f"There are no courses in {home()}. Add one with `dkt schedule`."]
    print_result({"up": is_locked("up"), "courses": courses}, "\n\n".join(none + parts))


def not_running() -> Lines:
    return [] if is_locked("up") else [("Note", f"`dkt up` is not running on {home()}, and schedules need it.")]


def _lines(course: Result) -> Lines:
    lines = [
        ("Course", course["name"]),
        ("Champion", f"version {course['champion']}" if course["champion"] else "none"),
    ]
    if night := course["last_night"]:
        lines += [("Last night", f"{night['outcome']}, {_when(night['started'])}")]
        lines += [("", night["reason"])] if night["reason"] and night["outcome"] != "nothing new" else []
    else:
        lines += [("Last night", "none is recorded")]
    if (refused := course["turned_down"]) and not (night and night["outcome"] == "turned down"):
        lines += [("Turned down", f"version {refused['version']}. {refused['reason']}")]
    lines += [("Newest answer", _when(course["newest_answer"]) if course["newest_answer"] else "not known")]
    lines += _forward(course["forward"])
    lines += [("Look at", finding) for finding in course["findings"]]
    if unsent := course["unsent_alerts"]:
        lines += [("Alerts", f"{unsent:,} could not be sent. Check --notify; they are in {home() / 'alerts'}")]
    return lines


def _forward(forward: Result | None) -> Lines:
    if not forward:
        return [("Going forward", "not known until answers come that the champion has not seen")]

    def scores(figures: Result) -> str:
        return (
            f"AUC {figures['auc']:.4f} on {figures['answers']:,} answers (running average {figures['average_auc']:.4f})"
        )

    lines = [("Going forward", f"{scores(forward['last'])} at the last retraining")]
    if forward["retrainings"] > 1:
        lines += [("", f"{scores(forward['mean'])}, the mean of {forward['retrainings']} retrainings")]
    return lines


def _when(text: str) -> str:
    time = datetime.fromisoformat(text)
    days = (datetime.now(UTC) - time).days
    return f"{time:%Y-%m-%d %H:%M} UTC" + (f" ({days:,} days ago)" if days > 1 else "")
