"""`dkt predict` and `dkt mastery`."""

from collections.abc import Callable
from typing import Any

import click

from flows.cli.blocks import load_secrets
from flows.cli.command import Command, Result, print_result
from flows.cli.launch import run_flow
from flows.cli.lines import aligned, data_lines
from flows.cli.options import (
    SOURCES,
    ReadingArguments,
    from_option,
    name_option,
    reading_options,
    scheduler_option,
    settings_option,
    sources_argument,
    workers_option,
)


@click.command(cls=Command, epilog=SOURCES)
@sources_argument
@click.option("-o", "--output", required=True, metavar="FILE", help=".csv, .parquet or .xlsx.")
@from_option
@name_option
@workers_option
@scheduler_option
@reading_options
def predict(**arguments: Any) -> None:
    """Write each answer's probability, from earlier steps only."""
    _score(what="predictions", **arguments)


@click.command(cls=Command, epilog=SOURCES)
@sources_argument
@click.option("-o", "--output", required=True, metavar="FILE", help=".csv, .parquet, .xlsx, or .html for a report.")
@click.option("--students", is_flag=True, help="A row for each student: who needs help and why, and who has stopped.")
@click.option(
    "--only-practised", is_flag=True, help="Only the skills that each student has practised or is advised to."
)
@click.option("--at", metavar="DATE", help="`today` or 2026-01-05. By default, each student's last answer.")
@click.option("--prerequisites", metavar="FILE", help="A table with the columns skill and needs, for advice to follow.")
@click.option("--group", metavar="GROUP", help="Only the students of this group or section.")
@click.option("--course", metavar="TITLE", help="What the class report calls the course. By default, --name.")
@settings_option("A threshold of the rules, such as mastered=0.9. Repeats.")
@from_option
@name_option
@workers_option
@scheduler_option
@reading_options
def mastery(students: bool, settings: dict[str, str], **arguments: Any) -> None:
    """Write each student's mastery of each skill, or a class report."""
    _score(what="students" if students else "mastery", rules=settings, **arguments)


def _score(source: list[str], reference: str | None, reading: ReadingArguments, **parameters: Any) -> None:
    """Runs dkt-score. It is worth recording in Prefect if `dkt up` is running, but not worth starting a server for."""
    from flows.services.prefect_server import url_of_dkt_up

    parameters |= {"source": list(source), "model": reference, **reading.for_flow()}
    if url_of_dkt_up():
        result = run_flow(_flow, **parameters)
    else:
        from flows.scoring import score

        load_secrets(source)
        result = score(**parameters)
    print_result(result, _summary(result))


def _flow() -> Callable:
    from flows.score import score

    return score


def _summary(result: Result) -> str:
    notes = []
    if unknown := result["unknown_skills"]:
        notes.append(f"The model does not know {unknown:,} of the {result['skills']:,} skills; they are flagged.")
    if learned := result["learned_answers"]:
        notes.append(
            f"The model learned from {learned:,} of these {result['answers']:,} answers, so its probabilities for them "
            "are better than any that it could have given in advance. `dkt compare --by time` gives an honest score."
        )
    return aligned([*data_lines(result), *(("Note", note) for note in notes), ("Wrote", result["output"])])
