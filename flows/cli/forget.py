"""`dkt forget`."""

from dataclasses import asdict

import click

from dkt.errors import BadInput
from dkt.ingest.credentials import reveal
from flows.cli.command import Command, Result, print_result
from flows.cli.lines import Lines, aligned
from flows.cli.serve import log_option
from tasks.runtime.home import home, require_home

BEYOND_REACH = [
    "Your sources, the inbox among them, still hold the student. dkt never changes them, and leaves the student out "
    "whenever it reads them.",
    "Models that are registered already learned from their answers, though they hold no id or name. The next "
    "retraining learns without them; delete older versions in MLflow if you must.",
    "A log of `dkt serve` outside DKT_HOME is reached only with --log. PostgreSQL keeps erased rows until it vacuums.",
    "Files that you wrote with -o, copies of reports, and backups.",
]


@click.command(cls=Command, epilog="A STUDENT is an id as `dkt inspect -o` writes it. It is forgotten in every course.")
@click.argument("students", metavar="STUDENT...", nargs=-1, required=True)
@click.option("--undo", is_flag=True, help="Read these students again from now on. What was erased stays erased.")
@log_option
def forget(students: list[str], undo: bool, log: str | None) -> None:
    """Erase a student from all that dkt keeps, and leave them out from then on."""
    from tasks import forget

    require_home()
    if not all(students := list(dict.fromkeys(student.strip() for student in students))):
        raise BadInput("A student's id cannot be empty.")
    if undo:
        forget.let_back(students)
        print_result({"undone": len(students)}, f"They are no longer left out in {home()}.")
        return
    result = asdict(forget.forget(students, reveal(log) if log else None)) | {"cannot_undo": BEYOND_REACH}
    print_result(result, aligned(_lines(result)))


def _lines(result: Result) -> Lines:
    lines = [("Erased", f"{count:,} answers from what {name} has seen") for name, count in result["answers"].items()]
    lines += [("Erased", f"{count:,} answers from the log {log}") for log, count in result["logged"].items()]
    lines += [("Erased", f"{result['stage_outputs']:,} cached stage outputs, which are rebuilt when they are needed")]
    lines += [("Erased from", path) for path in result["scores"]]
    lines += [("Deleted", f"{path}, which the next night writes anew") for path in result["reports"]]
    lines += [("From now on", f"they are left out of all that is read with the DKT_HOME {home()}")]
    lines += [("Cannot undo", what) for what in result["cannot_undo"]]
    check = "Check the id with `dkt inspect SOURCE -o FILE`; `dkt forget --undo` takes back a wrong one."
    return lines + [("Not found", f"dkt held no answers of {student}. {check}") for student in result["not_found"]]
