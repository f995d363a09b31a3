"""A background service that never outlives the command which started it."""

import http.client
import os
import socket
import subprocess
import sys
import time
import urllib.request
from collections.abc import Mapping
from pathlib import Path
from typing import Self

from dkt.errors import Unavailable
from tasks.runtime.home import folder

HOST = "127.0.0.1"
START_SECONDS = 180
PYTHON = [sys.executable, "-P"]  # -P keeps a `flows` or `tasks` in the working directory from shadowing ours


class Service:
    def __init__(self, name: str, *arguments: str, env: Mapping[str, str] = {}, cwd: Path | None = None) -> None:
        """Start `python ARGUMENTS`."""
        self.name, self.log = name, folder("logs") / f"{name.lower().replace(' ', '-')}.log"
        with self.log.open("ab") as log:
            # In a session of its own, Ctrl-C does not take the server from under a flow that is still reporting.
            self.guard = subprocess.Popen(
                [*PYTHON, "-m", "flows.services.guard", *PYTHON, *arguments],
                stdin=subprocess.PIPE,
                stdout=log,
                stderr=log,
                env={**os.environ, **env},
                cwd=cwd,
                start_new_session=True,
            )

    def check(self) -> None:
        if self.guard.poll() is not None:
            raise Unavailable(f"The {self.name} stopped. Its log is {self.log}.")

    def wait_for(self, url: str) -> None:
        deadline = time.monotonic() + START_SECONDS
        while not responds(url):
            self.check()
            if time.monotonic() > deadline:
                raise Unavailable(f"The {self.name} did not start within {START_SECONDS} s. Its log is {self.log}.")
            time.sleep(0.05)

    def stop(self) -> None:
        """Begin to stop. Leaving the `with` block waits for the end."""
        assert self.guard.stdin
        self.guard.stdin.close()

    def __enter__(self) -> Self:
        return self

    def __exit__(self, *_: object) -> None:
        self.stop()
        self.guard.wait()


def responds(url: str) -> bool:
    """Whether a server on this machine is ready."""
    try:
        with urllib.request.build_opener(urllib.request.ProxyHandler({})).open(url, timeout=5):
            return True
    except OSError, http.client.HTTPException:
        return False


def free_port(port: int = 0, option: str = "") -> int:
    """The given port if it is free, or any free one for 0."""
    with socket.socket() as probe:
        probe.setsockopt(socket.SOL_SOCKET, socket.SO_REUSEADDR, 1)
        try:
            probe.bind((HOST, port))
        except (OSError, OverflowError) as error:
            raise Unavailable(f"Port {port} is in use or not allowed. Choose another with {option}.") from error
        return probe.getsockname()[1]
