"""Using this machine's cores for work that is mostly in NumPy, Numba and Arrow, which let other threads run."""

import os
from collections.abc import Callable, Iterable, Iterator
from concurrent.futures import ThreadPoolExecutor
from itertools import chain, islice

from threadpoolctl import threadpool_limits

THREADS = min(os.process_cpu_count() or 1, 4)  # each holds a partition or a block in memory


def map_in_threads[Item, Result](function: Callable[[Item], Result], items: Iterable[Item]) -> Iterator[Result]:
    """As `map`. It takes only a few items ahead of the results that have been used."""
    items = iter(items)
    if len(first := list(islice(items, 2))) < 2:
        yield from map(function, first)
        return
    with threadpool_limits(1), ThreadPoolExecutor(THREADS) as pool:
        yield from pool.map(function, chain(first, items), buffersize=THREADS)
