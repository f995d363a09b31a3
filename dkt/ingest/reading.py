"""Reading one file or frame, in whichever format recognises it."""

from pathlib import Path
from typing import TYPE_CHECKING

import pyarrow as pa

from dkt.errors import BadInput
from dkt.ingest.export import Export, Part
from dkt.ingest.formats import FORMATS, table
from dkt.ingest.options import ReadOptions
from dkt.ingest.sources import typed
from dkt.ingest.sources.opening import open_files
from dkt.ingest.sources.sheet import Source

if TYPE_CHECKING:
    import pandas as pd


def read(path: Path, options: ReadOptions) -> Export:
    """Read a file, plain or packed. The result depends on its content and the options alone."""
    parts = [part for sources in open_files(path, options) if sources for part in _read_file(sources, options)]
    if not parts:
        raise BadInput(f"{path.name} is empty.")
    return Export(parts)


def read_frame(frame: "pd.DataFrame | pa.Table", options: ReadOptions) -> Export:
    return Export(_read_file([typed.frame(frame)], options))


def _read_file(sources: list[Source], options: ReadOptions) -> list[Part]:
    """A workbook may have sheets of notes and charts beside those with answers."""
    found = [_read_source(source, options) for source in sources]
    parts = [part for part in found if part]
    if not parts and FORMATS.get(options.format or table.NAME) is not table:
        raise BadInput(f"{sources[0].name} is not in the format {options.format}. Leave out --format to recognise it.")
    if not parts:
        raise table.why_not(sources, options)
    if skipped := len(found) - len(parts):
        parts[0].notes.append(f"{skipped} of a workbook's {len(found)} sheets had no table of answers.")
    return parts


def _read_source(source: Source, options: ReadOptions) -> Part | None:
    if options.format and options.format not in FORMATS:
        raise BadInput(f"{options.format} is not a format. The formats are {', '.join(FORMATS)}.")
    for reader in [FORMATS[options.format]] if options.format else FORMATS.values():
        if part := reader.read(source, options):
            part.notes += source.notes
            return part
    return None
