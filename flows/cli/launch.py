"""Running a flow from the command line."""

import os
import sys
from importlib import import_module
from typing import Any

from tasks.home import home, where


def run_flow(flow: str, **parameters: Any) -> dict[str, Any]:
    """The flow is named, and not passed, so that its slow imports can run while the server starts."""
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
