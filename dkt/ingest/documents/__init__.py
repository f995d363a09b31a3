"""The kinds of file, whatever wrote them. A file's kind is told from its first bytes, never from its name."""

import tempfile
from collections.abc import Generator
from pathlib import Path

from dkt.errors import BadInput
from dkt.ingest.documents import typed
from dkt.ingest.documents.delimited import Delimited
from dkt.ingest.documents.records import JsonRecords, is_json
from dkt.ingest.documents.sheet import Document
from dkt.ingest.documents.text import as_utf8
from dkt.ingest.documents.workbook import worksheets
from dkt.ingest.files import File, Unpacker
from dkt.ingest.options import ReadOptions


def open_files(path: Path, options: ReadOptions, folder: Path | None = None) -> Generator[list[Document]]:
    """For each plain file at `path` or in it, its one document, or a workbook's several. Read each before the next.

    What must be unpacked or decoded is written under `folder` for the while.
    """
    try:
        path.open("rb").close()
    except OSError as error:
        raise BadInput(f"{path} cannot be read: {error.strerror}.") from None
    with tempfile.TemporaryDirectory(prefix="dkt-", dir=folder) as scratch:
        for file in Unpacker(File(path, path.name), Path(scratch)):
            yield _documents(file, options, Path(scratch))


def _documents(file: File, options: ReadOptions, scratch: Path) -> list[Document]:
    if file.start().startswith(b"PAR1"):
        return [typed.Parquet(file)]
    if file.start().startswith((b"PK\x03\x04", b"\xd0\xcf\x11\xe0")):
        return list(worksheets(file))
    if file.start().startswith(b"SQLite format 3"):
        raise BadInput(f"{file.name} is a SQLite database. Name it as a source of its own, as in sqlite:///answers.db.")
    file, findings = as_utf8(file, options, scratch)
    if (top := file.start()).count(b"\0") > len(top) / 10:
        raise BadInput(
            f"{file.name} is not text, a workbook, Parquet, gzip or zip. If it is text, name its --encoding."
        )
    return [JsonRecords(file, findings) if is_json(top) else Delimited(file, findings)]
