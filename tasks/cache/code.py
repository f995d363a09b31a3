"""A digest of the code behind a stage, so that changed code reruns it."""

import ast
import functools
from collections.abc import Iterator
from importlib.metadata import version
from importlib.util import resolve_name
from pathlib import Path

from tasks.cache import file_digest, key

ROOT = Path(__file__).parents[2]
# These decide where and when a stage runs and is recorded, and nothing of what it writes.
PLUMBING = ("tasks.cache", "tasks.operations", "tasks.runtime", "tasks.store")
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
    """Covers the module, all our code that it imports at any depth, and the main libraries' versions."""
    found: set[Path] = set()
    waiting = _files(module)
    while waiting:
        found.add(path := waiting.pop())
        if path.suffix == ".py":
            imported = (name for name in _imports(path) if not name.startswith(PLUMBING))
            waiting |= set().union(*map(_files, imported)) - found
    return key({str(path.relative_to(ROOT)): file_digest(path) for path in found}, _versions())


@functools.cache
def _imports(path: Path) -> set[str]:
    """The modules that a file imports, whether at its top or in a function."""
    package, modules = ".".join(path.relative_to(ROOT).parent.parts), set()
    for node in _statements(ast.parse(path.read_bytes())):
        if isinstance(node, ast.Import):
            modules |= {alias.name for alias in node.names}
        elif isinstance(node, ast.ImportFrom):
            origin = resolve_name("." * node.level + (node.module or ""), package)
            modules |= {f"{origin}.{one.name}" if _files(f"{origin}.{one.name}") else origin for one in node.names}
    return modules


def _statements(node: ast.AST) -> Iterator[ast.AST]:
    """As `ast.walk`, which takes several times as long as it enters expressions too."""
    for child in ast.iter_child_nodes(node):
        if not isinstance(child, ast.expr):
            yield child
            yield from _statements(child)


def _files(module: str) -> set[Path]:
    """Empty for a module that is not ours."""
    if module.partition(".")[0] not in ("dkt", "tasks"):
        return set()
    path = ROOT.joinpath(*module.split("."))
    if path.is_dir():  # the whole package, as it may load its parts by name
        return set(_files_in(path))
    file = path.with_suffix(".py")
    return {file, *_files_in(path.with_name("templates"))} if file.is_file() else set()


@functools.cache
def _files_in(folder: Path) -> list[Path]:
    return [file for file in folder.rglob("*") if file.is_file() and "__pycache__" not in file.parts]


@functools.cache
def _versions() -> list[str]:
    return [version(library) for library in LIBRARIES]
