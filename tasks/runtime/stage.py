"""What makes a function a stage: a Prefect task that is retried after a passing fault."""

import errno
import functools
from collections.abc import Callable
from typing import Any

from prefect import Task
from prefect.cache_policies import NO_CACHE
from prefect.states import Completed, State

from dkt.errors import BadInput, Unavailable


def stage[**Arguments, Result](function: Callable[Arguments, Result]) -> Callable[Arguments, Result]:
    task = as_task(function)

    @functools.wraps(function)
    def call(*args: Any, **kwargs: Any) -> Any:
        return task(*args, **kwargs, return_state=True).result()

    return call


def as_task(function: Callable[..., Any], retries: int = 2) -> Task:
    @functools.wraps(function)
    def run(*args: Any, **kwargs: Any) -> State:
        try:
            result = function(*args, **kwargs)
        except BadInput as error:
            # Prefect logs the message and its chain of causes, either of which may quote a student's row.
            error.hide_cell()
            raise error from None
        return Completed(name="Cached" if getattr(result, "cached", False) else "Completed", data=result)

    # Caching is left to tasks.cache, because Prefect's cache cannot tell that an output was deleted or cut.
    return Task(
        run,
        cache_policy=NO_CACHE,
        persist_result=False,
        retries=retries,
        retry_delay_seconds=[1, 3],
        retry_condition_fn=_may_pass,
    )


def _may_pass(task: Any, task_run: Any, state: State) -> bool:
    error = state.data
    # What is unavailable has been tried several times already.
    return not isinstance(error, BadInput | Unavailable) and getattr(error, "errno", None) != errno.ENOSPC
