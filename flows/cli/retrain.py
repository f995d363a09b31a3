"""`dkt retrain` and `dkt promote`."""

from collections.abc import Callable
from typing import Any

import click

from dkt.errors import BadInput
from flows.cli.command import Command, Result, print_result
from flows.cli.launch import check_exist, refuse_stray_home, run_flow
from flows.cli.lines import aligned, by_student_lines, data_lines, interval, next_period_lines
from flows.cli.night_options import night_options
from flows.cli.options import (
    model_option,
    name_option,
    reading_options,
    scheduler_option,
    settings_option,
    training_parameters,
    workers_option,
)
from tasks.runtime.home import home, where


@click.command(cls=Command, epilog="A SOURCE is a folder, a file, a database or another URL. By default: the inbox.")
@click.argument("source", nargs=-1)
@night_options
@model_option
@settings_option()
@name_option
@workers_option
@scheduler_option
@reading_options
def retrain(
    source: list[str], reports: str | None, notify: list[str], workers: int, scheduler: str | None, **training: Any
) -> None:
    """Train on new exports, and promote the model unless it is unsound."""
    # Before anything is written, in case this is the wrong working directory.
    if not (source or (inbox := home() / "inbox").exists()):
        raise BadInput(f"There is no folder {inbox}. Make it and put exports there, or name a source. {where()}")
    if not home().exists():  # or else a missing source is a failed night, with its alert
        check_exist(source)
    refuse_stray_home(source)
    parameters = training_parameters(**training) | {"workers": workers, "scheduler": scheduler}
    result = run_flow(_flow, source=list(source), reports=reports, notify=notify, **parameters)
    print_result(result, _summary(result))


@click.command(cls=Command)
@click.argument("version", type=int)
@name_option
def promote(version: int, name: str) -> None:
    """Make a version the champion, or roll back to it."""
    from tasks.store import registry

    registry.check_version(name, version)  # before the lock, which would make a DKT_HOME
    with registry.deciding(name):
        before = registry.champion(name)
        registry.promote(name, version)
    was = f" It was version {before}." if before else ""
    print_result(
        {"name": name, "champion": version, "before": before}, f"The champion of {name} is version {version}.{was}"
    )


def _flow() -> Callable:
    from flows.retrain import retrain

    return retrain


def _summary(result: Result) -> str:
    champion = f"version {result['champion']}" if result["champion"] else "none yet"
    data = data_lines(result["data"]) if "data" in result else []
    ending = [("Champion", champion), *(("Report", page) for page in result["reports"])]
    if not result["trained"]:
        return result["reason"] + "\n" + aligned([*data, *ending])
    lines = [*data, *next_period_lines(result["next_period"]), *by_student_lines(result["test"])]
    if "auc" in (forward := result["forward"] or {}):
        lines += [
            (
                "Outgoing model",
                f"AUC {interval(forward, 'auc')} on the {forward['answers']:,} answers that came since",
            ),
            ("", f"{forward['saved_auc']:.4f} without learning live; the running average {forward['average_auc']:.4f}"),
        ]
    verdict = "promoted" if result["promoted"] else "turned down"
    lines += [("Challenger", f"version {result['challenger']}, {verdict}"), *ending]
    return f"{aligned(lines)}\n{result['reason']}"
