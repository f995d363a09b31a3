"""Running dkt and Prefect as a user does."""

import json
import os
import signal
import socket
import subprocess
import sys
import time
from contextlib import suppress
from pathlib import Path

import psutil

BIN = Path(sys.executable).parent
SMALL = ["--model", "dkt", "--set", "units=8"]


def any_port():
    with socket.create_server(("127.0.0.1", 0)) as server:
        return server.getsockname()[1]


PREFECT_PORT = any_port()
PREFECT_URL = f"http://127.0.0.1:{PREFECT_PORT}/api"
NO_SERVER = {"PREFECT_API_URL": None}


def start(*words, env=None, program="dkt", **options):
    """`env` adds to the tests' environment; None removes."""
    path = os.pathsep.join(filter(None, [str(Path(__file__).with_name("probe")), os.environ.get("PYTHONPATH")]))
    merged = os.environ | {"PYTHONPATH": path, "PATH": f"{BIN}{os.pathsep}{os.environ['PATH']}"} | (env or {})
    return subprocess.Popen(
        [BIN / program, *map(str, words)],
        env={name: str(value) for name, value in merged.items() if value is not None},
        text=True,
        start_new_session=True,
        **{"stdout": subprocess.PIPE, "stderr": subprocess.PIPE} | options,
    )


def finish(process):
    out, err = process.communicate(timeout=300)
    return subprocess.CompletedProcess(process.args, process.returncode, out, err)


def attempt(*words, **options):
    return finish(start(*words, **options))


def dkt(*words, **options):
    done = attempt(*words, "--json", **options)
    assert done.returncode == 0, done.stderr
    return json.loads(done.stdout)


def wait_until(condition, seconds=120):
    deadline = time.monotonic() + seconds
    while not (result := condition()):
        assert time.monotonic() < deadline, "waited in vain"
        time.sleep(0.1)
    return result


def family(process):
    return psutil.Process(process.pid).children(recursive=True)


def alive(processes):
    found = []
    for process in processes:
        with suppress(psutil.NoSuchProcess):
            found += [process] if process.is_running() and process.status() != psutil.STATUS_ZOMBIE else []
    return found


def press_ctrl_c(process):
    """Interrupt the whole process group, as a terminal does. The command must end and leave no process."""
    started = family(process)
    os.killpg(process.pid, signal.SIGINT)
    done = finish(process)
    wait_until(lambda: not alive(started), 10)
    return done


class Stack:
    """`dkt up` for a user who has exported nothing but DKT_HOME, retraining every minute on one export."""

    def __init__(self, folder, port):
        self.folder, self.home, self.port = folder, folder / "home", port
        self.terminal = {"HOME": folder, "PREFECT_HOME": None, "DKT_HOME": None} | NO_SERVER

    def __enter__(self):
        from dkt.ingest import write_answers
        from dkt.simulate import simulate

        write_answers(simulate(students=60, seed=9), export := self.home / "inbox" / "week.csv")
        os.utime(export, (time.time() - 3600,) * 2)
        ports = ["--prefect-port", self.port, "--mlflow-port", any_port()]
        retraining = ["--cron", "* * * * *", "--model", "logistic", "--name", "nightly"]
        env = self.terminal | {"DKT_HOME": self.home}
        self.process = start("up", "--json", *ports, *retraining, env=env, cwd=self.folder)
        line = self.process.stdout.readline()
        assert line, self.process.stderr.read()
        self.addresses = json.loads(line)
        return self

    def prefect(self, *words):
        return attempt(*words, program="prefect", env=self.terminal, cwd=self.folder.parent)

    def __exit__(self, *_):
        done = press_ctrl_c(self.process)
        assert "Traceback" not in done.stderr
        assert not (self.folder / ".prefect" / "profiles.toml").exists()
