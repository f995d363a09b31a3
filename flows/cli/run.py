"""`dkt run`."""

import shlex
import sys
from collections.abc import Callable
from typing import Any

import click

from flows.cli.command import Command, Result, print_result
from flows.cli.launch import check_have_exports, run_flow
from flows.cli.lines import aligned, by_student_lines, data_lines, group_lines, next_period_lines
from flows.cli.options import (
    SOURCES,
    ReadingArguments,
    as_published_option,
    model_option,
    name_option,
    name_words,
    reading_options,
    scheduler_option,
    settings_option,
    training_parameters,
    workers_option,
)


@click.command(cls=Command, epilog=SOURCES)
@click.argument("source", nargs=-1)
@model_option
@settings_option()
@name_option
@click.option(
    "--predictions", metavar="FILE", help="Write the test answers with their probabilities: .csv, .parquet or .xlsx."
)
@as_published_option
@workers_option
@scheduler_option
@reading_options
def run(
    source: list[str], model: str, settings: dict[str, str], name: str, reading: ReadingArguments, **more: Any
) -> None:
    """Train a model, score it and register it in MLflow."""
    if not source:
        print("No source was given, so this trains on simulated learners.", file=sys.stderr)
        source = ["sample"]
    training = training_parameters(model, settings, name, reading)
    check_have_exports(source)
    result = run_flow(_flow, source=source, **training, **more)
    print_result(result, _summary(result, source, name, reading))


def _flow() -> Callable:
    from flows.pipeline import pipeline

    return pipeline


def _summary(result: Result, source: list[str], name: str, reading: ReadingArguments) -> str:
    from dkt.evaluation.split import about_twins

    students = result["students"]
    cached = [stage for stage, state in result["stages"].items() if state["cached"]]
    registered = f"version {result['version']} of {result['name']}" if result["version"] else "not registered: it leaks"
    lines = [
        *data_lines(result["data"]),
        *next_period_lines(result["next_period"]),
        ("Students", f"{students['train']:,} train, {students['validation']:,} validation, {students['test']:,} test"),
        *by_student_lines(result["test"]),
        *([("Note", about_twins(result["test_twins"]))] if result["test_twins"] else []),
        *group_lines(result["groups"], result["groups_too_small"]),
        ("Model", f"{result['model']}, {registered}"),
        ("", result["model_path"]),
        ("Report", result["report"]),
        *([("Predictions", result["predictions"])] if result["predictions"] else []),
        *([("Cached", ", ".join(cached))] if cached else []),
        ("Next", "dkt up, to see this run in MLflow and Prefect"),
    ]  # fmt: skip
    if result["version"]:
        model = ["--from", str(result["version"]), *name_words(name)]
        lines.append(("", shlex.join(["dkt", "mastery", *source, *reading.words, *model, "-o", "class.html"])))
    if source == ["sample"]:
        lines.append(("", "These were simulated learners. For real ones: dkt run assistments-2009"))
    return aligned(lines)
