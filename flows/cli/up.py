"""`dkt up` and `dkt prune`."""

from contextlib import suppress
from typing import Any

import click

from dkt.models import DEFAULT
from flows.cli.command import Command, Result, print_result
from flows.cli.lines import aligned
from flows.cli.night_options import night_options
from flows.cli.options import (
    DEFAULT_NAME,
    model_option,
    name_option,
    reading_options,
    settings_option,
    training_parameters,
)
from tasks.runtime.home import require_home

UNSET = [("model", DEFAULT), ("name", DEFAULT_NAME)]


@click.command(cls=Command)
@click.option("--folder", help="The exports to retrain on. By default inbox under DKT_HOME.")
@click.option("--cron", help="When to retrain, in UTC. By default '0 2 * * *'.")
@click.option("--prefect-port", default=4200, show_default=True, metavar="PORT")
@click.option("--mlflow-port", default=5000, show_default=True, metavar="PORT")
@night_options
@model_option
@settings_option()
@name_option
@reading_options
def up(folder: str | None, cron: str | None, prefect_port: int, mlflow_port: int, **training: Any) -> None:
    """Start Prefect, a worker and the MLflow UI. The other options set up one course; `dkt schedule` adds more."""
    from flows.services.up import up

    # Only what was asked for, so that what prefect.yaml sets holds otherwise.
    given = {"source": folder, "reports": training.pop("reports"), "notify": training.pop("notify")}
    given |= training_parameters(**training)
    retraining = {name: value for name, value in given.items() if value and (name, value) not in UNSET}
    with suppress(KeyboardInterrupt):
        up(prefect_port, mlflow_port, cron, retraining, lambda result: print_result(result, _banner(result, folder)))


@click.command(cls=Command)
@click.option("--days", default=7.0, help="Free what has been unused this long. By default 7.")
def prune(days: float) -> None:
    """Free old stage outputs. Exports and registered models stay."""
    from tasks.cache.prune import prune

    require_home()
    result = prune(days)
    print_result(
        result, f"Freed {result['bytes'] / 1e6:,.1f} MB in {result['outputs']:,} outputs unused for {days:g} days."
    )


def _banner(result: Result, folder: str | None) -> str:
    return aligned(
        [
            ("Prefect UI", result["prefect"]),
            ("MLflow runs", result["mlflow_runs"]),
            ("Retraining reads", folder or result["inbox"]),
            *([("Courses", ", ".join(result["courses"]))] if result["courses"] else []),
            ("In another terminal", "prefect deployment run dkt-pipeline/default -p source=sample --watch"),
            ("To stop", "Ctrl-C"),
        ]
    )
