"""The models by name. Each is imported only when it is asked for."""

from importlib import import_module
from pathlib import Path
from typing import TYPE_CHECKING

from dkt.errors import BadInput

if TYPE_CHECKING:
    from dkt.models.base import Model

_CLASSES = {
    "dkt-context": "context.model.ContextDKT",
    "dkt": "published.model.DKT",
    "logistic": "logistic.Logistic",
    "pfa": "pfa.PFA",
    "bkt": "bkt.BKT",
    "elo": "elo.Elo",
    "average": "average.Average",
}
NAMES = tuple(_CLASSES)
DEFAULT = "dkt-context"


def find(name: str) -> "type[Model]":
    if name not in _CLASSES:
        raise BadInput(f"There is no model called {name!r}. The models are {', '.join(NAMES)}.")
    module, model = _CLASSES[name].rsplit(".", 1)
    return getattr(import_module(f"{__name__}.{module}"), model)


def load(folder: Path) -> "Model":
    """The model, of whichever kind, that `Model.save` wrote to the folder."""
    from dkt.models.base import load_model

    return load_model(Path(folder), find)
