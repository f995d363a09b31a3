"""The default model: a logistic regression on difficulty and the student's record, corrected by an LSTM.

What only training needs is imported where it is used, because SciPy would double the time to load a model.
"""

from typing import TYPE_CHECKING, Any, Self

import numpy as np
import pyarrow as pa

from dkt.models import base
from dkt.models.context.estimates import Estimates
from dkt.models.context.features import Features, Tallies
from dkt.models.context.live import LiveContext
from dkt.models.context.network import ContextNetwork
from dkt.models.context.settings import ContextSettings
from dkt.models.context.untried import untried_logits
from dkt.models.histories import Histories
from dkt.models.neural.lanes import Inputs, skill_slots, take
from dkt.models.neural.model import NeuralModel, Plan
from dkt.models.neural.prediction import read, run_lstm
from dkt.models.questions import SkillQuestions

if TYPE_CHECKING:
    import optuna

    from dkt.models.context.difficulty import Difficulty

FOLDS = 10
MOST_EMBEDDED_ITEMS = 5000
MOST_TRAINED_ANEW = 200_000  # answers; beyond this a second training, with everyone, is not worth its time
REGRESSION_ROWS = 50_000  # plenty for a few dozen coefficients
SHARPNESS_PENALTY = 500.0  # it takes thousands of validation answers to move the sharpness


