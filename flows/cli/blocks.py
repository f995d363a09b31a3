"""Prefect's Secret blocks, for the commands that run no flow."""

import os
from collections.abc import Callable, Sequence

from dkt.ingest.credentials import VARIABLE


def load_secrets(sources: Sequence[str]) -> None:
    """Prefect is slow to load, so it is asked only for a variable that the environment lacks."""
    if set(VARIABLE.findall(" ".join(sources))) - os.environ.keys():
        from flows.services.prefect_server import connected

        with connected(_loader) as load:
            load({"source": sources})


def _loader() -> Callable:
    from tasks.operations.secret_blocks import load

    return load
