"""Text in rows and columns, separated by commas, semicolons, tabs or bars."""

import csv
import io
from collections import deque
from collections.abc import Iterator
from contextlib import suppress
from dataclasses import dataclass
from functools import cached_property
from itertools import chain, islice
from typing import IO

import pyarrow as pa
import pyarrow.csv as arrow_csv

from dkt.errors import BadInput
from dkt.ingest import limits
from dkt.ingest.files import File
from dkt.ingest.sources.sheet import Sheet, Source
from dkt.ingest.sources.text import Survey, survey, wrong_encoding

DELIMITERS = ",;\t|"
csv.field_size_limit(max(csv.field_size_limit(), limits.LINE_BYTES))


class Delimited(Source):
    def __init__(self, file: File, notes: list[str]) -> None:
        self.file, self.name, self.notes = file, file.name, notes
        self.survey = survey(file)
        with self.open() as text:
            self.top = text.read(limits.LINE_BYTES)
        if not self.top.strip():
            raise BadInput(f"{self.name} is empty.")
        if not self.survey.ends_with_line_break:
            notes.append("A file does not end with a line break. If it was cut short, its last answer may be wrong.")

    def open(self) -> IO[str]:
        return self.file.path.open(encoding="utf-8-sig", errors="replace", newline="")

    def sheets(self) -> list[Sheet]:
        return self._sheets

    def unquoted(self, sheet: Sheet) -> Sheet:
        """The same table, for a program that writes tabs and never quotes: its cells may begin with a quote mark."""
        table = self._tables[self._sheets.index(sheet)]
        if table.delimiter != "\t" or f'"{sheet.header[-1]}"' in self.top:
            return sheet
        return Table(self.file, self.survey, "\t", table.header, table.header_line, table.first_row, False).sheet()

    @cached_property
    def _sheets(self) -> list[Sheet]:
        return [table.sheet() for table in self._tables]

    @cached_property
    def _tables(self) -> list["Table"]:
        tables = []
        for delimiter in filter(self.top.__contains__, DELIMITERS):
            reader = csv.reader(io.StringIO(self.top, newline=""), delimiter=delimiter)
            rows = [(row, reader.line_num) for row in islice(filter(None, reader), limits.HEADER_ROWS + 1)]
            for (row, line), (below, _) in zip(rows, [*rows[1:], ([], 0)], strict=False):
                if len(row) > 1:
                    tables.append(Table(self.file, self.survey, delimiter, row, line, below))
        return sorted(tables, key=lambda table: (table.header_line, -len(table.header)))


@dataclass(frozen=True)
class Table:
    """Arrow reads it, which is quick. Only to say where a fault lies is it read again, by Python."""

    file: File
    survey: Survey
    delimiter: str
    header: list[str]
    header_line: int
    first_row: list[str]
    quoted: bool = True

    def sheet(self) -> Sheet:
        return Sheet(self.file.name, self.header, self.load, self.place, self.first_row)

    def load(self, indexes: list[int]) -> list[pa.ChunkedArray]:
        if not self.first_row:
            return [pa.chunked_array([], pa.string()) for _ in indexes]
        with suppress(pa.ArrowInvalid):
            columns = self._parse(indexes, skip_blanks=False)
            if self._may_have_stray_quote(len(columns[0])):
                deque(self._rows(), maxlen=0)
            return columns
        damaged = [line for line, row in self._rows() if row and any("\ufffd" in row[index] for index in indexes)]
        try:
            return self._parse(indexes, skip_blanks=True)
        except pa.ArrowInvalid:
            place = f"{self.file.name}, line {damaged[0]}" if damaged else self.file.name
            raise wrong_encoding(place) if damaged else limits.line_too_long(place) from None

    def _may_have_stray_quote(self, rows: int) -> bool:
        """Arrow lets a quote that is never closed swallow the lines up to the next one, or to the end."""
        if not self.quoted or not self.survey.quotes:
            return False
        # Strays can come in pairs too. Looking for those is only worth its time in a file that a person could edit.
        spans_lines = self.survey.line_breaks > self.header_line + rows
        return self.survey.quotes % 2 == 1 or (spans_lines and self.file.path.stat().st_size < 20 * limits.MB)

    def place(self, row: int) -> str:
        line, _ = next(islice(self._rows(), row, None))
        return f"{self.file.name}, line {line}"

    def _parse(self, indexes: list[int], skip_blanks: bool) -> list[pa.ChunkedArray]:
        names = [str(index) for index in range(len(self.header))]
        wanted = [names[index] for index in indexes]
        with pa.OSFile(str(self.file.path)) as file:
            return arrow_csv.read_csv(
                file,
                arrow_csv.ReadOptions(column_names=names, skip_rows=self.header_line, block_size=2 * limits.LINE_BYTES),
                arrow_csv.ParseOptions(
                    delimiter=self.delimiter,
                    quote_char='"' if self.quoted else False,
                    newlines_in_values=self.survey.quotes > 0,
                    invalid_row_handler=(lambda row: "skip") if skip_blanks else None,
                ),
                arrow_csv.ConvertOptions(include_columns=wanted, column_types=dict.fromkeys(wanted, pa.string())),
            ).columns

    def _rows(self) -> Iterator[tuple[int, list[str]]]:
        """The rows that Arrow gives, each with the line that it starts on. Refuses those that it should not give."""
        with self.file.path.open(encoding="utf-8-sig", errors="replace", newline="") as text:
            # The blank line at the end makes a quote that is open there span lines, like any other stray one.
            lines = chain(islice(text, self.header_line, None), ["\n"])
            quoting = csv.QUOTE_MINIMAL if self.quoted else csv.QUOTE_NONE
            reader = csv.reader(lines, delimiter=self.delimiter, quoting=quoting, strict=True)  # type: ignore[arg-type]
            while True:
                line = self.header_line + reader.line_num + 1
                place = f"{self.file.name}, line {line}"
                try:
                    row = next(reader)
                except StopIteration:
                    return
                except csv.Error:
                    if self.header_line + reader.line_num > line:
                        raise BadInput(f"{place}: a quote is not closed in its cell. Is the file cut short?") from None
                    yield line, []  # words after a closing quote, which swallow nothing
                    continue
                if len(row) == len(self.header):
                    yield line, row
                elif "".join(row).strip(" \t\x1a\xa0"):
                    raise BadInput(
                        f"{place}: {len(row)} cells, but the header has {len(self.header)}. "
                        "Is the file cut short, or is a separator inside a cell not in quotes?"
                    )
