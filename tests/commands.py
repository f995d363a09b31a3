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


def files_holding(text, folder):
    return [file for file in folder.rglob("*") if file.is_file() and text.encode() in file.read_bytes()]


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
    """`dkt up`, retraining every minute on one export, for a user whose terminal and folder are in its way."""

    def __init__(self, folder, port):
        self.folder, self.home, self.port = folder, folder / "home", port
        self.terminal = {"HOME": folder, "PREFECT_HOME": None, "DKT_HOME": None} | NO_SERVER
        self.profiles = folder / ".prefect" / "profiles.toml"

    def __enter__(self):
        from dkt.datasets.simulate import simulate
        from dkt.ingest import write_answers

        write_answers(simulate(students=60, seed=9), export := self.home / "inbox" / "week.csv")
        os.utime(export, (time.time() - 3600,) * 2)
        for module in "tasks", "flows", "dkt", "pyarrow":
            (self.folder / f"{module}.py").write_text("raise SystemExit('a file of the user was imported')")
        self.profiles_before = self.read_profiles()
        ports = ["--prefect-port", self.port, "--mlflow-port", any_port()]
        retraining = ["--cron", "* * * * *", "--model", "logistic", "--name", "nightly"]
        dead_proxy = {"http_proxy": f"http://127.0.0.1:{any_port()}", "no_proxy": "school.example", "NO_PROXY": None}
        env = self.terminal | dead_proxy | {"DKT_HOME": self.home}
        self.process = start("up", "--json", *ports, *retraining, env=env, cwd=self.folder)
        line = self.process.stdout.readline()
        assert line, self.process.stderr.read()
        self.addresses = json.loads(line)
        return self

    def prefect(self, *words):
        return attempt(*words, program="prefect", env=self.terminal, cwd=self.folder.parent)

    def run(self, flow, **parameters):
        """The finished run of the flow's deployment."""
        from prefect.client.orchestration import SyncPrefectClient

        with SyncPrefectClient(f"http://127.0.0.1:{self.port}/api") as client:
            deployment = client.read_deployment_by_name(f"{flow}/default")
            run = client.create_flow_run_from_deployment(deployment.id, parameters=parameters)
            wait_until(lambda: client.read_flow_run(run.id).state.is_final())
            return client.read_flow_run(run.id)

    def read_profiles(self):
        return self.profiles.read_text() if self.profiles.exists() else None

    def __exit__(self, *_):
        self.said = press_ctrl_c(self.process).stderr
        assert "Traceback" not in self.said
        assert self.read_profiles() == self.profiles_before
