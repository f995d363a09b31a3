"""DKT_HOME, the folder that holds everything that is written."""

import os
import stat
import tempfile
from collections.abc import Iterator
from contextlib import contextmanager
from pathlib import Path

from filelock import FileLock, Timeout

from dkt.errors import BadInput, Unavailable
from dkt.ingest.forgotten import Forgotten


def home() -> Path:
    return Path(os.environ.get("DKT_HOME") or "artifacts").expanduser().resolve()


def where() -> str:
    """For a message about something missing: the usual cause is that a command was run from another folder."""
    if os.environ.get("DKT_HOME"):
        return f"DKT_HOME is {home()}."
    return f"DKT_HOME is not set, so it is {home()}; set it if your work is elsewhere."


def require_home() -> None:
    """For a command that only makes sense where there is one already."""
    if not home().exists():
        raise BadInput(f"There is no folder {home()}. {where()}")


def folder(*parts: str) -> Path:
    """A folder under DKT_HOME, made if need be."""
    home().mkdir(mode=0o700, parents=True, exist_ok=True)
    _keep_private(home())
    path = home().joinpath(*parts)
    path.mkdir(parents=True, exist_ok=True)
    return path


def _keep_private(path: Path) -> None:
    """The folder may be older than dkt's use of it, as `artifacts` is in a clone."""
    status = path.stat()
    # The set-group-ID bit is how a folder is shared with its group on purpose.
    outsiders = stat.S_IRWXO if status.st_mode & stat.S_ISGID else stat.S_IRWXO | stat.S_IRWXG
    if not status.st_mode & outsiders:
        return
    if status.st_uid != os.geteuid() or status.st_mode & stat.S_ISVTX:  # the sticky bit marks a place such as /tmp
        raise Unavailable(
            f"Other users can read {path}, and dkt would keep students' answers there. "
            "Set DKT_HOME to a folder of your own, or have the owner close this one with `chmod 2770`."
        )
    path.chmod(status.st_mode & ~outsiders)


def forgotten_file() -> Path:
    return home() / "forgotten.json"


def forgotten() -> Forgotten:
    """As the list is now. Ask again for each read or request, as `dkt forget` may have added to it."""
    return Forgotten.load(forgotten_file())


def lock(name: str) -> FileLock:
    """An operating system lock: it ends with its process, so it is never stale."""
    return FileLock(folder("locks") / name)


def is_locked(name: str) -> bool:
    try:
        with lock(name).acquire(blocking=False):
            return False
    except Timeout:
        return True


@contextmanager
def scratch() -> Iterator[Path]:
    # Among the stages, so that `dkt prune` clears what a killed process leaves.
    with tempfile.TemporaryDirectory(dir=folder("stages", "scratch")) as path:
        yield Path(path)
