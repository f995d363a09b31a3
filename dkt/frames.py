"""Between a user's DataFrames and the answers table."""

import os
import tempfile
import warnings
from collections.abc import Sequence
from pathlib import Path, PurePosixPath
from typing import Any

import pandas as pd
import pyarrow as pa

from dkt.answers import conventions
from dkt.errors import BadInput, DataWarning, checked
from dkt.ingest.chain import read_and_clean
from dkt.ingest.clean import Summary, clean
from dkt.ingest.credentials import shown
from dkt.ingest.options import ReadOptions
from dkt.ingest.places import Place, check_query, places
from dkt.ingest.reader import Reader, read_frame
from dkt.ingest.remote import scheme
from dkt.models.base import Model

StrPath = str | os.PathLike[str]


def read(*paths: StrPath, **options: Any) -> pd.DataFrame:
    """Exports, folders or URLs, as one table of cleaned answers. `.attrs["summary"]` counts what was dropped."""
    reading = checked(ReadOptions, options, "option")
    if not all(isinstance(path, str | os.PathLike) for path in paths):
        raise BadInput("dkt.read takes paths, each as its own argument. A DataFrame goes straight to fit or predict.")
    sources = [os.fspath(path) for path in paths]
    check_query(sources, reading)
    with tempfile.TemporaryDirectory(prefix="dkt-") as downloads:
        found = [_places(source, reading, Path(downloads, str(number))) for number, source in enumerate(sources)]
        [answers], summary = read_and_clean(Reader(reading), [place for some in found for place in some])
    _warn(summary, 3)
    frame = to_frame(answers)
    # As text, because pandas copies attrs deeply at every step.
    metadata = {name.decode(): value.decode() for name, value in answers.schema.metadata.items()}
    frame.attrs = {"summary": summary.model_dump(), "metadata": metadata, "data": _short_name(sources)}
    return frame


def _short_name(sources: list[str]) -> str:
    """For a report: the file's or the database's name, or the folder's that holds several."""
    paths = [PurePosixPath(shown(source).partition("://")[2] or source) for source in sources]
    shared = {path.parent for path in paths} if len(paths) > 1 else set()
    return (len(shared) == 1 and shared.pop().name) or ", ".join(dict.fromkeys(path.name for path in paths))


def _places(source: str, options: ReadOptions, folder: Path) -> Sequence[Place]:
    if scheme(source) not in ("http", "https"):
        return places(source, [options.skills, options.query])
    from dkt.datasets.download import Link, download_link

    folder.mkdir()
    download_link(link := Link.parse(source), folder)
    return [folder / link.file_name]


def training_answers(answers: pd.DataFrame, **options: Any) -> pa.Table:
    """Cleaned answers to fit on. A split that was named on reading still holds, and so does what was accepted."""
    frame = _frame(answers)
    if "split" in frame.attrs.get("summary", {}).get("columns", {}):
        options["columns"] = {"split": "split"} | options.get("columns", {})
    reading = checked(ReadOptions, options, "option").following(_given_on_reading(frame, "accept"))
    table, summary = clean([read_frame(frame, reading)], reading)
    _warn(summary)
    return table


def history_for(model: Model, answers: pd.DataFrame, **options: Any) -> pa.Table:
    """Answers and questions, read as the model's training answers were."""
    table, summary = read_history(model, answers, **options)
    _warn(summary)
    return table


def read_history(model: Model, answers: pd.DataFrame, **options: Any) -> tuple[pa.Table, Summary]:
    """As `history_for`, for a caller that passes on the findings itself."""
    frame = _frame(answers)
    kept = model.conventions | _given_on_reading(frame, "pass_mark", "blanks", "item_skills")
    reading = checked(ReadOptions, options, "option").for_model(kept)
    table, summary = clean([read_frame(frame, reading)], reading, model.item_slots)
    return table.drop_columns("file"), summary


def _given_on_reading(frame: pd.DataFrame, *names: str) -> dict[str, Any]:
    given = conventions(pa.table({}, metadata=frame.attrs.get("metadata")))
    return {name: given[name] for name in names if name in given}


def _warn(summary: Summary, stacklevel: int = 4) -> None:
    for finding in summary.findings:
        warnings.warn(finding["message"], DataWarning, stacklevel)


def _frame(answers: Any) -> pd.DataFrame:
    if not isinstance(answers, pd.DataFrame):
        raise BadInput(f"Expected a DataFrame of answers, not {type(answers).__name__}. dkt.read(path) reads a file.")
    if isinstance(answers.index, pd.DatetimeIndex) and not answers.index.name:
        answers = answers.rename_axis("time")
    levels = [name for name in answers.index.names if name and name not in answers.columns]
    return answers.reset_index(levels) if levels else answers


def to_frame(table: pa.Table) -> pd.DataFrame:
    # Whole numbers stay whole where some are missing, and lists stay in Arrow's memory.
    kinds = {pa.int8(): pd.Int8Dtype(), pa.list_(pa.string()): pd.ArrowDtype(pa.list_(pa.string()))}
    return table.to_pandas(types_mapper=kinds.get, use_threads=False)
