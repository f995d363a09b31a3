"""`dkt-context` in use, where it learns from each answer. The same steps serve a whole history and one row.

1. The ratings say how much easier each question has proved than the saved model believed.
2. The tallies give the student's record, with each result set against that.
3. The network predicts from the record and the saved difficulty, as it was trained to.
4. The blend puts the ratings and the network together, and the interactions correct that a little.
"""

from typing import NamedTuple

import numpy as np
import pyarrow as pa

from dkt.models.context.blend import Blend
from dkt.models.context.estimates import Easiness, Estimates
from dkt.models.context.features import Features, Tallies
from dkt.models.context.interactions import Interactions
from dkt.models.context.memory import Memory
from dkt.models.context.network import network_inputs
from dkt.models.context.relations import Relations
from dkt.models.encoder import Encoder, Topics
from dkt.models.histories import Histories
from dkt.models.live import NEW, Answer, Moment, Topic
from dkt.models.neural.model import NeuralModel
from dkt.models.ratings import Ratings, Readings, Start

DRIFT = np.array([3e-6, 2e-4, 1e-3, 1e-3, 5e-3])  # by kind of rating
# Later students differ from those on whom an item was estimated, so it moves as if its variance were this much larger.
ITEM_INFLATION = 3


class Questions(NamedTuple):
    topics: Topics
    easiness: Easiness


class LiveContext:
    def __init__(self, model: NeuralModel, history: pa.Table, new: np.ndarray) -> None:
        """The history must hold no questions."""
        self.model, self.estimates, self.encoder = model, Estimates.of(model.tables), Encoder(model)
        item_variance = ITEM_INFLATION * self.estimates.item_variance
        self.start = Start(self.estimates.kind_variance, self.estimates.skill_variance, item_variance, DRIFT)
        self.ratings, self.interactions = Ratings(), Interactions()
        self.blend = Blend(float(model.tables["sharpness"][0]), *model.tables["feature_scale"][2:])
        self.put_students_aside()
        self.on_history = np.full(len(history), np.nan)  # each new answer's probability, from those before it
        for answers, news in self.encoder.history(history, new):
            self.on_history[answers.row] = self._take(answers, news)

    def prepare(self, topics: list[Topic], lasting: bool = False) -> Questions:
        encoded = self.encoder.topics(topics, lasting)
        return Questions(encoded, self.estimates.of_rows(encoded))

    def predict(self, moment: Moment, prepared: Questions) -> np.ndarray:
        questions = self.encoder.questions(moment, prepared.topics)
        news = np.array([NEW], np.int8).repeat(len(questions))
        readings, features = self._read(questions, prepared.easiness, news)
        network = self.memory.ask(questions, network_inputs(self.model.tables, questions, features))
        return self._correct(network, questions, news, prepared.easiness, readings, features)

    def record(self, answers: list[Answer]) -> np.ndarray:
        rows, news = self.encoder.answers(answers)
        return self._take(rows, news)[rows.correct < 0]

    def put_students_aside(self) -> None:
        self.tallies = Tallies(Relations.of(self.model.tables))
        self.memory = Memory(self.model.network, self.model.settings.window)
        for part in self.encoder, self.ratings, self.interactions:
            part.put_students_aside()

    def _take(self, answers: Histories, news: np.ndarray) -> np.ndarray:
        """Learn from the answers. Returns the probability of each row, which holds if it is NEW or a question."""
        easiness = self.estimates.of_rows(answers)
        readings, features = self._read(answers, easiness, news)
        inputs = network_inputs(self.model.tables, answers, features)
        self.memory.make_room(len(self.encoder.students))
        if np.count_nonzero(answers.correct >= 0) == 1:
            network = self.memory.take_one(answers, inputs)
        else:
            network, wanted = np.zeros(len(answers)), (news == NEW) | (answers.correct < 0)
            network[wanted] = self.memory.take_many(answers, inputs, wanted)
        return self._correct(network, answers, news, easiness, readings, features)

    def _read(self, rows: Histories, easiness: Easiness, news: np.ndarray) -> tuple[Readings, Features]:
        readings = self.ratings.run(rows, easiness.logit, self.start, news)
        return readings, self.tallies.run(rows, easiness, readings.easiness)

    def _correct(
        self,
        network: np.ndarray,
        rows: Histories,
        news: np.ndarray,
        easiness: Easiness,
        readings: Readings,
        features: Features,
    ) -> np.ndarray:
        logit = self.blend.run(network, rows, news, easiness, readings, features)
        return self.interactions.run(logit, rows, news, readings, features)
