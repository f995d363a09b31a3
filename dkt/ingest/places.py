"""From a source as the user names it to the places that are read: files on disk or in a store, or a database."""

import os
from collections.abc import Iterable, Sequence
from dataclasses import dataclass
from pathlib import Path

from dkt.errors import BadInput
from dkt.ingest.credentials import shown
from dkt.ingest.files import export_files
from dkt.ingest.options import ReadOptions
from dkt.ingest.remote import DATABASES, scheme
from dkt.ingest.remote.store import StoredFile, stored_files


@dataclass(frozen=True)
class DatabaseUrl:
    source: str

    @property
    def name(self) -> str:
        return shown(self.source)


Place = Path | StoredFile | DatabaseUrl


def places(source: str, without: Iterable[Path | None] = ()) -> Sequence[Place]:
    """`without` are files and folders that may be kept among the exports, such as the skills file."""
    if scheme(source) in DATABASES:
        return [DatabaseUrl(source)]
    if scheme(source):
        return stored_files(source)
    others = tuple(f"{path.resolve()}{os.sep}" for path in without if path)  # as text, which is quicker on many files
    files = export_files(Path(source).expanduser())
    return [file for file in files if not f"{os.path.realpath(file)}{os.sep}".startswith(others)]


def check_query(sources: Iterable[str], options: ReadOptions) -> None:
    if options.query and not any(scheme(source) in DATABASES for source in sources):
        raise BadInput("--query needs a database among the sources, such as postgresql://USER@HOST/DATABASE.")
