"""A search for settings, which replays the same way however its trials are spread over workers."""

from collections.abc import Sequence
from typing import Any

import optuna
from optuna.trial import TrialState

from dkt.models.base import Model

optuna.logging.set_verbosity(optuna.logging.ERROR)

RANDOM_TRIALS = 4  # before the sampler trusts what it has seen
REDRAWS = 300  # so many repeats in a row mean that a finite space has been covered


class Search:
    def __init__(self, model: type[Model], fixed: dict[str, Any], seed: int) -> None:
        self.model, self.fixed = model, fixed
        self.guided = optuna.samplers.TPESampler(seed=seed, n_startup_trials=RANDOM_TRIALS)
        self.random = optuna.samplers.RandomSampler(seed=seed + 1)
        self.study = optuna.create_study(direction="maximize")
        self.trials: list[optuna.Trial] = []
        self.tried: list[dict[str, Any]] = []

    def ask(self, count: float) -> range:
        """Add so many settings to `tried`, or all that are left, and return their numbers."""
        first, draws = len(self.tried), 0
        while len(self.tried) - first < count and draws < REDRAWS:
            self.study.sampler = self.random if draws else self.guided
            trial = self.study.ask()
            settings = self.model.search_space(trial) | self.fixed
            if settings in self.tried:
                self.study.tell(trial, state=TrialState.FAIL)
                draws += 1
            else:
                self.trials.append(trial)
                self.tried.append(settings)
                draws = 0
        return range(first, len(self.tried))

    def tell(self, number: int, validation_auc: float | None) -> None:
        """How the trial, counted from 0, ended; None if it failed. A pruned trial tells the AUC that it reached."""
        self.study.tell(self.trials[number], validation_auc, TrialState.FAIL if validation_auc is None else None)


def falls_behind(curve: Sequence[float], rivals: Sequence[Sequence[float]]) -> bool:
    """Optuna's median rule on a trial's validation AUC by epoch, given the curves of finished trials."""
    pruner = optuna.pruners.MedianPruner(n_startup_trials=3, n_warmup_steps=3)
    study = optuna.create_study(direction="maximize", pruner=pruner)
    for rival in rivals:
        study.add_trial(optuna.trial.create_trial(value=max(rival), intermediate_values=dict(enumerate(rival, 1))))
    trial = study.ask()
    for epoch, auc in enumerate(curve, 1):
        trial.report(auc, epoch)
    return bool(trial.should_prune())