class ContextDKT(NeuralModel):
    name = "dkt-context"
    Settings = ContextSettings
    network: ContextNetwork

    @classmethod
    def fit(cls, train: pa.Table, validation: pa.Table, settings: Any, monitor: base.Monitor | None = None) -> Self:
        from dkt.models.regression import fit_logistic

        model = super().fit(train, validation, settings, monitor)
        # A network at its best epoch is a little too sure of itself. One factor on its logits puts that right.
        answers, penalty = validation.filter(validation["correct"].is_valid()), np.array([SHARPNESS_PENALTY])
        logits, correct = model.logits(answers)[:, None], answers["correct"].to_numpy()
        model.tables["sharpness"] = fit_logistic(logits, correct, penalty, 20, prior=1.0)
        return model

    def logits(self, answers: pa.Table) -> np.ndarray:
        return self.tables["sharpness"] * super().logits(answers)

    def predict_skills(self, questions: SkillQuestions) -> tuple[np.ndarray, np.ndarray]:
        history, listed, moments, wanted = questions
        histories = self.histories(pa.concat_tables([history, listed, moments]))
        logits, untried = np.empty(len(histories)), np.empty(wanted.shape, np.float32)
        typical, first_moment = self.estimates.skill_easiness.sum(axis=0), len(history) + len(listed)
        for block in histories.blocks():
            sequences = self._sequences(block)
            start = np.zeros((len(sequences.lengths), self.network.units), np.float32)
            outputs, _ = run_lstm(self.network, sequences, (start, start))
            rows = np.flatnonzero(~block.answered)
            logits[block.row[rows]] = read(self.network, take(sequences.inputs, rows), outputs, sequences.reads[rows])
            rows = np.flatnonzero(block.row >= first_moment)
            past, inputs = outputs[sequences.reads[rows]], take(sequences.inputs, rows)
            these = block.row[rows] - first_moment
            untried[these] = untried_logits(self.network, typical, past, inputs, wanted[these])
        on_listed, on_untried = (
            0.5 + 0.5 * np.tanh(self.tables["sharpness"].item() / 2 * some)  # the logistic function, and far quicker
            for some in (logits[len(history) : first_moment], untried)
        )
        return on_listed, on_untried

    def with_everyone(self, answers: pa.Table) -> Self:
        if len(answers) <= MOST_TRAINED_ANEW:
            model = super().with_everyone(answers)
            model.tables["sharpness"] = self.tables["sharpness"]
            return model
        # The difficulty is estimated anew. The network, which only reads it, has seen enough and stays.
        model = self.untrained(answers, self.settings)
        histories, weights = model.histories(answers).without_questions(), self.weights()
        weights |= model._difficulty(histories).estimate(np.ones(len(histories), bool))._asdict()
        skills = [0, *(self.skill_slots.get(skill, 0) for skill in model.skills)]
        items = [0, *(self.item_slots.get(item, 0) for item in model.items)]
        weights |= {"skill.embeddings": weights["skill.embeddings"][skills], "item_slots": weights["item_slots"][items]}
        model.set_weights(weights)
        model.history = self.history
        return model

    def live(self, history: pa.Table, new: np.ndarray) -> LiveContext:
        return LiveContext(self, history, new)

    def replay(self, answers: pa.Table, new: np.ndarray) -> np.ndarray:
        return LiveContext(self, answers, new).on_history[new]

    @property
    def estimates(self) -> Estimates:
        return Estimates(*(self.tables[name] for name in Estimates._fields))

    @staticmethod
    def from_format_1(weights: dict[str, np.ndarray]) -> dict[str, np.ndarray]:
        """It kept no variances, so it gets usual ones. It took an unknown item for a rare one, not a typical one."""
        share_of_prior = weights["item_easiness"][-1].astype(float)
        return {name: values for name, values in weights.items() if name != "most_skills"} | {
            "item_seen": np.ones(len(share_of_prior), bool),
            "kind_variance": np.array([0, 0.4, 1, 0.4, 0.25]),
            "skill_variance": np.where(np.arange(weights["skill_easiness"].shape[1]), 0.02, 0.4),
            "item_variance": share_of_prior,
        }

    def prepare(self, train: Histories) -> Inputs:
        from dkt.models.context.start import fit_start

        random, difficulty = np.random.default_rng(self.settings.seed), self._difficulty(train)
        self.tables = difficulty.estimate(np.ones(len(train), bool))._asdict() | {
            "sharpness": np.ones(1),
            "answers": np.array(len(train)),
            "item_slots": self._embedding_slots(train),
        }
        # A training answer takes its difficulty from other students, as every answer will once the model is in use.
        fold = (random.permutation(train.student[-1] + 1) % FOLDS)[train.student]
        inputs: Inputs = {}
        for number in np.unique(fold):
            estimates, rows = difficulty.estimate(fold != number), np.flatnonzero(fold == number)
            for block in train.take(rows).blocks():
                features = Tallies().run(block, estimates.of_rows(block), after=True)
                part = self.network_inputs(block, features, train.skill_count.max()) | {"after": features.after}
                place, rows = rows[: len(block)], rows[len(block) :]
                for name, values in part.items():
                    if name not in inputs:  # half precision halves the memory of a large fit
                        kind = np.float16 if values.dtype == np.float32 else values.dtype
                        inputs[name] = np.empty((len(train), *values.shape[1:]), kind)
                    inputs[name][place] = values
        inputs["alone"] = np.bincount(train.step)[train.step] == 1
        sample = take(inputs, random.permutation(len(train))[:REGRESSION_ROWS])
        self.tables |= fit_start(sample, self.settings.steadiness)
        return inputs

    def inputs(self, histories: Histories) -> Inputs:
        return self.network_inputs(histories, Tallies().run(histories, self.estimates.of_rows(histories)))

    def build(self) -> ContextNetwork:
        return ContextNetwork(self.settings, len(self.skills) + 1, self.tables)

    def plan(self, answers: int) -> Plan:
        # Batches grow with the data, so that a single class gets enough updates and a large set is not slow.
        size = min(max(answers // 150, 128), 2048)
        steps = 32 if size >= 256 else 16
        rate = self.settings.learning_rate * min(size / 1024, 1) ** 0.5
        options = {"learning_rate": rate, "weight_decay": self.settings.weight_decay}
        return Plan("adamw", options, lanes=size // steps // 2 * 2, steps=steps, averaging=0.25)

    @staticmethod
    def search_space(trial: "optuna.Trial") -> dict[str, Any]:
        return {
            "units": trial.suggest_categorical("units", [48, 64, 96, 128]),
            "embedding": trial.suggest_categorical("embedding", [16, 32, 64]),
            "item_answers": trial.suggest_categorical("item_answers", [20, 50, 200]),
            "dropout": trial.suggest_float("dropout", 0, 0.5),
            "learning_rate": trial.suggest_float("learning_rate", 0.001, 0.01, log=True),
            "weight_decay": trial.suggest_float("weight_decay", 0.01, 1, log=True),
        }

    def network_inputs(self, histories: Histories, features: Features, width: int = 1) -> Inputs:
        return {
            "skills": skill_slots(histories, width),
            "item": self.tables["item_slots"][histories.item],
            "correct": histories.correct.astype(np.float32),
            "before": features.before,
            "about_item": features.about_item,
        }

    def _difficulty(self, answers: Histories) -> "Difficulty":
        from dkt.models.context.difficulty import Difficulty

        return Difficulty(answers, len(self.skills) + 1, len(self.items) + 1, np.unique(answers.combination))

    def _embedding_slots(self, train: Histories) -> np.ndarray:
        """[item slots]: a place in the embedding for the items with most answers, and 0 for the others."""
        answers = np.bincount(train.item[train.item > 0], minlength=len(self.items) + 1)
        common = np.argsort(-answers, kind="stable")[:MOST_EMBEDDED_ITEMS]
        slots = np.zeros(len(answers), np.int32)
        slots[common] = np.arange(1, len(common) + 1) * (answers[common] >= self.settings.item_answers)
        return slots
