"""Work spread over a Dask cluster: trials, and the pieces and partitions of large data."""

import os
from collections import deque
from collections.abc import Callable, Iterable, Iterator
from contextlib import ExitStack, contextmanager
from functools import lru_cache, partial
from typing import TYPE_CHECKING, Any

from dkt.errors import BadInput, Unavailable

if TYPE_CHECKING:
    from distributed import Client

    from dkt.ingest.workspace import Map
    from tasks.studies.trial import Start

TIMEOUT = 10  # seconds, for a scheduler to answer
FIRST_WORKER = 300  # seconds, for a cluster to have one


@contextmanager
def trial_runner(trial: Callable[..., Any], workers: int, scheduler: str | None) -> "Iterator[Start]":
    from tasks.runtime.stage import as_task

    # The stages inside a trial have the retries.
    task = as_task(trial, retries=0)
    with _cluster(workers, scheduler) as client:
        if not client:
            # Never in threads, as Keras' seed is process-wide.
            yield lambda **arguments: lambda: task(**arguments, return_state=True).result()
            return
        from prefect_dask import DaskTaskRunner

        if max(client.nthreads().values(), default=1) > 1:
            raise BadInput("Start the Dask workers with --nthreads 1: two trainings cannot share a process.")
        runner: Any = DaskTaskRunner(address=client.scheduler.address)
        with runner:
            yield lambda **arguments: runner.submit(task, arguments).result


@contextmanager
def mapper(workers: int, scheduler: str | None) -> "Iterator[Map | None]":
    """A `map` that runs on the cluster, or None if the work is to stay in this process."""
    with _cluster(workers, scheduler) as client:
        yield partial(_map, client) if client else None


def _map(client: "Client", function: Callable[[Any], Any], items: Iterable[Any]) -> Iterator[Any]:
    """In order, and with only a few items under way. What a lost worker had is done again by another."""
    from cloudpickle import dumps

    try:
        client.wait_for_workers(1, timeout=FIRST_WORKER)
    except TimeoutError:
        raise Unavailable(f"The Dask cluster at {client.scheduler.address} has no workers.") from None
    # As a task's result, it is sent to each worker once and outlives any of them.
    shared = client.submit(bytes, dumps(function), pure=False)
    under_way, most = deque[Any](), 2 * sum(client.nthreads().values())
    for item in items:
        under_way.append(client.submit(_call, shared, dumps(item), pure=False))
        if len(under_way) > most:
            yield _result(under_way.popleft())
    while under_way:
        yield _result(under_way.popleft())


def _call(function: bytes, item: bytes) -> Any:
    """An error is returned, as Dask would log it with the arguments, and either may name a student."""
    from cloudpickle import loads

    try:
        return _loaded(function)(loads(item))
    except Exception as error:
        return error


@lru_cache(1)
def _loaded(function: bytes) -> Callable[[Any], Any]:
    from cloudpickle import loads

    return loads(function)


def _result(future: Any) -> Any:
    if isinstance(result := future.result(), Exception):
        raise result
    return result


@contextmanager
def _cluster(workers: int, scheduler: str | None) -> "Iterator[Client | None]":
    if workers < 1:
        raise BadInput("--workers must be at least 1.")
    if workers == 1 and not scheduler:
        yield None
        return
    try:
        import dask
        from distributed import Client, LocalCluster
    except ImportError:
        raise BadInput('--workers and --scheduler need Dask. In a checkout: pip install ".[dask]"') from None

    with ExitStack() as stack:
        stack.enter_context(dask.config.set({"distributed.admin.large-graph-warning-threshold": "1GB"}))
        if not scheduler:
            cluster = LocalCluster(n_workers=workers, **_local_cluster(workers))
            scheduler = stack.enter_context(cluster).scheduler_address
        try:
            client = stack.enter_context(Client(scheduler, timeout=TIMEOUT, set_as_default=False))
        except OSError as error:
            raise Unavailable(f"No Dask scheduler answers at {scheduler}.") from error
        yield client


def _local_cluster(workers: int) -> dict[str, Any]:
    share = str(max(1, (os.process_cpu_count() or 1) // workers))
    threads = dict.fromkeys(["OMP_NUM_THREADS", "OPENBLAS_NUM_THREADS", "TF_NUM_INTRAOP_THREADS"], share)
    return {
        "threads_per_worker": 1,
        "env": threads,
        "memory_limit": None,
        "host": "127.0.0.1",
        "dashboard_address": "127.0.0.1:0",
        "scheduler_kwargs": {"dashboard": False},
        "silence_logs": "ERROR",
    }
