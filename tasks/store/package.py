"""A saved model as an MLflow model."""

import re
import shutil
import warnings
from collections.abc import Iterator
from contextlib import contextmanager
from importlib.metadata import requires
from importlib.metadata import version as installed
from pathlib import Path

import dkt
from tasks.runtime.home import scratch

INSIDE = "artifacts/model"  # the saved model's place in the package


@contextmanager
def packaged(model: Path) -> Iterator[Path]:
    """The package, in a folder that lasts for the block."""
    import mlflow.pyfunc
    from mlflow.models import ModelSignature
    from mlflow.types import ParamSchema, ParamSpec

    with scratch() as folder:
        with warnings.catch_warnings(action="ignore", category=UserWarning):  # that there is no input example
            mlflow.pyfunc.save_model(
                folder / "package",
                python_model=str(Path(__file__).with_name("served_model.py")),
                artifacts={"model": str(shutil.copytree(model, folder / "model"))},
                # It carries the library, because asking PyPI for "dkt" would fetch somebody else's.
                code_paths=[str(Path(dkt.__file__).parent)],
                pip_requirements=_requirements(),
                # No input schema: it would drop the columns that dkt recognises by their usual names.
                signature=ModelSignature(params=ParamSchema([ParamSpec(*parameter) for parameter in _parameters()])),
            )
        yield folder / "package"


def _parameters() -> list[tuple]:
    """(name, type, default), and the shape of a list."""
    from dkt.service.invocations import PARAMS

    kinds = {str: "string", list: "string", int: "long", float: "double"}
    return [(name, kinds[type(value)], value, (-1,) if value == [] else None) for name, value in PARAMS.items()]


def _requirements() -> list[str]:
    # Each is like numpy>=2. That of an extra goes on after a semicolon.
    names = [re.split(r"[^\w.-]", needed)[0] for needed in requires("dkt") or [] if ";" not in needed]
    return [f"{name}=={installed(name)}" for name in names if name != "prefect"]
