"""Prefect's Secret blocks, for the commands that run no flow."""

import os
from collections.abc import Sequence
from importlib import import_module

from dkt.ingest.credentials import VARIABLE


def load_secrets(sources: Sequence[str]) -> None:
    """Prefect is slow to load, so it is asked only for a variable that the environment lacks."""
    if set(VARIABLE.findall(" ".join(sources))) - os.environ.keys():
        from flows.services.prefect_server import connected

        with connected(meanwhile=lambda: import_module("tasks.operations.secret_blocks")):
            import_module("tasks.operations.secret_blocks").load({"source": sources})
