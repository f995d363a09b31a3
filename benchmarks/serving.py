"""Time a trained model in use: `python benchmarks/serving.py MODEL_FOLDER SOURCE`.

The tutor stands beside resending the history, and each route beside /health. Latencies are medians.
"""

import argparse
import asyncio
import random
import statistics
import subprocess
import sys
import tempfile
import time
import timeit
from collections.abc import Callable
from pathlib import Path

import numpy as np
import pandas as pd
import psutil
import uvloop
from clients import Client, serving

import dkt
from dkt.answers import SCHEMA
from dkt.frames import to_frame
from dkt.ingest.options import ReadOptions
from dkt.service.log import AnswerLog
from dkt.tutor.arguments import Submission
from tasks.sources import read_answers

CLIENTS = 32
LOAD = """
import sys, time
started = time.perf_counter()
import dkt, psutil
dkt.load(sys.argv[1]).live().predict("ada")
print(f"Importing, loading and a first answer: {time.perf_counter() - started:.2f} s,", end=" ")
print(f"{psutil.Process().memory_info().rss / 1e6:.0f} MB; TensorFlow imported: {'tensorflow' in sys.modules}")
"""


def median_ms(work: Callable[[], object], repeat: int) -> float:
    return 1000 * statistics.median(timeit.repeat(work, number=1, repeat=repeat))


def history(answers: pd.DataFrame, length: int) -> pd.DataFrame:
    """So many of the source's answers, as one new student's."""
    rows = answers.head(length)
    columns = {"student": "ada", "item": rows["item"], "skill": ["~~".join(skills) for skills in rows["skills"]]}
    return pd.DataFrame(columns | {"correct": rows["correct"].astype(int)})


def one_student(tracer: dkt.Tracer, answers: pd.DataFrame, length: int) -> None:
    frame = history(answers, length)
    tutor, coming = tracer.live(frame), answers.sample(1000, random_state=0)[["item", "correct"]].to_numpy().tolist()

    def predict_and_record() -> None:
        for item, correct in coming[len(spent) * 50 :][:50]:
            tutor.predict("ada", item)
            tutor.record("ada", correct, item)
        spent.append(None)

    spent: list[None] = []
    ours, resent = median_ms(predict_and_record, 20) / 50, median_ms(lambda: tracer.predict(frame), 10)
    print(f"Predict and record after {length} answers: {ours:.2f} ms; resending takes {resent / ours:.0f} x as long")
    ours, resent = median_ms(lambda: tutor.mastery("ada"), 100), median_ms(lambda: tracer.mastery(frame), 10)
    print(f"Mastery of {len(tracer.model.skills)} skills: {ours:.2f} ms; resending takes {resent / ours:.0f} x as long")


def in_python(tracer: dkt.Tracer, answers: pd.DataFrame) -> None:
    for length in 200, 5000:
        one_student(tracer, answers, length)
    tutor, items = tracer.live(history(answers, 200)), random.Random(0).sample(tracer.model.items, 10_000)
    print(f"Next of 10,000 candidates: {median_ms(lambda: tutor.next('ada', candidates=items), 30):.1f} ms")
    print(f"Next of all {len(tracer.model.items):,} items: {median_ms(lambda: tutor.next('ada'), 30):.1f} ms")
    for number in range(2000 - len(tracer.model.skills)):
        tutor.record("bob", 1, skills=f"skill {number}")
    print(f"Mastery of 2,000 skills: {median_ms(lambda: tutor.mastery('ada'), 50):.1f} ms")
    print(f"In a batch: {len(answers) / median_ms(lambda: tracer.predict(answers), 2) * 1000:,.0f} answers a second")


async def crowd(port: int, request: Callable[[int], tuple], seconds: float, clients: int = CLIENTS) -> str:
    """Each client sends its next request as soon as it has a reply."""
    waits, deadline = [], time.perf_counter() + seconds

    async def keep_sending(number: int) -> None:
        async with Client(port) as client:
            while (started := time.perf_counter()) < deadline:
                await client.send(*request(number))
                waits.append(time.perf_counter() - started)

    await asyncio.gather(*map(keep_sending, range(clients)))
    median, slow = 1000 * np.quantile(waits, [0.5, 0.99])
    return f"{len(waits) / seconds:,.0f} a second, median {median:.1f} ms, 99% within {slow:.1f} ms"


def over_http(model: Path, log: str, answers: pd.DataFrame, students: int, seconds: float) -> None:
    rows = answers[["item", "correct"]].to_numpy().tolist()
    resent = {"dataframe_records": history(answers, 200).to_dict("records")}

    def mixed(client: int) -> tuple:
        (item, correct), student = random.choice(rows), f"student {random.randrange(students)}"
        answer = {"student": student, "item": item, "correct": correct, "id": random.getrandbits(60)}
        return ("/answers", answer) if client % 2 else ("/predict", {"student": student, "item": item})

    started = time.perf_counter()
    with serving(model, log) as (server, port):
        print(f"The service started in {time.perf_counter() - started:.1f} s")
        print(f"{CLIENTS} clients on /health:", uvloop.run(crowd(port, lambda _: ("/health",), 2)))
        for _ in range(3):
            print(f"{CLIENTS} clients, half of them writing:", uvloop.run(crowd(port, mixed, seconds / 3)), end="; ")
            print(f"{psutil.Process(server.pid).memory_info().rss / 1e6:.0f} MB")
        print(
            f"{CLIENTS} clients resending 200 answers:", uvloop.run(crowd(port, lambda _: ("/invocations", resent), 3))
        )
        alone = [
            ("/health",),
            mixed(0),
            mixed(1),
            *((route, {"student": "student 0"}) for route in ("/mastery", "/next")),
        ]
        for request in alone:
            sender = (lambda _: mixed(1)) if request[0] == "/answers" else lambda _, same=request: same
            print(f"One client on {request[0]}:", uvloop.run(crowd(port, sender, 1, clients=1)))


def fill(log: str, answers: pd.DataFrame, students: int) -> None:
    """An answer of each student, which is new to the model."""
    rows, now = answers[["correct", "item", "skills"]].to_numpy().tolist(), time.time_ns() // 1000
    answer_log = AnswerLog(log)
    for first in range(0, students, 20_000):
        some = range(first, min(first + 20_000, students))
        answer_log.append([Submission(f"student {number}", *random.choice(rows), now) for number in some])


def main() -> None:
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("model", type=Path)
    parser.add_argument("source", help="with at least 10,000 items")
    parser.add_argument("--log", help="an empty database (default: a temporary SQLite file)")
    parser.add_argument("--students", type=int, default=3000, help="in the log, each as likely to send a request")
    parser.add_argument("--seconds", type=float, default=15, help="how long the clients keep sending")
    parser.add_argument("--only-http", action="store_true")
    options = parser.parse_args()
    answers = to_frame(read_answers([options.source], ReadOptions())[0].select(SCHEMA.names))
    if not options.only_http:
        in_python(dkt.load(options.model), answers)
        subprocess.run([sys.executable, "-c", LOAD, options.model], check=True)
    with tempfile.TemporaryDirectory() as folder:
        fill(log := options.log or f"sqlite:///{folder}/log.db", answers, options.students)
        over_http(options.model, log, answers, options.students, options.seconds)


if __name__ == "__main__":
    main()
