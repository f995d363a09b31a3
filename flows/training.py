"""The middle of the flows that register a model: from split answers to a run in MLflow."""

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
    trained: Output
    evaluated: Output
    replayed: Output
    refitted: Output | None
    page: Output
    logged: Logged


def train_and_log(cleaned: Output, splits: Output, recipe: Recipe, to: Destination) -> Training:
    trained = train(splits, recipe, to)
    evaluated = evaluate(splits, trained)
    replayed = next_period(cleaned, recipe)
    # Whoever names the test students wants a model that they have not touched.
    refitted = None if splits.json("split.json")["named"] else refit(cleaned, trained)
    page = report(cleaned, splits, trained, evaluated, to.data, replayed)
    logged = log(cleaned, splits, trained, evaluated, page, to, replayed, refitted)
    return Training(trained, evaluated, replayed, refitted, page, logged)
