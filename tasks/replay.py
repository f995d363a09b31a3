"""The stages that score a recipe forward in time."""

import json
import time
from pathlib import Path
from typing import TYPE_CHECKING, Any

from dkt.answers import read_parquet
from dkt.errors import BadInput
from dkt.models.recipe import Recipe
from dkt.partitions import Partitions
from tasks.cache import Output, cached, key
from tasks.cache.code import code_digest
from tasks.runtime.stage import stage

if TYPE_CHECKING:
    import pandas as pd

PREDICTIONS, FIGURES = "predictions.parquet", "figures.json"


@stage
def next_period(cleaned: Output, recipe: Recipe) -> Output:
    """The last fifth of the time line. The output has no figures if the data does not allow them."""

    def build(folder: Path) -> None:
        from dkt.evaluation import replay

        found = None
        if replayed := replay.next_period(recipe, Partitions.read(cleaned.folder / "answers.parquet")):
            period, scored = replayed
            scored.to_parquet(folder / PREDICTIONS)
            found = replay.score(scored)
            found |= {"since": period.since, "beats_average": found["difference_low"] > 0}
            found |= {"against_average": replay.against_average(found)}
        (folder / FIGURES).write_text(json.dumps(found))

    return cached("next_period", key(cleaned.digest, *recipe.identity, code_digest(__name__)), build)


@stage
def replay(cleaned: Output, recipe: Recipe) -> Output:
    """All periods, pooled."""

    def build(folder: Path) -> None:
        import pandas as pd

        from dkt.evaluation import replay

        answers, started = read_parquet(cleaned.folder / "answers.parquet"), time.perf_counter()
        if not (periods := replay.periods(answers)):
            raise BadInput(
                "--by time needs answers from different times. If a column says when, name it with --column time=NAME."
            )
        scored = pd.concat([replay.replay(recipe, answers, period) for period in periods], ignore_index=True)
        if scored["correct"].nunique() < 2:
            raise BadInput(f"Since {periods[0].since} the answers are all right or all wrong, so there is no AUC.")
        scored.to_parquet(folder / PREDICTIONS)
        (folder / FIGURES).write_text(json.dumps(replay.score(scored) | {"seconds": time.perf_counter() - started}))

    return cached("replay", key(cleaned.digest, *recipe.identity, code_digest(__name__)), build)


def figures(replayed: Output) -> dict[str, Any] | None:
    return replayed.json(FIGURES)


def numbers(replayed: Output, prefix: str) -> dict[str, float]:
    """The figures as metrics for MLflow."""
    found = figures(replayed) or {}
    return {f"{prefix}_{name}": float(value) for name, value in found.items() if not isinstance(value, str)}


def predictions(replayed: Output) -> "pd.DataFrame | None":
    import pandas as pd

    return pd.read_parquet(replayed.folder / PREDICTIONS) if figures(replayed) else None
