"""Keeping Numba's cache of compiled functions true to the source."""

from contextlib import suppress
from pathlib import Path


def drop_stale(package: Path) -> None:
    """Numba notices only a change to a function's own file, though it builds in constants and functions from others.

    After a `git pull`, such a function could write past the end of an array that has since become longer.
    """
    changed = max(source.stat().st_mtime for source in package.rglob("*.py"))
    for index in package.rglob("__pycache__/*.nbi"):
        with suppress(OSError):  # another process was quicker, or the folder is not ours
            if index.stat().st_mtime < changed:
                index.unlink()
