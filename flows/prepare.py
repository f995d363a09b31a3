"""The start of every flow that trains: from sources to cleaned answers."""

from dataclasses import dataclass
from typing import Any

from dkt.errors import checked
from dkt.ingest.options import ReadOptions
from dkt.ingest.places import check_query
from tasks.cache import Output
from tasks.read import Read, clean, download, read
from tasks.sources import fetched_file, is_download, some_places_in


@dataclass(frozen=True)
class Prepared:
    downloads: list[Output]
    reads: list[Read]
    cleaned: Output


def read_options(
    columns: dict[str, str] | None, skills: str | None, format: str | None, reading: dict[str, Any] | None, **more: Any
) -> ReadOptions:
    named = {"columns": columns, "skills": skills, "format": format, **more}
    return checked(ReadOptions, (reading or {}) | {name: value for name, value in named.items() if value}, "option")


def listed(source: str | list[str]) -> list[str]:
    return [source] if isinstance(source, str) else source


def prepare(source: str | list[str], options: ReadOptions) -> Prepared:
    check_query(listed(source), options)
    downloads, reads = [], []
    for one in listed(source):
        if is_download(one):
            downloads.append(downloaded := download(one))
            reads += [read(fetched_file(downloaded), options, downloaded)]
        else:
            reads += [read(place, options) for place in some_places_in(one, options)]
    return Prepared(downloads, reads, clean(reads, options))
