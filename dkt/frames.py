"""Between a user's DataFrames and the answers table."""

import os
from collections.abc import Mapping
from pathlib import Path
from typing import Any

import pandas as pd
import pyarrow as pa

from dkt import ingest
from dkt.errors import BadInput, checked
from dkt.ingest.clean import clean
from dkt.ingest.options import ReadOptions
from dkt.models.base import Model

StrPath = str | os.PathLike[str]


def read(*paths: StrPath, **options: Any) -> pd.DataFrame:
    """Exports, or folders of them, as one table of cleaned answers. `.attrs["summary"]` counts what was dropped."""
    reading = checked(ReadOptions, options, "option")
    if not all(isinstance(path, str | os.PathLike) for path in paths):
        raise BadInput("dkt.read takes paths, each as its own argument. A DataFrame goes straight to fit or predict.")
    files = [file for path in paths for file in ingest.export_files(Path(path).expanduser())]
    files = [file for file in files if not (reading.skills and file.resolve() == reading.skills.resolve())]
    answers, summary = clean([ingest.read(file, reading) for file in files], reading)
    frame = to_frame(answers)
    # As text, because pandas copies attrs deeply at every step.
    metadata = {name.decode(): value.decode() for name, value in answers.schema.metadata.items()}
    frame.attrs = {"summary": summary.model_dump(), "metadata": metadata}
    return frame


def training_answers(answers: pd.DataFrame, **options: Any) -> pa.Table:
    """Cleaned answers to fit on. A split that was named on reading still holds."""
    frame = _frame(answers)
    if "split" in frame.attrs.get("summary", {}).get("columns", {}):
        options["columns"] = {"split": "split"} | options.get("columns", {})
    return _cleaned(frame, checked(ReadOptions, options, "option"))


def history_for(model: Model, answers: pd.DataFrame, **options: Any) -> pa.Table:
    """Answers and questions, read as the model's training answers were."""
    reading = checked(ReadOptions, options, "option").for_model(model.conventions)
    return _cleaned(_frame(answers), reading, model.conventions.get("item_skills", {}))


def _frame(answers: Any) -> pd.DataFrame:
    if not isinstance(answers, pd.DataFrame):
        raise BadInput(f"Expected a DataFrame of answers, not {type(answers).__name__}. dkt.read(path) reads a file.")
    if isinstance(answers.index, pd.DatetimeIndex) and not answers.index.name:
        answers = answers.rename_axis("time")
    levels = [name for name in answers.index.names if name and name not in answers.columns]
    return answers.reset_index(levels) if levels else answers


def _cleaned(frame: pd.DataFrame, options: ReadOptions, item_skills: Mapping[str, str] = {}) -> pa.Table:
    answers, _ = clean([ingest.read_frame(frame, options)], options, item_skills)
    found = {name.decode(): value.decode() for name, value in answers.schema.metadata.items() if value != b"{}"}
    return answers.replace_schema_metadata(frame.attrs.get("metadata", {}) | found)


def to_frame(table: pa.Table) -> pd.DataFrame:
    # Whole numbers stay whole where some are missing, and lists stay in Arrow's memory.
    kinds = {pa.int8(): pd.Int8Dtype(), pa.list_(pa.string()): pd.ArrowDtype(pa.list_(pa.string()))}
    return table.to_pandas(types_mapper=kinds.get, use_threads=False)
