"""A recurrent network over answers, and how it predicts."""

import numpy as np

from dkt.models.neural.backend import keras, tf
from dkt.models.neural.lanes import Inputs, Sequences, chunks, take
from dkt.models.neural.lstm import LSTM, State

Tensors = dict[str, tf.Tensor]

# XLA compiles once for each shape, so prediction has just two of each: for a few students, and for many.
FEW_LANES, MANY_LANES = (256, 1), (64, 32)
FEW_ROWS, MANY_ROWS = 384, 2048


class Network(keras.layers.Layer):
    """A subclass says what goes into the LSTM, and how a question is answered from what comes out."""

    noise_width: int  # random numbers that training needs for each row

    def __init__(self, units: int, seed: int) -> None:
        super().__init__(name="network")
        self._random = np.random.default_rng(seed)
        self.lstm = LSTM(units, self.next_seed())
        self._advance = compiled(lambda rows, carries, state: self.lstm.states(self.gates(rows), carries, state))
        self._read = compiled(lambda past, rows: self.logits(past, rows))
        self._step = compiled(self._one_row)
        self.built = True

    def gates(self, rows: Tensors) -> tf.Tensor:
        """[..., 4 * units] what each answer adds to the LSTM's gates."""
        raise NotImplementedError

    def logits(self, past: tf.Tensor, rows: Tensors) -> tf.Tensor:
        """[...] from the LSTM's output before the row's step, [..., units]. It must not use the row's result."""
        raise NotImplementedError

    def penalty(self, logits: tf.Tensor, past: tf.Tensor, present: tf.Tensor, rows: Tensors) -> tf.Tensor:
        """What training adds to a batch's summed log loss, given the output before and after each answer."""
        return tf.zeros(())

    def parts(self) -> list[keras.layers.Layer]:
        return [part for part in vars(self).values() if isinstance(part, keras.layers.Layer)]

    def next_seed(self) -> int:
        """Layers take their own seeds, because Keras's global one is shared with whatever else the process does."""
        return int(self._random.integers(2**31))

    def table(self, name: str, slots: int, width: int, spread: float) -> keras.layers.Embedding:
        """An embedding whose slot 0, for unknown ids, starts at zero."""
        start = self._random.uniform(-spread, spread, (slots, width)) * (np.arange(slots) > 0)[:, None]
        return keras.layers.Embedding(slots, width, embeddings_initializer="zeros", weights=start, name=name)

    def empty_state(self, lanes: int) -> State:
        zeros = np.zeros((lanes, self.lstm.units), np.float32)
        return zeros, zeros

    def predict_logits(self, sequences: Sequences) -> np.ndarray:
        """[rows]"""
        return self.read(sequences.inputs, self.states(sequences)[0][sequences.reads])

    def states(self, sequences: Sequences) -> tuple[np.ndarray, np.ndarray]:
        """The LSTM's output and cell, [answers + 1, units]: after each answer, then the zeros of no history."""
        count = len(sequences.answers)
        many = count > max(4 * sequences.lengths.max(initial=0), MANY_ROWS)
        steps, lanes = MANY_LANES if many else FEW_LANES
        outputs, cells = np.empty((2, count + 1, self.lstm.units), np.float32)
        state = self.empty_state(lanes)
        for answers in chunks(sequences.whole_students(lanes), steps):
            rows = take(sequences.inputs, sequences.answers[answers])
            output, cell = map(np.asarray, self._advance(rows, np.float32(sequences.carries[answers]), state))
            outputs[answers], cells[answers], state = output, cell, (output[-1], cell[-1])
        outputs[-1] = cells[-1] = 0
        return outputs, cells

    def read(self, inputs: Inputs, past: np.ndarray) -> np.ndarray:
        """[rows] the logits, given the LSTM's output before each row's step."""
        count = len(past)
        logits = [
            self._read(past[rows], take(inputs, rows)).numpy()
            for rows in chunks(np.arange(count), FEW_ROWS if count < 2 * MANY_ROWS else MANY_ROWS)
        ]
        return np.concatenate(logits)[:count].astype(float)

    def step(self, row: Inputs, past: np.ndarray, state: State) -> tuple[np.ndarray, np.ndarray, np.ndarray]:
        """One row's logit [1] from the output `past` [units], and the output and cell once `state` has read it."""
        joined, units = self._step(row, np.stack([past, *state])[:, None]).numpy(), self.lstm.units
        return joined[:1].astype(float), joined[1 : 1 + units], joined[1 + units :]

    def _one_row(self, row: Tensors, memory: tf.Tensor) -> tf.Tensor:
        # Each tensor that goes in or out costs more than the arithmetic, so they are joined.
        past, *state = tf.unstack(memory)
        output, cell = self.lstm.states(self.gates(row)[None], tf.ones((1, 1)), tuple(state))
        return tf.concat([self.logits(past, row), output[0, 0], cell[0, 0]], axis=0)


def compiled(function: object) -> tf.types.experimental.PolymorphicFunction:
    return tf.function(function, jit_compile=True, autograph=False)


def look_up(table: keras.layers.Embedding, slots: tf.Tensor, mean: bool) -> tf.Tensor:
    """[..., k] slots, padded with -1 -> [..., width]: the sum or mean of their embeddings."""
    weights = tf.cast(slots >= 0, tf.float32)
    if mean:
        weights /= tf.reduce_sum(weights, -1, keepdims=True)

    @tf.custom_gradient
    def pool(values: tf.Tensor) -> tuple:
        columns = list(zip(tf.unstack(slots, axis=-1), tf.unstack(weights[..., None], axis=-2), strict=True))
        pooled = tf.add_n([tf.gather(values, tf.maximum(slot, 0)) * weight for slot, weight in columns])

        def gradient(d_pooled: tf.Tensor) -> tf.Tensor:
            # Most answers have one skill. A scatter skips the -1s, where the automatic gradient would add zeros.
            d_pooled = d_pooled * columns[0][1] if mean else d_pooled
            return tf.add_n([tf.math.unsorted_segment_sum(d_pooled, slot, table.input_dim) for slot, _ in columns])

        return pooled, gradient

    return pool(tf.convert_to_tensor(table.embeddings))


def dropout(values: tf.Tensor, rate: float, noise: tf.Tensor | None) -> tf.Tensor:
    """`noise` is uniform uint16, or None outside training. NumPy draws it many times faster than XLA does."""
    return values if noise is None else values * survives(rate, noise) / (1 - rate)


def survives(rate: float, noise: tf.Tensor) -> tf.Tensor:
    return tf.cast(tf.cast(noise, tf.float32) >= rate * 2**16, tf.float32)


def log_loss(logits: tf.Tensor, rows: Tensors) -> tf.Tensor:
    """Summed over the rows that are not padding."""
    losses = tf.nn.sigmoid_cross_entropy_with_logits(tf.cast(rows["correct"], tf.float32), logits)
    return tf.reduce_sum(losses * rows["weight"])
