"""Elo for education (Pelánek, 2016): ratings of the student, the item, the skill, and the student on the skill."""

from typing import TYPE_CHECKING, Any, Self

import numpy as np
import pyarrow as pa
from pydantic import Field

from dkt.models import base
from dkt.models.encoder import Encoder, Topics
from dkt.models.histories import Histories
from dkt.models.live import IN_MODEL, NEW, Answer, Moment, Topic
from dkt.models.ratings import ITEM, KINDS, OVERALL, SKILL, Ratings, Start
from dkt.partitions import Answers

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
    def untrained(cls, train: Answers, settings: Any) -> Self:
        model = super().untrained(train, settings)
        model.skill_ratings, model.item_ratings = (
            np.repeat([[0], [settings.gain]], len(ids) + 1, axis=1) for ids in (model.skills, model.items)
        )
        return model

    @classmethod
    def fit(cls, train: pa.Table, validation: pa.Table, settings: Any, monitor: base.Monitor | None = None) -> Self:
        model = cls.untrained(train, settings)
        live = LiveElo(model, train.filter(train["correct"].is_valid()), np.ones(len(train), bool))
        for kind, table, ids, codes in [
            (SKILL, model.skill_ratings, model.skills, live.encoder.skills),
            (ITEM, model.item_ratings, model.items, live.encoder.items),
        ]:
            ratings = live.ratings.of(kind, np.array([codes[id] for id in ids], np.int32))
            table[:, 1:] = ratings["mean"], ratings["variance"]
        return model

    def predict(self, answers: pa.Table) -> np.ndarray:
        def probability(block: Histories) -> np.ndarray:
            return self.rate(Ratings(), block, np.full(len(block), IN_MODEL, np.int8))

        return self.histories(answers).in_table_order(probability)

    def replay(self, answers: pa.Table, new: np.ndarray) -> np.ndarray:
        return LiveElo(self, answers, new).on_history[new]

    def live(self, history: pa.Table, new: np.ndarray) -> LiveElo:
        return LiveElo(self, history, new)

    def rate(self, ratings: Ratings, rows: Histories, news: np.ndarray) -> np.ndarray:
        """[rows] the probabilities, as the ratings move on through these rows."""
        (of_skill, skill_gain), (of_item, item_gain) = self.skill_ratings, self.item_ratings
        saved_easiness = rows.mean_over_skills(of_skill[rows.skill]) + of_item[rows.item]
        gains = np.where(np.array(KINDS) == OVERALL, 0.0, self.settings.gain)
        start = Start(gains, skill_gain, item_gain, 0 * gains, self.settings.decay / self.settings.gain)
        readings = ratings.run(rows, saved_easiness, start, news)
        return 0.5 + 0.5 * np.tanh((readings.easiness + readings.ability) / 2)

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
        self.model, self.encoder, self.ratings = model, Encoder(model), Ratings()
        self.on_history = np.empty(len(history))  # each answer's probability, from those before it
        for answers, news in self.encoder.history(history, new):
            self.on_history[answers.row] = model.rate(self.ratings, answers, news)

    def prepare(self, topics: list[Topic], lasting: bool = False) -> Topics:
        return self.encoder.topics(topics, lasting)

    def predict(self, moment: Moment, prepared: Topics) -> np.ndarray:
        questions = self.encoder.questions(moment, prepared)
        return self.model.rate(self.ratings, questions, np.full(len(questions), NEW, np.int8))

    def record(self, answers: list[Answer]) -> np.ndarray:
        rows, news = self.encoder.answers(answers)
        return self.model.rate(self.ratings, rows, news)[rows.correct < 0]

    def put_students_aside(self) -> None:
        self.encoder.put_students_aside()
        self.ratings.put_students_aside()
