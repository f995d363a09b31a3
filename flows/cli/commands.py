"""All the commands. Each imports what is slow only when it runs, so that `--help` is quick."""

import click

from flows.cli import content, forget, inspect, retrain, run, schedule, scoring, serve, status, studies, up


@click.group(context_settings={"help_option_names": ["-h", "--help"], "max_content_width": 120})
def dkt() -> None:
    """Deep Knowledge Tracing. Everything is written under DKT_HOME."""


for module in content, forget, inspect, retrain, run, schedule, scoring, serve, status, studies, up:
    for command in vars(module).values():
        if isinstance(command, click.Command):
            dkt.add_command(command)
