"""A Prefect server for a command: the user's, that of `dkt up`, or one that lasts as long as the command."""

import os
import sys
from collections.abc import Callable, Iterator
from contextlib import ExitStack, contextmanager
from pathlib import Path

from dkt.errors import Unavailable
from flows.services import profile
from flows.services.process import HOST, Service, free_port, responds
from tasks.runtime.home import folder, home, is_locked, lock

# The `prefect` command. Most of its start-up is imports, which are quicker with few garbage collections.
PREFECT = "import gc, runpy; gc.set_threshold(500_000); runpy.run_module('prefect', run_name='__main__')"
VACUUM = "PREFECT_SERVER_SERVICES_DB_VACUUM_ENABLED"


def api_url(port: int) -> str:
    return f"http://{HOST}:{port}/api"


def users_url() -> str | None:
    return os.environ.get("PREFECT_API_URL") or profile.configured_url()


def address_file() -> Path:
    return home() / "prefect" / "address"


@contextmanager
def connected[Imported](imports: Callable[[], Imported]) -> Iterator[Imported]:
    """Point Prefect at a server, and yield what `imports` returns.

    Prefect must not be imported any earlier. It takes seconds, in which a new server can start.
    """
    with ExitStack() as stack:
        url = users_url()
        # A profile often still names a local server that is no longer running.
        if url and ("PREFECT_API_URL" in os.environ or HOST not in url or responds(f"{url}/health")):
            imports()
            check_reachable(url)
        elif url := url_of_dkt_up():
            _use(url)
        else:
            stack.enter_context(own_server(free_port(), imports, temporary=True))
            stack.callback(hand_over_history)
        yield imports()


@contextmanager
def own_server(port: int, meanwhile: Callable[[], object], temporary: bool) -> Iterator[Service]:
    _use(api_url(port))
    env = {
        "PREFECT_SERVER_UI_STATIC_DIRECTORY": str(folder("prefect") / "ui"),
        "PREFECT_SERVER_UI_API_URL": "/api",
        # Any web page open in the user's browser could otherwise read from the server, and start flows.
        "PREFECT_SERVER_CORS_ALLOWED_ORIGINS": f"http://{HOST}:{port},http://localhost:{port}",
        "PREFECT_SERVER_REGISTER_BLOCKS_ON_START": "false",
        VACUUM: os.environ.get(VACUUM, "events,flow_runs"),  # left to itself, Prefect keeps every run for ever
    }
    command = ["-c", PREFECT, "server", "start", "--host", HOST, "--port", str(port)]
    if temporary:
        command += ["--no-ui", "--no-scheduler", "--no-late-runs"]
    with ExitStack() as stack:
        with lock("prefect"):  # two servers must not create the database at once
            ready = folder("prefect") / "ready"
            if not ready.exists():  # a creation that was cut short cannot be finished
                for file in folder("prefect").glob("prefect.db*"):
                    file.unlink()
            server = stack.enter_context(Service("Prefect server", *command, env=env))
            meanwhile()
            server.wait_for(f"{api_url(port)}/health")
            ready.touch()
        yield server


def check_reachable(url: str) -> None:
    from prefect import get_client

    with get_client(sync_client=True) as client:
        if client.api_healthcheck():
            raise Unavailable(f"No Prefect server answers at {url}. Start it, or unset PREFECT_API_URL.")


def hand_over_history() -> None:
    """Prefect sends task states and logs in the background. They must arrive before the server stops.

    There is no public call for this.
    """
    from prefect.events.worker import EventsWorker
    from prefect.logging.handlers import APILogWorker

    APILogWorker.drain_all(timeout=5)
    EventsWorker.drain_all(timeout=5)


def _use(url: str) -> None:
    assert "prefect" not in sys.modules, "Prefect reads these on import, and would now start a server of its own."
    os.environ.pop("PREFECT_PROFILE", None)
    os.environ |= {
        "PREFECT_API_URL": url,
        "PREFECT_HOME": str(folder("prefect")),
        "PREFECT_PROFILES_PATH": str(folder("prefect") / "profiles.toml"),
        "DKT_HOME": str(home()),
    }


def url_of_dkt_up() -> str | None:
    return address_file().read_text() if address_file().exists() and is_locked("up") else None
