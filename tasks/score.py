"""Using a trained model on exports."""

import sys
from collections.abc import Mapping, Sequence
from pathlib import Path
from typing import Any

import pyarrow as pa
import pyarrow.compute as pc

from dkt import models
from dkt.errors import BadInput, checked
from dkt.files.tables import write_table
from dkt.ingest import write_answers
from dkt.ingest.options import ReadOptions
from dkt.mastery import MASTERY_SCHEMA, mastery_batches, predictions
from dkt.tutor.assessment import Assessment, moment
from dkt.tutor.curriculum import read_prerequisites
from dkt.tutor.rules import Rules
from dkt.tutor.standing import standings
from tasks.sources import check_output, read_answers
from tasks.sources.provenance import Provenance
from tasks.store import registry


def score(
    sources: Sequence[str],
    options: ReadOptions,
    output: Path,
    what: str,
    name: str,
    reference: str | int | None,
    at: str | None = None,
    prerequisites: str | Path | None = None,
    rules: Mapping[str, Any] | None = None,
    course: str | None = None,
    group: str | None = None,
) -> dict[str, Any]:
    """Write `what`, "predictions", "mastery" or "students", to `output`."""
    if what not in ("predictions", "mastery", "students"):
        raise BadInput("`what` is students, predictions or mastery.")
    if what == "predictions" and (at or prerequisites or rules or group):
        raise BadInput("`at`, `prerequisites`, `rules` and `group` are for mastery and students, not for predictions.")
    also_read = [str(prerequisites)] if prerequisites else []
    check_output(output, [*sources, *also_read], options, also=[] if what == "predictions" else [".html"])
    thresholds, day, needs = checked(Rules, rules or {}, "rule"), moment(at), read_prerequisites(prerequisites)
    with registry.chosen(name, reference) as (path, which):
        print(f"Using {which}.", file=sys.stderr)
        model = models.load(path)
    answers, summary = read_answers(sources, options.for_model(model.conventions), model.item_slots)

    learned = 0
    if what == "predictions":
        table, learned = predictions(model, answers), model.learned.count_among(answers)
        write_answers(answers, output, **{name: table[name] for name in table.column_names[answers.num_columns :]})
    else:
        assessment = Assessment(model, answers, thresholds, day, needs, group)
        summary.findings += assessment.findings
        if output.suffix.lower() == ".html":
            write_report(output, assessment, sources, course or name)
        elif what == "students":
            write_table(standings(assessment), output)
        else:
            write_table(pa.RecordBatchReader.from_batches(MASTERY_SCHEMA, mastery_batches(assessment)), output)
    unknown = set(pc.unique(pc.list_flatten(answers["skills"])).to_pylist()) - set(model.skills)
    return {
        "model": which,
        "output": str(output),
        "unknown_skills": len(unknown),
        "learned_answers": learned,
        **summary.model_dump(),
    }


def write_report(path: Path, assessment: Assessment, sources: Sequence[str], course: str) -> None:
    """The class report. The default name of a model says nothing of a course, so it is left out."""
    from dkt.reports import classroom

    data = Provenance.of(sources)
    classroom.write(path, assessment, None if course == "dkt" else course, data.name, data.simulated)
