"""Stop `dkt up` at 20 moments, and check that the next scheduled retraining completes after each.

`python benchmarks/restarts.py` takes them all, and `python benchmarks/restarts.py 4 5 6` only some.
"""

import argparse
import os
import signal
import subprocess
import sys
import tempfile
import time
from collections.abc import Callable, Iterator
from contextlib import contextmanager, suppress
from datetime import UTC, datetime, timedelta
from pathlib import Path

import httpx
import psutil

from dkt.datasets.simulate import simulate
from dkt.ingest import write_answers
from flows.services.process import HOST, free_port

CRON = "* * * * * */20"  # Prefect reads a sixth field as seconds
PATIENCE = 280  # seconds, which is enough on a busy machine
CTRL_C, TERMINATE, KILL, KILL_ALL = "Ctrl-C", "SIGTERM", "SIGKILL", "SIGKILL to all"
# How it is stopped, after what, and how many seconds later.
MOMENTS = [
    (CTRL_C, "launch", 1),
    (KILL_ALL, "launch", 4),
    (KILL, "server", 0),
    (CTRL_C, "server", 2),
    (CTRL_C, "banner", 0),
    (CTRL_C, "Pending", 0),
    (KILL_ALL, "Pending", 0),
    (CTRL_C, "Submitting", 0),
    (KILL, "Submitting", 0.5),
    (TERMINATE, "Submitting", 1.5),
    (CTRL_C, "Submitting", 3),
    (CTRL_C, "Running", 0),
    (KILL_ALL, "Running", 0),
    (KILL, "read", 0),
    (CTRL_C, "split", 0),
    (KILL_ALL, "train", 0),
    (TERMINATE, "report", 0),
    (KILL_ALL, "report", 1),
    (CTRL_C, "memory", 0),
    (KILL, "Completed", 0),
]
STATES = ("Pending", "Submitting", "Running", "Completed")


class Up:
    """One life of `dkt up`."""

    def __init__(self, folder: Path) -> None:
        self.home, self.banner, self.started = folder / "home", folder / "banner", datetime.now(UTC)
        self.api = httpx.Client(base_url=f"http://{HOST}:{(port := free_port())}/api", timeout=60)
        options = f"--model logistic --prefect-port {port} --mlflow-port {free_port()}".split()
        env = {name: value for name, value in os.environ.items() if not name.startswith(("PREFECT_", "MLFLOW_"))}
        with self.banner.open("w") as banner:
            self.process = psutil.Popen(
                [Path(sys.executable).with_name("dkt"), "up", "--cron", CRON, *options],
                env=env | {"HOME": str(folder), "DKT_HOME": str(self.home)},
                stdout=banner,
                stderr=subprocess.DEVNULL,
            )

    def runs(self) -> list[dict]:
        """The retrainings that the schedule made for a time after this start."""
        due = {"expected_start_time": {"after_": self.started.isoformat()}}
        query = {"flows": {"name": {"any_": ["dkt-retrain"]}}, "flow_runs": due, "sort": "EXPECTED_START_TIME_ASC"}
        return [run for run in self.api.post("/flow_runs/filter", json=query).json() if run["auto_scheduled"]]

    def has_ended_a_run(self) -> bool:
        """Later runs are deleted: where each takes longer than the schedule's interval, they crowd out the first."""
        runs = self.runs()
        for run in runs[1:]:
            is_near = datetime.fromisoformat(run["expected_start_time"]) < datetime.now(UTC) + timedelta(seconds=15)
            if is_near and run["state_type"] == "SCHEDULED":
                self.api.delete(f"/flow_runs/{run['id']}")
        return bool(runs and runs[0]["end_time"])

    def has_reached(self, event: str) -> bool:
        if event == "launch":
            return True
        if event == "banner":
            return bool(self.banner.read_text())
        if event == "server" or event in STATES:
            with suppress(httpx.TransportError):
                states = {run["state_name"] for run in self.runs()}
                return event == "server" or bool(states & set(STATES[STATES.index(event) :]))
            return False
        written = self.home.glob("retraining/*/memory.json" if event == "memory" else f"stages/{event}/[!.]*")
        return any(path.stat().st_mtime > self.started.timestamp() for path in written)

    def stop(self, how: str) -> None:
        family = [self.process, *self.process.children(recursive=True)]
        number = {CTRL_C: signal.SIGINT, TERMINATE: signal.SIGTERM}.get(how, signal.SIGKILL)
        for process in family if how == KILL_ALL else [self.process]:
            with suppress(psutil.NoSuchProcess):
                process.send_signal(number)
        wait_until(lambda: not any(map(is_alive, family)), 15)
        self.process.wait()


def is_alive(process: psutil.Process) -> bool:
    with suppress(psutil.NoSuchProcess):
        return process.status() != psutil.STATUS_ZOMBIE
    return False


def wait_until(condition: Callable[[], object], seconds: float = PATIENCE) -> None:
    deadline = time.monotonic() + seconds
    while not condition():
        if time.monotonic() > deadline:
            raise TimeoutError
        time.sleep(0.1)


@contextmanager
def running(folder: Path, how: str) -> Iterator[Up]:
    up = Up(folder)
    try:
        yield up
    finally:
        up.stop(how)


def survives(how: str, event: str, delay: float) -> tuple[bool, str]:
    """Whether the first scheduled run after the restart completes, and what became of the runs before it."""
    with tempfile.TemporaryDirectory() as name:
        folder = Path(name)
        write_answers(simulate(students=200, answers_each=60, items=64), export := folder / "home/inbox/week.csv")
        os.utime(export, (0, 0))
        with running(folder, how) as first:
            wait_until(lambda: first.has_reached(event))
            time.sleep(delay)
        with running(folder, CTRL_C) as second:
            wait_until(lambda: second.has_reached("banner"))
            second.started = datetime.now(UTC)
            with suppress(TimeoutError):
                wait_until(lambda: second.has_ended_a_run() or time.sleep(0.5))
            outcome = second.runs()[0]
            begun = {"state": {"type": {"not_any_": ["SCHEDULED"]}}}
            runs = second.api.post("/flow_runs/filter", json={"flow_runs": begun, "sort": "ID_DESC"}).json()
            others = sorted(run["state_name"] for run in runs if run["id"] != outcome["id"])
            decisions = second.api.post("/artifacts/filter", json={}).json()
            # Whichever run did it, the export must have become a champion.
            promoted = any("was promoted" in decision["data"] for decision in decisions)
    return outcome["state_name"] == "Completed" and promoted, f"{outcome['state_name']}; other runs: {others}"


def main() -> int:
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("numbers", type=int, nargs="*", default=range(1, len(MOMENTS) + 1))
    failures = 0
    for number in parser.parse_args().numbers:
        how, event, delay = MOMENTS[number - 1]
        passed, seen = survives(how, event, delay)
        failures += not passed
        print(f"{number}. {how}, {delay} s after {event}: {'ok' if passed else 'FAILED'}. {seen}", flush=True)
    return failures


if __name__ == "__main__":
    sys.exit(main())
