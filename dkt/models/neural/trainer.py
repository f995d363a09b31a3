"""Gradient steps: one batch at a time, with the LSTM's state carried between batches."""

from collections.abc import Iterator
from concurrent.futures import ThreadPoolExecutor

import numpy as np

from dkt.models.neural.backend import THREADS, tf
from dkt.models.neural.compiled import Compiled
from dkt.models.neural.lanes import Sequences
from dkt.models.neural.layers import Weights
from dkt.models.neural.network import Network
from dkt.models.neural.plan import Plan


class Trainer:
    def __init__(self, network: Network, plan: Plan, compiled: Compiled) -> None:
        self.network, self.plan, self.compiled = network, plan, compiled
        self._constants = {name: tf.constant(getattr(network, name)) for name in network.constants}

    @property
    def variables(self) -> list:
        """Everything that training changes."""
        return [*self.compiled.weights, *self.compiled.optimizer.variables, *self.compiled.averages]

    def weights(self) -> Weights:
        """The network's weights as trained so far."""
        trained = zip(self.network.shapes().items(), self.compiled.averages or self.compiled.weights, strict=True)
        return {name: variable.numpy()[: shape[0]] for (name, shape), variable in trained}

    def epoch(self, sequences: Sequences, random: np.random.Generator) -> Iterator[tuple[float, int]]:
        """Train on every answer once, yielding each batch's summed log loss and number of answers."""
        lanes = sequences.shuffled(self.plan.lanes, random)
        grids = np.array_split(lanes, min(self.plan.shards, self.plan.lanes), axis=1)
        shards = [self._shard(sequences, grid, own) for grid, own in zip(grids, random.spawn(len(grids)), strict=True)]
        batch_size = tf.constant(self.plan.steps * self.plan.lanes, tf.float32)
        self._weights = [weight.value.read_value() for weight in self.compiled.weights]
        with ThreadPoolExecutor(min(len(shards), THREADS)) as pool:
            for _ in range(0, len(lanes), self.plan.steps):
                losses, answers, gradients = zip(*pool.map(next, shards), strict=True)
                self._weights = self.compiled.apply(gradients, batch_size)
                yield sum(losses), sum(answers)

    def _shard(self, sequences: Sequences, grid: np.ndarray, random: np.random.Generator) -> Iterator[tuple]:
        """The loss, number of answers and gradients of each batch in some of the lanes."""
        zeros = np.zeros((grid.shape[1], self.network.units), np.float32)
        carried = ((zeros, zeros), zeros)
        for batch in sequences.batches(grid, self.plan.steps):
            batch["noise"] = _noise((*batch["weight"].shape, self.network.noise_width), random)
            loss, gradients, carried = self.compiled.gradients(self._weights, self._constants, batch, carried)
            yield float(loss), int(batch["weight"].sum()), gradients


def _noise(shape: tuple[int, ...], random: np.random.Generator) -> np.ndarray:
    count = int(np.prod(shape))
    return random.bit_generator.random_raw(count // 4 + 1).view(np.uint16)[:count].reshape(shape)
