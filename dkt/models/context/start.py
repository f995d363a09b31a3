"""The logistic regression that the network starts from. With few students it is most of the model."""

import numpy as np

from dkt.models.context.features import GUESS, ITEM_ADDS
from dkt.models.neural.lanes import Inputs
from dkt.models.regression import fit_logistic

PENALTY = 200.0  # pulls towards the rule of thumb, about as hard as a thousand answers would
MAGNIFY = 50


def fit_start(inputs: Inputs, steadiness: float) -> dict[str, np.ndarray]:
    """`feature_scale` [4, features], and `regression` [2, 1 + features] for rows without and with an item."""
    before, after, item = (inputs[name].astype(float) for name in ("before", "after", "about_item"))
    features, width = np.hstack([before, item]), before.shape[1]
    mean, spread = features.mean(axis=0), np.maximum(features.std(axis=0), 0.25)
    # Features are held to the range seen here, so a time or a long history that training lacked does no harm.
    seen = np.vstack([features, np.hstack([after, np.zeros_like(item)])])
    scale = np.array([seen.min(axis=0), seen.max(axis=0), mean, spread], np.float32)
    del seen

    design, correct = (
        np.column_stack([np.ones(len(features)), (features - mean) / spread]),
        inputs["correct"].astype(float),
    )
    rule = np.isin(np.arange(len(mean)), [GUESS, width + ITEM_ADDS])
    prior, penalties = np.append(rule @ mean, rule * spread), np.full(design.shape[1], PENALTY)
    regression = np.zeros((2, design.shape[1]), np.float32)
    regression[1] = fit_logistic(design, correct, penalties, 100, prior=prior)

    # With no item the regression gives mastery, which should move the way a result points. So it also learns to
    # tell each result from that movement, magnified until its log loss is close to a hinge.
    used = slice(1 + width)
    moves = np.pad(MAGNIFY * (after - before) / spread[:width], ((0, 0), (1, 0)))
    weights = np.append(np.ones(len(correct)), steadiness / MAGNIFY * inputs["alone"])
    design, correct = np.vstack([design[:, used], moves]), np.tile(correct, 2)
    regression[0, used] = fit_logistic(design, correct, penalties[used], 100, weights, prior[used])
    return {"feature_scale": scale, "regression": regression}
