"""Training speed side by side, on a data set that has a `split` column.

An epoch of `dkt` is timed beside pyKT's DKT of the same size and beside the one-hot, padded Keras way. The whole fit of
the default model is timed beside pyKT's DKT (200 units, batches of 64) to its early stopping.
The help of pykt_accuracy.py says how to make pyKT's environment. Then:

    .venv/bin/python benchmarks/training.py assist09 peer/bin/python
"""

import argparse
import time
from pathlib import Path

import numpy as np
import pyarrow as pa
from accuracy import fewer, read_split
from pykt_accuracy import run_pykt, sequences

from dkt import models
from dkt.models.neural.backend import keras
from dkt.models.recipe import Recipe

PUBLISHED = models.find("dkt").Settings()
EPOCHS = 3  # the first also compiles or warms up, so the quickest counts


def one_hot_epoch(train: pa.Table) -> float:
    """Seconds for an epoch of the stock LSTM on shuffled batches, each padded to its longest student."""
    found = sequences(train)
    skills, (students,) = found["skills"], found["sides"]
    students = [np.array(students[index]) for index in np.random.default_rng(0).permutation(len(students))]
    past, asked = keras.Input((None, 2 * skills)), keras.Input((None, skills))
    outputs = keras.layers.LSTM(PUBLISHED.units, return_sequences=True)(past)
    outputs = keras.layers.Dense(skills, "sigmoid")(keras.layers.Dropout(PUBLISHED.dropout)(outputs))
    model = keras.Model([past, asked], keras.ops.sum(outputs * asked, -1, keepdims=True))
    model.compile(keras.optimizers.Adagrad(0.01, initial_accumulator_value=0), "binary_crossentropy")

    def step(batch: list[np.ndarray]) -> float:
        skill, _, right = keras.utils.pad_sequences(batch, padding="post", value=-1).transpose(2, 0, 1)
        crossed = np.pad(skill + skills * right, ((0, 0), (1, 0)), constant_values=-1)[:, :-1]
        inputs = [
            np.float32(crossed[..., None] == np.arange(2 * skills)),
            np.float32(skill[..., None] == np.arange(skills)),
        ]
        start = time.perf_counter()
        model.train_on_batch(inputs, np.float32(right[..., None] == 1), sample_weight=np.float32(right >= 0))
        return time.perf_counter() - start

    batches = [students[start : start + PUBLISHED.batch] for start in range(0, len(students), PUBLISHED.batch)]
    for batch in batches[:2] + batches[-1:]:  # tracing is not counted
        step(batch)
    return sum(map(step, batches))


def main() -> None:
    parser = argparse.ArgumentParser(description=__doc__, formatter_class=argparse.RawDescriptionHelpFormatter)
    parser.add_argument("source")
    parser.add_argument("python", type=Path, help="the Python that has pyKT")
    parser.add_argument("--only", choices=["epoch", "fit"])
    parser.add_argument("--students", type=int, help="use only this many, for a quick look")
    parser.add_argument("--as-published", action="store_true", help="keep every row, and split the students by hash")
    options = parser.parse_args()
    sides = read_split(options.source, options.as_published)
    train, validation = fewer(sides, options.students) if options.students else (sides.train, sides.validation)
    print(f"{len(train):,} training answers")

    if options.only != "fit":
        ours = min(epoch.seconds for epoch in Recipe.of("dkt", {"epochs": EPOCHS}).fit(train, validation).history)
        print(f"An epoch of dkt: {ours:.2f} s")
        same_size = {"settings": {"emb_size": PUBLISHED.units, "dropout": PUBLISHED.dropout}, "batch": PUBLISHED.batch}
        theirs = min(run_pykt(options.python, "dkt", train, validation, **same_size, epochs=EPOCHS)["epoch_seconds"])
        print(f"An epoch of pyKT's DKT: {theirs:.2f} s, {theirs / ours:.1f} times as long")
        theirs = one_hot_epoch(train)
        print(f"An epoch one-hot and padded: {theirs:.2f} s, {theirs / ours:.1f} times as long")

    if options.only != "epoch":
        start = time.perf_counter()
        history = Recipe.of(models.DEFAULT).fit(train, validation).history
        ours = time.perf_counter() - start
        print(f"The fit of {models.DEFAULT}: {ours:.1f} s, {len(history)} epochs")
        peer = run_pykt(options.python, "dkt", train, validation)
        theirs, epochs = peer["seconds"], len(peer["epoch_seconds"])
        print(f"The fit of pyKT's DKT: {theirs:.1f} s, {epochs} epochs, {theirs / ours:.1f} times as long")


if __name__ == "__main__":
    main()
