"""The options that several commands share."""

import functools
from collections.abc import Callable
from dataclasses import dataclass
from typing import Any

import click

from dkt.datasets import DATASETS
from dkt.errors import checked
from dkt.ingest.options import ROLES, ReadOptions
from dkt.models import DEFAULT, NAMES
from dkt.models.recipe import Recipe, pairs
from tasks.store import check_name

Decorator = Callable[[Callable], Callable]

DEFAULT_NAME = "dkt"
SOURCES = f"A SOURCE is a file, a folder, a URL, `sample` (simulated learners), or one of {', '.join(DATASETS)}."
REPEATED = {
    "column": ("ROLE=NAME", f"Which column has a role: {', '.join(ROLES)}. Repeats."),
    "where": ("COLUMN=VALUE", "Read only the rows that have this value in this column. Repeats."),
    "accept": ("WORD", "Go on past the finding that names this word. Repeats."),
}
# Every other field of ReadOptions is an option that takes one value.
SINGLE = [name for name in ReadOptions.model_fields if name not in (*REPEATED, "columns", "questions", "as_published")]


@dataclass(frozen=True)
class ReadingArguments:
    options: ReadOptions
    words: list[str]  # as they were typed, for suggesting the next command

    def for_flow(self) -> dict[str, Any]:
        given = self.options.model_dump(mode="json", exclude_defaults=True)
        return {name: given.pop(name, None) for name in ("columns", "skills", "format")} | {"reading": given}


def reading_options(command: Callable) -> Callable:
    """Adds the options for reading exports, and passes them on as one argument, `reading`."""

    @functools.wraps(command)
    def gathered(**arguments: Any) -> None:
        repeated = {name: arguments.pop(name) for name in REPEATED}
        single = {name: value for name in SINGLE if (value := arguments.pop(name)) is not None}
        typed = [*((name, value) for name, values in repeated.items() for value in values), *single.items()]
        words = [word for name, value in typed for word in (_flag(name), value)]
        command(reading=ReadingArguments(_read_options(single, **repeated), words), **arguments)

    decorated: Callable = gathered
    for name in reversed(SINGLE):
        decorated = click.option(_flag(name), help=ReadOptions.model_fields[name].description)(decorated)
    for name, (form, about) in reversed(REPEATED.items()):
        decorated = click.option(_flag(name), multiple=True, metavar=form, help=about)(decorated)
    return decorated


def _read_options(single: dict[str, str], column: list[str], where: list[str], accept: list[str]) -> ReadOptions:
    filters: dict[str, list[str]] = {}
    for text in where:
        for name, value in pairs([text]).items():
            filters.setdefault(name, []).append(value)
    return checked(ReadOptions, single | {"columns": pairs(column), "where": filters, "accept": accept}, "option")


def _flag(name: str) -> str:
    return "--" + name.replace("_", "-")


def settings_option(about: str = "A model's setting, such as epochs=3. Repeats.") -> Decorator:
    def as_dict(_context: click.Context, _option: click.Parameter, texts: list[str]) -> dict[str, str]:
        return pairs(texts)

    return click.option("--set", "settings", multiple=True, metavar="KEY=VALUE", callback=as_dict, help=about)


def _checked_name(_context: click.Context, _option: click.Parameter, name: str) -> str:
    check_name(name)
    return name


name_option = click.option(
    "--name",
    default=DEFAULT_NAME,
    show_default=True,
    callback=_checked_name,
    help="The MLflow experiment and registered model.",
)
model_option = click.option("--model", default=DEFAULT, show_default=True, metavar="NAME", help=", ".join(NAMES) + ".")
from_option = click.option(
    "--from",
    "reference",
    metavar="MODEL",
    help="A model folder, a version or an MLflow URI. By default the champion, else the newest version.",
)
sources_argument = click.argument("source", nargs=-1, required=True)
workers_option = click.option("--workers", default=1, metavar="N", help="Spread the work over a local Dask cluster.")
scheduler_option = click.option("--scheduler", metavar="ADDRESS", help="Spread the work over an existing Dask cluster.")
as_published_option = click.option("--as-published", is_flag=True, help="Neither merge nor order rows. This leaks.")


def training_parameters(model: str, settings: dict[str, str], name: str, reading: ReadingArguments) -> dict[str, Any]:
    """As the flows take them. A wrong setting is refused here, before a server has taken seconds to start."""
    Recipe.of(model, settings)
    return {"model": model, "settings": settings, "name": name, **reading.for_flow()}


def name_words(name: str) -> list[str]:
    return ["--name", name] if name != DEFAULT_NAME else []
