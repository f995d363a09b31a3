"""Deep Knowledge Tracing: from a log of answers to predictions and mastery."""

from typing import TYPE_CHECKING, Any

from dkt.errors import BadInput, DataWarning

if TYPE_CHECKING:
    from dkt.api import Tracer, fit, items, load, sample
    from dkt.frames import read

__all__ = ["BadInput", "DataWarning", "Tracer", "fit", "items", "load", "read", "sample"]


def __getattr__(name: str) -> Any:
    # On first use, so that the command line starts without pandas.
    if name in __all__:
        import importlib

        return getattr(importlib.import_module("dkt.frames" if name == "read" else "dkt.api"), name)
    raise AttributeError(f"module 'dkt' has no attribute {name!r}")
