"""Stage outputs: a folder under DKT_HOME for each key, checked against its checksums before it is reused."""

import hashlib
import json
import time
from collections.abc import Callable
from dataclasses import dataclass
from pathlib import Path
from typing import Any

from dkt.files import atomic_write, remove
from tasks.runtime.home import folder, lock

MANIFEST = ".manifest.json"


@dataclass(frozen=True)
class Output:
    folder: Path
    digest: str  # of the content, so what comes next is rerun only if this really changed
    seconds: float
    cached: bool

    def json(self, name: str) -> Any:
        return json.loads((self.folder / name).read_text())


def key(*parts: Any) -> str:
    return hashlib.sha256(json.dumps(parts, sort_keys=True).encode()).hexdigest()[:32]


def file_digest(path: Path) -> str:
    with path.open("rb") as file:
        return hashlib.file_digest(file, "sha256").hexdigest()


def cached(stage: str, stage_key: str, build: Callable[[Path], object]) -> Output:
    """The stage's output for this key. Unless it is there and intact, `build` writes it into an empty folder."""
    started = time.perf_counter()
    path = folder("stages", stage) / stage_key
    with lock(stage_key):
        if output := intact(path):
            return Output(path, output.digest, time.perf_counter() - started, cached=True)
        for leftover in path, *path.parent.glob(f".partial-*-{stage_key}"):
            remove(leftover)
        with atomic_write(path) as partial:
            partial.mkdir()
            build(partial)
            checksums = _checksums(partial)
            (partial / MANIFEST).write_text(json.dumps(checksums))
    return Output(path, key(checksums), time.perf_counter() - started, cached=False)


def intact(path: Path) -> Output | None:
    try:
        checksums = json.loads((path / MANIFEST).read_text())
    except OSError, ValueError:
        return None
    if any(not (path / name).is_file() or file_digest(path / name) != digest for name, digest in checksums.items()):
        return None
    path.touch()  # `dkt prune` goes by the time of last use
    return Output(path, key(checksums), 0.0, cached=True)


def _checksums(path: Path) -> dict[str, str]:
    return {str(file.relative_to(path)): file_digest(file) for file in path.rglob("*") if file.is_file()}
