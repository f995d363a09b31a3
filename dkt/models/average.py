"""The student's running share correct: the least that a model should beat."""

from typing import TYPE_CHECKING, Any, Self

import numpy as np
import pyarrow as pa
import pyarrow.compute as pc
from pydantic import Field

from dkt.models import base
from dkt.models.histories import Histories
from dkt.models.running_sums import RunningSums

if TYPE_CHECKING:
    import optuna

SMOOTHING = 2.0


class AverageSettings(base.Settings):
    smoothing: float = Field(
        SMOOTHING, gt=0, description="Pulls a student towards everyone's share, as if by so many answers."
    )


class Average(base.Model):
    name = "average"
    Settings = AverageSettings
    share_correct: float

    @classmethod
    def fit(cls, train: pa.Table, validation: pa.Table, settings: Any, monitor: base.Monitor | None = None) -> Self:
        model = cls.untrained(train, settings)
        model.share_correct = pc.mean(train["correct"]).as_py()
        return model

    def predict(self, answers: pa.Table) -> np.ndarray:
        return running_average(answers, self.share_correct, self.settings.smoothing)

    def weights(self) -> dict[str, np.ndarray]:
        return {"share_correct": np.array(self.share_correct)}

    def set_weights(self, weights: dict[str, np.ndarray]) -> None:
        self.share_correct = float(weights["share_correct"])

    def layers(self) -> list[tuple[str, str, int]]:
        return [("share correct", "1", 1)]

    @staticmethod
    def search_space(trial: "optuna.Trial") -> dict[str, Any]:
        return {"smoothing": trial.suggest_float("smoothing", 0.5, 50, log=True)}


def running_average(answers: pa.Table, start: float, smoothing: float = SMOOTHING) -> np.ndarray:
    def share(histories: Histories) -> np.ndarray:
        rights, wrongs = RunningSums.overall(histories).rights_and_wrongs(histories)
        return (rights + smoothing * start) / (rights + wrongs + smoothing)

    return Histories.of(answers, {}, {}).in_table_order(share)
