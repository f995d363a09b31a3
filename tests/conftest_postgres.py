"""A real PostgreSQL on loopback, for the tests of databases."""

import os
import shutil
import subprocess
import tempfile
import uuid
from pathlib import Path

import psycopg
import pytest

from tests.commands import any_port

PASSWORD = "not-for-the-logs"


@pytest.fixture(scope="session")
def postgres_server():
    """The server's URL, without a database."""
    debian = map(str, Path("/usr/lib/postgresql").glob("*/bin"))
    initdb = shutil.which("initdb", path=os.pathsep.join([os.environ["PATH"], *debian]))
    if not initdb:
        pytest.skip("PostgreSQL is not installed")
    user = "postgres" if os.geteuid() == 0 else None  # the server refuses to run as root
    with tempfile.TemporaryDirectory(prefix="dkt-postgres-") as folder:

        def run(program, *words):
            command = [Path(initdb).with_name(program), "--pgdata", "data", *words]
            subprocess.run(command, user=user, cwd=folder, check=True, stdout=subprocess.DEVNULL)

        if user:
            shutil.chown(folder, user)
        Path(folder, "password").write_text(PASSWORD)
        Path(folder, "password").chmod(0o644)
        run("initdb", "--username=dkt", "--pwfile=password", "--auth=scram-sha-256", "--encoding=UTF8", "--no-sync")
        port = any_port()
        settings = f"-c listen_addresses=127.0.0.1 -c port={port} -c unix_socket_directories= -c fsync=off"
        run("pg_ctl", "start", "--log", "log", "--options", settings)
        try:
            yield f"postgresql://dkt:{PASSWORD}@127.0.0.1:{port}"
        finally:
            run("pg_ctl", "stop", "--mode", "immediate")


@pytest.fixture
def postgres(postgres_server):
    """The SQLAlchemy URL, as a string, of a new and empty database."""
    name = f"test_{uuid.uuid4().hex}"
    with psycopg.connect(f"{postgres_server}/postgres", autocommit=True) as connection:
        connection.execute(f"CREATE DATABASE {name}")
    return f"{postgres_server}/{name}"
