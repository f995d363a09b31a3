"""One training of a comparison or a search, made of the pipeline's own stages."""

import sys
from collections.abc import Callable, Sequence
from dataclasses import dataclass
from typing import Any

from dkt.models.recipe import Recipe
from tasks import replay, store
from tasks.cache import Output, key
from tasks.evaluate import evaluate, metrics
from tasks.log import log
from tasks.report import report
from tasks.runtime.stage import stage
from tasks.store import tracking
from tasks.store.tracking import Destination
from tasks.train import train

# Given a trial's arguments, starts it. What it returns waits for the result.
Start = Callable[..., Callable[[], Any]]


@dataclass(frozen=True)
class Trial:
    splits: Output
    trained: Output
    evaluated: Output
    cached: bool


def trial(
    cleaned: Output,
    splits: Output,
    recipe: Recipe,
    to: Destination,
    students: str = "test",
    rivals: Sequence[Sequence[float]] = (),
) -> Trial:
    trained = train(splits, recipe, to, rivals)
    evaluated = evaluate(splits, trained, students)
    page = report(cleaned, splits, trained, evaluated, to.data) if students == "test" else None
    logged = log(cleaned, splits, trained, evaluated, page, to)
    print(f"{to.label}: {students} AUC {metrics(evaluated)['auc']:.4f}", file=sys.stderr)
    return Trial(splits, trained, evaluated, trained.cached and evaluated.cached and logged.cached)


def trial_by_time(cleaned: Output, recipe: Recipe, to: Destination) -> Output:
    replayed = replay.replay(cleaned, recipe)
    _log_replay(cleaned, replayed, recipe, to)
    print(f"{to.label}: forward AUC {replay.numbers(replayed, 'forward')['forward_auc']:.4f}", file=sys.stderr)
    return replayed


@stage
def _log_replay(cleaned: Output, replayed: Output, recipe: Recipe, to: Destination) -> None:
    result = key(replayed.folder.name, to.parent, to.label)
    if not any(run.info.status == "FINISHED" for run in tracking.find_runs(to.name, tracking.RESULT, result)):
        run_id = tracking.open_training(to, replayed.folder.name, recipe)
        tracking.record_results(run_id, to.data, cleaned, replay.numbers(replayed, "forward"))
        tracking.record(run_id, tags={tracking.RESULT: result})
        store.client().set_terminated(run_id)
