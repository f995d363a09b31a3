"""`dkt serve`: the live service on a model of the registry, which it keeps up with."""

import gc
import hashlib
import ipaddress
import os
import socket
import sys
import threading
import time
from collections.abc import Callable
from dataclasses import dataclass
from functools import lru_cache
from typing import NoReturn

import uvicorn
from threadpoolctl import threadpool_limits

from dkt import models
from dkt.errors import BadInput, Unavailable
from dkt.ingest.forgotten import Forgotten
from dkt.models.base import WEIGHTS
from dkt.service.app import application
from dkt.service.follower import Follower
from dkt.service.log import AnswerLog
from dkt.service.worker import Worker
from dkt.tutor.curriculum import Prerequisites
from dkt.tutor.rules import Rules
from tasks.runtime import home
from tasks.store import registry

KEYS = "DKT_API_KEY"
WATCH_SECONDS = 2


@dataclass(frozen=True)
class Served:
    """Which model to serve, and on what."""

    name: str
    reference: str | None
    log: AnswerLog
    rules: Rules
    prerequisites: Prerequisites

    def follower(self) -> tuple[Follower, str]:
        """One that has caught up with the log, and words that say which model it has."""
        numbered = registry.numbered(self.name, self.reference)
        with registry.chosen(*(numbered[:2] if numbered else (self.name, self.reference))) as (folder, which):
            model, digest = models.load(folder), hashlib.sha256((folder / WEIGHTS).read_bytes()).hexdigest()[:12]
        follower = Follower(model, numbered[1] if numbered else digest, self.log, self.rules, self.prerequisites)
        follower.warm_up()
        follower.catch_up()
        return follower, numbered[2] if numbered else which


def api_keys(host: str) -> list[str]:
    """Several, so that one can be replaced without a gap."""
    keys = os.environ.get(KEYS, "").replace(",", " ").split()
    if not keys and not _is_loopback(host):
        raise BadInput(f"Serving on {host or 'every address'} needs an API key. Set {KEYS} to a long random text.")
    return keys


def listen(host: str, port: int) -> socket.socket:
    try:
        listener = socket.create_server(
            (host, port), family=socket.AF_INET6 if ":" in host else socket.AF_INET, backlog=2048
        )
    except (OSError, OverflowError) as error:
        raise Unavailable(
            f"Cannot listen on {host}, port {port}: {error}. Choose others with --host and --port."
        ) from None
    listener.setsockopt(socket.IPPROTO_TCP, socket.TCP_NODELAY, 1)  # or each reply waits 40 ms for an ACK
    return listener


def serve(served: Served, listener: socket.socket, keys: list[str], ready: Callable[[str], None]) -> None:
    threadpool_limits(1)  # a request's products are too small to share out, and waiting threads spin
    follower, which = served.follower()
    worker = Worker(follower, _forgotten)
    del follower  # or it would outlive its replacement
    if registry.numbered(served.name, served.reference):
        threading.Thread(target=_keep_up, args=(served, worker), name="dkt-registry", daemon=True).start()
    app = application(worker, keys)
    gc.freeze()  # or each full collection walks all that was imported, in the middle of a request
    gc.set_threshold(10_000)
    # No access log: a client might put a student's id in the address. Warnings are all about clients' mistakes.
    quiet = {"log_level": "error", "access_log": False, "lifespan": "off", "ws": "none", "proxy_headers": False}
    ready(which)
    uvicorn.Server(uvicorn.Config(app, timeout_graceful_shutdown=1, **quiet)).run([listener])  # type: ignore[arg-type]


def _keep_up(served: Served, worker: Worker) -> NoReturn:
    """Take up a promotion or a roll-back. The old model serves until the new one has caught up with the log."""
    last_said = ""
    while True:
        time.sleep(WATCH_SECONDS)
        try:
            numbered = registry.numbered(served.name, served.reference)
            if not numbered or numbered[1] == worker.follower.version:
                continue
            worker.follower, which = served.follower()
            said = f"Now serving {which}."
        except Exception as error:
            cause = error if isinstance(error, BadInput | Unavailable) else type(error).__name__
            said = f"Version {worker.follower.version} goes on serving, as no other could be taken up: {cause}"
        if said != last_said:
            print(last_said := said, file=sys.stderr, flush=True)


def _forgotten() -> Forgotten:
    file = home.forgotten_file()
    return _forgotten_as_of(file.stat().st_mtime_ns if file.exists() else None)


@lru_cache(maxsize=1)
def _forgotten_as_of(_modified: int | None) -> Forgotten:
    return home.forgotten()


def _is_loopback(host: str) -> bool:
    try:
        return host == "localhost" or ipaddress.ip_address(host).is_loopback
    except ValueError:
        return False
