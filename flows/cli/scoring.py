"""`dkt predict` and `dkt mastery`."""

from pathlib import Path
from typing import Any

import click

from flows.cli.blocks import load_secrets
from flows.cli.command import Command, Result, print_result
from flows.cli.lines import aligned, data_lines
from flows.cli.options import (
    SOURCES,
    ReadingArguments,
    from_option,
    name_option,
    reading_options,
    settings_option,
    sources_argument,
)


@click.command(cls=Command, epilog=SOURCES)
@sources_argument
@click.option("-o", "--output", type=Path, required=True, metavar="FILE", help=".csv, .parquet or .xlsx.")
@from_option
@name_option
@reading_options
def predict(source: list[str], output: Path, reference: str | None, name: str, reading: ReadingArguments) -> None:
    """Write each answer's probability, from earlier steps only."""
    from tasks.score import Terms, score

    load_secrets(source)
    result = score(source, reading.options, output, "predictions", name, reference, Terms())
    print_result(result, _summary(result))


@click.command(cls=Command, epilog=SOURCES)
@sources_argument
@click.option(
    "-o", "--output", type=Path, required=True, metavar="FILE", help=".csv, .parquet, .xlsx, or .html for a report."
)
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
@reading_options
def mastery(
    source: list[str],
    output: Path,
    students: bool,
    settings: dict[str, str],
    reference: str | None,
    name: str,
    reading: ReadingArguments,
    **terms: Any,
) -> None:
    """Write each student's mastery of each skill, or a class report."""
    from tasks.score import Terms, score

    what = "students" if students else "mastery"
    load_secrets(source)
    result = score(source, reading.options, output, what, name, reference, Terms(rules=settings, **terms))
    print_result(result, _summary(result))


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
