"""The one chain from split answers to a run in MLflow, for a run, a retraining and a trial alike."""

from collections.abc import Sequence
from dataclasses import dataclass

from dkt.models.recipe import Recipe
from tasks.cache import Output
from tasks.evaluate import evaluate
from tasks.log import Logged, log
from tasks.refit import refit
from tasks.replay import next_period
from tasks.report import report
from tasks.store.tracking import Destination
from tasks.train import train


@dataclass(frozen=True)
class Training:
    splits: Output
    trained: Output
    evaluated: Output
    replayed: Output | None
    refitted: Output | None
    page: Output | None
    logged: Logged

    @property
    def cached(self) -> bool:
        return self.trained.cached and self.evaluated.cached and self.logged.cached


def train_and_log(
    cleaned: Output,
    splits: Output,
    recipe: Recipe,
    to: Destination,
    students: str = "test",
    rivals: Sequence[Sequence[float]] = (),
) -> Training:
    """A search scores its trials on the validation `students`, and stops one that falls behind its `rivals`."""
    trained = train(splits, recipe, to, rivals)
    evaluated = evaluate(splits, trained, students)
    is_for_use = not to.parent  # a study's trials are only compared, and never registered
    replayed = next_period(cleaned, recipe) if is_for_use else None
    # Whoever names the test students wants a model that they have not touched.
    refitted = refit(cleaned, trained) if is_for_use and not splits.json("split.json")["named"] else None
    page = report(cleaned, splits, trained, evaluated, to.data, replayed) if students == "test" else None
    logged = log(cleaned, splits, trained, evaluated, page, to, replayed, refitted)
    return Training(splits, trained, evaluated, replayed, refitted, page, logged)
