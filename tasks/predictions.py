"""The stage that writes out the test answers, each with the probability that it was scored on."""

from collections.abc import Iterator
from pathlib import Path

import pyarrow as pa

from tasks.cache import Output
from tasks.evaluate import probability
from tasks.runtime.stage import stage
from tasks.split import side


@stage
def write_predictions(splits: Output, evaluated: Output, path: Path) -> None:
    from dkt.ingest import write_answers

    def with_probability() -> Iterator[pa.Table]:
        left = probability(evaluated)
        for part in side(splits, "test"):
            yield part.append_column("probability", [left[: len(part)]])
            left = left[len(part) :]

    write_answers(with_probability(), path)
