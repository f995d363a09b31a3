"""Gradient steps: one batch at a time, with the LSTM's state carried between batches."""

from collections.abc import Iterator
from concurrent.futures import ThreadPoolExecutor

import numpy as np

from dkt.models.neural import gradients
from dkt.models.neural.backend import THREADS, keras, tf
from dkt.models.neural.lanes import Sequences
from dkt.models.neural.network import Network, Tensors
from dkt.models.neural.plan import Plan


class Trainer:
    def __init__(self, network: Network, plan: Plan) -> None:
        self.network, self.plan = network, plan
        self.weights = [keras.Variable(values, name=name) for name, values in network.weights.items()]
        self.optimizer = keras.optimizers.get({"class_name": plan.optimizer, "config": plan.options})
        self.optimizer.build(self.weights)
        self.averages = [tf.Variable(weight) for weight in self.weights] if plan.averaging else []
        self._gradients, self._apply = _compiled(self._shard_gradients), _compiled(self._apply_gradients)

    @property
    def variables(self) -> list:
        """Everything that training changes."""
        return [*self.weights, *self.optimizer.variables, *self.averages]

    def epoch(self, sequences: Sequences, random: np.random.Generator) -> Iterator[tuple[float, int]]:
        """Train on every answer once, yielding each batch's summed log loss and number of answers."""
        lanes = sequences.shuffled(self.plan.lanes, random)
        grids = np.array_split(lanes, min(self.plan.shards, self.plan.lanes), axis=1)
        shards = [self._shard(sequences, grid, own) for grid, own in zip(grids, random.spawn(len(grids)), strict=True)]
        with ThreadPoolExecutor(min(len(shards), THREADS)) as pool:
            for _ in range(0, len(grids[0]), self.plan.steps):
                # XLA locks a variable while it runs, so the shards overlap only if they are given plain values.
                self._values = [weight.value.read_value() for weight in self.weights]
                losses, answers, slopes = zip(*pool.map(next, shards), strict=True)
                self._apply(slopes)
                yield sum(losses), sum(answers)

    def _shard(self, sequences: Sequences, grid: np.ndarray, random: np.random.Generator) -> Iterator[tuple]:
        """The loss, number of answers and gradients of each batch in some of the lanes."""
        zeros = np.zeros((grid.shape[1], self.network.units), np.float32)
        carried = ((zeros, zeros), zeros)
        for batch in sequences.batches(grid, self.plan.steps):
            batch["noise"] = _noise((*batch["weight"].shape, self.network.noise_width), random)
            loss, slopes, carried = self._gradients(self._values, batch, carried)
            yield float(loss), int(batch["weight"].sum()), slopes

    def _shard_gradients(self, values: list[tf.Tensor], rows: Tensors, carried: tuple) -> tuple:
        state, held = carried
        network = self.network.on(keras.ops, gradients.look_up, dict(zip(self.network.weights, values, strict=True)))
        rows = {name: tf.cast(part, tf.float32) if part.dtype.is_floating else part for name, part in rows.items()}
        with tf.GradientTape() as tape:
            tape.watch(values)
            rows = network.embed(rows)
            outputs, new_state = gradients.lstm(network, network.gates(rows), rows["carries"], state)
            lanes, units = held.shape
            sources = tf.reshape(tf.concat([[held, state[0]], outputs], axis=0), (-1, units))
            past = tf.gather(sources, rows["source"] * lanes + tf.range(lanes)) * rows["has_past"][..., None]
            logits = network.logits(past, rows)
            loss = network.log_loss(logits, rows)
            objective = (loss + network.penalty(logits, past, outputs, rows)) / (self.plan.steps * self.plan.lanes)
        return loss, list(map(tf.convert_to_tensor, tape.gradient(objective, values))), (new_state, past[-1])

    def _apply_gradients(self, by_shard: tuple) -> None:
        self.optimizer.apply([tf.add_n(parts) for parts in zip(*by_shard, strict=True)], self.weights)
        if self.averages:
            # The average reaches back over a fixed share of the updates so far, so it suits short and long fits alike.
            rate = 1 / (1 + self.plan.averaging * tf.cast(self.optimizer.iterations, tf.float32))
            for average, weight in zip(self.averages, self.weights, strict=True):
                average.assign_add(rate * (weight - average))


def _compiled(function: object) -> tf.types.experimental.PolymorphicFunction:
    return tf.function(function, jit_compile=True, autograph=False)


def _noise(shape: tuple[int, ...], random: np.random.Generator) -> np.ndarray:
    count = int(np.prod(shape))
    return random.bit_generator.random_raw(count // 4 + 1).view(np.uint16)[:count].reshape(shape)
