"""Real parts for the tests: one `dkt up` for the session, and a new DKT_HOME for each test."""

import os
import tempfile
from pathlib import Path

import pytest

from tests.commands import PREFECT_PORT, PREFECT_URL, Stack

pytest_plugins = ["tests.conftest_browser", "tests.conftest_postgres", "tests.conftest_sources"]

# Prefect reads its settings on import. The user's own servers and folders are never touched.
SESSION = tempfile.TemporaryDirectory(prefix="dkt-tests-")
for name in [name for name in os.environ if name.startswith(("PREFECT_", "MLFLOW_", "DKT_"))]:
    del os.environ[name]
os.environ |= {
    "PREFECT_API_URL": PREFECT_URL,
    "PREFECT_HOME": f"{SESSION.name}/prefect",
    "DKT_HOME": f"{SESSION.name}/home",
    "PROBE_NETWORK_LOG": f"{SESSION.name}/network.log",
}

import tasks  # noqa: E402, F401  Turns telemetry off.


@pytest.fixture(scope="session")
def stack(tmp_path_factory):
    with Stack(tmp_path_factory.mktemp("up"), PREFECT_PORT) as running:
        yield running
        from flows.services.prefect_server import hand_over_history

        hand_over_history()


@pytest.fixture
def home(tmp_path, monkeypatch):
    """An empty DKT_HOME. Afterwards, no process may have tried to reach beyond loopback."""
    monkeypatch.setenv("DKT_HOME", str(tmp_path / "home"))
    yield tmp_path / "home"
    log = Path(os.environ["PROBE_NETWORK_LOG"])
    attempts = log.read_text() if log.exists() else ""
    log.unlink(missing_ok=True)
    assert not attempts


@pytest.fixture
def export(tmp_path):
    from dkt.datasets.simulate import simulate
    from dkt.ingest import write_answers

    write_answers(simulate(students=60, answers_each=30, items=48), tmp_path / "export.csv")
    return tmp_path / "export.csv"
