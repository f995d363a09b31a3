"""Time a trained model in Python and over HTTP: `python benchmarks/serving.py MODEL_FOLDER EXPORT`.

Each figure stands beside its floor: the model's bare `predict`, or the server's `/ping`.
"""

import argparse
import http.client
import itertools
import json
import statistics
import subprocess
import sys
import time
import timeit
from collections.abc import Callable
from concurrent.futures import ThreadPoolExecutor
from pathlib import Path

import pandas as pd
import psutil

import dkt
from dkt.frames import history_for
from flows.services.process import HOST, free_port


def median_ms(work: Callable[[], object], repeat: int) -> float:
    return 1000 * statistics.median(timeit.repeat(work, number=1, repeat=repeat))


def history(answers: pd.DataFrame, length: int) -> pd.DataFrame:
    """So many of the export's answers, as one new student's."""
    rows = answers.head(length)
    columns = {"student": "new", "item": rows["item"], "skill": ["~~".join(skills) for skills in rows["skills"]]}
    return pd.DataFrame(columns | {"correct": rows["correct"].astype(int)})


def in_python(tracer: dkt.Tracer, answers: pd.DataFrame) -> None:
    for length in 200, 5000:
        frame = history(answers, length)
        table = history_for(tracer.model, frame)
        ours = median_ms(lambda frame=frame: tracer.mastery(frame), 100)
        floor = median_ms(lambda table=table: tracer.model.predict(table), 100)
        print(f"mastery, {length} answers: {ours:.1f} ms, {ours / floor:.1f} x the bare predict of those answers")
    frames = [history(answers, length) for length in (1, 7, 33, 130, 517, 1031, 2053)]
    print(
        f"slowest new length: {max(median_ms(lambda frame=frame: tracer.mastery(frame), 1) for frame in frames):.0f} ms"
    )
    print(f"batch: {len(answers) / median_ms(lambda: tracer.predict(answers), 3) * 1000:,.0f} answers a second")
    seconds = median_ms(lambda: tracer.mastery(answers), 3) / 1000
    print(f"mastery of {answers['student'].nunique():,} students: {seconds:.1f} s")


def over_http(model: Path, answers: pd.DataFrame, seconds: float) -> None:
    port = free_port()
    bodies = [
        json.dumps({"dataframe_records": history(answers, length).to_dict("records"), "params": {"output": "mastery"}})
        for length in range(200, 40, -20)
    ]

    def ask(connection: http.client.HTTPConnection, body: str | None) -> bytes:
        connection.request(
            *(("POST", "/invocations") if body else ("GET", "/ping")), body, {"Content-Type": "application/json"}
        )
        reply = connection.getresponse()
        assert reply.status == 200, reply.read()
        return reply.read()

    def client(number: int) -> tuple[int, int]:
        own, count, wrong = http.client.HTTPConnection(HOST, port), 0, 0
        for which in itertools.islice(itertools.cycle(range(len(bodies))), number, 100_000):
            count, wrong = count + 1, wrong + (ask(own, bodies[which]) != expected[which])
            if time.monotonic() > deadline:
                break
        return count, wrong

    command = [Path(sys.executable).with_name("dkt"), "serve", "--from", model, "--port", str(port), "--json"]
    with subprocess.Popen(command, stdout=subprocess.PIPE) as server:
        try:
            server.stdout.readline()
            connection = http.client.HTTPConnection(HOST, port)
            ours, floor = (median_ms(lambda body=body: ask(connection, body), 200) for body in (bodies[0], None))
            print(f"HTTP mastery, 200 answers: {ours:.1f} ms, against {floor:.1f} ms for /ping")
            expected, memory = [ask(connection, body) for body in bodies], []
            deadline = time.monotonic() + seconds
            with ThreadPoolExecutor(8) as pool:
                results = pool.map(client, range(8))
                for _ in range(4):
                    time.sleep(seconds / 4)
                    memory.append(f"{psutil.Process(server.pid).memory_info().rss / 2**20:.0f}")
                count, wrong = map(sum, zip(*results, strict=True))
            print(f"8 clients, {seconds:.0f} s: {count:,} replies, {wrong} wrong; MB each quarter: {', '.join(memory)}")
        finally:
            server.terminate()


if __name__ == "__main__":
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("model", type=Path)
    parser.add_argument("export", type=Path)
    parser.add_argument("--seconds", type=float, default=60, help="how long the eight clients keep asking")
    arguments = parser.parse_args()
    answers = dkt.read(arguments.export)
    in_python(dkt.load(arguments.model), answers)
    over_http(arguments.model, answers, arguments.seconds)
