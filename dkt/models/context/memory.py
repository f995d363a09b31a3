"""The LSTM's state for each student of a live model."""

import numpy as np

from dkt.models.histories import Histories
from dkt.models.neural.lanes import Inputs, Sequences, take
from dkt.models.neural.network import Network
from dkt.models.neural.prediction import read, run_lstm

OUTPUT, CELL, OUTPUT_BEFORE = range(3)  # the last is the output as it was before the student's last step
STEP, ANSWERS = range(2)


class Memory:
    """Each method returns the network's logits for its rows."""

    def __init__(self, network: Network, window: int | None) -> None:
        self.network, self.window = network, window
        # By student's code, with room for one more, who is anyone not met yet.
        self.states = np.zeros((1, 3, network.units), np.float32)
        self.counts = np.zeros((1, 2), np.int64)  # the last STEP, and the number of ANSWERS

    def make_room(self, students: int) -> None:
        if students >= len(self.states):
            self.states, self.counts = (_grown(array, 2 * students + 1) for array in (self.states, self.counts))

    def ask(self, questions: Histories, inputs: Inputs) -> np.ndarray:
        """Questions of one student at one step."""
        past = self._past(questions.student[0], questions.step[0])
        if len(questions) == 1:
            return self.network.logits(past, self.network.embed(inputs)).astype(float)
        return read(self.network, inputs, past, np.zeros(len(questions), np.intp))

    def take_one(self, answer: Histories, inputs: Inputs) -> np.ndarray:
        """One answer, after any questions of its step: what `take_many` does, in a fraction of its time."""
        network, student, step = self.network, answer.student[0], answer.step[0]
        state, counts = self.states[student], self.counts[student]
        row, past = network.embed(inputs), self._past(student, step)
        logit = network.logits(past.repeat(len(answer), axis=0), row).astype(float)
        state[OUTPUT_BEFORE] = past
        if self.window and not counts[ANSWERS] % self.window:
            state[OUTPUT] = state[CELL] = 0
        state[OUTPUT], state[CELL], _ = network.lstm_step(network.gates(row)[-1], state[OUTPUT], state[CELL])
        counts[STEP], counts[ANSWERS] = step, counts[ANSWERS] + 1
        return logit

    def take_many(self, answers: Histories, inputs: Inputs, wanted: np.ndarray) -> np.ndarray:
        """Answers of any students, in the order in which they happened. Only the `wanted` rows get a logit."""
        by_student = np.argsort(answers.student, kind="stable")
        answers, inputs, students = answers.take(by_student), take(inputs, by_student), np.unique(answers.student)
        state, counts = self.states[students], self.counts[students]
        sequences = Sequences.of(answers, inputs, self.window, answered_before=counts[:, ANSWERS])
        outputs, cells = run_lstm(self.network, sequences, (state[:, OUTPUT], state[:, CELL]))

        # The rows of a student's first step here read what was held, which is older if that step had already begun.
        first_row, last_answer = np.searchsorted(answers.student, students), sequences.lengths.cumsum() - 1
        had_begun = answers.step[first_row] == counts[:, STEP]
        held = np.where(had_begun[:, None], state[:, OUTPUT_BEFORE], state[:, OUTPUT])
        own_held = len(outputs) + np.searchsorted(students, answers.student)
        outputs, reads = np.concatenate([outputs, held]), np.where(sequences.reads < 0, own_held, sequences.reads)

        last_row = sequences.answers[last_answer]
        self.states[students] = np.stack([outputs[last_answer], cells, outputs[reads[last_row]]], axis=1)
        self.counts[students] = np.stack([answers.step[last_row], counts[:, ANSWERS] + sequences.lengths], axis=1)
        rows = np.argsort(by_student)[wanted]
        return read(self.network, take(inputs, rows), outputs, reads[rows])

    def _past(self, student: int, step: int) -> np.ndarray:
        """[1, units] the output before this step."""
        return self.states[student, OUTPUT_BEFORE if self.counts[student, STEP] == step else OUTPUT, None]


def _grown(array: np.ndarray, length: int) -> np.ndarray:
    grown = np.zeros((length, *array.shape[1:]), array.dtype)
    grown[: len(array)] = array
    return grown
