"""Elo for education (Pelánek, 2016): ratings of the student, the item, the skill, and the student on the skill."""

from typing import TYPE_CHECKING, Any, Self

import numpy as np
import pyarrow as pa
from pydantic import Field
from scipy import special

from dkt.models import base
from dkt.models.histories import Histories
from dkt.models.live import Answer, Encoder
from dkt.models.ratings import KINDS, OVERALL, Ratings, Start

if TYPE_CHECKING:
    import optuna


class EloSettings(base.Settings):
    gain: float = Field(0.4, gt=0, le=4, description="How far a rating's first answer moves it, times the residual.")
    decay: float = Field(0.05, gt=0, description="After n answers the gain is divided by 1 + decay * n.")


class Elo(base.Model):
    name = "elo"
    Settings = EloSettings
    skill_ratings: np.ndarray  # [2, skill slots] the easiness in logits, and the gain that is left
    item_ratings: np.ndarray  # [2, item slots]

    @classmethod
    def untrained(cls, train: pa.Table, settings: Any) -> Self:
        model = super().untrained(train, settings)
        model.skill_ratings, model.item_ratings = (
            np.repeat([[0], [settings.gain]], len(ids) + 1, axis=1) for ids in (model.skills, model.items)
        )
        return model

    @classmethod
    def fit(cls, train: pa.Table, validation: pa.Table, settings: Any, monitor: base.Monitor | None = None) -> Self:
        model = cls.untrained(train, settings)
        histories, ratings = model.histories(train).without_questions(), Ratings()
        model.rate(ratings, histories, np.ones(len(histories), bool))
        places = ratings.places(histories)
        for table, slots, where in [
            (model.skill_ratings, histories.skill, places.skill),
            (model.item_ratings, histories.item[histories.item > 0], places.item[histories.item > 0]),
        ]:
            slots, first = np.unique(slots, return_index=True)
            table[:, slots] = [ratings.now(where[first])[field] for field in ("mean", "variance")]
        return model

    def predict(self, answers: pa.Table) -> np.ndarray:
        histories = self.histories(answers)
        return histories.in_table_order(lambda block: self.rate(Ratings(), block, np.zeros(len(block), bool)))

    def replay(self, answers: pa.Table, new: np.ndarray) -> np.ndarray:
        histories, probability = self.histories(answers), np.empty(len(answers))
        probability[histories.row] = self.rate(Ratings(), histories, new[histories.row])
        return probability[new]

    def live(self, history: pa.Table, new: np.ndarray) -> "LiveElo":
        return LiveElo(self, history, new)

    def rate(self, ratings: Ratings, histories: Histories, new: np.ndarray, add: bool = True) -> np.ndarray:
        """[rows] the probabilities, as the ratings move on through these rows."""
        (of_skill, skill_gain), (of_item, item_gain) = self.skill_ratings, self.item_ratings
        logit = histories.mean_over_skills(of_skill[histories.skill]) + of_item[histories.item]
        gains = np.where(np.array(KINDS) == OVERALL, 0.0, self.settings.gain)
        start = Start(logit, gains, skill_gain, item_gain, 0 * gains, self.settings.decay / self.settings.gain)
        order = histories.time_order() if new.any() else np.arange(len(histories))
        readings = ratings.run(histories, start, new, order, add)
        return special.expit(logit + readings["mean"].sum(axis=1))

    def weights(self) -> dict[str, np.ndarray]:
        return {"skills": self.skill_ratings, "items": self.item_ratings}

    def set_weights(self, weights: dict[str, np.ndarray]) -> None:
        self.skill_ratings = weights["skills"].reshape(2, len(self.skills) + 1)
        self.item_ratings = weights["items"].reshape(2, len(self.items) + 1)

    def layers(self) -> list[tuple[str, str, int]]:
        return [(name, f"2 x {table.shape[1]}", table.size) for name, table in self.weights().items()]

    @staticmethod
    def search_space(trial: "optuna.Trial") -> dict[str, Any]:
        return {
            "gain": trial.suggest_float("gain", 0.1, 1.5, log=True),
            "decay": trial.suggest_float("decay", 0.005, 0.5, log=True),
        }


class LiveElo:
    def __init__(self, model: Elo, history: pa.Table, new: np.ndarray) -> None:
        self.model, self.encoder, self.ratings = model, Encoder(model, history), Ratings()
        model.rate(self.ratings, self.encoder.histories, new[self.encoder.histories.row])

    def predict(self, question: Answer) -> float:
        return float(self.model.rate(self.ratings, self.encoder.encode(question), np.zeros(1, bool), add=False)[0])

    def record(self, answer: Answer) -> None:
        self.model.rate(self.ratings, self.encoder.encode(answer), np.ones(1, bool))
