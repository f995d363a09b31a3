"""The compiled steps of training, which are kept for the next fit.

On a single class, compiling takes several times as long as training does, and TensorFlow never frees what it compiled.
So all that differs between two fits of one architecture is an argument or a variable, and never part of the code.
"""

from collections.abc import Iterator
from contextlib import contextmanager

import numpy as np

from dkt.models.neural import gradients
from dkt.models.neural.backend import keras, tf
from dkt.models.neural.network import Network, Tensors
from dkt.models.neural.plan import Plan

ADJUSTABLE = ("learning_rate", "weight_decay")  # of an optimizer's options
FEWEST_SLOTS = 64

_idle: dict[str, Compiled] = {}


class Compiled:
    def __init__(self, network: Network, plan: Plan) -> None:
        self.network, self.averaging = network, plan.averaging
        self.weights = [keras.Variable(values, name=name) for name, values in _padded(network.weights).items()]
        self.optimizer = keras.optimizers.get({"class_name": plan.optimizer, "config": plan.options})
        self.optimizer.build(self.weights)
        if "weight_decay" in plan.options:
            self.optimizer.weight_decay = tf.Variable(0.0)
        self.averages = [tf.Variable(weight) for weight in self.weights] if plan.averaging else []
        self._unused_optimizer = [variable.numpy() for variable in self.optimizer.variables]
        self._gradients, self._apply = (
            tf.function(step, jit_compile=True, autograph=False) for step in (self._shard_gradients, self._update)
        )
        self.train = tf.function(self._train, autograph=False)

    def start(self, network: Network, plan: Plan) -> None:
        """From this network's weights, with an optimizer that has seen nothing."""
        weights = list(_padded(network.weights).values())
        assign(self.weights, weights)
        assign(self.averages, weights[: len(self.averages)])
        assign(self.optimizer.variables, self._unused_optimizer)
        for name in set(ADJUSTABLE) & set(plan.options):
            getattr(self.optimizer, name).assign(plan.options[name])

    def _train(self, constants: Tensors, by_shard: tuple[Tensors, ...], carried: tuple, batches: tf.Tensor) -> tuple:
        """Train on the first `batches` of each shard's rows, which are [batches, steps, lanes, ...].

        Returns their summed log loss, and what each shard carries on. TensorFlow runs the shards side by side, and
        Python, which would take a third of the time, has no part in the loop.
        """
        batch_size = float(sum(np.prod(rows["weight"].shape[1:]) for rows in by_shard))

        def step(batch: tf.Tensor, loss: tf.Tensor, weights: list[tf.Tensor], carried: tuple) -> tuple:
            results = [
                self._gradients(weights, constants, {name: tf.gather(part, batch) for name, part in rows.items()}, own)
                for rows, own in zip(by_shard, carried, strict=True)
            ]
            losses, gradients, carried = zip(*results, strict=True)
            return batch + 1, loss + tf.add_n(losses), self._apply(gradients, tf.constant(batch_size)), carried

        start = (0, 0.0, [weight.value.read_value() for weight in self.weights], carried)
        _, loss, _, carried = tf.while_loop(lambda batch, *_: batch < batches, step, start)
        return loss, carried

    def _shard_gradients(self, weights: list[tf.Tensor], constants: Tensors, rows: Tensors, carried: tuple) -> tuple:
        """Of a shard: its summed log loss, the gradients of its summed objective, and what it carries on."""
        state, held = carried
        named = dict(zip(self.network.weights, weights, strict=True))
        network = self.network.on(keras.ops, gradients.look_up, named, **constants)
        rows = {name: tf.cast(part, tf.float32) if part.dtype.is_floating else part for name, part in rows.items()}
        with tf.GradientTape() as tape:
            tape.watch(weights)
            rows = network.embed(rows)
            outputs, new_state = gradients.lstm(network, network.gates(rows), rows["carries"], state)
            lanes, units = held.shape
            sources = tf.reshape(tf.concat([[held, state[0]], outputs], axis=0), (-1, units))
            past = tf.gather(sources, rows["source"] * lanes + tf.range(lanes)) * rows["has_past"][..., None]
            logits = network.logits(past, rows)
            loss = network.log_loss(logits, rows)
            objective = loss + network.penalty(logits, past, outputs, rows)
        return loss, list(map(tf.convert_to_tensor, tape.gradient(objective, weights))), (new_state, past[-1])

    def _update(self, by_shard: tuple, batch_size: tf.Tensor) -> list[tf.Tensor]:
        """Returns the new weights. XLA locks a variable while it runs, so shards overlap only if given plain values."""
        self.optimizer.apply([tf.add_n(parts) / batch_size for parts in zip(*by_shard, strict=True)], self.weights)
        if self.averages:
            # The average reaches back over a fixed share of the updates so far, so it suits short and long fits alike.
            rate = 1 / (1 + self.averaging * tf.cast(self.optimizer.iterations, tf.float32))
            for average, weight in zip(self.averages, self.weights, strict=True):
                average.assign_add(rate * (weight - average))
        return [weight.value.read_value() for weight in self.weights]


@contextmanager
def borrowed(network: Network, plan: Plan) -> Iterator[Compiled]:
    """Ready to train this network. A fit in another thread gets its own."""
    shapes = {name: values.shape for name, values in _padded(network.weights).items()}
    options = {name: name in ADJUSTABLE or value for name, value in plan.options.items()}
    architecture = repr((type(network), shapes, plan.optimizer, options, plan.averaging))
    compiled = _idle.pop(architecture, None) or Compiled(network, plan)
    compiled.start(network, plan)
    yield compiled
    _idle[architecture] = compiled


def assign(variables: list, values: list[np.ndarray]) -> None:
    for variable, value in zip(variables, values, strict=True):
        variable.assign(value)


def _padded(weights: Tensors) -> Tensors:
    """Embeddings get spare rows, up to one of a few sizes, so that a week's new items need no new code."""
    return weights | {
        name: np.pad(values, ((0, _rounded_up(len(values)) - len(values)), (0, 0)))
        for name, values in weights.items()
        if name.endswith(".embeddings")
    }


def _rounded_up(slots: int) -> int:
    unit = max(FEWEST_SLOTS, 2 ** slots.bit_length() // 4)
    return -(-slots // unit) * unit
