"""One training of a comparison or a search, made of the pipeline's own stages."""

import sys
from collections.abc import Callable, Sequence
from typing import Any

from dkt.models.recipe import Recipe
from tasks import replay, store
from tasks.cache import Output, key
from tasks.evaluate import metrics
from tasks.runtime.stage import stage
from tasks.store import tracking
from tasks.store.tracking import Destination
from tasks.training import Training, train_and_log

# Given a trial's arguments, starts it. What it returns waits for the result.
Start = Callable[..., Callable[[], Any]]


def trial(
    cleaned: Output,
    splits: Output,
    recipe: Recipe,
    to: Destination,
    students: str = "test",
    rivals: Sequence[Sequence[float]] = (),
) -> Training:
    done = train_and_log(cleaned, splits, recipe, to, students, rivals)
    print(f"{to.label}: {students} AUC {metrics(done.evaluated)['auc']:.4f}", file=sys.stderr)
    return done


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
