"""The LSTM layer of every recurrent model."""

from collections.abc import Callable

import numpy as np

from dkt.models.neural.backend import keras, tf

State = tuple[tf.Tensor, tf.Tensor]  # output and cell, each [lanes, units]


class LSTM(keras.layers.Layer):
    """`keras.layers.LSTM` for students laid end to end in lanes, with a backward pass written for speed.

    The caller multiplies by the input kernel, which for a one-hot input is a look-up.
    """

    def __init__(self, units: int, seed: int) -> None:
        super().__init__(name="lstm")
        self.units = units
        self.kernel = self.add_weight((units, 4 * units), keras.initializers.Orthogonal(seed=seed), name="kernel")
        self.bias = self.add_weight((4 * units,), "zeros", name="bias")
        self.bias.assign(np.repeat([0, 1, 0, 0], units))  # start by remembering
        self.built = True

    def call(self, gates: tf.Tensor, carries: tf.Tensor, state: State) -> tuple[tf.Tensor, State]:
        """gates [steps, lanes, 4 * units], in Keras's order; carries [steps, lanes], 0 where the state starts anew.

        Returns the outputs [steps, lanes, units] and the last state. No gradient passes through either state.
        """
        keep = carries[..., None]

        @tf.custom_gradient
        def run(gates: tf.Tensor, kernel: tf.Tensor, bias: tf.Tensor) -> tuple[State, Callable]:
            activations, outputs, cells = _forward(gates, kernel, bias, keep, state)

            def gradients(d_outputs: tf.Tensor, _: tf.Tensor) -> tuple[tf.Tensor, ...]:
                d_gates = _backward(tf.convert_to_tensor(d_outputs), activations, cells, kernel, keep)
                flat = tf.reshape(d_gates, (-1, 4 * self.units))
                # One large product here is far quicker than a small one at every step of the loop.
                d_kernel = tf.matmul(tf.reshape(outputs[:-1] * keep, (-1, self.units)), flat, transpose_a=True)
                return d_gates, d_kernel, tf.reduce_sum(flat, 0)

            return (outputs[1:], cells[-1]), gradients

        outputs, cell = run(gates, tf.convert_to_tensor(self.kernel), tf.convert_to_tensor(self.bias))
        return outputs, (tf.stop_gradient(outputs[-1]), tf.stop_gradient(cell))

    def states(self, gates: tf.Tensor, carries: tf.Tensor, state: State) -> State:
        """The output and the cell after every step, each [steps, lanes, units]. For prediction only."""
        _, outputs, cells = _forward(gates, self.kernel.value, self.bias.value, carries[..., None], state)
        return outputs[1:], cells[1:]


def _forward(gates: tf.Tensor, kernel: tf.Tensor, bias: tf.Tensor, keep: tf.Tensor, state: State) -> list[tf.Tensor]:
    """The gates' activations [steps, ...], and the outputs and cells [steps + 1, ...] from the given state on."""
    steps, units = gates.shape[0], kernel.shape[0]
    # sigmoid(x) = (tanh(x / 2) + 1) / 2, so one vectorised tanh serves all four gates. That halves the loop's time.
    scale = np.repeat([0.5, 0.5, 1, 0.5], units).astype(np.float32)

    def step(t: tf.Tensor, output: tf.Tensor, cell: tf.Tensor, *arrays: tf.TensorArray) -> tuple:
        activations, outputs, cells = arrays
        kept = tf.gather(keep, t)
        total = tf.gather(gates, t) + bias + tf.matmul(output * kept, kernel)
        gate = tf.tanh(total * scale) * scale + (1 - scale)
        enter, forget, new, show = tf.split(gate, 4, axis=1)
        cell = forget * cell * kept + enter * new
        output = show * tf.tanh(cell)
        return t + 1, output, cell, activations.write(t, gate), outputs.write(t + 1, output), cells.write(t + 1, cell)

    arrays = [tf.TensorArray(tf.float32, steps, element_shape=gates.shape[1:])]
    arrays += [tf.TensorArray(tf.float32, steps + 1).write(0, part) for part in state]
    return [array.stack() for array in tf.while_loop(lambda t, *_: t < steps, step, (0, *state, *arrays))[3:]]


def _backward(
    d_outputs: tf.Tensor, activations: tf.Tensor, cells: tf.Tensor, kernel: tf.Tensor, keep: tf.Tensor
) -> tf.Tensor:
    """The gradient at the gates, [steps, lanes, 4 * units]."""
    steps, transposed = activations.shape[0], tf.transpose(kernel)

    def step(t: tf.Tensor, d_output: tf.Tensor, d_cell: tf.Tensor, d_gates: tf.TensorArray) -> tuple:
        enter, forget, new, show = tf.split(tf.gather(activations, t), 4, axis=1)
        squashed, kept = tf.tanh(tf.gather(cells, t + 1)), tf.gather(keep, t)
        d_output += tf.gather(d_outputs, t)
        d_cell += d_output * show * (1 - squashed * squashed)
        parts = [
            d_cell * new * enter * (1 - enter),
            d_cell * tf.gather(cells, t) * kept * forget * (1 - forget),
            d_cell * enter * (1 - new * new),
            d_output * squashed * show * (1 - show),
        ]
        d_gate = tf.concat(parts, axis=1)
        return t - 1, tf.matmul(d_gate, transposed) * kept, d_cell * forget * kept, d_gates.write(t, d_gate)

    zeros = tf.zeros(cells.shape[1:])
    d_gates = tf.TensorArray(tf.float32, steps, element_shape=activations.shape[1:])
    return tf.while_loop(lambda t, *_: t >= 0, step, (steps - 1, zeros, zeros, d_gates))[3].stack()
