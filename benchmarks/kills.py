"""Kill `dkt serve` again and again under load, and count what its log lost or doubled.

    .venv/bin/python benchmarks/kills.py MODEL_FOLDER

As an app would, each client sends again the answer that it got no reply to.
"""

import argparse
import asyncio
import itertools
import random
import subprocess
import tempfile
from collections import Counter
from contextlib import suppress
from pathlib import Path

import uvloop
from clients import Client, serving

from dkt.service.log import AnswerLog

CLIENTS = 16


async def write(port: int, student: int, acknowledged: Counter[int]) -> None:
    with suppress(OSError, EOFError):
        async with Client(port) as client:
            for number in itertools.count(acknowledged[student]):
                await client.send(
                    "/answers", {"student": student, "item": number % 50, "correct": number % 2, "id": number}
                )
                acknowledged[student] += 1


async def until_killed(server: subprocess.Popen, port: int, acknowledged: Counter[int], seconds: float) -> None:
    asyncio.get_running_loop().call_later(seconds, server.kill)
    await asyncio.gather(*(write(port, student, acknowledged) for student in range(CLIENTS)))


def main() -> None:
    parser = argparse.ArgumentParser(description=__doc__, formatter_class=argparse.RawDescriptionHelpFormatter)
    parser.add_argument("model", type=Path)
    parser.add_argument("--log", help="an empty database (default: a temporary SQLite file)")
    parser.add_argument("--kills", type=int, default=20)
    options = parser.parse_args()

    acknowledged, moments, unanswered, lost = Counter[int](), random.Random(0), 0, set()
    with tempfile.TemporaryDirectory() as folder:
        url = options.log or f"sqlite:///{folder}/log.db"
        for _ in range(options.kills):
            with serving(options.model, url) as (server, port):
                uvloop.run(until_killed(server, port, acknowledged, moments.uniform(0.2, 1)))
            log = AnswerLog(url)
            kept = Counter(
                (int(submission.student), int(submission.id)) for _, submission in log.between(1, log.head().sequence)
            )
            log.close()
            promised = {(student, number) for student, count in acknowledged.items() for number in range(count)}
            lost |= promised - kept.keys()
            unanswered += len(kept.keys() - promised)
    print(f"{options.kills} kills, {len(promised):,} answers acknowledged, {unanswered} committed with no reply")
    print(f"{len(lost)} lost, {sum(count > 1 for count in kept.values())} doubled")


if __name__ == "__main__":
    main()
