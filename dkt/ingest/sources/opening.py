"""Telling a file's kind from its first bytes, never from its name."""

import tempfile
from collections.abc import Iterator
from pathlib import Path

from dkt.errors import BadInput
from dkt.ingest.files import File, Unpacker
from dkt.ingest.options import ReadOptions
from dkt.ingest.sources import typed
from dkt.ingest.sources.delimited import Delimited
from dkt.ingest.sources.records import Records, is_json
from dkt.ingest.sources.sheet import Source
from dkt.ingest.sources.text import as_utf8, blocks
from dkt.ingest.sources.workbook import worksheets


def open_files(path: Path, options: ReadOptions) -> Iterator[list[Source]]:
    """For each plain file at `path` or in it, its one source, or a workbook's several. Read each before the next."""
    try:
        path.open("rb").close()
    except OSError as error:
        raise BadInput(f"{path} cannot be read: {error.strerror}.") from None
    with tempfile.TemporaryDirectory(prefix="dkt-") as scratch:
        for file in Unpacker(File(path, path.name), Path(scratch)):
            yield _sources(file, options, Path(scratch))


def _sources(file: File, options: ReadOptions, scratch: Path) -> list[Source]:
    start = file.start()
    if start.startswith(b"PAR1"):
        return [typed.parquet(file)]
    if start.startswith((b"PK\x03\x04", b"\xd0\xcf\x11\xe0")):
        return list(worksheets(file))
    file, notes = as_utf8(file, options, scratch)
    top = next(blocks(file.path), b"")[:4096]
    if top.count(b"\0") > len(top) / 10:
        raise BadInput(
            f"{file.name} is not text, a workbook, Parquet, gzip or zip. If it is text, name its --encoding, "
            "such as utf-16-le."
        )
    return [Records(file, notes) if is_json(top) else Delimited(file, notes)]
