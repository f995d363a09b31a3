"""What a person must be told about a night. Each alert is a file, so none is lost to a restart or to a mail server
that is down, and none is sent twice.
"""

import json
import sys
import time
from collections.abc import Iterator, Sequence
from contextlib import suppress
from dataclasses import asdict, dataclass
from pathlib import Path
from typing import Self

from filelock import Timeout

from dkt.errors import BadInput
from dkt.files import atomic_write
from tasks.operations import notify
from tasks.runtime.home import folder, lock

WEEK = 7 * 86_400
FIRST_WAIT, TRIES = 30, 13  # seconds, which double after each try: about a day and a half in all


@dataclass
class Alert:
    id: str  # that of its flow run, so that one end is not told twice
    name: str
    subject: str
    body: str
    unsent: list[str]  # the targets that have yet to take it
    time: float
    tries: int = 0
    next_try: float = 0
    shown: bool = False  # in the terminal of `dkt up`

    @classmethod
    def load(cls, path: Path) -> Self:
        return cls(**json.loads(path.read_text()))

    def save(self) -> None:
        with atomic_write(_path(self.id)) as partial:
            partial.write_text(json.dumps(asdict(self)))

    def is_due(self) -> bool:
        return bool(self.unsent) and self.tries < TRIES and time.time() >= self.next_try

    def send(self) -> None:
        self.unsent = [target for target in self.unsent if not self._is_taken_by(target)]
        self.next_try = time.time() + FIRST_WAIT * 2**self.tries
        self.tries += 1
        self.save()

    def _is_taken_by(self, target: str) -> bool:
        try:
            notify.send(target, self.subject, self.body)
        except Exception as error:
            cause = str(error) if isinstance(error, BadInput) else f"({type(error).__name__})"
            print(f"The alert about {self.name} could not be sent to {target} {cause}", file=sys.stderr)
            return False
        return True


def tell(id: str, name: str, headline: str, details: Sequence[str], targets: Sequence[str]) -> None:
    """Nothing given here may name a student."""
    with lock(f"alert-{id}"):
        if not is_told(id):
            alert = Alert(id, name, f"dkt: {name} {headline}", "\n\n".join(details), list(targets), time.time())
            with suppress(OSError):  # a full disk is what it may be about
                alert.save()
            alert.send()


def is_told(id: str) -> bool:
    return _path(id).exists()


def unsent(name: str) -> int:
    """How many of the last week's alerts have not reached all their targets."""
    return sum(alert.name == name and bool(alert.unsent) and alert.time > time.time() - WEEK for alert in _every())


def follow_up() -> Iterator[Alert]:
    """Send again what is due, and yield the alerts that the terminal has not shown."""
    for known in _every():
        if known.shown and not known.is_due():
            continue
        with suppress(Timeout), lock(f"alert-{known.id}").acquire(blocking=False):  # or its flow is sending it
            alert = Alert.load(_path(known.id))
            if not alert.shown:
                yield alert
                alert.shown = True
                alert.save()
            if alert.is_due():
                alert.send()


def _every() -> list[Alert]:
    """Oldest first."""
    found = []
    for path in folder("alerts").glob("[!.]*.json"):
        with suppress(FileNotFoundError, ValueError):  # pruned just now, or cut by a power failure
            found.append(Alert.load(path))
    return sorted(found, key=lambda alert: alert.time)


def _path(id: str) -> Path:
    return folder("alerts") / f"{id}.json"
