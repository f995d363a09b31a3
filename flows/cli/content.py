"""`dkt items` and `dkt skills`."""

from pathlib import Path
from typing import TYPE_CHECKING

import click

from flows.cli.blocks import load_secrets
from flows.cli.command import Command, print_result
from flows.cli.lines import aligned, data_lines
from flows.cli.options import SOURCES, ReadingArguments, from_option, name_option, reading_options, sources_argument
from tasks.sources import check_output, read_answers

if TYPE_CHECKING:
    import pyarrow as pa

    from dkt.ingest.clean import Summary

output_option = click.option(
    "-o", "--output", type=Path, required=True, metavar="FILE", help=".csv, .parquet or .xlsx."
)


@click.command(cls=Command, epilog=SOURCES)
@sources_argument
@output_option
@reading_options
def items(source: list[str], output: Path, reading: ReadingArguments) -> None:
    """Write each item's difficulty, with its standard error. It needs no model."""
    from dkt.reports import content

    check_output(output, source, reading.options)
    load_secrets(source)
    answers, summary = read_answers(source, reading.options)
    _write(content.items(answers), output, summary)


@click.command(cls=Command, epilog=SOURCES)
@sources_argument
@output_option
@from_option
@name_option
@reading_options
def skills(source: list[str], output: Path, reference: str | None, name: str, reading: ReadingArguments) -> None:
    """Write each skill's learning curve, observed and predicted, and for bkt its parameters."""
    from dkt.reports import content
    from tasks.score import load_model

    check_output(output, source, reading.options)
    model, _ = load_model(name, reference)
    load_secrets(source)
    answers, summary = read_answers(source, reading.options.for_model(model.conventions), model.item_slots)
    _write(content.skills(model, answers), output, summary)


def _write(table: "pa.Table", output: Path, summary: "Summary") -> None:
    from dkt.files.tables import write_table

    write_table(table, output)
    result = summary.model_dump() | {"output": str(output)}
    print_result(result, aligned([*data_lines(result), ("Wrote", str(output))]))
