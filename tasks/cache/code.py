"""A digest of the code behind a stage, so that changed code reruns it."""

import functools
import re
from importlib.metadata import version
from pathlib import Path

from tasks.cache import file_digest, key

ROOT = Path(__file__).parents[2]
IMPORT = re.compile(r"^\s*from (dkt[\w.]*) import (\([^)]*\)|.*)", re.MULTILINE)
LIBRARIES = (
    "numpy",
    "pandas",
    "pyarrow",
    "scipy",
    "numba",
    "scikit-learn",
    "tensorflow",
    "keras",
    "python-calamine",
    "dateparser",
)


@functools.cache
def code_digest(module: str) -> str:
    """Covers the module, all of `dkt` that it imports at any depth, and the main libraries' versions."""
    found: set[Path] = set()
    waiting = _files(module)
    while waiting:
        found.add(path := waiting.pop())
        if path.suffix == ".py":
            for package, names in _imports(path):
                waiting |= _files(package).union(*(_files(f"{package}.{name}") for name in names)) - found
    return key({str(path.relative_to(ROOT)): file_digest(path) for path in found}, _versions())


@functools.cache
def _imports(path: Path) -> list[tuple[str, list[str]]]:
    source = path.read_text(encoding="utf-8")
    return [(package, re.findall(r"\w+", names)) for package, names in IMPORT.findall(source)]


def _files(module: str) -> set[Path]:
    path = ROOT.joinpath(*module.split("."))
    if path.is_dir() and "." in module:
        # The whole package, as it may load its parts by name.
        return {file for file in path.rglob("*") if file.is_file() and "__pycache__" not in file.parts}
    return {path.with_suffix(".py")} if path.with_suffix(".py").is_file() else set()


@functools.cache
def _versions() -> list[str]:
    return [version(library) for library in LIBRARIES]
