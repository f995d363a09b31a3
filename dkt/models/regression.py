"""Logistic regression on a student's record, which `pfa` and `logistic` are with different columns."""

from abc import abstractmethod
from typing import TYPE_CHECKING, Any, Self

import numpy as np
import pyarrow as pa
from pydantic import Field
from scipy import optimize, sparse, special
from threadpoolctl import threadpool_limits

from dkt.models import base
from dkt.models.histories import Histories

if TYPE_CHECKING:
    import optuna


class RegressionSettings(base.Settings):
    penalty: float = Field(1.0, gt=0, description="Strength of the L2 penalty on the coefficients.")
    iterations: int = Field(300, ge=1, description="Most steps of the L-BFGS solver.")


class Regression(base.Model):
    Settings = RegressionSettings
    coefficients: np.ndarray

    @abstractmethod
    def widths(self) -> dict[str, int]:
        """The named groups of columns, in order."""

    @abstractmethod
    def columns(self, histories: Histories) -> list[sparse.csr_array]:
        """[rows, width] for each group."""

    @classmethod
    def fit(cls, train: pa.Table, validation: pa.Table, settings: Any, monitor: base.Monitor | None = None) -> Self:
        model = cls.untrained(train, settings)
        histories = model.histories(train).without_questions()
        design = sparse.vstack([model._design(block) for block in histories.blocks()], format="csr")
        penalties = np.full(design.shape[1], settings.penalty)
        penalties[0] = 1e-6
        model.coefficients = fit_logistic(design, histories.correct, penalties, settings.iterations)
        return model

    def predict(self, answers: pa.Table) -> np.ndarray:
        histories = self.histories(answers)
        return histories.in_table_order(lambda block: special.expit(self._design(block) @ self.coefficients))

    def weights(self) -> dict[str, np.ndarray]:
        return {"coefficients": self.coefficients}

    def set_weights(self, weights: dict[str, np.ndarray]) -> None:
        self.coefficients = weights["coefficients"].reshape(1 + sum(self.widths().values()))

    def layers(self) -> list[tuple[str, str, int]]:
        return [(name, str(width), width) for name, width in ({"intercept": 1} | self.widths()).items()]

    @staticmethod
    def search_space(trial: "optuna.Trial") -> dict[str, Any]:
        return {"penalty": trial.suggest_float("penalty", 0.1, 100, log=True)}

    def per_skill(self, histories: Histories, values: np.ndarray) -> sparse.csr_array:
        """[entries] -> [rows, skill slots], each value in its skill's column."""
        return sparse.csr_array(
            (values, histories.skill, histories.skill_offsets), (len(histories), len(self.skills) + 1)
        )

    def _design(self, histories: Histories) -> sparse.csr_array:
        design = sparse.hstack([sparse.csr_array(np.ones((len(histories), 1))), *self.columns(histories)], format="csr")
        design.eliminate_zeros()
        return design


def fit_logistic(
    design: sparse.csr_array | np.ndarray,
    correct: np.ndarray,
    penalties: np.ndarray,
    iterations: int,
    weights: np.ndarray | float = 1.0,
    prior: np.ndarray | float = 0.0,
) -> np.ndarray:
    """The coefficients that minimise weights * log loss + penalties * (coefficients - prior)**2 / 2."""
    # Rare items and large counts differ in curvature by a factor of millions. Evening that out saves most steps.
    scale = 1 / np.sqrt(0.2 * ((design**2).T @ np.broadcast_to(weights, len(correct))) + penalties)

    def loss_and_gradient(scaled: np.ndarray) -> tuple[float, np.ndarray]:
        departure = scaled * scale
        logit = design @ (prior + departure)
        loss = np.maximum(logit, 0) + np.log1p(np.exp(-np.abs(logit))) - correct * logit
        gradient = design.T @ (weights * (special.expit(logit) - correct)) + penalties * departure
        return (weights * loss).sum() + (penalties * departure**2).sum() / 2, gradient * scale

    options = {"maxiter": iterations, "ftol": 1e-8}
    with threadpool_limits(1):  # the solver's vectors are too short to share out
        best = optimize.minimize(loss_and_gradient, np.zeros(len(scale)), jac=True, method="L-BFGS-B", options=options)
    base.check_finite(best.x)
    return prior + best.x * scale
