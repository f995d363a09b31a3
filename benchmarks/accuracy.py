"""Accuracy of models on benchmark sets, or files with a `split` column: the mean over seeds, at default settings.

    .venv/bin/python benchmarks/accuracy.py assist09 statics --model dkt-context --model logistic

Choose settings with `--on validation`. `--students 24` trains on what a class of 30 leaves for it, and scores on all.
"""

import argparse
import time

import numpy as np
import pandas as pd
import pyarrow as pa

from dkt import models, partitions
from dkt.answers import codes
from dkt.evaluation.by_student import evaluate, scored
from dkt.evaluation.metrics import auc
from dkt.evaluation.split import Split, positions, split
from dkt.ingest.options import ReadOptions
from dkt.models import twins
from dkt.sorting import occurrences
from tasks.sources import read_answers

SHOWN = ["auc_after_first", "without_twins", "auc", "log_loss", "calibration_error", "reversals", "fit_seconds"]


def read_split(source: str, as_published: bool = False) -> Split:
    options = ReadOptions(as_published=True) if as_published else ReadOptions(columns={"split": "split"})
    return split(read_answers([str(source)], options)[0])


def fewer(sides: Split, students: int) -> tuple[pa.Table, pa.Table]:
    """Training and validation answers of so many students in all, both drawn from the training side."""
    rank = np.unique(positions(sides.train), return_inverse=True)[1]
    validating = rank < students // 5
    return sides.train.filter(~validating & (rank < students)), sides.train.filter(validating)


def after_first_without_twins(asked: pa.Table, train: pa.Table) -> np.ndarray:
    """[rows] neither a student's first answer, nor one of a student who is in training too, under another id."""
    student, students = codes(asked["student"])
    person = twins.people(np.concatenate([twins.signatures(asked), twins.signatures(train)]))
    is_twin = np.isin(person[: len(students)], person[len(students) :])
    return ~is_twin[student] & (occurrences(student) > 0)


def main() -> None:
    parser = argparse.ArgumentParser(description=__doc__, formatter_class=argparse.RawDescriptionHelpFormatter)
    parser.add_argument("sources", nargs="+")
    parser.add_argument("--model", action="append", choices=models.names(), help="repeats; all models if not given")
    parser.add_argument("--set", action="append", default=[], metavar="KEY=VALUE")
    parser.add_argument("--seeds", type=int, default=3)
    parser.add_argument("--on", choices=["validation", "test"], default="test")
    parser.add_argument("--students", type=int, help="fit on only this many")
    parser.add_argument("--partitions", type=int, help="cut the training answers into so many, as large data is")
    options = parser.parse_args()

    settings, runs = dict(pair.split("=", 1) for pair in options.set), []
    for source in options.sources:
        sides = read_split(source)
        train, validation = fewer(sides, options.students) if options.students else (sides.train, sides.validation)
        if options.partitions:
            partitions.PARTITION_ROWS = -(-len(train) // options.partitions)
        parts = partitions.Partitions.of(train), partitions.Partitions.as_given(validation)
        asked = getattr(sides, options.on)
        fair = after_first_without_twins(asked, train)
        for kind in map(models.find, options.model or models.names()):
            for seed in range(options.seeds):
                start = time.perf_counter()
                model = kind.fit_partitions(*parts, kind.Settings(**settings, seed=seed))
                run = {"data": source, "model": kind.name, "fit_seconds": time.perf_counter() - start}
                probability, scores = evaluate(model, asked)
                runs.append(run | scores | {"without_twins": auc(scored(asked, probability)[fair]).value})
                print(f"{source} {kind.name} seed {seed}: AUC after first {runs[-1]['auc_after_first']:.4f}")
    print(pd.DataFrame(runs).groupby(["data", "model"], sort=False)[SHOWN].mean().round(4).to_string())


if __name__ == "__main__":
    main()
