"""The weights of earlier formats, as today's that predict the same."""

import numpy as np

from dkt.models.context.features import ITEM_FEATURES, STUDENT_FEATURES
from dkt.models.context.relations import FEATURES, Relations

Weights = dict[str, np.ndarray]


def from_format_1(weights: Weights) -> Weights:
    """It kept no variances, so it gets usual ones. It took an unknown item for a rare one, not a typical one."""
    share_of_prior = weights["item_easiness"][-1].astype(float)
    return {name: values for name, values in weights.items() if name != "most_skills"} | {
        "item_seen": np.ones(len(share_of_prior), bool),
        "kind_variance": np.array([0, 0.4, 1, 0.4, 0.25]),
        "skill_variance": np.where(np.arange(weights["skill_easiness"].shape[1]), 0.02, 0.4),
        "item_variance": share_of_prior,
    }


def from_format_2(weights: Weights, items: list[str]) -> Weights:
    """It knew of no relations between items, so those features are held at zero and get no weight."""
    added = ("nearest_ids_easiness", "near_ids_easiness", *FEATURES)
    is_new = np.isin(STUDENT_FEATURES + ITEM_FEATURES, added)
    places = np.flatnonzero(is_new) - np.arange(len(added))  # among the features that there were
    embedding, units = weights["skill.embeddings"].shape[1], len(weights["lstm.kernel"])
    # Where the features start among each layer's inputs.
    starts = {"answer.kernel": 2 * embedding, "question.kernel": embedding, "hidden.kernel": 2 * units + embedding}
    return (
        weights
        | {name: np.insert(weights[name], start + places, 0, axis=0) for name, start in starts.items()}
        | Relations.unfitted(items, np.zeros(len(items) + 1))._asdict()
        | {
            "regression": np.insert(weights["regression"], 1 + places, 0, axis=1),
            "feature_scale": np.insert(weights["feature_scale"], places, [[0], [0], [0], [1]], axis=1),
            "item_easiness": np.pad(weights["item_easiness"], ((0, 2), (0, 0))),
        }
    )
