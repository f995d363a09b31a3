"""The stage that lets a scored model learn from its validation and test students too."""

import shutil
from pathlib import Path

from dkt.partitions import Partitions
from tasks.cache import Output, cached, key
from tasks.cache.code import code_digest
from tasks.runtime.stage import stage


@stage
def refit(cleaned: Output, trained: Output) -> Output:
    def build(folder: Path) -> None:
        from dkt import models

        answers = Partitions.read(cleaned.folder / "answers.parquet")
        models.load(trained.folder / "model").with_everyone(answers).save(folder / "model")
        shutil.copy(trained.folder / "model" / "split.json", folder / "model")

    return cached("refit", key(cleaned.digest, trained.digest, code_digest(__name__)), build)
