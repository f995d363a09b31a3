"""Gradient steps: a stack of batches at a time, with the LSTM's state carried between batches."""

from collections.abc import Iterator
from itertools import islice

import numpy as np

from dkt.models.neural.backend import tf
from dkt.models.neural.compiled import Compiled
from dkt.models.neural.lanes import Sequences
from dkt.models.neural.layers import Weights
from dkt.models.neural.network import Network
from dkt.models.neural.plan import Plan

STACKED_ANSWERS = 16_384  # that one call into TensorFlow trains on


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
        """Train on every answer once, yielding each stack's summed log loss and number of answers."""
        lanes = sequences.shuffled(self.plan.lanes, random)
        grids = np.array_split(lanes, min(self.plan.shards, self.plan.lanes), axis=1)
        shards = [self._shard(sequences, grid, own) for grid, own in zip(grids, random.spawn(len(grids)), strict=True)]
        zeros = [tf.zeros((grid.shape[1], self.network.units)) for grid in grids]
        carried = tuple(((zero, zero), zero) for zero in zeros)
        for stacks in zip(*shards, strict=True):
            by_shard, batches, answers = zip(*stacks, strict=True)
            loss, carried = self.compiled.train(self._constants, by_shard, carried, tf.constant(batches[0]))
            yield float(loss), sum(answers)

    def _shard(self, sequences: Sequences, grid: np.ndarray, random: np.random.Generator) -> Iterator[tuple]:
        """The batches of some of the lanes in stacks of one shape, each with its numbers of batches and answers."""
        height = max(STACKED_ANSWERS // (self.plan.steps * self.plan.lanes), 1)
        batches = sequences.batches(grid, self.plan.steps)
        while some := list(islice(batches, height)):
            for batch in some:
                batch["noise"] = _noise((*batch["weight"].shape, self.network.noise_width), random)
            padded = some + some[-1:] * (height - len(some))
            stack = {name: np.stack([batch[name] for batch in padded]) for name in some[0]}
            yield stack, len(some), int(stack["weight"][: len(some)].sum())


def _noise(shape: tuple[int, ...], random: np.random.Generator) -> np.ndarray:
    count = int(np.prod(shape))
    return random.bit_generator.random_raw(count // 4 + 1).view(np.uint16)[:count].reshape(shape)
