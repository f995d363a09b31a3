"""Models from outside dkt: classes that a program hands over, and entry points of installed packages.

A saved model holds only its name, so loading one never imports what a file says.
"""

import functools
import hashlib
import re
import sys
from importlib import metadata
from pathlib import Path
from typing import TYPE_CHECKING

from dkt.errors import BadInput

if TYPE_CHECKING:
    from dkt.models.base import Model

GROUP = "dkt.models"
handed_over: "dict[str, type[Model]]" = {}


@functools.cache
def entry_points() -> dict[str, metadata.EntryPoint]:
    return {point.name: point for point in metadata.entry_points(group=GROUP)}


def checked(kind: object) -> "type[Model]":
    from dkt.models.base import Model

    if not (isinstance(kind, type) and issubclass(kind, Model)):
        raise BadInput(f"{kind!r} is neither a model's name nor a subclass of dkt.models.base.Model.")
    if kind.__abstractmethods__:
        raise BadInput(f"The model {kind.__name__} lacks {', '.join(sorted(kind.__abstractmethods__))}.")
    if not re.fullmatch(r"\w[\w.-]*", getattr(kind, "name", "")):
        raise BadInput(f"The model {kind.__name__} needs a `name` of letters, digits, dots, dashes and underscores.")
    return kind


def from_entry_point(name: str) -> "type[Model]":
    kind = checked(entry_points()[name].load())
    if kind.name != name:
        raise BadInput(f"The entry point {name} leads to a model whose `name` is {kind.name}. Make them the same.")
    return kind


def source_digest(kind: "type[Model]") -> str:
    """Of the module that defines the model, or of the whole package if it is part of one."""
    top = sys.modules[kind.__module__.partition(".")[0]]
    if hasattr(top, "__path__"):
        files = sorted(file for folder in top.__path__ for file in Path(folder).rglob("*.py"))
    else:
        files = [Path(str(top.__file__))]
    return hashlib.sha256(b"\0".join(file.read_bytes() for file in files)).hexdigest()
