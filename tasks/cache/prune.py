"""Freeing stage outputs that have not been used lately."""

import os
import shutil
import time
from contextlib import suppress
from pathlib import Path

from filelock import Timeout

from dkt.errors import BadInput
from dkt.files import remove
from tasks.runtime.home import folder, is_locked, lock

DAY = 86_400
ALERT_DAYS = 90
LOG_BYTES = 5_000_000


def prune(days: float, downloads: bool = False) -> dict[str, int]:
    """Downloads stay by default, being exports. Registered models are in MLflow's store, which this does not touch."""
    if not days >= 0:
        raise BadInput("--days must be 0 or more.")
    # Whatever a running flow has used, it may use again.
    started = [marker.stat().st_mtime for marker in folder("running").iterdir() if is_locked(marker.name)]
    cutoff = min([time.time() - days * DAY, *started])
    outputs = freed = 0
    for output in folder("stages").glob("*/*"):
        partial = output.name.startswith(".partial-")
        if output.parent.name == "download" and not (partial or downloads):
            continue
        # Under the stage's lock, so that no flow takes up the output while it goes. One may have just renamed it.
        with suppress(Timeout, FileNotFoundError), lock(output.name.rpartition("-")[2]).acquire(blocking=False):
            if output.stat().st_mtime < cutoff or partial:
                outputs, freed = outputs + 1, freed + _size(output)
                remove(output)
    _prune_locks(cutoff)
    _prune_alerts()
    _rotate_logs()
    return {"outputs": outputs, "bytes": freed}


def _prune_locks(cutoff: float) -> None:
    """Each stage output and each run has had one. filelock notices if the file that it waited for is gone."""
    for file in folder("locks").iterdir():
        with suppress(Timeout, FileNotFoundError):
            if file.stat().st_mtime < cutoff:
                with lock(file.name).acquire(blocking=False):
                    file.unlink()


def _prune_alerts() -> None:
    for file in folder("alerts").iterdir():
        with suppress(FileNotFoundError):
            if file.stat().st_mtime < time.time() - ALERT_DAYS * DAY:
                file.unlink()


def _rotate_logs() -> None:
    """By copying and then emptying, as the servers keep their logs open."""
    for log in folder("logs").glob("*.log"):
        if log.stat().st_size > LOG_BYTES:
            shutil.copyfile(log, log.with_suffix(".log.1"))
            os.truncate(log, 0)


def _size(path: Path) -> int:
    return sum(file.stat().st_size for file in path.rglob("*") if file.is_file())
