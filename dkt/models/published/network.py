"""Skill crossed with result, into an LSTM, into one sigmoid for each skill."""

from dkt.models.neural.layers import Embedding, Layer
from dkt.models.neural.network import Network, Tensor, Tensors


class DKTNetwork(Network):
    """Looking up a row of a kernel equals multiplying it by a one-hot, and only the asked skill's logit is computed."""

    constants = ("dropout_rate", "slots", "use_result")

    def __init__(self, slots: int, units: int, dropout: float, use_result: bool) -> None:
        # The spreads are Glorot's, as in the Keras layers that these stand for.
        layers: dict[str, Layer] = {
            "input": Embedding(2 * slots, 4 * units, (6 / (2 * slots + 4 * units)) ** 0.5),
            "output": Embedding(slots, units, (6 / (slots + units)) ** 0.5),
            "output_bias": Embedding(slots, 1, 0),
        }
        super().__init__(units, layers)
        self.slots, self.dropout_rate, self.use_result, self.noise_width = slots, dropout, use_result, units

    def gates(self, rows: Tensors) -> Tensor:
        skills = rows["skills"]
        right = (rows["correct"][..., None] == 1) & (skills > 0) & self.use_result
        return self.pooled("input", self.ops.where(right, skills + self.slots, skills))

    def logits(self, past: Tensor, rows: Tensors) -> Tensor:
        past = self.dropout(past, self.dropout_rate, rows.get("noise"))
        kernel, bias = (self.pooled(name, rows["skills"], mean=True) for name in ("output", "output_bias"))
        return self.ops.sum(past * kernel, axis=-1) + bias[..., 0]
