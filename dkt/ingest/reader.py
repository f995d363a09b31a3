"""Reading one file, database or frame: open it, find its format, infer a `Reading`, and apply that."""

import codecs
import re
import tempfile
from collections.abc import Callable, Iterator, Sequence
from contextlib import closing, suppress
from dataclasses import dataclass, replace
from functools import partial, reduce
from itertools import groupby
from pathlib import Path
from typing import TYPE_CHECKING

import pyarrow as pa

from dkt.answers import LABELS, conventions, labels
from dkt.errors import BadInput
from dkt.ingest import limits
from dkt.ingest.apply import apply, finished
from dkt.ingest.bundles import Bundle, bundles
from dkt.ingest.documents import open_files, typed
from dkt.ingest.documents.sheet import Document
from dkt.ingest.export import Export, Found, Part
from dkt.ingest.forgotten import Forgotten
from dkt.ingest.formats import FORMATS, ROW_BY_ROW, answer_log, table
from dkt.ingest.infer import Clues, infer
from dkt.ingest.options import ReadOptions
from dkt.ingest.places import DatabaseUrl, Place
from dkt.ingest.reading import Reading
from dkt.ingest.remote import retried
from dkt.ingest.remote.database import Database, connected
from dkt.ingest.remote.store import StoredFile, fetched
from dkt.ingest.workspace import IN_MEMORY, Workspace, added

if TYPE_CHECKING:
    import pandas as pd

NOBODY = Forgotten()
FILES_AT_ONCE = 100  # small ones, for one worker
Opener = Callable[[], Document]


def read(place: Place, options: ReadOptions) -> Export:
    """Into memory."""
    return Reader(options).read(place)


def read_frame(frame: "pd.DataFrame | pa.Table", options: ReadOptions) -> Export:
    return Export(typed.FRAME, Reader(options).parts([typed.frame(frame)]))


