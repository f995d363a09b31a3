"""Using a trained model on exports."""

import sys
from collections.abc import Callable, Iterator, Mapping, Sequence
from dataclasses import dataclass, field
from functools import partial
from pathlib import Path
from typing import Any

import pyarrow as pa
import pyarrow.compute as pc

from dkt import models
from dkt.errors import BadInput, checked
from dkt.files.tables import write_table
from dkt.ingest import write_answers
from dkt.ingest.options import ReadOptions
from dkt.mastery import mastery_batches, predictions
from dkt.models.base import Model
from dkt.partitions import Partitions
from dkt.progress import with_progress
from dkt.threads import map_in_threads
from dkt.tutor.assessment import Assessment, moment
from dkt.tutor.curriculum import read_prerequisites
from dkt.tutor.rules import Rules
from dkt.tutor.standing import standings
from tasks.sources import check_output, read_partitions
from tasks.sources.provenance import Provenance
from tasks.store import registry


@dataclass(frozen=True)
class Terms:
    """What mastery, the students and the class report may be asked for. The flow dkt-score describes each."""

    at: str | None = None
    prerequisites: str | None = None
    rules: Mapping[str, Any] = field(default_factory=dict)
    course: str | None = None
    group: str | None = None
    only_practised: bool = False


def write_scores(
    sources: Sequence[str],
    options: ReadOptions,
    output: Path,
    what: str,
    name: str,
    reference: str | int | None,
    terms: Terms,
    map: Callable | None = None,
) -> dict[str, Any]:
    """Write `what`, "predictions", "mastery" or "students", to `output`. `map` is a cluster's, if there is one."""
    if what not in ("predictions", "mastery", "students"):
        raise BadInput("`what` is students, predictions or mastery.")
    if what == "predictions" and (terms.at or terms.prerequisites or terms.rules or terms.group):
        raise BadInput("`at`, `prerequisites`, `rules` and `group` are for mastery and students, not for predictions.")
    also_read = [terms.prerequisites] if terms.prerequisites else []
    check_output(output, [*sources, *also_read], options, also=[] if what == "predictions" else [".html"])
    rules, at, needs = checked(Rules, terms.rules, "rule"), moment(terms.at), read_prerequisites(terms.prerequisites)
    model, which = load_model(name, reference)

    options = options.for_model(model.conventions)
    with read_partitions(sources, options, model.item_slots, map) as (answers, summary):
        if what == "predictions":
            counts = write_predictions(output, model, answers, map or map_in_threads)
        else:
            assessment = Assessment(model, answers, rules, at, needs, terms.group, map or map_in_threads)
            summary.findings += assessment.findings
            counts = {"unknown_skills": len(assessment.skills) - len(model.skills), "learned_answers": 0}
            if output.suffix.lower() == ".html":
                write_report(output, assessment, sources, terms.course or name)
            elif what == "students":
                write_table(standings(assessment), output)
            else:
                write_table(mastery_batches(assessment, terms.only_practised), output)
    return {"model": which, "output": str(output), **counts, **summary.model_dump()}


def load_model(name: str, reference: str | int | None) -> tuple[Model, str]:
    """The model that `--from` means, and words that say which it is."""
    with registry.chosen(name, reference) as (path, which):
        print(f"Using {which}.", file=sys.stderr)
        return models.load(path), which


def write_predictions(path: Path, model: Model, answers: Partitions, map: Callable) -> dict[str, int]:
    """Returns how many of the skills the model does not know, and how many of the answers it has learned from."""
    skills: set[str] = set()
    learned: list[int] = []

    def predicted() -> Iterator[pa.Table]:
        for table, count in with_progress(map(partial(_predict, model), answers.loaders), "Predicting", len(answers)):
            skills.update(pc.unique(pc.list_flatten(table["skills"])).to_pylist())
            learned.append(count)
            yield table

    write_answers(predicted(), path)
    return {"unknown_skills": len(skills.difference(model.skills)), "learned_answers": sum(learned)}


def _predict(model: Model, load: Callable[[], pa.Table]) -> tuple[pa.Table, int]:
    return predictions(model, answers := load()), model.learned.count_among(answers)


def write_report(path: Path, assessment: Assessment, sources: Sequence[str], course: str) -> None:
    """The class report. The default name of a model says nothing of a course, so it is left out."""
    from dkt.reports import classroom

    data = Provenance.of(sources)
    classroom.write(path, assessment, None if course == "dkt" else course, data.name, data.simulated)
