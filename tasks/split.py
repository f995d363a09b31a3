"""The stage that splits students into three Parquet files."""

import json
from pathlib import Path

import pyarrow as pa

from dkt.answers import without_roster
from dkt.evaluation.split import SIDES, Split, assign
from dkt.partitions import Partitions, write_partitions
from tasks.cache import Output, cached, key
from tasks.cache.code import code_digest
from tasks.runtime.stage import stage


@stage
def split(cleaned: Output, fold: int = 0, folds: int = 5) -> Output:
    def build(folder: Path) -> None:
        answers = Partitions.read(cleaned.folder / "answers.parquet")
        assignment = assign(answers, fold, folds)
        # Without the students who have no answers, an enrolment alone is nothing new to train on.
        labels = without_roster(pa.table({"student": assignment.students}, metadata=answers[0].schema.metadata))
        for name in SIDES:
            parts = (part.replace_schema_metadata(labels.schema.metadata) for part in assignment.side(name))
            write_partitions(parts, folder / f"{name}.parquet")
        description = {
            "students": assignment.counts(),
            "named": assignment.named,
            "fold": f"{fold + 1} of {folds}",
            "test_twins": int(assignment.test_twins.sum()),
        }
        (folder / "split.json").write_text(json.dumps(description))

    return cached("split", key(cleaned.digest, fold, folds, code_digest(__name__)), build)


def side(splits: Output, name: str) -> Partitions:
    return Partitions.read(splits.folder / f"{name}.parquet")


def sides(splits: Output) -> Split:
    train, validation, test = (side(splits, name) for name in SIDES)
    return Split(train, validation, test, splits.json("split.json")["named"])
