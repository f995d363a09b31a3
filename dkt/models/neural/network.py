"""A recurrent network over answers. It is written once, in the operations that NumPy and `keras.ops` share.

Training runs it on Keras. Prediction runs it on NumPy, and so never imports TensorFlow.
"""

import copy
from abc import ABC, abstractmethod
from collections.abc import Callable
from types import ModuleType
from typing import Any, ClassVar, Self

import numpy as np

from dkt.models.neural.layers import LSTM, Layer, Shapes, Weights

Tensor = Any  # of NumPy or of TensorFlow
Tensors = dict[str, Tensor]
State = tuple[Tensor, Tensor]  # the LSTM's output and cell, each [..., units]


class Network(ABC):
    """A subclass says what goes into the LSTM, and how a question is answered from what comes out."""

    # The attributes that training reads, besides the weights. Networks that differ only in these share compiled code.
    constants: ClassVar[tuple[str, ...]]
    noise_width: int  # random numbers that training needs for each row

    def __init__(self, units: int, layers: dict[str, Layer]) -> None:
        self.units, self.layers = units, {"lstm": LSTM(units), **layers}
        self.weights: Tensors = {}
        self.ops: ModuleType = np
        self.look_up: Callable[[Tensor, Tensor, bool], Tensor] = _look_up
        # sigmoid(x) = (tanh(x / 2) + 1) / 2, so one vectorised tanh serves all four gates. That halves a step's time.
        self._gate_scale = np.repeat([0.5, 0.5, 1, 0.5], units).astype(np.float32)
        self._gate_shift = 1 - self._gate_scale

    def embed(self, rows: Tensors) -> Tensors:
        """The rows, with whatever both `gates` and `logits` need of their questions."""
        return rows

    @abstractmethod
    def gates(self, rows: Tensors) -> Tensor:
        """[..., 4 * units] what each embedded answer adds to the LSTM's gates."""

    @abstractmethod
    def logits(self, past: Tensor, rows: Tensors) -> Tensor:
        """[...] from the LSTM's output before each embedded row's step. It must not use the row's result."""

    def penalty(self, logits: Tensor, past: Tensor, present: Tensor, rows: Tensors) -> Tensor:
        """What training adds to a batch's summed log loss, given the output before and after each answer."""
        return 0.0

    def lstm_step(self, gates: Tensor, output: Tensor, cell: Tensor) -> tuple[Tensor, Tensor, Tensor]:
        """The new output and cell, and the activations of the gates, which are in Keras's order."""
        ops, units = self.ops, self.units
        total = gates + self.weights["lstm.bias"]
        total += output @ self.weights["lstm.kernel"]
        total *= self._gate_scale
        activations = ops.tanh(total)
        activations *= self._gate_scale
        activations += self._gate_shift
        input_gate, forget_gate = activations[..., :units], activations[..., units : 2 * units]
        candidate, output_gate = activations[..., 2 * units : 3 * units], activations[..., 3 * units :]
        cell = forget_gate * cell + input_gate * candidate
        return output_gate * ops.tanh(cell), cell, activations

    def dense(self, name: str, *inputs: Tensor) -> Tensor:
        joined = self.ops.concatenate(inputs, axis=-1) if len(inputs) > 1 else inputs[0]
        total = self.ops.matmul(joined, self.weights[f"{name}.kernel"])  # TensorFlow's own @ is slower here
        total += self.weights[f"{name}.bias"]
        return total

    def relu(self, values: Tensor) -> Tensor:
        return np.maximum(values, 0) if self.ops is np else self.ops.relu(values)

    def pooled(self, name: str, slots: Tensor, mean: bool = False) -> Tensor:
        """[..., k] slots, padded with -1 -> [..., width]: the sum or mean of their embeddings."""
        return self.look_up(self.weights[f"{name}.embeddings"], slots, mean)

    def dropout(self, values: Tensor, rate: float, noise: Tensor | None) -> Tensor:
        """`noise` is uniform uint16, or None outside training. NumPy draws it many times faster than XLA does."""
        if noise is None:
            return values
        return values * self.ops.cast(self.ops.cast(noise, "float32") >= rate * 2**16, "float32") / (1 - rate)

    def log_loss(self, logits: Tensor, rows: Tensors) -> Tensor:
        """Summed over the rows that are not padding. For training only."""
        return self.ops.sum(self.ops.binary_crossentropy(rows["correct"], logits, from_logits=True) * rows["weight"])

    def on(self, ops: ModuleType, look_up: Callable, weights: Tensors, **constants: Tensor) -> Self:
        """The same network on another backend."""
        network = copy.copy(self)
        network.ops, network.look_up, network.weights = ops, look_up, weights
        vars(network).update(constants)
        return network

    def shapes(self) -> Shapes:
        return {
            f"{name}.{part}": shape for name, layer in self.layers.items() for part, shape in layer.shapes().items()
        }

    def start_weights(self, seed: int) -> None:
        random = np.random.default_rng(seed)
        started = {name: layer.start(random) for name, layer in self.layers.items()}
        self.set_weights({f"{name}.{part}": values for name in started for part, values in started[name].items()})

    def set_weights(self, weights: Weights) -> None:
        if wrong := [name for name, shape in self.shapes().items() if weights[name].shape != shape]:
            raise ValueError(f"{wrong[0]} has the wrong shape")
        self.weights = {name: np.array(weights[name], np.float32) for name in self.shapes()}


def _look_up(table: np.ndarray, slots: np.ndarray, mean: bool) -> np.ndarray:
    pooled = table.take(slots[:, 0], axis=0)
    if slots.shape[1] > 1:
        for column in slots.T[1:]:
            pooled[column >= 0] += table.take(column[column >= 0], axis=0)
        if mean:
            pooled /= (slots >= 0).sum(axis=1, keepdims=True, dtype=np.float32)
    return pooled
