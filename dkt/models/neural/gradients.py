"""The two parts of a network whose automatic gradients are slow, with backward passes written for speed."""

from collections.abc import Callable

from dkt.models.neural.backend import tf
from dkt.models.neural.network import Network, State


def lstm(network: Network, gates: tf.Tensor, carries: tf.Tensor, state: State) -> tuple[tf.Tensor, State]:
    """`keras.layers.LSTM` for students laid end to end in lanes.

    gates is [steps, lanes, 4 * units], and carries [steps, lanes] is 0 where the state starts anew. Returns the outputs
    [steps, lanes, units] and the last state. No gradient passes through either state.
    """
    keep, units = carries[..., None], network.units

    @tf.custom_gradient
    def run(gates: tf.Tensor, kernel: tf.Tensor, _bias: tf.Tensor) -> tuple[State, Callable]:
        activations, outputs, cells = _forward(network, gates, keep, state)

        def gradients(d_outputs: tf.Tensor, _: tf.Tensor) -> tuple[tf.Tensor, ...]:
            d_gates = _backward(tf.convert_to_tensor(d_outputs), activations, cells, kernel, keep)
            flat = tf.reshape(d_gates, (-1, 4 * units))
            # One large product here is far quicker than a small one at every step of the loop.
            d_kernel = tf.matmul(tf.reshape(outputs[:-1] * keep, (-1, units)), flat, transpose_a=True)
            return d_gates, d_kernel, tf.reduce_sum(flat, 0)

        return (outputs[1:], cells[-1]), gradients

    outputs, cell = run(gates, network.weights["lstm.kernel"], network.weights["lstm.bias"])
    return outputs, (tf.stop_gradient(outputs[-1]), tf.stop_gradient(cell))


def _forward(network: Network, gates: tf.Tensor, keep: tf.Tensor, state: State) -> list[tf.Tensor]:
    """The gates' activations [steps, ...], and the outputs and cells [steps + 1, ...] from the given state on."""
    steps = gates.shape[0]

    def step(t: tf.Tensor, output: tf.Tensor, cell: tf.Tensor, *arrays: tf.TensorArray) -> tuple:
        activations, outputs, cells = arrays
        kept = tf.gather(keep, t)
        output, cell, gate = network.lstm_step(tf.gather(gates, t), output * kept, cell * kept)
        return t + 1, output, cell, activations.write(t, gate), outputs.write(t + 1, output), cells.write(t + 1, cell)

    arrays = [tf.TensorArray(tf.float32, steps, element_shape=gates.shape[1:])]
    arrays += [tf.TensorArray(tf.float32, steps + 1).write(0, part) for part in state]
    return [array.stack() for array in tf.while_loop(lambda t, *_: t < steps, step, (0, *state, *arrays))[3:]]


def _backward(
    d_outputs: tf.Tensor, activations: tf.Tensor, cells: tf.Tensor, kernel: tf.Tensor, keep: tf.Tensor
) -> tf.Tensor:
    """The gradient at the gates, [steps, lanes, 4 * units]."""
    steps, units = activations.shape[0], kernel.shape[0]
    transposed = tf.pad(tf.transpose(kernel), [[0, 0], [0, -units % 16]])  # a product is quicker in whole vectors

    def step(t: tf.Tensor, d_output: tf.Tensor, d_cell: tf.Tensor, d_gates: tf.TensorArray) -> tuple:
        input_gate, forget_gate, candidate, output_gate = tf.split(tf.gather(activations, t), 4, axis=1)
        squashed, kept = tf.tanh(tf.gather(cells, t + 1)), tf.gather(keep, t)
        d_output += tf.gather(d_outputs, t)
        d_cell += d_output * output_gate * (1 - squashed * squashed)
        parts = [
            d_cell * candidate * input_gate * (1 - input_gate),
            d_cell * tf.gather(cells, t) * kept * forget_gate * (1 - forget_gate),
            d_cell * input_gate * (1 - candidate * candidate),
            d_output * squashed * output_gate * (1 - output_gate),
        ]
        d_gate = tf.concat(parts, axis=1)
        d_output = tf.matmul(d_gate, transposed)[:, :units]
        return t - 1, d_output * kept, d_cell * forget_gate * kept, d_gates.write(t, d_gate)

    zeros = tf.zeros(cells.shape[1:])
    d_gates = tf.TensorArray(tf.float32, steps, element_shape=activations.shape[1:])
    return tf.while_loop(lambda t, *_: t >= 0, step, (steps - 1, zeros, zeros, d_gates))[3].stack()


def look_up(table: tf.Tensor, slots: tf.Tensor, mean: bool) -> tf.Tensor:
    """[..., k] slots, padded with -1 -> [..., width]: the sum or mean of their rows of the table."""
    weights = tf.cast(slots >= 0, tf.float32)
    if mean:
        weights /= tf.reduce_sum(weights, -1, keepdims=True)

    @tf.custom_gradient
    def pool(values: tf.Tensor) -> tuple:
        columns = list(zip(tf.unstack(slots, axis=-1), tf.unstack(weights[..., None], axis=-2), strict=True))
        pooled = tf.add_n([tf.gather(values, tf.maximum(slot, 0)) * weight for slot, weight in columns])

        def gradient(d_pooled: tf.Tensor) -> tf.Tensor:
            # Most answers have one skill. This scatter skips the -1s, where the automatic gradient would add zeros.
            d_pooled = d_pooled * columns[0][1] if mean else d_pooled
            d_table = tf.zeros_like(values)
            for slot, _ in columns:
                d_table = tf.tensor_scatter_nd_add(d_table, slot[..., None], d_pooled, "IGNORE")
            return d_table

        return pooled, gradient

    return pool(table)
