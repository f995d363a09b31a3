"""The stage that splits students into three Parquet files."""

import json
from pathlib import Path

import pyarrow as pa
import pyarrow.compute as pc

from dkt.answers import read_parquet, without_roster, write_parquet
from dkt.evaluation.split import SIDES, Split
from tasks.cache import Output, cached, key
from tasks.cache.code import code_digest
from tasks.runtime.stage import stage


@stage
def split(cleaned: Output, fold: int = 0, folds: int = 5) -> Output:
    def build(folder: Path) -> None:
        from dkt.evaluation.split import split

        # An enrolment alone is then nothing new to train on.
        parts = split(without_roster(read_parquet(cleaned.folder / "answers.parquet")), fold, folds)
        students = {}
        for name in SIDES:
            write_parquet(getattr(parts, name), folder / f"{name}.parquet")
            students[name] = pc.count_distinct(getattr(parts, name)["student"]).as_py()
        description = {"students": students, "named": parts.named, "fold": f"{fold + 1} of {folds}"}
        (folder / "split.json").write_text(json.dumps(description))

    return cached("split", key(cleaned.digest, fold, folds, code_digest(__name__)), build)


def side(splits: Output, name: str) -> pa.Table:
    return read_parquet(splits.folder / f"{name}.parquet")


def sides(splits: Output) -> Split:
    train, validation, test = (side(splits, name) for name in SIDES)
    return Split(train, validation, test, splits.json("split.json")["named"])
