"""Faults of the surroundings, such as a full disk or a server that is down, in words."""

import errno
import os
import shutil
import socket
import sqlite3
from pathlib import Path

from dkt.errors import Unavailable
from tasks import store
from tasks.runtime import home

KEPT = "Finished stages are kept, so running the command again continues from there."
NO_ROOM = {errno.ENOSPC, errno.EDQUOT, errno.EFBIG}
LEAST_FREE_BYTES = 2_000_000


def explain(error: BaseException) -> str | None:
    """A sentence for a fault of the surroundings. Anything else is a bug, and keeps its traceback."""
    causes = _causes(error)
    # The low byte of SQLite's code is the kind of fault.
    sqlite_codes = {getattr(one, "sqlite_errorcode", 0) & 0xFF for one in causes}
    errnos = {one.errno for one in causes if isinstance(one, OSError)}
    first_line = str(error).partition("\n")[0]

    if errnos & NO_ROOM or sqlite3.SQLITE_FULL in sqlite_codes or _is_home_full():
        return f"The disk is full (DKT_HOME is {home.home()}). Free some space, or try `dkt prune --days 0`. {KEPT}"
    if _is_denied_in_home(error) or sqlite3.SQLITE_READONLY in sqlite_codes:
        return (
            f"Access to {getattr(error, 'filename', None) or store.shown()} is denied. Give this user the right to "
            f"read and write all of {home.home()}, or set DKT_HOME to another folder."
        )
    if _is_from(error, "mlflow", "sqlalchemy", "sqlite3"):
        if sqlite_codes & {sqlite3.SQLITE_NOTADB, sqlite3.SQLITE_CORRUPT}:
            return store.damaged()
        is_down = any(isinstance(one, ConnectionError | TimeoutError | socket.gaierror) for one in causes)
        return f"MLflow at {store.shown()} {'cannot be reached' if is_down else f'failed: {first_line[:300]}'}. {KEPT}"
    if _is_from(error, "httpx"):
        return f"The Prefect server failed: {first_line}. {KEPT}"
    return str(error) if isinstance(error, OSError | Unavailable) else None


def _causes(error: BaseException | None) -> list[BaseException]:
    """The error and all that led to it, as libraries wrap the system's errors in their own."""
    causes: list[BaseException] = []
    while error is not None and error not in causes:
        causes.append(error)
        error = error.__cause__ or error.__context__
    return causes


def _is_from(error: BaseException, *libraries: str) -> bool:
    """By name, as the libraries take seconds to import."""
    return any(kind.__module__.partition(".")[0] in libraries for kind in type(error).__mro__)


def _is_home_full() -> bool:
    """A server that cannot write just stops, or answers 500."""
    return os.access(home.home(), os.F_OK) and shutil.disk_usage(home.home()).free < LEAST_FREE_BYTES


def _is_denied_in_home(error: BaseException) -> bool:
    if not (isinstance(error, OSError) and error.errno in (errno.EACCES, errno.EROFS) and error.filename):
        return False
    path = Path(error.filename)
    return path.is_relative_to(home.home()) or home.home().is_relative_to(path)  # the latter, while making it
