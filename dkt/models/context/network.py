"""The network of `dkt-context`, which adds a correction to the regression's logit."""

from typing import TYPE_CHECKING

import numpy as np

from dkt.models.context.features import HAS_ITEM, STUDENT_FEATURES, Features
from dkt.models.histories import Histories
from dkt.models.neural.lanes import Inputs, skill_slots
from dkt.models.neural.layers import Dense, Embedding, Layer
from dkt.models.neural.network import Network, Tensor, Tensors

if TYPE_CHECKING:
    from dkt.models.context.settings import ContextSettings

MARGIN = 0.02  # the least that a result should move mastery, in logits
PLENTY = 100_000  # training answers, from which half the penalty keeps mastery steady and costs less accuracy
SHRINKAGE = 250  # with this, corrections are halved at about 2,500 training answers


def network_inputs(tables: dict[str, np.ndarray], histories: Histories, features: Features, width: int = 1) -> Inputs:
    """Each row gets at least `width` places for skills."""
    return {
        "skills": skill_slots(histories, width),
        "item": tables["item_slots"][histories.item],
        "correct": histories.correct.astype(np.float32),
        "before": features.before,
        "about_item": features.about_item,
    }


class ContextNetwork(Network):
    constants = (
        *("dropout_rate", "shrinkage", "steadiness"),
        *("low", "high", "mean", "spread", "intercepts", "coefficients"),
    )

    def __init__(self, settings: "ContextSettings", skills: int, tables: dict[str, np.ndarray]) -> None:
        units, width = settings.units, settings.embedding
        asked = width + tables["feature_scale"].shape[1]
        layers: dict[str, Layer] = {
            "skill": Embedding(skills, width, 0.1),
            "item": Embedding(int(tables["item_slots"].max()) + 1, width, 0.02),
            "answer": Dense(asked + width + 2, 4 * units),
            "question": Dense(asked, units),
            "hidden": Dense(2 * units + asked, units),
            "correction": Dense(units, 1, start_at_zero=True),
        }
        super().__init__(units, layers)
        self.dropout_rate, self.noise_width = settings.dropout, 2 * units
        self.shrinkage = SHRINKAGE / float(tables["answers"])
        self.steadiness = settings.steadiness * (0.5 if tables["answers"] >= PLENTY else 1)
        # Each is [1, features], since a single row then needs no broadcast.
        self.low, self.high, self.mean, self.spread = tables["feature_scale"][:, None]
        self.intercepts = tables["regression"][None, :, 0].copy()
        self.coefficients = tables["regression"][:, 1:].T.copy()

    def embed(self, rows: Tensors) -> Tensors:
        """Adds the embedding of the skills and item, the standardised features, and the regression's logit."""
        ops = self.ops
        topic = self.pooled("skill", rows["skills"], mean=True) + self.pooled("item", rows["item"][..., None])
        features = ops.concatenate([rows["before"], rows["about_item"]], axis=-1)
        features = ops.minimum(ops.maximum(features, self.low), self.high)
        has_item = features[..., len(STUDENT_FEATURES) + HAS_ITEM] > 0  # never, if training had no items
        features = (features - self.mean) / self.spread
        without_and_with_item = features @ self.coefficients + self.intercepts
        regression = ops.where(has_item, without_and_with_item[..., 1], without_and_with_item[..., 0])
        return rows | {"topic": topic, "features": features, "regression": regression}

    def gates(self, rows: Tensors) -> Tensor:
        result = (2 * rows["correct"] - 1)[..., None]
        surprise = result - self.ops.tanh(rows["regression"][..., None] / 2)  # twice the residual
        return self.dense("answer", rows["topic"], rows["topic"] * surprise, rows["features"], surprise, result)

    def logits(self, past: Tensor, rows: Tensors) -> Tensor:
        noise = self.ops.split(rows["noise"], 2, axis=-1) if "noise" in rows else (None, None)
        past = self.dropout(past, self.dropout_rate, noise[0])
        asked = self.ops.concatenate([rows["topic"], rows["features"]], axis=-1)
        hidden = self.relu(self.dense("hidden", past, past * self.dense("question", asked), asked))
        return (
            rows["regression"] + self.dense("correction", self.dropout(hidden, self.dropout_rate / 2, noise[1]))[..., 0]
        )

    def penalty(self, logits: Tensor, past: Tensor, present: Tensor, rows: Tensors) -> Tensor:
        # A few validation students cannot tell when to stop, so the fewer the answers, the more a correction costs.
        corrections = self.ops.sum(self.ops.square(logits - rows["regression"]) * rows["weight"])
        return self.shrinkage * corrections + self._mastery_loss(past, present, rows)

    def _mastery_loss(self, past: Tensor, present: Tensor, rows: Tensors) -> Tensor:
        """Trains mastery, which is a question with no item: to be right, and to move the way the result points."""
        ops = self.ops
        some = slice(max(past.shape[1] // 4, 1))  # a quarter of the lanes is enough, and far quicker
        rows = {name: values[:, some] for name, values in rows.items() if name != "noise"}
        rows |= {name: ops.zeros_like(rows[name]) for name in ("item", "about_item")}
        before = self.logits(past[:, some], self.embed(rows))
        after = self.logits(present[:, some], self.embed(rows | {"before": rows["after"]}))
        against = self.relu(MARGIN - (after - before) * (2 * rows["correct"] - 1))
        against *= rows["weight"] * ops.cast(rows["alone"], "float32")
        return 0.5 * self.log_loss(before, rows) + self.steadiness * ops.sum(against)
