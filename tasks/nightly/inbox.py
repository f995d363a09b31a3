"""What retraining reads, and what it remembers between runs."""

import time
from collections.abc import Sequence
from dataclasses import dataclass, field, replace
from pathlib import Path
from typing import Any

from prefect import get_run_logger

from dkt.errors import BadInput
from dkt.ingest.credentials import shown
from dkt.ingest.options import ReadOptions
from dkt.ingest.places import DatabaseUrl, Place, check_query
from tasks.cache import intact
from tasks.nightly.course_file import CourseFile
from tasks.read import Read, download, named, read
from tasks.runtime.home import folder, forgotten
from tasks.sources import absolute, fetched_file, is_download, places_in
from tasks.store import registry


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
    reads: dict[str, str] = field(default_factory=dict)  # each file's output of the read stage

    def last_read(self, file: Place, reading: str) -> Read | None:
        """What the file held last time, if it was read with these options and that has not been pruned."""
        known = _known_as(file) in self.reads and reading == self.reading
        output = intact(folder("stages", "read") / self.reads[_known_as(file)]) if known else None
        return named(output, file) if output else None

    def following(self, options: ReadOptions) -> tuple[ReadOptions, list[str]]:
        """The options, with the reading of the model in use for what they leave unsaid; and that model's items."""
        if not (version := registry.in_use(self.name)):
            return options, []
        model = registry.description(self.name, version) or {"conventions": self.conventions, "vocabulary": {}}
        if (
            model["conventions"].get("item_skills")
            and not options.skills
            and self.skills
            and Path(self.skills).exists()
        ):
            options = options.model_copy(update={"skills": Path(self.skills)})  # which may have been added to since
        return options.following(model["conventions"]), model["vocabulary"].get("items", [])


@dataclass(frozen=True)
class Gathered:
    reads: list[Read]
    memory: Memory  # to save once these reads have been decided on
    reason: str | None = None  # why there is nothing to train on now


def gather(sources: Sequence[str], options: ReadOptions, memory: Memory, settle_seconds: float) -> Gathered:
    """Read a course's sources, by default the inbox. A file that is still being written counts as it was last time."""
    named_sources = or_inbox(sources)
    check_query(named_sources, options)
    reading = options.model_dump_json() + "".join(forgotten().key)
    reads: list[tuple[str, Read | None]] = []
    for source in named_sources:
        found = _reads(source, options, memory, reading, settle_seconds)
        # As when a share is not mounted. Going on would train a model without those answers.
        if not found and sources and any(f"{known}/".startswith(f"{_root(source)}/") for known in memory.reads):
            raise BadInput(
                f"{shown(source)} holds no finished export. The last retraining had some. Put them back, or leave this "
                "source out."
            )
        reads += found.items()
    finished = [(known, output) for known, output in reads if output]
    if len(finished) < len(reads) and memory.reads.keys() - dict(finished).keys():
        reason = "Left for next time: without the files still being written, part of the history is missing."
        return Gathered([], memory, reason)
    if not finished:
        empty = f"{', '.join(map(shown, named_sources))} holds no finished export"
        return Gathered([], memory, f"Nothing new: {empty}. Put exports there, or name another folder.")
    if not memory.decided and not any(_has_rows(output) for _, output in finished):
        return Gathered([], memory, "Nothing new: nobody has answered yet.")
    now = replace(memory, reading=reading, reads={known: output.folder.name for known, output in finished})
    now = replace(now, skills=str(options.skills.resolve()) if options.skills else None)
    return Gathered([output for _, output in finished], now)


def _reads(source: str, options: ReadOptions, memory: Memory, reading: str, settle: float) -> dict[str, Read | None]:
    if is_download(source):
        downloaded = download(source)
        return {shown(source): read(fetched_file(downloaded), options, downloaded)}
    reads = {}
    for one in places_in(source, options):
        if waits := is_being_written(one, settle):
            get_run_logger().info("%s may still be being written, so it is left for next time.", one.name)
        reads[_known_as(one)] = memory.last_read(one, reading) if waits else read(one, options)
    return reads


def _root(source: str) -> str:
    return shown(source).rstrip("/")


def _known_as(one: Place) -> str:
    """A name that is the same each night, and holds no secret."""
    if isinstance(one, Path):
        return str(one)
    return one.name if isinstance(one, DatabaseUrl) else f"{_root(one.source)}/{one.path}"


def _has_rows(output: Read) -> bool:
    from dkt.ingest import Export

    return any(len(part.rows) for part in Export.load(output.folder, output.name).parts)
