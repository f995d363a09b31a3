"""`dkt-context` in use, where it learns from each answer. The same four steps serve a whole history and one row.

1. The ratings say how much easier each question has proved than the saved model believed.
2. The tallies give the student's record, with each result set against that.
3. The network predicts from the record and the saved difficulty, as it was trained to.
4. The blend puts the ratings and the network together.
"""

from dataclasses import dataclass
from typing import TYPE_CHECKING

import numpy as np
import pyarrow as pa
from scipy import special

from dkt import sorting
from dkt.models.context.blend import Blend
from dkt.models.context.difficulty import LOG_ANSWERS, Easiness
from dkt.models.context.features import ITEM_FEATURES, STUDENT_FEATURES, Tallies
from dkt.models.histories import Histories
from dkt.models.live import Answer, Encoder
from dkt.models.neural.lanes import Inputs, Sequences
from dkt.models.ratings import ITEM, KINDS, STUDENT, Ratings, Start

if TYPE_CHECKING:
    from dkt.models.context.model import ContextDKT

DRIFT = np.array([3e-6, 2e-4, 1e-3, 1e-3, 5e-3])  # by kind of rating
# The prior mean and variance of the weight of each term in `_blend`. Only a term that starts at zero may have a mean.
PRIORS = np.array(
    [
        (0, 0.01),  # a constant
        (0, 0.01),  # the network's logit
        (0, 0.15),  # how far the ratings disagree with it
        (0, 0.03),  # how new the item is
        (0.5, 0.05),  # the last two multiplied: on a new item, the ratings count as much as the network
        *[(0, 0.03)] * len(KINDS),
        *[(0, 0.001)] * len(STUDENT_FEATURES + ITEM_FEATURES),
    ]
)


@dataclass
class Memory:
    """The LSTM's state for one student."""

    output: np.ndarray
    cell: np.ndarray
    output_before: np.ndarray  # as it was before the student's last step
    step: int
    answers: int


class LiveContext:
    def __init__(self, model: "ContextDKT", history: pa.Table, new: np.ndarray) -> None:
        self.model, self.estimates, self.encoder = model, model.estimates, Encoder(model, history)
        self.ratings, self.tallies, self.blend = Ratings(), Tallies(), Blend(*PRIORS.T.copy())
        self.memories: dict[int, Memory] = {}
        self.on_history = np.empty(len(history))  # each answer's probability, from those before it
        if len(history):
            histories = self.encoder.histories
            self.on_history[histories.row] = self._go_through(histories, new[histories.row])

    def predict(self, question: Answer) -> float:
        return self._take(question)

    def record(self, answer: Answer) -> None:
        self._take(answer)

    def _go_through(self, histories: Histories, new: np.ndarray) -> np.ndarray:
        order = histories.time_order()
        easiness, readings, inputs = self._read(histories, new, order, add=True)
        sequences = Sequences.of(histories, inputs, self.model.settings.window)
        outputs, cells = self.model.network.states(sequences)
        logit = self.model.network.read(sequences, outputs)
        last = np.flatnonzero(np.roll(sorting.starts(histories.student), -1))
        for row, answers in zip(last, sequences.lengths, strict=True):
            state = outputs[row].copy(), cells[row].copy(), outputs[sequences.reads[row]].copy()
            self.memories[int(histories.student[row])] = Memory(*state, int(histories.step[row]), int(answers))
        del outputs, cells

        probability = np.empty(len(histories))
        for rows in np.array_split(order, len(order) // 100_000 + 1):
            part = {name: values[rows] for name, values in inputs.items()}
            found = Easiness(*(values[rows] for values in easiness))
            probability[rows] = self._blend(logit[rows], found, readings[rows], part, histories.step[rows], new[rows])
        return probability

    def _take(self, answer: Answer) -> float:
        """Predict one row, and learn from it if it has a result."""
        row = self.encoder.encode(answer)
        student, step, new = int(row.student[0]), int(row.step[0]), row.answered
        easiness, readings, inputs = self._read(row, new, row.row, add=answer.correct is not None)

        blank = np.zeros(self.model.settings.units, np.float32)
        memory = self.memories.get(student) or Memory(blank, blank, blank, 0, 0)
        past = memory.output_before if memory.step == step else memory.output
        window = self.model.settings.window
        state = (blank, blank) if window and not memory.answers % window else (memory.output, memory.cell)
        logit, output, cell = self.model.network.step(inputs, past, state)
        if answer.correct is not None:
            self.memories[student] = Memory(output, cell, past, step, memory.answers + 1)
        return float(self._blend(logit, easiness, readings, inputs, row.step, new)[0])

    def _read(
        self, histories: Histories, new: np.ndarray, order: np.ndarray, add: bool
    ) -> tuple[Easiness, np.ndarray, Inputs]:
        estimates, easiness = self.estimates, self.estimates.of_rows(histories)
        variances = estimates.kind_variance, estimates.skill_variance, estimates.item_variance
        start = Start((easiness.typical + easiness.item_adds).astype(float), *variances, DRIFT)
        readings = self.ratings.run(histories, start, new, order, add)
        features = self.tallies.run(histories, easiness, readings["mean"][:, :STUDENT].sum(axis=1), add)
        return easiness, readings, self.model.network_inputs(histories, features)

    def _blend(
        self,
        network: np.ndarray,
        easiness: Easiness,
        readings: np.ndarray,
        inputs: Inputs,
        step: np.ndarray,
        new: np.ndarray,
    ) -> np.ndarray:
        """[rows] the probabilities, of rows in order of time."""
        means, tables = readings["mean"], self.model.tables
        logit = tables["sharpness"] * network + means[:, :STUDENT].sum(axis=1)
        disagreement = easiness.typical + easiness.item_adds + means.sum(axis=1) - logit
        # The share of the answers to the item that came after the model was saved.
        novelty = (live := readings["answers"][:, ITEM]) / (live + np.exp(easiness.profile[:, LOG_ANSWERS]))
        _, _, mean, spread = tables["feature_scale"]
        features = (np.concatenate([inputs["before"], inputs["about_item"]], axis=1) - mean) / spread
        terms = [np.ones(len(logit)), logit, disagreement, novelty, novelty * disagreement, means, features]
        return special.expit(self.blend.run(logit, np.column_stack(terms), step, inputs["correct"], new))
