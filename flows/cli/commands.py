"""What each command does. Each imports only what it needs, and hands its result to `show`."""

import os
import sys
from argparse import Namespace
from collections.abc import Callable
from contextlib import suppress
from importlib import import_module
from typing import Any

from dkt import models
from dkt.errors import BadInput, checked
from dkt.ingest.options import ReadOptions
from dkt.recipe import Recipe, pairs
from flows.cli.parser import READING
from tasks.home import home, where

UNSET = [("model", models.DEFAULT), ("name", "dkt")]
Show = Callable[[dict[str, Any]], None]


def run(arguments: Namespace, show: Show) -> None:
    if not arguments.source:
        print("No source was given, so this trains on simulated learners.", file=sys.stderr)
        arguments.source = ["sample"]
    show(_flow("pipeline", source=arguments.source, as_published=arguments.as_published, **_training(arguments)))


def retrain(arguments: Namespace, show: Show) -> None:
    from tasks import inbox

    inbox.place(arguments.folder)  # before anything is written, in case this is the wrong working directory
    show(_flow("retrain", folder=arguments.folder, **_training(arguments)))


def compare(arguments: Namespace, show: Show) -> None:
    given = _given(arguments, "source", "name", "by", "folds", "seeds", "workers", "scheduler")
    show(_flow("compare", models=arguments.model, settings=pairs(arguments.set), **given, **_reading(arguments)))


def tune(arguments: Namespace, show: Show) -> None:
    show(
        _flow(
            "tune", **_given(arguments, "source", "trials", "minutes", "workers", "scheduler"), **_training(arguments)
        )
    )


def inspect(arguments: Namespace, show: Show) -> None:
    from dkt import ingest
    from dkt.ingest.writing import can_bring_up_to_date
    from dkt.tables import check_extension, write_table
    from tasks.sources import check_output, read_answers

    options = _options(arguments)
    if arguments.output:
        check_output(arguments.output, arguments.source, options)
    if arguments.write_skills:
        check_extension(arguments.write_skills)
        if arguments.write_skills.exists() and not can_bring_up_to_date(arguments.write_skills, options):
            raise BadInput(
                f"{arguments.write_skills} exists, and what was filled in could be lost. Choose another name."
            )
    answers, summary = read_answers(arguments.source, options)
    if arguments.output:
        ingest.write_answers(answers, arguments.output)
    if arguments.write_skills:
        write_table(ingest.skills_template(answers), arguments.write_skills)
    show(summary.model_dump())


def predict(arguments: Namespace, show: Show, what: str = "predictions") -> None:
    from tasks.score import score

    show(score(arguments.source, _options(arguments), arguments.output, what, arguments.name, arguments.reference))


def mastery(arguments: Namespace, show: Show) -> None:
    predict(arguments, show, "mastery")


def promote(arguments: Namespace, show: Show) -> None:
    from tasks import registry

    registry.check_version(arguments.name, arguments.version)  # before the lock, which would make a DKT_HOME
    with registry.deciding(arguments.name):
        before = registry.champion(arguments.name)
        registry.promote(arguments.name, arguments.version)
    show({"name": arguments.name, "champion": arguments.version, "before": before})


def prune(arguments: Namespace, show: Show) -> None:
    from tasks.prune import prune

    if not home().exists():
        raise BadInput(f"There is nothing to prune, as there is no folder {home()}. {where()}")
    show(prune(arguments.days))


def up(arguments: Namespace, show: Show) -> None:
    from flows.services.up import up

    # Only what was asked for, so that what prefect.yaml sets holds otherwise.
    given = {"folder": arguments.folder, **_training(arguments)}
    retraining = {name: value for name, value in given.items() if value and (name, value) not in UNSET}
    with suppress(KeyboardInterrupt):
        up(arguments.prefect_port, arguments.mlflow_port, arguments.cron, retraining, show)


def serve(arguments: Namespace, show: Show) -> None:
    from flows.services import endpoint
    from flows.services.process import free_port
    from tasks import registry

    port = free_port(arguments.port, "--port")
    with registry.chosen(arguments.name, arguments.reference) as (path, which):
        app = endpoint.application(path)
    with suppress(KeyboardInterrupt):
        endpoint.serve(app, port, lambda url: show({"model": which, "url": url}))


def _flow(flow: str, **parameters: Any) -> dict[str, Any]:
    from flows.services.prefect_server import connected
    from tasks.sources import is_local, local_files

    # The flow checks these too, but only after a server has taken seconds to start.
    for source in filter(is_local, parameters.get("source", [])):
        local_files(source)
    if not (os.environ.get("DKT_HOME") or home().exists()):
        print(f"Starting afresh in a new folder. {where()}", file=sys.stderr)
    os.environ.setdefault("PREFECT_LOGGING_HANDLERS_CONSOLE_LEVEL", "CRITICAL")  # the log is in the Prefect UI

    with connected(meanwhile=lambda: import_module(f"flows.{flow}")):
        return getattr(import_module(f"flows.{flow}"), flow)(**parameters)


def _training(arguments: Namespace) -> dict[str, Any]:
    settings = pairs(arguments.set)
    Recipe.of(arguments.model, settings)
    return {"model": arguments.model, "settings": settings, "name": arguments.name, **_reading(arguments)}


def _reading(arguments: Namespace) -> dict[str, Any]:
    """The reading options, as the flows take them."""
    options = _options(arguments).model_dump(mode="json", exclude_defaults=True, exclude={"as_published"})
    return {name: options.pop(name, None) for name in ("columns", "skills", "format")} | {"reading": options}


def _options(arguments: Namespace) -> ReadOptions:
    filters: dict[str, list[str]] = {}
    for text in arguments.where:
        for column, value in pairs([text]).items():
            filters.setdefault(column, []).append(value)
    given = _given(arguments, *READING, "accept", "as_published") | {
        "columns": pairs(arguments.column),
        "where": filters,
    }
    return checked(ReadOptions, given, "option")


def _given(arguments: Namespace, *names: str) -> dict[str, Any]:
    return {name: value for name in names if (value := getattr(arguments, name, None)) is not None}
