"""The layers of a network: the shapes of their weights, and where Keras starts them."""

from typing import NamedTuple

import numpy as np

Shapes = dict[str, tuple[int, ...]]
Weights = dict[str, np.ndarray]


class Embedding(NamedTuple):
    slots: int
    width: int
    spread: float

    def shapes(self) -> Shapes:
        return {"embeddings": (self.slots, self.width)}

    def start(self, random: np.random.Generator) -> Weights:
        values = random.uniform(-self.spread, self.spread, (self.slots, self.width))
        values[0] = 0  # for unknown ids
        return {"embeddings": values}


class Dense(NamedTuple):
    inputs: int
    outputs: int
    start_at_zero: bool = False

    def shapes(self) -> Shapes:
        return {"kernel": (self.inputs, self.outputs), "bias": (self.outputs,)}

    def start(self, random: np.random.Generator) -> Weights:
        from dkt.models.neural.backend import keras

        kernel = keras.initializers.Zeros() if self.start_at_zero else keras.initializers.GlorotUniform(_seed(random))
        return {"kernel": kernel((self.inputs, self.outputs)).numpy(), "bias": np.zeros(self.outputs)}


class LSTM(NamedTuple):
    """Its input kernel is a layer of its own, since for a one-hot input that is a look-up."""

    units: int

    def shapes(self) -> Shapes:
        return {"kernel": (self.units, 4 * self.units), "bias": (4 * self.units,)}

    def start(self, random: np.random.Generator) -> Weights:
        from dkt.models.neural.backend import keras

        kernel = keras.initializers.Orthogonal(seed=_seed(random))(self.shapes()["kernel"]).numpy()
        return {"kernel": kernel, "bias": np.repeat([0, 1, 0, 0], self.units)}  # the forget gate starts open


Layer = Embedding | Dense | LSTM


def _seed(random: np.random.Generator) -> int:
    """Keras's global seed is shared with whatever else the process does."""
    return int(random.integers(2**31))
