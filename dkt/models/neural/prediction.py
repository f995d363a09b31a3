"""Running a trained network over histories."""

from collections.abc import Iterator

import numpy as np

from dkt.models.histories import spans
from dkt.models.neural.lanes import Inputs, Sequences, take
from dkt.models.neural.network import Network, State

ROWS = 512  # at a time, which keeps the arrays in the processor's cache


def predict_logits(network: Network, sequences: Sequences) -> np.ndarray:
    """[rows]"""
    outputs, _ = run_lstm(network, sequences)
    return read(network, sequences.inputs, outputs, sequences.reads)


def run_lstm(network: Network, sequences: Sequences, start: State | None = None) -> tuple[np.ndarray, np.ndarray]:
    """Go through each student's answers from their state at the start, which is [students, units], or zeros.

    Returns the output after each answer, [answers + 1, units] with zeros at the end, and each student's last cell.
    """
    zeros = np.zeros((len(sequences.lengths), network.units), np.float32)
    start = start or (zeros, zeros)
    outputs, cells = np.zeros((len(sequences.answers) + 1, network.units), np.float32), start[1].copy()
    longest_first = np.argsort(-sequences.lengths, kind="stable")
    first_answer = sequences.lengths.cumsum() - sequences.lengths
    for group in range(0, len(longest_first), ROWS):
        students = longest_first[group : group + ROWS]
        output, cell = start[0][students], start[1][students]
        for answers, gates, carries in _turns(network, sequences, first_answer[students], sequences.lengths[students]):
            if len(answers) < len(output):  # the shortest histories have ended
                cells[students[: len(cell)]] = cell
                output, cell = output[: len(answers)], cell[: len(answers)]
            if carries is not None:
                output, cell = output * carries, cell * carries
            output, cell, _ = network.lstm_step(gates, output, cell)
            outputs[answers] = output
        cells[students[: len(cell)]] = cell
    return outputs, cells


def _turns(network: Network, sequences: Sequences, first: np.ndarray, lengths: np.ndarray) -> Iterator[tuple]:
    """All these students' first answers, then all their second ones, and so on. The longest history comes first.

    Each turn is its answers, their gates, and [answers, 1] whether each carries the state on, or None if all do.
    """
    widths = np.searchsorted(-lengths, -np.arange(lengths[0]))
    answers = first[spans(0 * widths, widths)] + np.arange(len(widths)).repeat(widths)
    ends = widths.cumsum()
    # The gates of many narrow turns are computed together.
    for some in np.split(np.arange(len(widths)), np.flatnonzero(np.diff(ends // ROWS)) + 1):
        these = answers[ends[some[0]] - widths[some[0]] : ends[some[-1]]]
        gates = network.gates(network.embed(take(sequences.inputs, sequences.answers[these])))
        carries, start = sequences.carries[these, None], 0
        all_carry = carries.all()
        for width in widths[some].tolist():
            turn, start = slice(start, start + width), start + width
            yield these[turn], gates[turn], None if all_carry else carries[turn]


def read(network: Network, inputs: Inputs, outputs: np.ndarray, reads: np.ndarray) -> np.ndarray:
    """[rows] the logits. `reads` [rows] says which of the LSTM's outputs came before each row's step."""
    logits = np.empty(len(reads))
    for start in range(0, len(reads), ROWS):
        rows = slice(start, start + ROWS)
        embedded = network.embed({name: values[rows] for name, values in inputs.items()})
        logits[rows] = network.logits(outputs.take(reads[rows], axis=0), embedded)
    return logits
