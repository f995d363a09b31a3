"""Using a trained model on exports."""

import sys
from collections.abc import Sequence
from pathlib import Path
from typing import Any

import pyarrow as pa
import pyarrow.compute as pc

from dkt import models
from dkt.errors import BadInput
from dkt.ingest import write_answers
from dkt.ingest.options import ReadOptions
from dkt.mastery import MASTERY_SCHEMA, mastery_batches, predictions
from dkt.tables import write_table
from tasks import registry
from tasks.sources import check_output, read_answers


def score(
    sources: Sequence[str], options: ReadOptions, output: Path, what: str, name: str, reference: str | int | None
) -> dict[str, Any]:
    """Write `what`, "predictions" or "mastery", to `output`."""
    if what not in ("predictions", "mastery"):
        raise BadInput("`what` is predictions or mastery.")
    check_output(output, sources, options, also=[".html"] if what == "mastery" else [])
    with registry.chosen(name, reference) as (path, which):
        print(f"Using {which}.", file=sys.stderr)
        model = models.load(path)
    answers, summary = read_answers(sources, options.for_model(model.conventions), model.item_slots)

    learned = 0
    if what == "predictions":
        table, learned = predictions(model, answers), model.learned.count_among(answers)
        write_answers(answers, output, **{name: table[name] for name in table.column_names[answers.num_columns :]})
    elif output.suffix.lower() == ".html":
        from dkt.reports import classroom

        classroom.write(output, model, answers)
    else:
        write_table(pa.RecordBatchReader.from_batches(MASTERY_SCHEMA, mastery_batches(model, answers)), output)
    unknown = set(pc.unique(pc.list_flatten(answers["skills"])).to_pylist()) - set(model.skills)
    return {
        "model": which,
        "output": str(output),
        "unknown_skills": len(unknown),
        "learned_answers": learned,
        **summary.model_dump(),
    }
