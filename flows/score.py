"""dkt-score: mastery or predictions for the students in some exports."""

import functools
from typing import Any

from prefect import flow, get_run_logger

from flows import scoring
from tasks.operations.recovery import watched
from tasks.runtime.stage import stage


@flow(name="dkt-score", persist_result=False)
@watched
@functools.wraps(scoring.score, assigned=["__doc__", "__annotations__"])  # which gives the flow its parameters
def score(*arguments: Any, **parameters: Any) -> dict[str, Any]:
    result = stage(scoring.score)(*arguments, **parameters)
    for note in result["notes"]:
        get_run_logger().warning(note)
    get_run_logger().info("Wrote %s with %s.", result["output"], result["model"])
    return result
