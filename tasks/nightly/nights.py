"""How each course's last retraining ended, and telling a person when that calls for one."""

from collections.abc import Collection, Iterator, Mapping, Sequence
from contextlib import contextmanager, suppress
from dataclasses import dataclass, field, replace
from datetime import UTC, datetime
from typing import Any

from filelock import FileLock, Timeout

from dkt.errors import BadInput
from tasks.nightly.course_file import CourseFile
from tasks.operations import alerts
from tasks.operations.faults import explain
from tasks.runtime.home import lock

RUNNING, PROMOTED, NOTHING_NEW = "running", "promoted", "nothing new"
TURNED_DOWN, FAILED, CRASHED, STOPPED = "turned down", "failed", "crashed", "stopped"
HEADLINES = {TURNED_DOWN: "was turned down", FAILED: "failed", CRASHED: "crashed"}
CUT_SHORT = "Its process ended before it did, as when the machine restarts or runs out of memory."
# These findings only say how an export was read. Any other, also of a kind that is added later, needs a person.
ROUTINE = {"dropped", "order", "overlap", "quizzes", "skills"}


@dataclass
class Night(CourseFile):
    FILE = "night.json"
    run_id: str | None = None  # of the flow run
    started: str | None = None
    outcome: str | None = None
    reason: str = ""
    # These are of the last night that read the answers.
    newest_answer: str | None = None
    findings: list[str] = field(default_factory=list)

    def note(self, newest: datetime | None, findings: Sequence[Mapping[str, Any]], accepted: Collection[str]) -> None:
        self.newest_answer = _text(newest) if newest else None
        self.findings = [one["message"] for one in findings if one["kind"] not in {*ROUTINE, *accepted}]


def retraining(name: str) -> FileLock:
    """Held for the whole of a night."""
    return lock(f"retrain-{name}")


def as_it_stands(name: str) -> Night:
    """The last night, which has crashed if it is said to be running and its lock is free."""
    with suppress(Timeout), retraining(name).acquire(blocking=False):
        if (night := Night.load(name)).outcome == RUNNING:
            return replace(night, outcome=CRASHED, reason=CUT_SHORT)
    return Night.load(name)


@contextmanager
def recorded(name: str, run_id: str, targets: Sequence[str]) -> Iterator[Night]:
    """The block sets the night's outcome and reason. However it ends, that is kept, and told if need be."""
    with retraining(name):
        last = Night.load(name)
        if last.outcome == RUNNING and last.run_id:  # with the lock free, so it was killed
            _tell(replace(last, outcome=CRASHED, reason=CUT_SHORT), [], targets)
        night = replace(last, run_id=run_id, started=_text(datetime.now(UTC)), outcome=RUNNING, reason="")
        try:
            night.save()
            yield night
        except Exception as error:
            decided = "" if night.outcome == RUNNING else f" Before that: {night.reason}"
            night.outcome, night.reason = FAILED, _cause(error) + decided
            raise
        except BaseException:
            night.outcome, night.findings = STOPPED, last.findings  # so the next night tells of any new ones
            raise
        finally:
            _tell(night, [finding for finding in night.findings if finding not in last.findings], targets)
            night.save()


def ended_unseen(name: str, run_id: str, due: datetime, outcome: str, targets: Sequence[str]) -> None:
    """For a run that Prefect knows to have failed or crashed, and that could not say so itself."""
    reason = CUT_SHORT if outcome == CRASHED else "It failed outside the retraining itself, as with a wrong parameter."
    with suppress(Timeout), retraining(name).acquire(blocking=False):
        last = Night.load(name)
        if last.run_id == run_id or (last.started or "") < _text(due):
            replace(last, run_id=run_id, started=_text(due), outcome=outcome, reason=reason).save()
    _tell(Night(name, run_id, outcome=outcome, reason=reason), [], targets)


def _tell(night: Night, new_findings: list[str], targets: Sequence[str]) -> None:
    assert night.run_id and night.outcome
    log = f"The night's log: prefect flow-run logs {night.run_id}"
    if headline := HEADLINES.get(night.outcome):
        alerts.tell(night.run_id, night.name, headline, [night.reason, *new_findings, log], targets)
    elif new_findings:
        alerts.tell(night.run_id, night.name, "needs a look", [*new_findings, log], targets)


def _cause(error: Exception) -> str:
    """An alert leaves the machine, and the text of an unforeseen error may quote a student's row."""
    if isinstance(error, BadInput):
        return error.for_log or str(error)
    return explain(error) or f"It ended with a {type(error).__name__}."


def _text(time: datetime) -> str:
    return time.astimezone(UTC).isoformat(timespec="seconds")
