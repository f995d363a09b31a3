"""What every command does alike: `--json`, concealing secrets in sources, and showing its result."""

import json
import sys
from contextlib import redirect_stdout
from typing import Any

import click

from dkt.ingest.credentials import conceal_sources

Result = dict[str, Any]


class Command(click.Command):
    def __init__(self, *arguments: Any, **keywords: Any) -> None:
        super().__init__(*arguments, **keywords)
        self.params.append(click.Option(["--json"], is_flag=True, help="Print one JSON object on standard output."))

    def invoke(self, context: click.Context) -> None:
        context.meta.update(json=context.params.pop("json"), stdout=sys.stdout)
        context.params = conceal_sources(context.params)
        with redirect_stdout(sys.stderr):  # nothing that a library prints can spoil the JSON
            super().invoke(context)


def print_result(result: Result, summary: str) -> None:
    """The summary for a person, which moves to standard error if a program asked for the result."""
    meta = click.get_current_context().meta
    if meta["json"]:
        print(json.dumps(result), file=meta["stdout"], flush=True)
    print(summary, file=sys.stderr if meta["json"] else meta["stdout"], flush=True)
