"""Deep Knowledge Tracing (Piech et al., 2015), with the settings that Casagrande (2018) used on ASSISTments."""

from collections.abc import Callable
from typing import TYPE_CHECKING, Any, Literal

import numpy as np
from pydantic import Field

from dkt.models import base
from dkt.models.histories import Histories, combination_slots
from dkt.models.neural.lanes import Inputs, skill_slots
from dkt.models.neural.model import NeuralModel
from dkt.models.neural.plan import Plan
from dkt.models.neural.training_set import TrainingSet
from dkt.models.published.network import DKTNetwork

if TYPE_CHECKING:
    import optuna

OPTIMIZERS: dict[str, dict[str, float]] = {
    "adagrad": {"learning_rate": 0.01, "initial_accumulator_value": 0.0},  # Keras 3's own defaults barely learn
    "adam": {"learning_rate": 0.001},
    "rmsprop": {"learning_rate": 0.001},
}


class DKTSettings(base.Settings):
    units: int = Field(250, ge=1, le=4096, description="Size of the LSTM.")
    dropout: float = Field(0.6, ge=0, lt=1, description="Share of the LSTM's output that training drops.")
    optimizer: Literal["adagrad", "adam", "rmsprop"] = Field("adagrad", description="adagrad, adam or rmsprop.")
    learning_rate: float | None = Field(None, gt=0, description="Unless set, 0.01 for adagrad and else 0.001.")
    batch: int = Field(20, ge=1, le=4096, description="Students trained on side by side.")
    steps: int = Field(100, ge=1, le=4096, description="Answers of each between updates. The state carries on.")
    epochs: int = Field(10, ge=1, description="Passes over the training answers. The best one is kept.")
    patience: int | None = Field(
        None, ge=1, description="Stop after this many epochs that gain under 0.0001 of validation loss."
    )
    window: int | None = Field(None, ge=1, description="Start a student's state anew after this many answers.")
    joint_skills: bool = Field(False, description="Treat each combination of skills as one skill.")
    use_result: bool = Field(True, description="False hides results from the input, as an ablation.")


class DKT(NeuralModel):
    name = "dkt"
    Settings = DKTSettings

    def prepare(self, train: TrainingSet) -> Callable[[int], Inputs]:
        self.tables = {"combinations": train.combinations} if self.settings.joint_skills else {}
        return lambda number: self.inputs(train.histories(number))

    def inputs(self, histories: Histories) -> Inputs:
        if self.settings.joint_skills:
            skills = combination_slots(histories.combination, self.tables["combinations"])[:, None]
        else:
            skills = skill_slots(histories)
        return {"skills": skills, "correct": histories.correct.astype(np.float32)}

    def build(self) -> DKTNetwork:
        skills = self.tables["combinations"] if self.settings.joint_skills else self.skills
        return DKTNetwork(len(skills) + 1, self.settings.units, self.settings.dropout, self.settings.use_result)

    def plan(self, answers: int) -> Plan:
        settings = self.settings
        rate = {"learning_rate": settings.learning_rate} if settings.learning_rate else {}
        return Plan(settings.optimizer, OPTIMIZERS[settings.optimizer] | rate, settings.batch, settings.steps)

    @staticmethod
    def search_space(trial: "optuna.Trial") -> dict[str, Any]:
        grid: dict[str, list] = {
            "optimizer": ["rmsprop", "adam", "adagrad"],
            "batch": [10, 20, 32],
            "dropout": [0.3, 0.5, 0.6],
            "units": [150, 250],
        }
        return {name: trial.suggest_categorical(name, values) for name, values in grid.items()}
