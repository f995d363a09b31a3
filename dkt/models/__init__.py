"""The models by name. Each is imported only when it is asked for."""

from importlib import import_module
from pathlib import Path
from typing import TYPE_CHECKING

from dkt.errors import BadInput
from dkt.models import own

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
TEST_METRICS = "test.json"  # in a saved model's folder, once it has been scored


def names() -> list[str]:
    """dkt's models, then those of installed packages."""
    return list(dict.fromkeys([*NAMES, *sorted(own.entry_points())]))


def find(name: str) -> "type[Model]":
    if name in _CLASSES:
        module, model = _CLASSES[name].rsplit(".", 1)
        return getattr(import_module(f"{__name__}.{module}"), model)
    if name in own.handed_over:
        return own.handed_over[name]
    if name in own.entry_points():
        return own.from_entry_point(name)
    raise BadInput(
        f"There is no model called {name!r}. The models are {', '.join(names())}. "
        "If it is one of your own, install its package, or in Python pass its class."
    )


def register(model: "str | type[Model]") -> str:
    """The model's name. If it is a user's own class, this process can `find` it by that name from now on."""
    if isinstance(model, str):
        return model
    kind = own.checked(model)
    if kind.name not in _CLASSES:
        own.handed_over[kind.name] = kind
    elif kind is not find(kind.name):
        raise BadInput(f"{kind.name} is one of dkt's models. Give {kind.__name__} a `name` of its own.")
    return kind.name


def load(folder: Path) -> "Model":
    """The model, of whichever kind, that `Model.save` wrote to the folder."""
    from dkt.models.base import load_model

    return load_model(Path(folder), find)
