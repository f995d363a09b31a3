"""The stages from an export to the cleaned answers."""

import json
import shutil
import time
from collections.abc import Callable, Sequence
from dataclasses import dataclass, replace
from pathlib import Path
from typing import Any

from prefect import get_run_logger

from dkt.errors import BadInput
from dkt.ingest.credentials import shown
from dkt.ingest.options import ReadOptions
from dkt.ingest.places import DatabaseUrl, Place
from dkt.ingest.remote.store import StoredFile
from tasks.cache import Output, cached, file_digest, key
from tasks.cache.code import code_digest
from tasks.runtime.home import forgotten, scratch
from tasks.runtime.stage import stage
from tasks.sources import fetch


@dataclass(frozen=True)
class Read(Output):
    name: str  # of the file or the database


@stage
def download(source: str) -> Output:
    return fetch(source)


@stage
def read(place: Place, options: ReadOptions, downloaded: Output | None = None) -> Read:
    """One export or database. Of a database or a store, only what was read is kept, and never the raw rows.

    `downloaded` is the stage that a file came from, which gives Prefect's graph its edge.
    """
    left_out = forgotten()

    def save(folder: Path) -> None:
        from dkt import ingest

        left_out.left_out_of(ingest.read(place, options)).save(folder)

    if isinstance(place, DatabaseUrl):
        return named(_by_result(save), place)
    revision = _revision(place)

    def build(folder: Path) -> None:
        save(folder)
        if _revision(place) != revision:
            raise OSError(f"{place.name} changed while it was being read.")

    settings = options.model_dump(mode="json", exclude={"skills", "min_answers", "as_published", "query"})
    read_key = key(revision, settings, _decisions(options), left_out.key, code_digest(__name__))
    return named(cached("read", read_key, build), place)


def _revision(file: Path | StoredFile) -> str:
    """A file on disk is known by its content, so it is not parsed again when renamed. One in a store is not fetched."""
    return _digest(file) if isinstance(file, Path) else key(shown(file.source), file.path, file.revision)


def _by_result(build: Callable[[Path], None]) -> Output:
    """Only reading a database shows whether it has changed. If it has not, the output is the one from last time."""
    started = time.perf_counter()
    with scratch() as folder:
        build(folder)
        content = key({file.name: file_digest(file) for file in folder.iterdir()})
        output = cached("read", content, lambda to: shutil.copytree(folder, to, dirs_exist_ok=True))
    return replace(output, seconds=time.perf_counter() - started)


def named(output: Output, place: Place) -> Read:
    return Read(output.folder, output.digest, output.seconds, output.cached, place.name)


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
