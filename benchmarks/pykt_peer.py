"""Trains a model of pyKT's with pyKT's own loop. It runs in pyKT's environment: JSON in, JSON out."""

import json
import sys
import time

import torch
from pykt.models import evaluate, train_model
from torch.utils.data import DataLoader

WINDOW = 200


def network(job: dict) -> torch.nn.Module:
    if job["model"] == "dkt":
        from pykt.models.dkt import DKT

        return DKT(job["skills"], **job["settings"])
    if job["model"] == "akt":
        from pykt.models.akt import AKT

        return AKT(job["skills"], job["items"], **job["settings"])
    from pykt.models.simplekt import simpleKT

    return simpleKT(job["skills"], job["items"], **job["settings"])


def window(answers: list, first_scored: int = 1) -> dict:
    """Padded, and named as pyKT's loader names things. `shft_` is what is asked next."""
    skill, item, right = torch.nn.functional.pad(torch.tensor(answers).T, (0, WINDOW - len(answers)))
    asked = torch.arange(1, WINDOW)
    row = {"masks": asked < len(answers), "smasks": (first_scored <= asked) & (asked < len(answers))}
    for name, values in {"cseqs": skill, "qseqs": item, "rseqs": right.float(), "tseqs": torch.tensor([])}.items():
        row |= {name: values[:-1], f"shft_{name}": values[1:]}
    return row


def training_windows(students: list) -> list[dict]:
    """As pyKT's preprocessing cuts them: end to end, and dropped if under three answers."""
    parts = [answers[start : start + WINDOW] for answers in students for start in range(0, len(answers), WINDOW)]
    return [window(part) for part in parts if len(part) >= 3]


def test_windows(students: list) -> list[dict]:
    """Overlapping by half, so that every answer after a student's first is scored once, with its recent history."""
    half = WINDOW // 2
    return [
        window(answers[start : start + WINDOW], half if start else 1)
        for answers in students
        for start in range(0, max(len(answers) - half, 1), half)
    ]


class Timed:
    """Training batches that note how long each pass over them takes."""

    def __init__(self, batches: DataLoader) -> None:
        self.batches, self.seconds = batches, []

    def __iter__(self):
        start = time.perf_counter()
        yield from self.batches
        self.seconds.append(time.perf_counter() - start)


job = json.load(sys.stdin)
result_to, sys.stdout = sys.stdout, sys.stderr  # pyKT prints its progress
torch.manual_seed(0)
train, validation = (DataLoader(training_windows(side), job["batch"], shuffle=True) for side in job["sides"][:2])
model, timed = network(job), Timed(train)
optimizer = torch.optim.Adam(model.parameters(), job["learning_rate"])
start = time.perf_counter()
train_model(model, timed, validation, job["epochs"], optimizer, ".", save_model=True)
result = {"seconds": time.perf_counter() - start, "epoch_seconds": timed.seconds}
for side in job["sides"][2:]:
    model.load_state_dict(torch.load("qid_model.ckpt"))  # the best epoch's
    windows = test_windows(side)
    result["auc_after_first"] = evaluate(model, DataLoader(windows, job["batch"]), model.model_name)[0]
    result["answers"] = sum(int(one["smasks"].sum()) for one in windows)
json.dump(result, result_to)
