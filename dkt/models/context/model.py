"""The default model: a logistic regression on difficulty and the student's record, corrected by an LSTM.

What only training needs is imported where it is used, because SciPy would double the time to load a model.
"""

from collections.abc import Callable
from typing import TYPE_CHECKING, Any, Self

import numpy as np
import pyarrow as pa

from dkt.models.context import migration
from dkt.models.context.estimates import Estimates
from dkt.models.context.features import Tallies
from dkt.models.context.live import LiveContext
from dkt.models.context.network import ContextNetwork, network_inputs
from dkt.models.context.relations import Relations, commonest
from dkt.models.context.settings import ContextSettings
from dkt.models.context.untried import untried_logits
from dkt.models.histories import Histories
from dkt.models.neural.lanes import Inputs, Sequences, take
from dkt.models.neural.model import NeuralModel
from dkt.models.neural.plan import MOST_SHARDS, Plan
from dkt.models.neural.prediction import predict_logits, read, run_lstm
from dkt.models.neural.training_set import TrainingSet
from dkt.models.questions import SkillQuestions
from dkt.partitions import Answers, Partitions

if TYPE_CHECKING:
    import optuna

    from dkt.models.context.cross_fitting import CrossFitting

ANSWERS_PER_SHARD = 2_000_000
MOST_EMBEDDED_ITEMS = 5000
MOST_TRAINED_ANEW = 200_000  # answers; beyond this a second training, with everyone, is not worth its time
REGRESSION_ROWS = 50_000  # plenty for a few dozen coefficients
SHARPNESS_PENALTY = 500.0  # it takes thousands of validation answers to move the sharpness


class ContextDKT(NeuralModel):
    name = "dkt-context"
    Settings = ContextSettings
    network: ContextNetwork

    def calibrate(self, validation: list[Sequences]) -> None:
        """A network at its best epoch is a little too sure of itself. One factor on its logits puts that right."""
        from dkt.models.regression import fit_logistic

        logits = np.concatenate([predict_logits(self.network, block) for block in validation])
        correct = np.concatenate([block.inputs["correct"] for block in validation], dtype=float)
        self.tables["sharpness"] = fit_logistic(logits[:, None], correct, np.array([SHARPNESS_PENALTY]), 20, prior=1.0)

    def logits(self, answers: pa.Table) -> np.ndarray:
        return self.tables["sharpness"] * super().logits(answers)

    def predict_skills(self, questions: SkillQuestions) -> tuple[np.ndarray, np.ndarray]:
        history, listed, moments, wanted = questions
        histories = self.histories(pa.concat_tables([history, listed, moments]))
        logits, untried = np.empty(len(histories)), np.empty(wanted.shape, np.float32)
        typical, first_moment = Estimates.of(self.tables).skill_easiness.sum(axis=0), len(history) + len(listed)
        for block in histories.blocks():
            sequences = self._sequences(block)
            outputs, _ = run_lstm(self.network, sequences)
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

    def with_everyone(self, answers: Answers) -> Self:
        from dkt.models.context.cross_fitting import CrossFitting

        everyone = Partitions.of(answers)
        if len(everyone) == 1 and len(everyone[0]) <= MOST_TRAINED_ANEW:
            model = super().with_everyone(everyone)
            model.tables["sharpness"] = self.tables["sharpness"]
            return model
        # The difficulty is estimated anew. The network has seen enough and stays, with the pairs that it was fitted to.
        model = self.untrained(everyone, self.settings)
        fitting, weights = CrossFitting(TrainingSet(model, everyone)), self.weights()
        weights |= fitting.estimates()._asdict() | {"item_ranks": fitting.unfitted.item_ranks}
        skills = [0, *(self.skill_slots.get(skill, 0) for skill in model.skills)]
        items = [0, *(self.item_slots.get(item, 0) for item in model.items)]
        for name, old_slots in ("skill.embeddings", skills), ("item_slots", items), ("pair_slots", items):
            weights[name] = weights[name][old_slots]
        model.set_weights(weights)
        model.history = self.history
        return model

    def live(self, history: pa.Table, new: np.ndarray) -> LiveContext:
        return LiveContext(self, history, new)

    def replay(self, answers: pa.Table, new: np.ndarray) -> np.ndarray:
        return LiveContext(self, answers, new).on_history[new]

    def migrated(self, weights: dict[str, np.ndarray], version: int) -> dict[str, np.ndarray]:
        return migration.from_format_2(migration.from_format_1(weights) if version == 1 else weights, self.items)

    def prepare(self, train: TrainingSet) -> Callable[[int], Inputs]:
        from dkt.models.context.cross_fitting import CrossFitting
        from dkt.models.context.start import fit_start

        fitting = CrossFitting(train)
        self.tables = {
            **fitting.estimates()._asdict(),
            **fitting.relations._asdict(),
            "sharpness": np.ones(1),
            "answers": np.array(train.answers),
            "item_slots": commonest(train.item_answers, MOST_EMBEDDED_ITEMS, self.settings.item_answers),
        }
        ready = {0: self._training_inputs(fitting, 0)}  # handed over once, and then no longer kept here
        sample = np.random.default_rng(self.settings.seed).permutation(len(train.histories(0)))[:REGRESSION_ROWS]
        self.tables |= fit_start(take(ready[0], sample), self.settings.steadiness)
        return lambda number: ready.pop(number, None) or self._training_inputs(fitting, number)

    def _training_inputs(self, fitting: "CrossFitting", number: int) -> Inputs:
        train = fitting.train.histories(number)
        inputs: Inputs = {"alone": np.bincount(train.step)[train.step] == 1}
        for rows, estimates, relations in fitting.folds(number, self.settings.seed):
            for block in train.take(rows).blocks():
                features = Tallies(relations).run(block, estimates.of_rows(block), after=True)
                part = network_inputs(self.tables, block, features, train.skill_count.max()) | {"after": features.after}
                place, rows = rows[: len(block)], rows[len(block) :]
                for name, values in part.items():
                    if name not in inputs:  # half precision halves the memory of a large fit
                        kind = np.float16 if values.dtype == np.float32 else values.dtype
                        inputs[name] = np.empty((len(train), *values.shape[1:]), kind)
                    inputs[name][place] = values
        return inputs

    def inputs(self, histories: Histories) -> Inputs:
        features = Tallies(Relations.of(self.tables)).run(histories, Estimates.of(self.tables).of_rows(histories))
        return network_inputs(self.tables, histories, features)

    def build(self) -> ContextNetwork:
        return ContextNetwork(self.settings, len(self.skills) + 1, self.tables)

    def plan(self, answers: int) -> Plan:
        # Batches grow with the data, so that a single class gets enough updates and a large set is not slow.
        size = min(max(answers // 150, 128), 2048)
        steps = 32 if size >= 256 else 16
        rate = self.settings.learning_rate * min(size / 1024, 1) ** 0.5
        options = {"learning_rate": rate, "weight_decay": self.settings.weight_decay}
        # A long fit can take larger batches still, which gives further cores their own share of each.
        shards = min(max(answers // ANSWERS_PER_SHARD // 2 * 2, 2), MOST_SHARDS)
        return Plan("adamw", options, size // steps // 2 * shards, steps, averaging=0.25, shards=shards)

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
