"""The sheets of an Excel or OpenDocument workbook."""

import re
import zipfile
from collections.abc import Iterator
from functools import partial
from itertools import islice
from typing import Any

import pyarrow as pa

from dkt.errors import BadInput
from dkt.ingest import limits
from dkt.ingest.column import as_array, cell_text
from dkt.ingest.documents.sheet import Document, Sheet
from dkt.ingest.files import File, refusing_damage
from dkt.ingest.findings import Findings

DECLARED = re.compile(rb'dimension ref="\w+:([A-Z]+)(\d+)"')
FILLED = re.compile(rb'c r="([A-Z]+)(\d+)"[^>]*(?<!/)>')
# OpenDocument writes a stretch of empty rows or cells once. Only a stretch with something after it takes memory.
SKIPPED = re.compile(
    rb'(rows|columns)-repeated="(\d+)"[^>]*(?:/>|>(?:<[^>]*/>)*</[^>]*><[^>]*row[^>]*>(?:<[^>]*/>)*)<[^>]*value-type'
)


class Worksheet(Document):
    def __init__(self, name: str, title: str, cells: Any) -> None:
        self.name, self.cells, self.findings = f"{name}, sheet {title}", cells, Findings()
        top = [[cell_text(cell) for cell in row] for row in islice(cells.iter_rows(), 2 * limits.HEADER_ROWS)]
        self.sheets = [
            Sheet(self.name, row, partial(self._load, at), partial(self._place, at), top[at:].copy)
            for at, row in enumerate(top[: limits.HEADER_ROWS], 1)
        ]

    def _load(self, skipped: int, indexes: list[int]) -> list[pa.Array]:
        columns: list[list[Any]] = [[] for _ in indexes]
        for row in islice(self.cells.iter_rows(), skipped, None):
            for column, index in zip(columns, indexes, strict=True):
                column.append(row[index])
        return list(map(as_array, columns))

    def _place(self, skipped: int, row: int) -> str:
        return f"{self.name}, row {skipped + row + 1}"


def worksheets(file: File) -> Iterator[Worksheet]:
    """Those that are not empty."""
    import python_calamine

    if file.start().startswith(b"PK"):
        _refuse_far_cells(file)
    try:
        with file.path.open("rb") as stream:
            book = python_calamine.CalamineWorkbook.from_filelike(stream)
        for title in book.sheet_names:
            if (cells := book.get_sheet_by_name(title, load_merged_cells=False)).height:
                yield Worksheet(file.name, title, cells)
    except python_calamine.CalamineError:
        raise BadInput(f"{file.name} is damaged, needs a password or is no workbook. Save it again as CSV.") from None


def _refuse_far_cells(file: File) -> None:
    """A sheet is held as a full grid, so one stray cell far from the table can take all the memory."""
    with refusing_damage(file), zipfile.ZipFile(file.path) as archive:
        for member in archive.infolist():
            room = min(limits.EMPTY_CELLS + member.file_size // 10, limits.SHEET_CELLS)  # a cell takes over ten bytes
            with archive.open(member) as stream:
                markup = stream.read(4096)
                declared = DECLARED.findall(markup)
                if member.file_size > 20 * limits.MB and declared and _area(declared)[0] <= room:
                    continue  # a large sheet is taken at its word, which spares reading it twice
                markup += stream.read()
            cells, corner = _area(FILLED.findall(markup))
            if skipped := SKIPPED.findall(markup):
                rows, columns = (
                    max([1, *(int(n) for way, n in skipped if way == one)]) for one in (b"rows", b"columns")
                )
                cells, corner = rows * max(columns, 10), f"{rows:,} rows and {columns:,} columns past the table"
            if cells > room:
                raise BadInput(
                    f"{file.name} has a sheet that reaches to {corner}, which is too large or mostly empty. "
                    "Clear any stray cell outside the table, or save it as CSV."
                )


def _area(cells: list[tuple[bytes, bytes]]) -> tuple[int, str]:
    """The size of the grid that holds these cells, and its last cell."""
    letters = max({column for column, _ in cells}, key=lambda column: (len(column), column), default=b"")
    rows = max((int(row) for _, row in cells), default=0)
    columns = sum((letter - 64) * 26**power for power, letter in enumerate(reversed(letters)))
    return columns * rows, f"{letters.decode()}{rows}"
