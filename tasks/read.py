"""The stages from exports to the cleaned answers."""

import json
import time
from collections.abc import Mapping, Sequence
from itertools import islice
from pathlib import Path
from typing import TYPE_CHECKING, Any

from prefect import get_run_logger

from dkt.errors import BadInput
from dkt.ingest.credentials import shown
from dkt.ingest.options import ReadOptions
from dkt.ingest.places import DatabaseUrl, Place
from dkt.ingest.remote.store import StoredFile
from tasks.cache import Output, cached, file_digest, key
from tasks.cache.code import code_digest
from tasks.cache.exports import Read, StoredExports, content_key, load
from tasks.runtime.home import forgotten, scratch
from tasks.runtime.stage import stage
from tasks.sources import fetch

if TYPE_CHECKING:
    from dkt.ingest.reader import Reader
    from dkt.ingest.workspace import Map

# With no more new files than this, each has an output of its own, which is pruned when that file is no longer used.
FEW_FILES = 100
FILES_PER_OUTPUT = 500


class Reads:
    """What was read of each place. It is no dataclass, or Prefect would search all its files for futures."""

    def __init__(self, of_places: list[Read | None], seconds: float, cached: bool) -> None:
        self.of_places, self.seconds, self.cached = of_places, seconds, cached


@stage
def download(source: str) -> Output:
    return fetch(source)


@stage
def read(
    places: Sequence[Place],
    options: ReadOptions,
    map: "Map | None" = None,
    downloads: Sequence[Output] = (),
    as_before: Mapping[Place, str | None] = {},
) -> Reads:
    """All exports and databases, of which only new ones are parsed. What was read is kept, and never the raw rows.

    `downloads` are the stages that files came from, which give Prefect's graph its edges. A file in `as_before` is not
    opened, and counts as the read with that key if there still is one.
    """
    from dkt.ingest.reader import Reader
    from dkt.ingest.workspace import Workspace

    started, stored = time.perf_counter(), StoredExports()
    with scratch() as folder:
        reader = Reader(options, Workspace(folder, map), forgotten())
        settings = _settings(reader)
        files = [place for place in places if not isinstance(place, DatabaseUrl) and place not in as_before]
        keys: dict[Place, str] = {file: key(_revision(file), settings) for file in files}
        _read_files({keys[file]: file for file in files if keys[file] not in stored}, settings, reader, stored)
        for database in (place for place in places if isinstance(place, DatabaseUrl)):
            # Only reading one shows whether it has changed. If it has not, the output is the one from last time.
            export = reader.read(database)
            keys[database] = content_key(export)
            if keys[database] not in stored:
                stored.add({keys[database]: export})
    found = [stored.get(keys.get(place) or as_before[place], place.name) for place in places]
    return Reads(found, time.perf_counter() - started, cached=not stored.added)


def _read_files(new: dict[str, Any], settings: str, reader: "Reader", stored: StoredExports) -> None:
    """Stored as they come, so that a bad file or a kill loses little."""
    exports = zip(new, reader.read_all(list(new.values())), strict=True)
    while some := dict(islice(exports, 1 if len(new) <= FEW_FILES else FILES_PER_OUTPUT)):
        for read_key in some:
            if key(_revision(new[read_key]), settings) != read_key:
                raise OSError(f"{new[read_key].name} changed while it was being read.")
        stored.add(some)


def _revision(file: Path | StoredFile) -> str:
    """A file on disk is known by its content, so it is not parsed again when renamed. One in a store is not fetched."""
    return _digest(file) if isinstance(file, Path) else key(shown(file.source), file.path, file.revision)


def _settings(reader: "Reader") -> str:
    """All that a file's reading depends on, except the file."""
    options, kept = reader.options, reader.options.kept
    said = options.model_dump(mode="json", exclude={"skills", "min_answers", "as_published", "query"})
    # For most exports a model's readings settle nothing, and a new model has no file parsed again.
    open_to_choice = {"max_score", "full_marks", "copies", "from_start", "dates", "language"}
    readings = [reading for reading in kept.get("readings", []) if open_to_choice & reading.keys()]
    return key(said, readings, kept.get("format"), kept.get("encoding"), reader.forgotten.key, code_digest(__name__))


@stage
def clean(reads: Reads, options: ReadOptions, known_items: Sequence[str] = (), map: "Map | None" = None) -> Output:
    """`known_items` are those of the model that the options follow."""
    found = [one for one in reads.of_places if one]

    def build(folder: Path) -> None:
        from dkt.ingest.clean import clean_partitions
        from dkt.ingest.workspace import Workspace
        from dkt.partitions import write_partitions
        from dkt.progress import with_progress

        with scratch() as waiting:
            answers, summary = clean_partitions(load(found), options, set(known_items), Workspace(waiting, map))
            write_partitions(with_progress(answers, "Writing", len(answers)), folder / "answers.parquet")
        (folder / "summary.json").write_text(json.dumps(summary.model_dump() | {"as_published": options.as_published}))

    # Names matter only to quizzes, and a model's readings only to reading, so a new model seldom has all cleaned again.
    files = [(one.key, one.is_quiz and one.name) for one in found]
    known = known_items if any(one.has_quizzes for one in found) else []
    kept = {name: value for name, value in options.kept.items() if name != "readings"}
    settings = options.model_dump(mode="json") | {"skills": options.skills and _digest(options.skills)}
    cleaned = cached("clean", key(files, settings, kept, known, code_digest(__name__)), build)
    for note in cleaned.json("summary.json")["notes"]:
        get_run_logger().warning(note)
    return cleaned


def _digest(path: Path) -> str:
    try:
        return file_digest(path)
    except (FileNotFoundError, IsADirectoryError, PermissionError) as error:
        raise BadInput(f"Cannot read {path}: {error.strerror}.") from error
