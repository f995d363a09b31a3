"""Running a flow from the command line."""

import os
import sys
from collections.abc import Callable, Sequence
from importlib import import_module
from pathlib import Path
from typing import Any

from dkt.errors import BadInput
from dkt.files import exists
from tasks.runtime.home import home, where


def check_exist(sources: Sequence[str]) -> None:
    from tasks.sources import is_local

    for path in (Path(source).expanduser().resolve() for source in sources if is_local(source)):
        if not exists(path):
            raise BadInput(f"There is no folder {path}. Name the folder that holds the exports.")


def refuse_stray_home(sources: Sequence[str]) -> None:
    """With nobody watching, as under cron, a new home in whatever folder this is would quietly start a course again.

    A source that is found by a relative path shows that the folder is the intended one.
    """
    if os.environ.get("DKT_HOME") or home().exists() or sys.stderr.isatty():
        return
    if not any(Path(source).exists() and not Path(source).is_absolute() for source in sources):
        raise BadInput(f"There is no folder {home()}. {where()} To start afresh here, make that folder.")


def check_have_exports(sources: Sequence[str]) -> None:
    """A flow checks this too, but only after a server has taken seconds to start."""
    from tasks.sources import is_local, some_places_in

    for source in filter(is_local, sources):
        some_places_in(source)


def run_flow(import_flow: Callable[[], Callable], **parameters: Any) -> dict[str, Any]:
    from flows.services.prefect_server import connected

    if not (os.environ.get("DKT_HOME") or home().exists()):
        print(f"Starting afresh in a new folder. {where()}", file=sys.stderr)
    os.environ.setdefault("PREFECT_LOGGING_HANDLERS_CONSOLE_LEVEL", "CRITICAL")  # the log is in the Prefect UI

    def imports() -> Callable:
        flow = import_flow()
        _import_for_stages(parameters.get("model") or "")
        return flow

    with connected(imports) as flow:
        return flow(**parameters)


def _import_for_stages(model: str) -> None:
    """While the server starts, which takes longer still."""
    from dkt import models
    from dkt.models.neural.model import NeuralModel
    from tasks import store

    import_module("pandas")
    import_module("mlflow.store.tracking.sqlalchemy_store")
    # In a new home no training is cached, and the server is at its slowest. For scoring, `model` is a saved one.
    if not store.exists() and model in models.names() and issubclass(models.find(model), NeuralModel):
        import_module("dkt.models.neural.training")
