"""What a night does after retraining, for the commands that run or schedule one."""

from collections.abc import Callable

import click

from tasks.operations import notify


def night_options(command: Callable) -> Callable:
    reports = click.option("--reports", metavar="FOLDER", help="Write a class report for each group there.")
    targets = click.option(
        "--notify",
        multiple=True,
        metavar="TARGET",
        callback=_concealed,
        help="Where alerts go: a webhook, an Apprise URL such as mailto://..., or a Prefect block. Repeats.",
    )
    return reports(targets(command))


def _concealed(_context: click.Context, _option: click.Parameter, targets: list[str]) -> list[str]:
    for target in notify.listed(targets):
        notify.check(target)
    return notify.concealed(targets)
