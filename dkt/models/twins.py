"""Twins: students with the same results on the same items, who are one person under two ids.

A change of ids between two exports makes them, and ASSISTments 2009 has about ninety pairs. A model that has learned
from one twin has seen the other's answers, so they must never be on two sides of a split.
"""

import numpy as np
import pyarrow as pa

from dkt.answers import codes
from dkt.partitions import id_hashes

BINS = 128
EMPTY = np.iinfo(np.uint16).max
# Among the sampled items that both answered. Classmates who agree seven times in ten pass about once in 100 million.
FEWEST_SHARED, FEWEST_OF_EACH_RESULT, MOST_DIFFERENT = 60, 10, 1


def signatures(answers: pa.Table) -> np.ndarray:
    """[students, BINS] a sample of each student's answers, which is of the same items for all who answered them.

    Items fall into bins by their hash. A bin keeps its least hash (MinHash), with the result as the last bit.
    """
    (student, students), (item, items) = codes(answers["student"]), codes(answers["item"])
    correct = answers["correct"].fill_null(-1).to_numpy()
    counted = (item >= 0) & (correct >= 0)
    hashes = id_hashes(items, b"dkt-twins")[item[counted]]
    bins = student[counted].astype(np.int64) * BINS + (hashes % BINS).astype(np.int64)
    found = np.full(len(students) * BINS, EMPTY, np.uint16)
    np.minimum.at(found, bins, (hashes >> 49 << 1).astype(np.uint16) + correct[counted].astype(np.uint16))
    return found.reshape(-1, BINS)


def people(signatures: np.ndarray) -> np.ndarray:
    """[students] a number from 0 for each person, which twins share. With no twins they count up."""
    from scipy.sparse import coo_array, csgraph  # a run with every stage cached does without SciPy

    long_enough = np.flatnonzero((signatures != EMPTY).sum(axis=1) >= FEWEST_SHARED)
    samples = signatures[long_enough]
    # Comparing all pairs would be slow. Twins agree in whole runs of bins, so sorting by a run makes them adjacent.
    runs, pairs = samples.view(np.uint64), []
    for run in range(runs.shape[1]):
        order = np.lexsort((runs[:, run - 1], runs[:, run]))
        adjacent = np.stack([order[:-1], order[1:]])[:, runs[order[:-1], run] == runs[order[1:], run]]
        pairs.append(long_enough[adjacent[:, _are_twins(*samples[adjacent])]])
    first, second = np.concatenate(pairs, axis=1)
    links = coo_array((np.ones(len(first)), (first, second)), (len(signatures), len(signatures)))
    return csgraph.connected_components(links, directed=False)[1]


def _are_twins(first: np.ndarray, second: np.ndarray) -> np.ndarray:
    shared = (first >> 1 == second >> 1) & (first != EMPTY)
    count, different = shared.sum(axis=1), (shared & (first != second)).sum(axis=1)
    rights = (shared & (first % 2 == 1)).sum(axis=1)
    is_mixed = np.minimum(rights, count - rights) >= FEWEST_OF_EACH_RESULT
    return (count >= FEWEST_SHARED) & is_mixed & (different <= MOST_DIFFERENT)
