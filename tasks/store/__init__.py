"""Where MLflow keeps things: MLFLOW_TRACKING_URI, or else SQLite and a folder under DKT_HOME."""

import os
import re
import shutil
import sqlite3
from contextlib import closing
from pathlib import Path
from typing import TYPE_CHECKING

from dkt import files
from dkt.errors import BadInput, Unavailable
from tasks.runtime.home import home, lock, scratch

if TYPE_CHECKING:
    from mlflow import MlflowClient

# MLflow stores absolute paths in these columns, and has no call that changes them.
PATH_COLUMNS = [
    ("experiments", "artifact_location"),
    ("runs", "artifact_uri"),
    ("model_versions", "source"),
    ("model_versions", "storage_location"),
]
DATABASES = ("sqlite", "postgresql", "mysql", "mssql")  # the schemes that MLflow opens with no server between


def database() -> Path:
    return home() / "mlflow.db"


def artifact_root() -> Path:
    """Beside the SQLite database, or else under DKT_HOME. Left to MLflow, it would follow the working directory."""
    file = _sqlite_file()
    return file.with_name("mlruns") if file and not is_own() else home() / "mlruns"


def artifact_location(experiment: str) -> str | None:
    """None for a server, which chooses for itself."""
    return (artifact_root() / experiment).as_uri() if tracking_uri().startswith(DATABASES) else None


def tracking_uri() -> str:
    """With a SQLite path made absolute, so that it means the same to every process."""
    uri, file = os.environ.get("MLFLOW_TRACKING_URI", ""), _sqlite_file()
    _, mark, options = uri.partition("?")
    return f"sqlite:///{file}{mark}{options}" if file else uri


def shown() -> str:
    """The store, for a message: a path, or an address without its password."""
    return str(_sqlite_file() or tracking_uri().rpartition("@")[2].partition("?")[0])


def registry_uri() -> str:
    return os.environ.get("MLFLOW_REGISTRY_URI") or tracking_uri()


def is_name(name: object) -> bool:
    """A name goes into MLflow's queries and URIs, and into a folder's name."""
    return isinstance(name, str) and bool(re.fullmatch(r"\w[\w .-]{0,99}", name))


def check_name(name: str) -> None:
    if not is_name(name):
        raise BadInput("A name, as for --name, takes up to 100 letters, digits, spaces, dots, dashes and underscores.")


def is_own() -> bool:
    """Whether the store is the one under DKT_HOME, however MLFLOW_TRACKING_URI spells that."""
    return _sqlite_file() == database().resolve()


def exists() -> bool:
    """False while nothing has been stored, when `client` would create the database."""
    file = _sqlite_file()
    return not file or files.exists(file) or registry_uri() != tracking_uri()


def client() -> "MlflowClient":
    import mlflow

    if is_own():
        prepare()
    return mlflow.MlflowClient(tracking_uri(), registry_uri())


def prepare() -> None:
    """Create the database if it is missing, and point its paths at DKT_HOME."""
    with lock("mlflow"):
        if not database().exists():
            _create()
        with closing(sqlite3.connect(database(), timeout=60)) as connection, connection:
            if not connection.execute("SELECT 1 FROM sqlite_master WHERE name = 'experiments'").fetchone():
                raise Unavailable(damaged())  # SQLite takes a file that was cut to nothing for an empty database
            _repoint(connection)


def damaged() -> str:
    return (
        f"MLflow's database, {shown()}, is damaged. Restore it from a backup, or move it away and train again. "
        f"The saved models in {artifact_root()} can still be used with --from FOLDER."
    )


def _repoint(connection: sqlite3.Connection) -> None:
    new = f"{artifact_root().as_uri()}/"
    locations = dict(connection.execute("SELECT experiment_id, artifact_location FROM experiments"))
    # An experiment that MLflow placed by itself is under the working directory of that day. Its later runs come here.
    for number, location in locations.items():
        if re.fullmatch(f"/(.*/)?mlruns/{number}", location):
            locations[number] = f"{new}{number}"
            connection.execute(
                "UPDATE experiments SET artifact_location = ? WHERE experiment_id = ?", [locations[number], number]
            )
    # The default experiment is made with the database, so it tells whether DKT_HOME has moved, and from where.
    if (old := locations[0].removesuffix("0")) != new:
        for table, column in PATH_COLUMNS:
            connection.execute(
                f"UPDATE {table} SET {column} = :new || substr({column}, length(:old) + 1) "
                f"WHERE substr({column}, 1, length(:old)) = :old",
                {"old": old, "new": new},
            )


def _create() -> None:
    import mlflow

    # Made elsewhere, as a database whose creation was cut short can be neither opened nor upgraded.
    with scratch() as temporary, files.atomic_write(database()) as partial:
        mlflow.MlflowClient(f"sqlite:///{temporary}/mlflow.db").get_experiment("0")
        shutil.copy(temporary / "mlflow.db", partial)


def _sqlite_file() -> Path | None:
    uri = os.environ.get("MLFLOW_TRACKING_URI")
    if not uri:
        return database().resolve()
    return Path(uri.removeprefix("sqlite:///").partition("?")[0]).resolve() if uri.startswith("sqlite:///") else None
