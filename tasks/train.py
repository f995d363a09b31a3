"""The stage that fits a model."""

import json
import shutil
import sys
import time
from collections.abc import Sequence
from pathlib import Path

from prefect.logging import get_run_logger

from dkt.errors import Diverged
from dkt.files import remove
from dkt.models.base import Epoch, Monitor
from dkt.models.recipe import Recipe
from tasks import store
from tasks.cache import Output, cached, key
from tasks.cache.code import code_digest
from tasks.runtime.home import folder
from tasks.runtime.stage import stage
from tasks.split import side
from tasks.store import tracking


@stage
def train(splits: Output, recipe: Recipe, to: tracking.Destination, rivals: Sequence[Sequence[float]] = ()) -> Output:
    """`rivals` are the validation curves of a search's earlier trials; a fit that falls behind them is stopped."""
    work = key(splits.digest, *recipe.identity, rivals, code_digest(__name__))
    checkpoints = folder("stages", "checkpoints") / work

    def build(output: Path) -> None:
        watcher = _Watcher(to, work, recipe, rivals)
        checkpoints.mkdir(exist_ok=True)
        monitor = Monitor(watcher.on_epoch, checkpoints, progress_bar=sys.stderr.isatty())
        started = time.perf_counter()
        try:
            recipe.fit(side(splits, "train"), side(splits, "validation"), monitor).save(output / "model")
        except Diverged:
            if watcher.run_id:  # a search goes on to its next trial
                store.client().set_terminated(watcher.run_id, "FAILED")
            raise
        shutil.copy(splits.folder / "split.json", output / "model")
        training = {"pruned": watcher.pruned, "seconds": time.perf_counter() - started}
        (output / "training.json").write_text(json.dumps(training))

    trained = cached("train", work, build)
    remove(checkpoints)
    return trained


def history(trained: Output) -> list[Epoch]:
    return [Epoch(**epoch) for epoch in trained.json("model/model.json")["history"]]


class _Watcher:
    """Shows the curves in MLflow as they grow, and prunes."""

    def __init__(self, to: tracking.Destination, work: str, recipe: Recipe, rivals: Sequence[Sequence[float]]) -> None:
        self.rivals, self.pruned, self.in_study = rivals, False, bool(to.parent)
        self.run_id: str | None = None
        try:
            self.run_id = tracking.open_training(to, work, recipe)
        except Exception as error:
            self._go_on_alone(error)

    def on_epoch(self, history: list[Epoch]) -> bool:
        last = history[-1]
        line = f"Epoch {last.number}: loss {last.loss:.4f}, validation AUC {last.validation_auc:.4f}"
        get_run_logger().info(line)
        if not self.in_study:
            print(line, file=sys.stderr)
        try:
            if self.run_id:
                tracking.record_epochs(self.run_id, history)
        except Exception as error:
            self._go_on_alone(error)
        if self.rivals:
            from dkt.evaluation.search import falls_behind

            self.pruned = falls_behind([epoch.validation_auc for epoch in history], self.rivals)
        return self.pruned

    def _go_on_alone(self, error: Exception) -> None:
        # MLflow being down must not cost the training. The log stage fills in the curves, or reports the fault.
        get_run_logger().warning("MLflow is not taking the curves (%s). Training goes on.", type(error).__name__)
        self.run_id = None
