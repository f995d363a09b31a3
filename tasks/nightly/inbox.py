"""What retraining reads, and what it remembers between runs."""

import time
from collections.abc import Sequence
from dataclasses import dataclass, field, replace
from pathlib import Path
from typing import TYPE_CHECKING, Any

from prefect import get_run_logger

from dkt.errors import BadInput
from dkt.files import exists
from dkt.ingest.credentials import shown
from dkt.ingest.options import ReadOptions
from dkt.ingest.places import DatabaseUrl, Place, check_query
from tasks.nightly.course_file import CourseFile
from tasks.read import Reads, download, read
from tasks.runtime.home import folder, forgotten
from tasks.sources import absolute, fetched_file, is_download, places_in
from tasks.store import registry

if TYPE_CHECKING:
    from dkt.ingest.workspace import Map


def or_inbox(sources: Sequence[str]) -> list[str]:
    return [absolute(source) for source in sources] or [str(folder("inbox"))]


def is_being_written(file: Place, settle_seconds: float) -> bool:
    modified = file.stat().st_mtime if isinstance(file, Path) else getattr(file, "modified", None)
    return modified is not None and abs(time.time() - modified) < settle_seconds


@dataclass
class Memory(CourseFile):
    """What the last finished retraining of a name saw."""

    FILE = "memory.json"
    decided: str | None = None  # the key of the data and settings that it decided on
    run_id: str | None = None  # of its challenger
    reading: str | None = None  # the reading options
    skills: str | None = None  # the skills file
    conventions: dict[str, Any] = field(default_factory=dict)  # of its challenger, in case the champion's are lost
    reads: dict[str, str] = field(default_factory=dict)  # the key of what was read of each file

    def following(self, options: ReadOptions) -> tuple[ReadOptions, list[str]]:
        """The options, with the reading of the model in use for what they leave unsaid; and that model's items."""
        if not (version := registry.in_use(self.name)):
            return options, []
        model = registry.description(self.name, version) or {"conventions": self.conventions, "vocabulary": {}}
        if model["conventions"].get("item_skills") and not options.skills and self.skills and exists(Path(self.skills)):
            options = options.model_copy(update={"skills": Path(self.skills)})  # which may have been added to since
        return options.following(model["conventions"]), model["vocabulary"].get("items", [])


@dataclass(frozen=True)
class Gathered:
    reads: Reads
    memory: Memory  # to save once these reads have been decided on
    reason: str | None = None  # why there is nothing to train on now


def gather(
    sources: Sequence[str], options: ReadOptions, memory: Memory, settle_seconds: float, map: "Map | None" = None
) -> Gathered:
    """Read a course's sources, by default the inbox. A file that is still being written counts as it was last time."""
    named_sources = or_inbox(sources)
    check_query(named_sources, options)
    downloads = {source: download(source) for source in named_sources if is_download(source)}
    places: list[tuple[str, Place]] = []  # each with the name that it is known by
    for source in named_sources:
        if source in downloads:
            places.append((shown(source), fetched_file(downloads[source])))
        elif found := places_in(source, options):
            places += [(_known_as(place), place) for place in found]
        # As when a share is not mounted. Going on would train a model without those answers.
        elif sources and any(f"{known}/".startswith(f"{_root(source)}/") for known in memory.reads):
            raise BadInput(
                f"{shown(source)} holds no finished export. The last retraining had some. Put them back, or leave this "
                "source out."
            )

    reading, as_before = options.model_dump_json() + "".join(forgotten().key), {}
    for known, place in places:
        if known == _known_as(place) and is_being_written(place, settle_seconds):  # a download is whole
            as_before[place] = memory.reads.get(known) if reading == memory.reading else None
    if as_before:
        get_run_logger().info("%d of the files may still be being written, and are left for next time.", len(as_before))
    reads = read([place for _, place in places], options, map, list(downloads.values()), as_before)

    finished = {known: one for (known, _), one in zip(places, reads.of_places, strict=True) if one}
    if None in reads.of_places and memory.reads.keys() - finished.keys():
        reason = "Left for next time: without the files still being written, part of the history is missing."
        return Gathered(reads, memory, reason)
    if not finished:
        empty = f"{', '.join(shown(source) for source in named_sources)} holds no finished export"
        return Gathered(reads, memory, f"Nothing new: {empty}. Put exports there, or name another folder.")
    if not memory.decided and not any(one.rows for one in finished.values()):
        return Gathered(reads, memory, "Nothing new: nobody has answered yet.")
    now = replace(memory, reading=reading, reads={known: one.key for known, one in finished.items()})
    return Gathered(reads, replace(now, skills=str(options.skills.resolve()) if options.skills else None))


def _root(source: str) -> str:
    return shown(source).rstrip("/")


def _known_as(one: Place) -> str:
    """A name that is the same each night, and holds no secret."""
    if isinstance(one, Path):
        return str(one)
    return one.name if isinstance(one, DatabaseUrl) else f"{_root(one.source)}/{one.path}"
