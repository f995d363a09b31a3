"""The start of every flow that trains: from sources to cleaned answers."""

from dataclasses import dataclass
from typing import TYPE_CHECKING

from dkt.ingest.options import ReadOptions
from flows.parameters import listed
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


def prepare(source: str | list[str], options: ReadOptions, map: "Map | None" = None) -> Prepared:
    places, downloads = find(listed(source), options, download)
    reads = read(places, options, map, downloads)
    return Prepared(downloads, [reads], clean(reads, options, map=map))
