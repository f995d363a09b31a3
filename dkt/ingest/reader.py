"""Reading one file, database or frame: open it, find its format, infer a `Reading`, and apply that."""

import codecs
import re
from pathlib import Path
from typing import TYPE_CHECKING

import pyarrow as pa

from dkt.answers import LABELS, conventions, labels
from dkt.errors import BadInput
from dkt.ingest.apply import apply
from dkt.ingest.export import Export, Found, Part
from dkt.ingest.formats import FORMATS, answer_log, table
from dkt.ingest.options import ReadOptions
from dkt.ingest.places import DatabaseUrl, Place
from dkt.ingest.reading import infer
from dkt.ingest.remote import retried
from dkt.ingest.remote.database import Database, connected
from dkt.ingest.remote.store import StoredFile, fetched
from dkt.ingest.sources import open_files, typed
from dkt.ingest.sources.sheet import Source
from dkt.ingest.times import Times

if TYPE_CHECKING:
    import pandas as pd


def read(place: Place, options: ReadOptions) -> Export:
    """What it gives depends on the content and the options alone."""
    if isinstance(place, DatabaseUrl):
        return retried(lambda: _read_database(place, options))
    if isinstance(place, StoredFile):
        with fetched(place) as path:
            return _read_path(path, options)
    return _read_path(place, options)


def _read_database(place: DatabaseUrl, options: ReadOptions) -> Export:
    query = _query(options.query) if options.query else None
    with connected(place.source) as database:
        query = None if query and answer_log.is_apart_from(query, database) else query
        parts = _read_file([typed.arrow(place.name, database.select(query)) if query else database], options)
    if (
        query
        and not re.search(r"(?i)order\s+by", query)
        and not {"time", "order", "step"} & {*parts[0].rows.schema.names}
    ):
        raise BadInput("The query's rows come in no order. Select each answer's time, or add ORDER BY.")
    return Export(place.name, parts)


def _query(path: Path) -> str:
    try:
        encoding = "utf-16" if path.read_bytes().startswith(codecs.BOM_UTF16_LE) else "utf-8-sig"
        return path.read_text(encoding).strip() or ";"
    except UnicodeError:
        raise BadInput(f"The query {path} must be saved as UTF-8.") from None
    except OSError as error:
        raise BadInput(
            f"--query names a file that holds the statement, and it cannot be read: {error.strerror}."
        ) from None


def _read_path(path: Path, options: ReadOptions) -> Export:
    """A file, plain or packed."""
    parts = [part for sources in open_files(path, options) if sources for part in _read_file(sources, options)]
    if not parts:
        raise BadInput(f"{path.name} is empty.")
    return Export(path.name, parts)


def read_frame(frame: "pd.DataFrame | pa.Table", options: ReadOptions) -> Export:
    source = typed.frame(frame)
    return Export(source.name, _read_file([source], options))


def _read_file(sources: list[Source], options: ReadOptions) -> list[Part]:
    """A workbook may have sheets of notes and charts beside those with answers."""
    if options.format and options.format not in FORMATS:
        raise BadInput(f"{options.format} is not a format. The formats are {', '.join(FORMATS)}.")
    parts = [part for source in sources if (part := _read_source(source, options))]
    if not parts and options.format not in (None, table.NAME):
        raise BadInput(f"{sources[0].name} is not in the format {options.format}. Leave out --format to recognise it.")
    if not parts and isinstance(sources[0], Database):
        raise BadInput(
            f"{sources[0].name} has neither Moodle's tables nor dkt_answers. Pass --query FILE, with a SELECT "
            "statement that gives a row for each answer: the student, the item or skill, the result and the time."
        )
    if not parts:
        raise table.why_not(sources, options)
    if skipped := len(sources) - len(parts):
        parts[0].findings.inform("sheets", f"{skipped} of a workbook's {len(sources)} sheets had no table of answers.")
    return parts


def _read_source(source: Source, options: ReadOptions) -> Part | None:
    # The format that a model's exports were forced into is tried first.
    likeliest = sorted(FORMATS, key=lambda name: name != options.kept.get("format"))
    for name in [options.format] if options.format else likeliest:
        if found := FORMATS[name].read(source, options):
            return _part(name, found, source, options)
    return None


def _part(format: str, found: Found, source: Source, options: ReadOptions) -> Part:
    times = Times(found.columns["time"]) if "time" in found.columns else None
    reading = infer(format, found, times, options)
    part = apply(reading, found, times)
    part.findings += source.findings
    part.dropped["left out by --where"] = found.sheet.left_out * found.per_row
    if reading.from_start:
        part.findings.inform("times", "The times are no dates, so they only order and space each student's answers.")
    if reading.time_unit == "spreadsheet":
        part.findings.inform(
            "times", f"The numbers under {reading.columns['time']} were read as a spreadsheet's dates."
        )
    if (written := source.written) is not None:
        part.inherited = conventions(written)
        part.labels = {kind: labels(written, kind) | part.labels.get(kind, {}) for kind in LABELS}
    return part
