"""All the commands. Each imports what is slow only when it runs, so that `--help` is quick."""

import click

from flows.cli import content, forget, inspect, retrain, run, schedule, scoring, serve, status, studies, up


@click.group(context_settings={"help_option_names": ["-h", "--help"], "max_content_width": 120})
def dkt() -> None:
    """Deep Knowledge Tracing. Everything is written under DKT_HOME."""


for command in [
    *(inspect.inspect, run.run, studies.compare, studies.tune),
    *(scoring.predict, scoring.mastery, content.items, content.skills, serve.serve, serve.load),
    *(retrain.retrain, retrain.promote, schedule.schedule, status.status, up.up, up.prune, forget.forget),
]:
    dkt.add_command(command)
