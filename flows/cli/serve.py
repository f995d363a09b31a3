"""`dkt serve` and `dkt load`."""

from contextlib import suppress
from pathlib import Path
from typing import TYPE_CHECKING

import click

from dkt.errors import checked
from dkt.ingest.credentials import reveal
from flows.cli.blocks import load_secrets
from flows.cli.command import Command, print_result
from flows.cli.lines import aligned, data_lines
from flows.cli.options import (
    SOURCES,
    ReadingArguments,
    from_option,
    name_option,
    reading_options,
    settings_option,
    sources_argument,
)
from tasks.runtime import home

if TYPE_CHECKING:
    from dkt.service.log import AnswerLog

log_option = click.option(
    "--log",
    metavar="URL",
    envvar="DKT_LOG",
    show_envvar=True,
    help="The database of answers, such as postgresql://USER@HOST/DATABASE. By default it is a file under DKT_HOME.",
)


@click.command(cls=Command)
@click.option("--host", default="127.0.0.1", show_default=True, help="Anything but loopback needs DKT_API_KEY set.")
@click.option("--port", default=5001, show_default=True)
@log_option
@from_option
@name_option
@click.option("--prerequisites", type=Path, metavar="FILE", help="A table with the columns skill and needs.")
@settings_option("A threshold of the rules, such as mastered=0.9. Repeats.")
def serve(
    host: str,
    port: int,
    log: str | None,
    reference: str | None,
    name: str,
    prerequisites: Path | None,
    settings: dict[str, str],
) -> None:
    """Record answers over HTTP, and give predictions, mastery and next questions."""
    from dkt.tutor.curriculum import read_prerequisites
    from dkt.tutor.rules import Rules
    from flows.services import endpoint
    from tasks.store import registry

    keys, rules, needs = endpoint.api_keys(host), checked(Rules, settings, "rule"), read_prerequisites(prerequisites)
    registry.numbered(name, reference)  # before the log is made, in case this is the wrong working directory
    listener, answers = endpoint.listen(host, port), _open_log(log, name)
    address = f"http://{f'[{host}]' if ':' in host else host}:{listener.getsockname()[1]}"

    def ready(which: str) -> None:
        result = {"model": which, "address": address, "url": f"{address}/invocations", "log": answers.shown}
        lines = [("Serving", which), ("At", f"{address}, described at {address}/docs"), ("Log", answers.shown)]
        print_result(result, aligned([*lines, ("To stop", "Ctrl-C")]))

    with suppress(KeyboardInterrupt):
        endpoint.serve(endpoint.Served(name, reference, answers, rules, needs), listener, keys, ready)


@click.command(cls=Command, epilog=SOURCES)
@sources_argument
@log_option
@from_option
@name_option
@reading_options
def load(source: list[str], log: str | None, reference: str | None, name: str, reading: ReadingArguments) -> None:
    """Put existing histories into the log of `dkt serve`, read as its model's were."""
    from dkt.progress import with_progress
    from dkt.service import loading
    from tasks.score import load_model
    from tasks.sources import read_partitions

    model, _ = load_model(name, reference)
    load_secrets(source)
    with read_partitions(source, reading.options.for_model(model.conventions), model.item_slots) as (answers, summary):
        answer_log = _open_log(log, name)
        counts = [loading.load(answer_log, part) for part in with_progress(answers, "Loading", len(answers))]
    recorded, repeats = map(sum, zip(*counts, strict=True))
    result = summary.model_dump() | {"recorded": recorded, "repeats": repeats, "log": answer_log.shown}
    loaded = f"{recorded:,} answers into {answer_log.shown}, which already had {repeats:,} of them"
    print_result(result, aligned([*data_lines(result), ("Loaded", loaded)]))


def _open_log(url: str | None, name: str) -> "AnswerLog":
    from dkt.service.log import AnswerLog

    return AnswerLog(reveal(url) if url else f"sqlite:///{home.folder('live') / name}.db")
