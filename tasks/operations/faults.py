"""Faults of the surroundings, such as a full disk or a server that is down, in words."""

import errno
import os
import shutil
import sqlite3
from pathlib import Path

from dkt.errors import Unavailable
from tasks import store
from tasks.runtime import home


def explain(error: BaseException) -> str | None:
    """A sentence for a fault of the surroundings. Anything else is a bug, and keeps its traceback."""
    kept = "Finished stages are kept, so running the command again continues from there."
    text, library = str(error), type(error).__module__.partition(".")[0]
    # A server that cannot write just stops, or answers 500.
    full = os.access(home.home(), os.F_OK) and shutil.disk_usage(home.home()).free < 2_000_000
    if full or any(sign in text for sign in ("No space left", "disk is full", "quota exceeded", "File too large")):
        return f"The disk is full (DKT_HOME is {home.home()}). Free some space, or try `dkt prune --days 0`. {kept}"
    if _is_denied_in_home(error) or "readonly database" in text:
        return (
            f"Access to {getattr(error, 'filename', None) or store.shown()} is denied. Give this user the right to "
            f"read and write all of {home.home()}, or set DKT_HOME to another folder."
        )
    if library in ("mlflow", "sqlalchemy") or isinstance(error, sqlite3.Error):
        if any(
            sign in text for sign in ("file is not a database", "disk image is malformed", "malformed database schema")
        ):
            return store.damaged()
        cause = "cannot be reached" if "connect" in text.lower() else f"failed: {text.splitlines()[0][:300]}"
        return f"MLflow at {store.shown()} {cause}. {kept}"
    if library == "httpx" or type(error).__name__ == "PrefectHTTPStatusError":
        return f"The Prefect server failed: {text.partition(chr(10))[0]}. {kept}"
    return text if isinstance(error, OSError | Unavailable) else None


def _is_denied_in_home(error: BaseException) -> bool:
    if not (isinstance(error, OSError) and error.errno in (errno.EACCES, errno.EROFS) and error.filename):
        return False
    path = Path(error.filename)
    return path.is_relative_to(home.home()) or home.home().is_relative_to(path)  # the latter, while making it
