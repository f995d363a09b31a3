"""`dkt-context` in use, where it learns from each answer. The same steps serve a whole history and one row.

1. The ratings say how much easier each question has proved than the saved model believed.
2. The tallies give the student's record, with each result set against that.
3. The network predicts from the record and the saved difficulty, as it was trained to.
4. The blend puts the ratings and the network together, and the interactions correct that a little.
"""

from dataclasses import dataclass
from typing import TYPE_CHECKING

import numpy as np
import pyarrow as pa
from scipy import special

from dkt import sorting
from dkt.models.context.blend import Blend
from dkt.models.context.difficulty import LOG_ANSWERS
from dkt.models.context.features import ITEM_FEATURES, STUDENT_FEATURES, Tallies
from dkt.models.context.interactions import Circumstances, Interactions
from dkt.models.histories import Histories
from dkt.models.live import Answer, Encoder
from dkt.models.neural.lanes import Inputs, Sequences, take
from dkt.models.ratings import ITEM, KINDS, STUDENT, Ratings, Start

if TYPE_CHECKING:
    from dkt.models.context.model import ContextDKT

DRIFT = np.array([3e-6, 2e-4, 1e-3, 1e-3, 5e-3])  # by kind of rating
# The prior mean and variance of the weight of each term of the blend. Only a term that starts at zero may have a mean.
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
LAST_RESIDUAL = STUDENT_FEATURES.index("overall_last")
BLEND_ROWS = 100_000  # at a time, which bounds the memory of their terms


@dataclass(frozen=True)
class Memory:
    """The LSTM's state for one student."""

    output: np.ndarray
    cell: np.ndarray
    output_before: np.ndarray  # as it was before the student's last step
    step: int
    answers: int


class LiveContext:
    def __init__(self, model: "ContextDKT", history: pa.Table, new: np.ndarray) -> None:
        """The history must hold no questions."""
        self.model, self.estimates, self.encoder = model, model.estimates, Encoder(model, history)
        self.ratings, self.tallies = Ratings(), Tallies()
        self.blend, self.interactions = Blend(*PRIORS.T.copy()), Interactions()
        self.memories: dict[int, Memory] = {}
        blank = np.zeros(model.settings.units, np.float32)
        self.no_memory = Memory(blank, blank, blank, 0, 0)
        self.on_history = np.full(len(history), np.nan)  # each new answer's probability, from those before it
        if len(history):
            self._go_through(self.encoder.histories, new[self.encoder.histories.row])

    def predict(self, question: Answer) -> float:
        return self._take(question)

    def record(self, answer: Answer) -> None:
        self._take(answer)

    def _go_through(self, histories: Histories, new: np.ndarray) -> None:
        order, network = histories.time_order(), self.model.network
        inputs, found = self._read(histories, new, order, add=True)
        sequences = Sequences.of(histories, inputs, self.model.settings.window)
        outputs, cells = network.states(sequences)
        last = np.flatnonzero(np.roll(sorting.starts(histories.student), -1))
        for row, answers in zip(last, sequences.lengths, strict=True):
            state = outputs[row].copy(), cells[row].copy(), outputs[sequences.reads[row]].copy()
            self.memories[int(histories.student[row])] = Memory(*state, int(histories.step[row]), int(answers))

        order = order[new[order]]  # the corrections learn nothing from the others
        for start in range(0, len(order), BLEND_ROWS):
            rows = order[start : start + BLEND_ROWS]
            logit = network.read(take(inputs, rows), outputs[sequences.reads[rows]])
            self.on_history[histories.row[rows]] = self._correct(logit, take(inputs | found, rows), add=True)

    def _take(self, answer: Answer) -> float:
        """Predict one row, and learn from it if it has a result."""
        row, learn = self.encoder.encode(answer), answer.correct is not None
        inputs, found = self._read(row, row.answered, row.row, add=learn)
        student, step, window = int(row.student[0]), int(row.step[0]), self.model.settings.window
        memory = self.memories.get(student, self.no_memory)
        past = memory.output_before if memory.step == step else memory.output
        kept = self.no_memory if window and not memory.answers % window else memory
        logit, output, cell = self.model.network.step(inputs, past, (kept.output, kept.cell))
        if learn:
            self.memories[student] = Memory(output, cell, past, step, memory.answers + 1)
        return float(self._correct(logit, inputs | found, add=learn)[0])

    def _read(self, histories: Histories, new: np.ndarray, order: np.ndarray, add: bool) -> tuple[Inputs, Inputs]:
        """Move the ratings and the tallies on. Returns the network's inputs, and what else the corrections need."""
        estimates, easiness = self.estimates, self.estimates.of_rows(histories)
        saved = (easiness.typical + easiness.item_adds).astype(float)
        start = Start(saved, estimates.kind_variance, estimates.skill_variance, estimates.item_variance, DRIFT)
        readings = self.ratings.run(histories, start, new, order, add)
        shift, since = readings["mean"][:, :STUDENT].sum(axis=1), readings["answers"][:, ITEM]
        features = self.tallies.run(histories, easiness, shift, add)
        return self.model.network_inputs(histories, features), {
            "ratings": readings["mean"],
            "shift": shift,
            "easiness": saved + shift,
            # The share of the answers to the item that have come since the model was saved.
            "novelty": since / (since + np.exp(easiness.profile[:, LOG_ANSWERS])),
            "student": histories.student,
            "item_code": histories.item_code,
            "skill_code": histories.skill_code[histories.first_tag[:-1]],
            "step": histories.step,
            "time": histories.time,
        }

    def _correct(self, network: np.ndarray, rows: Inputs, add: bool) -> np.ndarray:
        """[rows] the probabilities, from the network's logits. The rows are in order of time, and all are learned."""
        logit = self.model.tables["sharpness"] * network + rows["shift"]
        ability, novelty = rows["ratings"][:, STUDENT:].sum(axis=1), rows["novelty"]
        disagreement = rows["easiness"] + ability - logit
        _, _, mean, spread = self.model.tables["feature_scale"]
        features = (np.concatenate([rows["before"], rows["about_item"]], axis=1) - mean) / spread
        scalars = np.array([np.ones(len(logit)), logit, disagreement, novelty, novelty * disagreement]).T
        terms = np.ascontiguousarray(np.concatenate([scalars, rows["ratings"], features], axis=1))
        logit = self.blend.run(logit, terms, rows["step"], rows["correct"])

        codes = rows["student"], rows["item_code"], rows["skill_code"]
        went_well = rows["before"][:, LAST_RESIDUAL] > 0
        circumstances = Circumstances(*codes, rows["time"], ability, rows["easiness"], went_well)
        return special.expit(self.interactions.run(logit, circumstances, rows["step"], rows["correct"], add))
