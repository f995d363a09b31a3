"""The training loop: epochs, validation, early stopping and resuming."""

import time

import numpy as np
from sklearn.metrics import roc_auc_score
from tqdm import tqdm

from dkt.models.base import Epoch, Monitor, check_finite
from dkt.models.neural.checkpoints import Checkpoint, fingerprint
from dkt.models.neural.lanes import Sequences
from dkt.models.neural.model import NeuralModel
from dkt.models.neural.network import Network
from dkt.models.neural.prediction import predict_logits
from dkt.models.neural.trainer import Trainer


def run_epochs(model: NeuralModel, train: Sequences, validation: list[Sequences], monitor: Monitor) -> None:
    """Fill in the model's history, and leave its network with the weights of the least validation loss."""
    settings, history = model.settings, model.history
    trainer = Trainer(model.network, model.plan(len(train.answers)))
    best: list[np.ndarray] = []
    if monitor.checkpoints:
        shapes = [variable.shape for variable in trainer.variables]
        data = [values for part in (train, *validation) for values in (part.reads, *part.inputs.values())]
        fit = fingerprint(f"{model.name} {settings} {shapes}", *data)
        if checkpoint := Checkpoint.read(monitor.checkpoints, fit):
            history += checkpoint.history
            best = checkpoint.best
            _assign(trainer.variables, checkpoint.variables)

    while not _finished(model):
        number = len(history) + 1
        started = time.perf_counter()
        loss = _train_epoch(trainer, train, number, settings.epochs, settings.seed, monitor.progress_bar)
        seconds = time.perf_counter() - started

        candidate = _values(trainer.averages or trainer.weights)
        _put_to_use(model.network, candidate)
        history.append(Epoch(number, loss, *_validate(model, validation), seconds))
        if model.best_epoch is history[-1]:
            best = candidate
        if monitor.checkpoints:
            Checkpoint(history, _values(trainer.variables), best).write(monitor.checkpoints, fit)
        if monitor.on_epoch and monitor.on_epoch(history):
            break
    _put_to_use(model.network, best)


def _put_to_use(network: Network, weights: list[np.ndarray]) -> None:
    network.set_weights(dict(zip(network.weights, weights, strict=True)))


def _finished(model: NeuralModel) -> bool:
    done, best, patience = len(model.history), model.best_epoch, model.settings.patience
    return done >= model.settings.epochs or bool(best and patience and done - best.number >= patience)


def _train_epoch(trainer: Trainer, train: Sequences, number: int, epochs: int, seed: int, progress_bar: bool) -> float:
    total, label = 0.0, f"Epoch {number}/{epochs}"
    count = len(train.answers)
    with tqdm(desc=label, total=count, unit=" answers", unit_scale=True, leave=False, disable=not progress_bar) as bar:
        for loss, answers in trainer.epoch(train, np.random.default_rng([seed, number])):
            check_finite(loss)
            total += loss
            bar.update(answers)
    return total / count


def _validate(model: NeuralModel, validation: list[Sequences]) -> tuple[float, float]:
    """Log loss and AUC. The AUC is that of chance if every answer is right, or every answer wrong."""
    with np.errstate(all="ignore"):  # a fit that diverges is told of below
        logits = np.concatenate([predict_logits(model.network, block) for block in validation])
    correct = np.concatenate([block.inputs["correct"] for block in validation], dtype=float)
    check_finite(logits)
    loss = np.mean(np.logaddexp(0, logits) - correct * logits)
    return float(loss), float(roc_auc_score(correct, logits)) if 0 < correct.mean() < 1 else 0.5


def _values(variables: list) -> list[np.ndarray]:
    return [variable.numpy() for variable in variables]


def _assign(variables: list, values: list[np.ndarray]) -> None:
    for variable, value in zip(variables, values, strict=True):
        variable.assign(value)
