"""dkt-prune: frees the stage outputs that nothing has used lately."""

from prefect import flow, get_run_logger

from tasks.cache.prune import prune as prune_stages
from tasks.operations.recovery import watched


@flow(name="dkt-prune", persist_result=False)
@watched
def prune(days: float = 30) -> dict[str, int]:
    """Free the stage outputs unused for `days`. Exports, MLflow's runs and registered models stay.

    Args:
        days: How long an output must have gone unused.
    """
    freed = prune_stages(days)
    get_run_logger().info("Freed %.1f MB in %d outputs.", freed["bytes"] / 1e6, freed["outputs"])
    return freed
