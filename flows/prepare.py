"""The start of every flow that trains: from sources to cleaned answers."""

from dataclasses import dataclass
from typing import TYPE_CHECKING, Any

from dkt.errors import checked
from dkt.ingest.options import ReadOptions
from tasks.cache import Output
from tasks.read import Reads, clean, download, read
from tasks.sources import find

if TYPE_CHECKING:
    from dkt.ingest.workspace import Map


@dataclass(frozen=True)
class Prepared:
    downloads: list[Output]
    reads: list[Reads]
    cleaned: Output


def read_options(
    columns: dict[str, str] | None, skills: str | None, format: str | None, reading: dict[str, Any] | None, **more: Any
) -> ReadOptions:
    named = {"columns": columns, "skills": skills, "format": format, **more}
    return checked(ReadOptions, (reading or {}) | {name: value for name, value in named.items() if value}, "option")


def listed(source: str | list[str]) -> list[str]:
    return [source] if isinstance(source, str) else source


def prepare(source: str | list[str], options: ReadOptions, map: "Map | None" = None) -> Prepared:
    places, downloads = find(listed(source), options, download)
    reads = read(places, options, map, downloads)
    return Prepared(downloads, [reads], clean(reads, options, map=map))
