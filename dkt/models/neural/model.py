"""The part of a neural model that is the same for all of them. It imports TensorFlow only to fit."""

from abc import abstractmethod
from collections.abc import Callable
from typing import Any, Self

import numpy as np
import pyarrow as pa

from dkt.errors import BadInput
from dkt.models.base import Model, Monitor
from dkt.models.histories import Histories
from dkt.models.live import Answer, Moment, Topic, as_table
from dkt.models.neural.lanes import Inputs, Sequences
from dkt.models.neural.network import Network
from dkt.models.neural.plan import Plan
from dkt.models.neural.prediction import predict_logits
from dkt.models.neural.training_set import TrainingSet
from dkt.partitions import Answers, Partitions


class NeuralModel(Model):
    """Its settings include `epochs`, `patience` and `window`."""

    network: Network
    tables: dict[str, np.ndarray]  # what it learns from the training answers before the network does

    @abstractmethod
    def prepare(self, train: TrainingSet) -> Callable[[int], Inputs]:
        """Fill in `tables`. Returns what gives the inputs of a partition of the training answers, from its number."""

    @abstractmethod
    def inputs(self, histories: Histories) -> Inputs:
        """What the network is told about each row. `skills` and `correct` are always there."""

    @abstractmethod
    def build(self) -> Network: ...

    @abstractmethod
    def plan(self, answers: int) -> Plan: ...

    @classmethod
    def fit(cls, train: pa.Table, validation: pa.Table, settings: Any, monitor: Monitor | None = None) -> Self:
        return cls.fit_partitions(Partitions.of(train), Partitions.of(validation), settings, monitor)

    @classmethod
    def fit_partitions(
        cls, train: Partitions, validation: Partitions, settings: Any, monitor: Monitor | None = None
    ) -> Self:
        """Of the validation answers, the first partition is enough."""
        from dkt.models.neural.training import TrainingData, run_epochs

        model = cls.untrained(train, settings)
        checking = model.histories(validation[0]).without_questions()
        if not len(checking):
            raise BadInput("There are no validation answers, which a neural model needs to choose its best epoch.")
        learning = TrainingSet(model, train)
        inputs = model.prepare(learning)
        model.network = model.build()
        model.network.start_weights(settings.seed)
        data = TrainingData(
            lambda number: Sequences.of(learning.histories(number), inputs(number), settings.window),
            len(learning),
            [model._sequences(block) for block in checking.blocks()],
        )
        model.history = run_epochs(model.network, model.plan(learning.answers), data, settings, monitor or Monitor())
        model.calibrate(data.validation)
        return model

    def calibrate(self, validation: list[Sequences]) -> None:
        """Any last adjustment of the trained network's logits."""

    def with_everyone(self, answers: Answers) -> Self:
        """Trains anew for as many epochs as were best, since no student is left to validate on."""
        assert self.best_epoch
        everyone = Partitions.of(answers)
        passes = -(-self.best_epoch.number // len(everyone))
        settings = self.settings.model_copy(update={"epochs": passes, "patience": None})
        model = self.fit_partitions(everyone, everyone.map(lambda part: part.slice(0, 10_000)), settings)
        model.settings, model.history = self.settings, self.history
        return model

    def predict(self, answers: pa.Table) -> np.ndarray:
        return np.exp(-np.logaddexp(0, -self.logits(answers)))

    def logits(self, answers: pa.Table) -> np.ndarray:
        histories = self.histories(answers)
        return histories.in_table_order(lambda block: predict_logits(self.network, self._sequences(block)))

    def warm_up(self) -> None:
        self.predict(as_table([Answer(Moment("", 0, None), Topic(None, self.skills[:1]), 1)]))

    def weights(self) -> dict[str, np.ndarray]:
        return self.tables | self.network.weights

    def set_weights(self, weights: dict[str, np.ndarray]) -> None:
        self.tables = {name: values for name, values in weights.items() if "." not in name}
        self.network = self.build()
        self.network.set_weights(weights)

    def layers(self) -> list[tuple[str, str, int]]:
        learned = {name: values for name, values in self.weights().items() if values.dtype.kind == "f"}
        return [(name, " x ".join(map(str, values.shape)), values.size) for name, values in learned.items()]

    def _sequences(self, histories: Histories) -> Sequences:
        return Sequences.of(histories, self.inputs(histories), self.settings.window)
