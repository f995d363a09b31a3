"""The stage that writes out the test answers, each with the probability that it was scored on."""

from pathlib import Path

from tasks.cache import Output
from tasks.evaluate import probability
from tasks.runtime.stage import stage
from tasks.split import side


@stage
def write_predictions(splits: Output, evaluated: Output, path: Path) -> None:
    from dkt.ingest import write_answers

    write_answers(side(splits, "test").append_column("probability", [probability(evaluated)]), path)
