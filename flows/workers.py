"""Running trials in turn, or spread over a Dask cluster."""

import os
from collections.abc import Callable, Iterator
from contextlib import ExitStack, contextmanager
from typing import Any

from dkt.errors import BadInput, Unavailable
from tasks.runtime.stage import as_task
from tasks.studies.trial import Start


@contextmanager
def trial_runner(trial: Callable[..., Any], workers: int, scheduler: str | None) -> Iterator[Start]:
    # The stages inside a trial have the retries.
    task = as_task(trial, retries=0)
    if workers < 1:
        raise BadInput("--workers must be at least 1.")
    if workers == 1 and not scheduler:
        # Never in threads, as Keras' seed is process-wide.
        yield lambda **arguments: lambda: task(**arguments, return_state=True).result()
        return

    try:
        from distributed import Client, LocalCluster
        from prefect_dask import DaskTaskRunner
    except ImportError:
        raise BadInput('--workers and --scheduler need Dask. In a checkout: pip install ".[dask]"') from None

    with ExitStack() as stack:
        if not scheduler:
            cluster = LocalCluster(n_workers=workers, **_local_cluster(workers))
            scheduler = stack.enter_context(cluster).scheduler_address
        try:
            with Client(scheduler, timeout=10) as client:
                threads = client.nthreads().values()
        except OSError as error:
            raise Unavailable(f"No Dask scheduler answers at {scheduler}.") from error
        if max(threads, default=1) > 1:
            raise BadInput("Start the Dask workers with --nthreads 1: two trainings cannot share a process.")
        runner: Any = stack.enter_context(DaskTaskRunner(address=scheduler))
        yield lambda **arguments: runner.submit(task, arguments).result


def _local_cluster(workers: int) -> dict[str, Any]:
    share = str(max(1, (os.cpu_count() or 1) // workers))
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
