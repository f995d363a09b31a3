"""Reading and cleaning on Dask workers that are other hosts: each is in a network namespace of its own."""

import json
import os
import signal
import subprocess
import sys
import uuid
from contextlib import ExitStack

import pytest

from dkt import partitions
from dkt.datasets.simulate import simulate
from dkt.errors import BadInput
from dkt.ingest.options import ReadOptions
from dkt.ingest.reader import Reader
from dkt.ingest.workspace import Workspace
from flows.workers import mapper
from tasks.sources import read_partitions
from tests.commands import BIN, finish, wait_until

ADDRESSES = {"hub": "192.0.2.1", "steady": "192.0.2.2", "doomed": "192.0.2.3"}  # reserved for examples
SCHEDULER = f"tcp://{ADDRESSES['hub']}:8786"
ROWS = 400
DKT_IN_SMALL_PIECES = f"""
import sys, dkt.ingest.limits, dkt.partitions, flows.cli
dkt.partitions.PARTITION_ROWS = dkt.ingest.limits.PIECE_ROWS = {ROWS}
dkt.ingest.limits.PIECE_BYTES = 20_000
sys.exit(flows.cli.main())
"""
DIES_AT_WORK = """
import itertools, os, signal, distributed

class Dies(distributed.WorkerPlugin):
    started = itertools.count(1)

    def transition(self, key, start, finish, **_):
        if finish == "executing" and next(self.started) == 12:
            os.kill(os.getpid(), signal.SIGKILL)

async def dask_setup(worker):
    await worker.plugin_add(Dies())
"""


def ip(words):
    subprocess.run(["ip", *words.split()], check=True, capture_output=True, text=True)


@pytest.fixture
def on_host(tmp_path):
    """Starts a command on one of three hosts, which share a bridge and the disk, and reach nothing else."""
    names = {host: f"dkt-{uuid.uuid4().hex[:8]}-{host}" for host in ADDRESSES}
    env = {name: value for name, value in os.environ.items() if name != "PREFECT_API_URL"}
    env |= {"DKT_HOME": str(tmp_path / "home"), "PREFECT_HOME": str(tmp_path / "prefect")}
    with ExitStack() as stack:
        try:
            for name in names.values():
                ip(f"netns add {name}")
                stack.callback(ip, f"netns delete {name}")
            ip(f"-n {names['hub']} link add switch type bridge")
        except (OSError, subprocess.CalledProcessError) as error:
            pytest.skip(f"Network namespaces need iproute2 and root: {getattr(error, 'stderr', error)}")
        ip(f"-n {names['hub']} link set switch up")
        for host, name in names.items():
            ip(f"-n {names['hub']} link add to-{host} type veth peer name wire netns {name}")
            ip(f"-n {names['hub']} link set to-{host} master switch up")
            ip(f"-n {name} address add {ADDRESSES[host]}/24 dev wire")
            ip(f"-n {name} link set wire up")
            ip(f"-n {name} link set lo up")

        def start(host, *words, **options):
            command = ["ip", "netns", "exec", names[host], *map(str, words)]
            process = subprocess.Popen(command, env=env, text=True, start_new_session=True, **options)
            stack.callback(process.wait)
            stack.callback(lambda: process.poll() is None and os.killpg(process.pid, signal.SIGKILL))
            return process

        yield start


def test_two_hosts_give_the_same_answers_though_one_is_killed(on_host, tmp_path, monkeypatch):
    log = simulate(students=120, answers_each=30, items=48).to_pandas().drop(columns="step").explode("skills")
    (exports := tmp_path / "exports").mkdir()
    log.sample(frac=1, random_state=0).to_csv(exports / "all.csv", index=False)
    for number, (_, rows) in enumerate(log.groupby("student")):  # each again, in a small file
        rows.to_csv(exports / f"one-{number}.csv", index=False)

    with (said := tmp_path / "dask.log").open("w") as to:
        quiet = {"stdout": to, "stderr": to}
        on_host("hub", BIN / "dask", "scheduler", "--host", SCHEDULER, "--no-dashboard", **quiet)
        worker = [BIN / "dask", "worker", SCHEDULER, "--nthreads", 1, "--no-nanny", "--no-dashboard"]
        (plugin := tmp_path / "dies.py").write_text(DIES_AT_WORK)
        on_host("steady", *worker, **quiet)
        doomed = on_host("doomed", *worker, "--preload", plugin, **quiet)
    wait_until(lambda: said.read_text().count("Registered to") == 2)
    words = ["run", exports, "--model", "elo", "--scheduler", SCHEDULER, "--json"]
    pipes = {"stdout": subprocess.PIPE, "stderr": subprocess.PIPE}
    done = finish(on_host("hub", sys.executable, "-c", DKT_IN_SMALL_PIECES, *words, **pipes))
    assert done.returncode == 0, done.stderr
    assert doomed.poll() == -signal.SIGKILL

    monkeypatch.setattr(partitions, "PARTITION_ROWS", ROWS)
    with read_partitions([str(exports)], ReadOptions()) as (answers, summary):
        partitions.write_partitions(answers, tmp_path / "here.parquet")
    [there] = (tmp_path / "home").glob("stages/clean/*/answers.parquet")
    assert len(answers) > 5 and there.read_bytes() == (tmp_path / "here.parquet").read_bytes()
    assert json.loads(done.stdout)["data"] == summary.model_dump() | {"as_published": False}


def test_a_bad_cell_on_a_worker_is_refused_and_not_logged(tmp_path, capfd):
    files = [tmp_path / f"{number}.csv" for number in range(150)]
    for file in files:
        file.write_text(f"user,skill,correct\nada,a,{'Lovelace' if file == files[-1] else 1}\n")
    with mapper(2, None) as map, pytest.raises(BadInput, match="149.csv, line 2.*Lovelace") as refusal:
        list(Reader(ReadOptions(), Workspace(tmp_path, map)).read_all(files))
    assert "Lovelace" not in refusal.value.for_log + "".join(capfd.readouterr())
