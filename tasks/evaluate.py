"""The stage that scores a model."""

import json
from dataclasses import asdict
from pathlib import Path
from typing import Any

import numpy as np

from tasks.cache import Output, cached, key
from tasks.cache.code import code_digest
from tasks.runtime.stage import stage
from tasks.split import side


@stage
def evaluate(splits: Output, trained: Output, students: str = "test") -> Output:
    def build(folder: Path) -> None:
        from dkt import models
        from dkt.evaluation import by_student

        answers = side(splits, students)
        # From disk, so that the score is that of the model which users get.
        probability, metrics = by_student.evaluate(models.load(trained.folder / "model"), answers)
        (folder / "groups.json").write_text(json.dumps(asdict(by_student.evaluate_groups(answers, probability))))
        np.save(folder / "probability.npy", probability)
        (folder / "evaluation.json").write_text(json.dumps({"students": students, "metrics": metrics}))

    return cached("evaluate", key(splits.digest, trained.digest, students, code_digest(__name__)), build)


def probability(evaluated: Output) -> np.ndarray:
    return np.load(evaluated.folder / "probability.npy")


def metrics(evaluated: Output) -> dict[str, float]:
    return evaluated.json("evaluation.json")["metrics"]


def groups(evaluated: Output) -> dict[str, Any]:
    """The fields of `dkt.evaluation.groups.Groups`."""
    return evaluated.json("groups.json")
