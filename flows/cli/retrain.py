"""`dkt retrain` and `dkt promote`."""

import click

from flows.cli.command import Command, Result, show
from flows.cli.launch import run_flow
from flows.cli.lines import aligned, by_student_lines, data_lines, interval, next_period_lines
from flows.cli.options import (
    ReadingArguments,
    model_option,
    name_option,
    reading_options,
    settings_option,
    training_parameters,
)


@click.command(cls=Command, epilog="The FOLDER is by default inbox under DKT_HOME.")
@click.argument("folder", required=False)
@model_option
@settings_option()
@name_option
@reading_options
def retrain(folder: str | None, model: str, settings: dict[str, str], name: str, reading: ReadingArguments) -> None:
    """Train on new exports, and promote the model unless it is unsound."""
    from tasks import inbox

    inbox.place(folder)  # before anything is written, in case this is the wrong working directory
    result = run_flow("retrain", folder=folder, **training_parameters(model, settings, name, reading))
    show(result, _summary(result))


@click.command(cls=Command)
@click.argument("version", type=int)
@name_option
def promote(version: int, name: str) -> None:
    """Make a version the champion, or roll back to it."""
    from tasks import registry

    registry.check_version(name, version)  # before the lock, which would make a DKT_HOME
    with registry.deciding(name):
        before = registry.champion(name)
        registry.promote(name, version)
    was = f" It was version {before}." if before else ""
    show({"name": name, "champion": version, "before": before}, f"The champion of {name} is version {version}.{was}")


def _summary(result: Result) -> str:
    champion = f"version {result['champion']}" if result["champion"] else "none yet"
    data = data_lines(result["data"]) if "data" in result else []
    if not result["trained"]:
        return result["reason"] + "\n" + aligned([*data, ("Champion", champion)])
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
    lines += [("Challenger", f"version {result['challenger']}, {verdict}"), ("Champion", champion)]
    return f"{aligned(lines)}\n{result['reason']}"
