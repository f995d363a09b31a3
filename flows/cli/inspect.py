"""`dkt inspect`."""

from pathlib import Path

import click

from dkt.errors import BadInput
from flows.cli.blocks import load_secrets
from flows.cli.command import Command, Result, print_result
from flows.cli.lines import Lines, aligned, data_lines
from flows.cli.options import SOURCES, ReadingArguments, as_published_option, reading_options, sources_argument


@click.command(cls=Command, epilog=SOURCES)
@sources_argument
@click.option("-o", "--output", type=Path, metavar="FILE", help="Write the cleaned answers.")
@click.option("--write-skills", type=Path, metavar="FILE", help="Write a table of items, to fill in skills.")
@as_published_option
@reading_options
def inspect(
    source: list[str], output: Path | None, write_skills: Path | None, as_published: bool, reading: ReadingArguments
) -> None:
    """Show what is read, kept and dropped."""
    from dkt import ingest
    from dkt.files.tables import check_extension, write_table
    from dkt.ingest.writing import can_bring_up_to_date
    from tasks.sources import check_output, read_partitions

    options = reading.options.model_copy(update={"as_published": as_published})
    if output:
        check_output(output, source, options)
    if write_skills:
        check_extension(write_skills)
        if write_skills.exists() and not can_bring_up_to_date(write_skills, options):
            raise BadInput(f"{write_skills} exists, and what was filled in could be lost. Choose another name.")
    load_secrets(source)
    with read_partitions(source, options) as (answers, summary):
        if output:
            ingest.write_answers(answers, output)
        if write_skills:
            write_table(ingest.skills_template(answers), write_skills)

    result = summary.model_dump()
    layouts = [line for one in result["readings"] for line in _layout(one)]
    written = [("Wrote", str(path)) for path in (output, write_skills) if path]
    print_result(result, aligned([*layouts, *data_lines(result), *written]))


def _layout(reading: Result) -> Lines:
    said = [f"pass mark {reading.get('pass_mark', 1):g}", f"blanks {reading.get('blanks', 'wrong')}"]
    said += [f"scores out of {reading['max_score']:g}"] if "max_score" in reading else []
    said += ["full marks are the best that anyone got"] if "full_marks" in reading else []
    said += ["rows that are alike count once"] if "copies" in reading else []
    said += [f"rows chosen by {', '.join(reading['where'])}"] if "where" in reading else []
    said += [
        f"{name.replace('_', ' ')} {reading[name]}" for name in ("time_unit", "dates", "language") if name in reading
    ]
    said += [f"zone {reading.get('timezone', 'UTC')} where none is stated"] if "time" in reading["columns"] else []
    columns = ", ".join(f"{role}={name}" for role, name in reading["columns"].items())
    return [("Format", reading["format"]), ("Columns", columns), ("Reading", ", ".join(said))]
