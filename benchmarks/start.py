"""Seconds that `dkt run` takes from start to end: in a new DKT_HOME, again, and again while `dkt up` runs.

    .venv/bin/python benchmarks/start.py assist09

Further words, such as `--model elo`, go to `dkt run`.
"""

import argparse
import os
import resource
import signal
import subprocess
import sys
import tempfile
import time
from pathlib import Path

from flows.services.process import free_port
from tasks.sources import fetch, fetched_file, is_local

DKT = Path(sys.executable).with_name("dkt")


def timed(label: str, *words: object) -> None:
    start = time.perf_counter()
    subprocess.run([DKT, *map(str, words)], check=True, capture_output=True)
    print(f"{label}: {time.perf_counter() - start:.2f} s")


def main(source: str, *more: str) -> None:
    run = ["run", source if is_local(source) else fetched_file(fetch(source)), *more]  # the download is not timed
    with tempfile.TemporaryDirectory() as home:
        os.environ["DKT_HOME"] = home
        timed("In a new DKT_HOME", *run)
        print(f"Its peak memory: {resource.getrusage(resource.RUSAGE_CHILDREN).ru_maxrss / 1e6:.1f} GB")
        timed("Again, all cached", *run)
        ports = ["--prefect-port", str(free_port()), "--mlflow-port", str(free_port())]
        with subprocess.Popen([DKT, "up", "--json", *ports], stdout=subprocess.PIPE, stderr=subprocess.DEVNULL) as up:
            try:
                up.stdout.readline()
                timed("Again, while dkt up runs", *run)
            finally:
                up.send_signal(signal.SIGINT)
    timed("dkt --help", "--help")


if __name__ == "__main__":
    parser = argparse.ArgumentParser(description=__doc__, formatter_class=argparse.RawDescriptionHelpFormatter)
    parser.add_argument("source")
    arguments, more = parser.parse_known_args()
    main(arguments.source, *more)
