"""The stages from an export to the cleaned answers."""

import json
from collections.abc import Sequence
from dataclasses import dataclass
from pathlib import Path
from typing import Any

from prefect import get_run_logger

from dkt.errors import BadInput
from dkt.ingest.options import ReadOptions
from tasks.cache import Output, cached, file_digest, key
from tasks.code import code_digest
from tasks.sources import fetch
from tasks.stage import stage


@dataclass(frozen=True)
class Read(Output):
    name: str  # of the file


@stage
def download(source: str) -> Output:
    return fetch(source)


@stage
def read(path: Path, options: ReadOptions, downloaded: Output | None = None) -> Read:
    """One export. It is known by its content, so a renamed file is not parsed again.

    `downloaded` is the stage that the file came from, which gives Prefect's graph its edge.
    """
    digest = _digest(path)

    def build(folder: Path) -> None:
        from dkt import ingest

        export = ingest.read(path, options)
        if _digest(path) != digest:
            raise OSError(f"{path} changed while it was being read.")
        export.save(folder)

    settings = options.model_dump(mode="json", exclude={"skills", "min_answers", "as_published"})  # of cleaning
    return named(cached("read", key(digest, settings, _decisions(options), code_digest(__name__)), build), path)


def named(output: Output, path: Path) -> Read:
    return Read(output.folder, output.digest, output.seconds, output.cached, path.name)


@stage
def clean(exports: Sequence[Read], options: ReadOptions, known_items: Sequence[str] = ()) -> Output:
    """`known_items` are those of the model that the options follow."""

    def build(folder: Path) -> None:
        from dkt import ingest
        from dkt.answers import write_parquet
        from dkt.ingest import clean

        loaded = [ingest.Export.load(one.folder, one.name) for one in exports]
        answers, summary = clean.clean(loaded, options, set(known_items))
        write_parquet(answers, folder / "answers.parquet")
        (folder / "summary.json").write_text(json.dumps(summary.model_dump() | {"as_published": options.as_published}))

    # A file's name matters only where it says which quiz the file is of.
    files = [(one.digest, any(part["quiz"] for part in one.json("parts.json")) and one.name) for one in exports]
    settings = options.model_dump(mode="json") | {"skills": options.skills and _digest(options.skills)}
    cleaned = cached("clean", key(files, settings, options.kept, known_items, code_digest(__name__)), build)
    for note in cleaned.json("summary.json")["notes"]:
        get_run_logger().warning(note)
    return cleaned


def _decisions(options: ReadOptions) -> list[Any]:
    """What a model's readings settle about a file. For most exports that is nothing, and no file is parsed again."""
    open_to_choice = {"max_score", "full_marks", "copies", "from_start", "dates", "language"}
    readings = [reading for reading in options.kept.get("readings", []) if open_to_choice & reading.keys()]
    return [readings, options.kept.get("format"), options.kept.get("encoding")]


def _digest(path: Path) -> str:
    try:
        return file_digest(path)
    except (FileNotFoundError, IsADirectoryError, PermissionError) as error:
        raise BadInput(f"Cannot read {path}: {error.strerror}.") from error
