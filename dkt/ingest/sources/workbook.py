"""The sheets of an Excel or OpenDocument workbook."""

import re
import zipfile
from collections.abc import Iterator
from functools import partial
from typing import Any

import pyarrow as pa

from dkt.errors import BadInput
from dkt.ingest import limits
from dkt.ingest.column import as_array, cell_text
from dkt.ingest.files import File, refusing_damage
from dkt.ingest.sources.sheet import Sheet, Source

LAST_CELL = re.compile(rb'<dimension ref="\w+:([A-Z]+)(\d+)"')


class Worksheet(Source):
    def __init__(self, name: str, title: str, cells: Any) -> None:
        self.name, self.title, self.cells, self.notes = f"{name}, sheet {title}", title, cells, []
        self.top = [
            [cell_text(cell) for cell in row] for _, row in zip(range(limits.HEADER_ROWS), self._rows(), strict=False)
        ]

    def sheets(self) -> Iterator[Sheet]:
        for index, row in enumerate(self.top):
            below = self.top[index + 1] if index + 1 < len(self.top) else []
            yield Sheet(self.name, row, partial(self._load, index + 1), partial(self._place, index + 1), below)

    def _rows(self) -> Iterator[list[Any]]:
        return self.cells.iter_rows()

    def _load(self, skipped: int, indexes: list[int]) -> list[pa.Array]:
        columns: list[list[Any]] = [[] for _ in indexes]
        for row in self._rows():
            for column, index in zip(columns, indexes, strict=True):
                column.append(row[index])
        return [as_array(column[skipped:]) for column in columns]

    def _place(self, skipped: int, row: int) -> str:
        return f"{self.name}, row {skipped + row + 1}"


def worksheets(file: File) -> Iterator[Worksheet]:
    """Those that are not empty."""
    import python_calamine

    _check_size(file)
    try:
        with file.path.open("rb") as stream:
            book = python_calamine.CalamineWorkbook.from_filelike(stream)
        for title in book.sheet_names:
            if (cells := book.get_sheet_by_name(title, load_merged_cells=False)).height:
                yield Worksheet(file.name, title, cells)
    except python_calamine.CalamineError:
        raise BadInput(f"{file.name} is damaged, needs a password or is no workbook. Save it again as CSV.") from None


def _check_size(file: File) -> None:
    """A sheet is held as a full grid, so one stray cell far from the table can take all the memory."""
    if not file.start().startswith(b"PK"):
        return
    with refusing_damage(file), zipfile.ZipFile(file.path) as archive:
        for name in archive.namelist():
            with archive.open(name) as member:
                last = LAST_CELL.search(member.read(4096))
            if last:
                width = sum((letter - 64) * 26**power for power, letter in enumerate(reversed(last[1])))
                if width * int(last[2]) > limits.SHEET_CELLS:
                    raise BadInput(
                        f"{file.name} has a sheet that reaches to {(last[1] + last[2]).decode()}, past the limit of "
                        f"{limits.SHEET_CELLS:,} cells. Clear the cells outside the table, or save it as CSV."
                    )
