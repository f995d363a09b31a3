"""Using this machine's cores for work that is mostly in NumPy, Numba and Arrow, which let other threads run."""

import os
from collections import deque
from collections.abc import Callable, Iterable, Iterator
from concurrent.futures import Future, ThreadPoolExecutor
from itertools import chain, islice
from typing import TypeVar

from threadpoolctl import threadpool_limits

THREADS = min(os.cpu_count() or 1, 4)  # each holds a partition or a block in memory
Item = TypeVar("Item")
Result = TypeVar("Result")


def map_in_threads(function: Callable[[Item], Result], items: Iterable[Item]) -> Iterator[Result]:
    """As `map`. Unlike an executor's own, it takes only a few items ahead of the results that have been used."""
    items = iter(items)
    if len(first := list(islice(items, 2))) < 2:
        yield from map(function, first)
        return
    started: deque[Future[Result]] = deque()
    with threadpool_limits(1), ThreadPoolExecutor(THREADS) as pool:
        for item in chain(first, items):
            started.append(pool.submit(function, item))
            if len(started) > THREADS:
                yield started.popleft().result()
        while started:
            yield started.popleft().result()
