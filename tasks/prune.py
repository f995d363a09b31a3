"""Freeing stage outputs that have not been used lately."""

import time
from contextlib import suppress
from pathlib import Path

from filelock import Timeout

from dkt.errors import BadInput
from dkt.files import remove
from tasks.home import folder, is_locked, lock

DAY = 86_400


def prune(days: float) -> dict[str, int]:
    """Downloads stay, being exports. Registered models are in MLflow's store, which this does not touch."""
    if not days >= 0:
        raise BadInput("--days must be 0 or more.")
    # Whatever a running flow has used, it may use again.
    started = [marker.stat().st_mtime for marker in folder("running").iterdir() if is_locked(marker.name)]
    cutoff = min([time.time() - days * DAY, *started])
    outputs = freed = 0
    for output in folder("stages").glob("*/*"):
        partial = output.name.startswith(".partial-")
        if output.parent.name == "download" and not partial:
            continue
        # Under the stage's lock, so that no flow takes up the output while it goes. One may have just renamed it.
        with suppress(Timeout, FileNotFoundError), lock(output.name.rpartition("-")[2]).acquire(blocking=False):
            if output.stat().st_mtime < cutoff or partial:
                outputs, freed = outputs + 1, freed + _size(output)
                remove(output)
    return {"outputs": outputs, "bytes": freed}


def _size(path: Path) -> int:
    return sum(file.stat().st_size for file in path.rglob("*") if file.is_file())