@dataclass(frozen=True)
class Reader:
    """What it gives depends on the content, the options and who is forgotten, and never on the workspace."""

    options: ReadOptions
    workspace: Workspace = IN_MEMORY
    forgotten: Forgotten = NOBODY

    def __post_init__(self) -> None:
        if self.options.format and self.options.format not in FORMATS:
            raise BadInput(f"{self.options.format} is not a format. The formats are {', '.join(FORMATS)}.")

    def read_all(self, places: Sequence[Place]) -> Iterator[Export]:
        """Workers share small files between them, and the pieces of a large one."""
        on_worker = replace(self, workspace=self.workspace.local)
        for are_small, run in groupby(places, _is_small):
            if not are_small:
                yield from map(self.read, run)
                continue
            files = [file.absolute() for file in run if isinstance(file, Path)]
            batches = [files[at : at + FILES_AT_ONCE] for at in range(0, len(files), FILES_AT_ONCE)]
            # Threads would not help, as a small file's time goes to Python.
            for exports in self.workspace.run("Reading files", on_worker._read_each, batches, here=map):
                yield from exports

    def _read_each(self, files: list[Path]) -> list[Export]:
        parts: dict[Path, Part] = {}
        for bundle in bundles(files):
            with suppress(BadInput):  # reading the file at fault on its own names it
                parts.update(zip(bundle.files, self._read_bundle(bundle), strict=False))
        return [Export(file.name, [parts[file]]) if file in parts else self.read(file) for file in files]

    def _read_bundle(self, bundle: Bundle) -> list[Part]:
        """None, unless its files are plain tables that all read alike."""
        with tempfile.NamedTemporaryFile(prefix="dkt-", dir=self.workspace.folder) as joined:
            (path := Path(joined.name)).write_bytes(bundle.text)
            with closing(open_files(path, self.options, self.workspace.folder)) as files:
                [document] = next(files)
                format, found, others = self._recognise(document)
                if found and format == table.NAME and not others and not document.findings:
                    whole = replace(self, workspace=IN_MEMORY)._read_pieces(format, found, [])
                    if bundle.reads_alike(whole, found, self.options):
                        return bundle.parted(finished(whole, found), self.workspace)
        return []

    def read(self, place: Place) -> Export:
        if isinstance(place, DatabaseUrl):
            return retried(lambda: self._read_database(place))
        if isinstance(place, StoredFile):
            with fetched(place, self.workspace.folder) as path:
                return self.read(path)
        # Closed at once, so that a refusal leaves no unpacked copy of students' answers behind.
        with closing(open_files(place.absolute(), self.options, self.workspace.folder)) as files:
            parts = [part for documents in files if documents for part in self.parts(documents)]
        if not parts:
            raise BadInput(f"{place.name} is empty.")
        return Export(place.name, parts)

    def _read_database(self, place: DatabaseUrl) -> Export:
        query = _query(self.options.query) if self.options.query else None
        with connected(place.source) as database:
            query = None if query and answer_log.is_apart_from(query, database) else query
            parts = self.parts([typed.arrow(place.name, database.select(query)) if query else database])
        if query and not re.search(r"(?i)order\s+by", query) and not {"time", "event", "step"} & {*parts[0].columns}:
            raise BadInput("The query's rows come in no order. Select each answer's time, or add ORDER BY.")
        return Export(place.name, parts)

    def parts(self, documents: list[Document]) -> list[Part]:
        """Of one file. A workbook may have sheets of notes and charts beside those with answers."""
        format, name = self.options.format, documents[0].name
        parts = [part for document in documents if (part := self._part(document))]
        if not parts and format not in (None, table.NAME):
            raise BadInput(f"{name} is not in the format {format}. Leave out --format to recognise it.")
        if not parts and isinstance(documents[0], Database):
            raise BadInput(
                f"{name} has neither Moodle's tables nor dkt_answers. Pass --query FILE, with a SELECT "
                "statement that gives a row for each answer: the student, the item or skill, the result and the time."
            )
        if not parts:
            raise table.why_not(documents, self.options)
        if skipped := len(documents) - len(parts):
            parts[0].findings.inform(
                "sheets", f"{skipped} of a workbook's {len(documents)} sheets had no table of answers."
            )
        return parts

    def _part(self, document: Document) -> Part | None:
        format, found, others = self._recognise(document)
        if not found:
            return None
        part = finished(self._read_pieces(format, found, others), found)
        part.findings += document.findings
        if (written := document.written) is not None:
            part.inherited = conventions(written)
            part.labels = {kind: labels(written, kind) | part.labels.get(kind, {}) for kind in LABELS}
        return replace(part, labels=self.forgotten.left_out_of_labels(part.labels))

    def _recognise(self, document: Document) -> tuple[str, Found | None, list[Opener]]:
        """The format, what it finds in the first piece, and the other pieces."""
        # The format that a model's exports were forced into is tried first.
        likeliest = sorted(FORMATS, key=lambda name: name != self.options.kept.get("format"))
        for format in [self.options.format] if self.options.format else likeliest:
            first, *others = document.pieces() if format in ROW_BY_ROW else [lambda: document]
            if found := FORMATS[format].read(first(), self.options):
                break
        return format, found, others

    def _read_pieces(self, format: str, first: Found, others: list[Opener]) -> Part:
        """The first piece nearly always shows how all are read. If the others show otherwise, all are read again."""
        reading = infer(format, first, Clues.of(first), self.options)
        part, clues = self._read_as(reading, first, others)
        if others and (decided := infer(format, first, reduce(added, clues, Clues.of(first)), self.options)) != reading:
            part, _ = self._read_as(decided, first, others)
        if isinstance(part, BadInput):
            raise part
        return part

    def _read_as(self, reading: Reading, first: Found, others: list[Opener]) -> tuple[Part | BadInput, list[Clues]]:
        """The whole table or its first fault, and the clues of the other pieces."""
        part, clues = self._apply(reading, first), []
        read_piece = partial(replace(self, workspace=self.workspace.local)._read_piece, reading)
        for more, its_clues in self.workspace.run("Reading", read_piece, others):
            clues.append(its_clues)
            if isinstance(part, Part):
                part = part.followed_by(more) if isinstance(more, Part) else more
        return part, clues

    def _read_piece(self, reading: Reading, piece: Opener) -> tuple[Part | BadInput, Clues]:
        found = FORMATS[reading.format].read(piece(), self.options)
        return self._apply(reading, found), Clues.of(found)

    def _apply(self, reading: Reading, found: Found) -> Part | BadInput:
        """A fault may be that of a reading which a later piece overturns."""
        try:
            return apply(reading, found, self.forgotten, self.workspace)
        except BadInput as fault:
            return fault.with_traceback(None)  # which would keep the piece in memory


def _is_small(place: Place) -> bool:
    return isinstance(place, Path) and place.is_file() and place.stat().st_size <= limits.PIECE_BYTES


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
