"""The stage that draws a run's report."""

from pathlib import Path

from tasks.cache import Output, cached, key
from tasks.cache.code import code_digest
from tasks.evaluate import groups, metrics, probability
from tasks.replay import figures
from tasks.runtime.stage import stage
from tasks.sources.provenance import Provenance
from tasks.split import side


@stage
def report(
    cleaned: Output,
    splits: Output,
    trained: Output,
    evaluated: Output,
    data: Provenance,
    replayed: Output | None = None,
) -> Output:
    next_period = figures(replayed) if replayed else None

    def build(folder: Path) -> None:
        import pandas as pd

        from dkt import models
        from dkt.evaluation.groups import Groups
        from dkt.evaluation.split import SIDES
        from dkt.reports import run

        model, tables = models.load(trained.folder / "model"), {name: side(splits, name) for name in SIDES}
        predictions = tables["test"].map(lambda part: part.select(["skills", "correct"])).joined()
        run.write(
            folder,
            title=f"{model.name} on {data.name}",
            data=data.for_report(cleaned),
            summary=cleaned.json("summary.json"),
            splits=tables,
            model=model,
            predictions=predictions.to_pandas(types_mapper=pd.ArrowDtype).assign(probability=probability(evaluated)),
            metrics=metrics(evaluated),
            groups=Groups(**groups(evaluated)),
            next_period=next_period,
            test_twins=splits.json("split.json")["test_twins"],
        )

    # Not the data's name: a renamed file holds the same answers, and its run keeps the name that it was first given.
    shown = key(cleaned.digest, trained.digest, evaluated.digest, next_period, data.simulated, code_digest(__name__))
    return cached("report", shown, build)
