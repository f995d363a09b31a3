"""The training loop: epochs, validation, early stopping and resuming.

An epoch is one partition of the training answers, which on small data is all of them. So a large fit is validated, and
can stop, long before it has gone through everything.
"""

import time
from collections.abc import Callable
from dataclasses import dataclass
from functools import lru_cache
from typing import Any

import numpy as np
from sklearn.metrics import roc_auc_score
from tqdm import tqdm

from dkt.models.base import Epoch, Monitor, best_epoch, check_finite
from dkt.models.neural.checkpoints import Checkpoint, fingerprint
from dkt.models.neural.compiled import assign, borrowed
from dkt.models.neural.lanes import Sequences
from dkt.models.neural.network import Network
from dkt.models.neural.plan import Plan
from dkt.models.neural.prediction import predict_logits
from dkt.models.neural.trainer import Trainer

LEAST_GAIN = 1e-4  # in validation loss, for which it is worth going on


@dataclass(frozen=True)
class TrainingData:
    train: Callable[[int], Sequences]  # a partition, from its number
    partitions: int
    validation: list[Sequences]


def run_epochs(network: Network, plan: Plan, data: TrainingData, settings: Any, monitor: Monitor) -> list[Epoch]:
    """Leaves the network with the weights of the least validation loss."""
    with borrowed(network, plan) as compiled:
        return _run(Trainer(network, plan, compiled), data, settings, monitor)


def _run(trainer: Trainer, data: TrainingData, settings: Any, monitor: Monitor) -> list[Epoch]:
    network, partition = trainer.network, lru_cache(1)(data.train)
    history: list[Epoch] = []
    best: list[np.ndarray] = []
    if monitor.checkpoints:
        shapes = [variable.shape for variable in trainer.variables]
        arrays = [values for part in (partition(0), *data.validation) for values in (part.reads, *part.inputs.values())]
        fit = fingerprint(f"{settings!r} {shapes} {data.partitions}", *arrays)
        if checkpoint := Checkpoint.read(monitor.checkpoints, fit):
            history, best = checkpoint.history, checkpoint.best
            assign(trainer.variables, checkpoint.variables)

    epochs = settings.epochs * data.partitions
    while len(history) < epochs and not _has_stalled(history, settings.patience):
        if data.partitions > 1 and history:
            partition.cache_clear()  # before the next is made, or two would be in memory
        loss, seconds = _train_epoch(
            trainer, partition(len(history) % data.partitions), len(history) + 1, epochs, settings.seed, monitor
        )
        network.set_weights(trainer.weights())
        history.append(Epoch(len(history) + 1, loss, *_validate(network, data.validation), seconds))
        if best_epoch(history) is history[-1]:
            best = list(network.weights.values())
        if monitor.checkpoints:
            variables = [variable.numpy() for variable in trainer.variables]
            Checkpoint(history, variables, best).write(monitor.checkpoints, fit)
        if monitor.on_epoch and monitor.on_epoch(history):
            break
    network.set_weights(dict(zip(network.weights, best, strict=True)))
    return history


def _has_stalled(history: list[Epoch], patience: int | None) -> bool:
    if not patience:
        return False
    # A long fit gains little from each epoch, and so is given its last fifth to show a gain in.
    waited, losses = max(patience, len(history) // 5), [epoch.validation_loss for epoch in history]
    return len(losses) > waited and min(losses[-waited:]) > min(losses[:-waited]) - LEAST_GAIN


def _train_epoch(
    trainer: Trainer, train: Sequences, number: int, epochs: int, seed: int, monitor: Monitor
) -> tuple[float, float]:
    """The mean loss, and the seconds."""
    total, count, started = 0.0, len(train.answers), time.perf_counter()
    shown = {"desc": f"Epoch {number}/{epochs}", "unit": " answers", "unit_scale": True, "leave": False}
    with tqdm(total=count, disable=not monitor.progress_bar, **shown) as bar:
        for loss, answers in trainer.epoch(train, np.random.default_rng([seed, number])):
            check_finite(loss)
            total += loss
            bar.update(answers)
    return total / count, time.perf_counter() - started


def _validate(network: Network, validation: list[Sequences]) -> tuple[float, float]:
    """Log loss and AUC. The AUC is that of chance if every answer is right, or every answer wrong."""
    with np.errstate(all="ignore"):  # a fit that diverges is told of below
        logits = np.concatenate([predict_logits(network, block) for block in validation])
    correct = np.concatenate([block.inputs["correct"] for block in validation], dtype=float)
    check_finite(logits)
    loss = np.mean(np.logaddexp(0, logits) - correct * logits)
    return float(loss), float(roc_auc_score(correct, logits)) if 0 < correct.mean() < 1 else 0.5
