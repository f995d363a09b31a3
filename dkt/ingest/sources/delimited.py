"""Text in rows and columns, separated by commas, semicolons, tabs or bars.

Arrow parses it, and every row that it meets is either returned, blank, or an error. Python's reader gives no answers:
it shows the rows at the top, and says on which line a row starts.
"""

import csv
import io
from collections.abc import Iterator
from dataclasses import dataclass, replace
from functools import cached_property
from itertools import chain, islice
from typing import IO

import numpy as np
import pyarrow as pa
import pyarrow.csv as arrow_csv

from dkt.errors import BadInput
from dkt.ingest import limits
from dkt.ingest.files import File
from dkt.ingest.findings import Findings
from dkt.ingest.sources.sheet import Sheet, Source
from dkt.ingest.sources.text import blocks

DELIMITERS = ",;\t|"
END = "\x1a"  # DOS ends a file with it
csv.field_size_limit(max(csv.field_size_limit(), limits.LINE_BYTES))


class Delimited(Source):
    def __init__(self, file: File, findings: Findings) -> None:
        self.file, self.name, self.findings = file, file.name, findings
        self.lines, self.has_quotes, block = 0, False, b""
        for block in blocks(file):
            if len(block) - max(block.rfind(b"\n", 0, -1), block.rfind(b"\r", 0, -1)) > limits.LINE_BYTES:
                raise limits.line_too_long(file.name)
            self.lines += int(np.count_nonzero(np.frombuffer(block, np.uint8) == ord("\n")))
            self.has_quotes |= b'"' in block
        self.last_line = block.rstrip().rpartition(b"\n")[2]
        with self.open() as text:
            self.top = text.read(limits.LINE_BYTES)
        if not self.top.strip():
            raise BadInput(f"{self.name} is empty.")
        if not block.endswith((b"\n", b"\r")):
            self.lines += 1
            findings.inform(
                "cut", "A file does not end with a line break. If it was cut, its last answer may be wrong."
            )

    def open(self) -> IO[str]:
        return self.file.path.open(encoding="utf-8-sig", newline="")

    @cached_property
    def sheets(self) -> list[Sheet]:  # type: ignore[override]
        return [table.sheet() for table in self._tables]

    def unquoted(self, sheet: Sheet) -> Sheet:
        """The same table, for a program that writes tabs and never quotes: its cells may begin with a quote mark."""
        table = self._tables[self.sheets.index(sheet)]
        quotes = table.delimiter != "\t" or f'"{sheet.header[-1]}"' in self.top
        return sheet if quotes else replace(table, quoted=False).sheet()

    @cached_property
    def _tables(self) -> list["Table"]:
        tables = []
        for delimiter in filter(self.top.__contains__, DELIMITERS):
            reader = csv.reader(io.StringIO(self.top, newline=""), delimiter=delimiter)
            top = [(row, reader.line_num) for row in islice(filter(None, reader), 2 * limits.HEADER_ROWS)]
            for at, (row, line) in enumerate(top[: limits.HEADER_ROWS]):
                if len(row) > 1:
                    tables.append(Table(self, delimiter, row, line, [below for below, _ in top[at + 1 :]]))
        return sorted(tables, key=lambda table: (table.header_line, -len(table.header)))


@dataclass(frozen=True)
class Table:
    source: Delimited
    delimiter: str
    header: list[str]
    header_line: int  # its last
    top: list[list[str]]
    quoted: bool = True

    def sheet(self) -> Sheet:
        return Sheet(self.source.name, self.header, self.load, self.place, lambda: self.top)

    def place(self, row: int) -> str:
        return f"{self.source.name}, line {next(islice(self._lines(), row, None))}"

    def load(self, indexes: list[int]) -> list[pa.ChunkedArray]:
        if not self.top:
            return [pa.chunked_array([], pa.string()) for _ in indexes]
        names = [str(index) for index in range(len(self.header))]
        wanted, quoted = [names[index] for index in indexes], self.quoted and self.source.has_quotes
        try:
            with pa.OSFile(str(self.source.file.path)) as file:
                table = arrow_csv.read_csv(
                    file,
                    arrow_csv.ReadOptions(column_names=names, skip_rows=self.header_line, block_size=8 * limits.MB),
                    arrow_csv.ParseOptions(
                        delimiter=self.delimiter,
                        quote_char=quoted and '"',
                        newlines_in_values=quoted,
                        invalid_row_handler=lambda row: "skip" if self._is_blank(row.text) else "error",
                    ),
                    arrow_csv.ConvertOptions(include_columns=wanted, column_types=dict.fromkeys(wanted, pa.string())),
                )
        except pa.ArrowInvalid:
            sum(self._lines())  # names the line
            raise limits.line_too_long(self.source.name) from None
        spans_lines = self.source.lines != self.header_line + len(table) or self.source.last_line.count(b'"') % 2
        if quoted and spans_lines and self._has_row_in_quotes():
            sum(self._lines())
        return table.columns

    def _is_blank(self, text: str) -> bool:
        return not text.strip(f' \t"\xa0{END}{self.delimiter}')

    def _has_row_in_quotes(self) -> bool:
        """A quick look for a line that begins inside quotes and has as many separators as a row, or for an open end."""
        quotes, separators, separator = 0, len(self.header) - 1, self.delimiter.encode()
        for block in blocks(self.source.file):
            characters = np.frombuffer(block, np.uint8)
            ends = np.flatnonzero(characters == ord("\n" if self.source.lines > 1 else "\r"))
            starts, ends = np.r_[0, ends + 1], np.r_[ends, len(block)]
            long = np.flatnonzero(ends - starts >= separators)
            before = quotes + _count_before(characters == ord('"'), np.r_[starts[long], len(block)])
            inside, quotes = long[before[:-1] % 2 == 1], before[-1]
            if any(block.count(separator, starts[line], ends[line]) >= separators for line in inside):
                return True
        return bool(quotes % 2)

    def _lines(self) -> Iterator[int]:
        """The line on which each of Arrow's rows starts. Refuses a row that it cannot have read right."""
        with self.source.open() as text:
            lines = chain(islice(text, self.header_line, None), [END])
            reader = csv.reader(lines, delimiter=self.delimiter, quotechar='"' if self.quoted else None)
            while True:
                line = self.header_line + reader.line_num + 1
                try:
                    row = next(reader)
                except csv.Error:
                    row = [END, END]
                if row == [END]:
                    return
                spans_lines = self.header_line + reader.line_num > line
                if spans_lines and (row[-1].endswith(END) or any(map(self._holds_rows, row, range(len(row))))):
                    raise BadInput(
                        f"{self.source.name}, line {line}: a quote is not closed in its cell. Is it cut short?"
                    )
                if len(row) == len(self.header):
                    yield line
                elif not self._is_blank("".join(row)):
                    raise BadInput(
                        f"{self.source.name}, line {line}: {len(row)} cells, but the header has {len(self.header)}. "
                        "Is the file cut short, or is a separator inside a cell not in quotes?"
                    )

    def _holds_rows(self, cell: str, column: int) -> bool:
        """Whether a cell runs from a stray quote to another: the rest of a row, whole rows, and the start of one."""
        counts = [line.count(self.delimiter) for line in cell.splitlines() if line]
        separators = len(self.header) - 1
        return len(counts) > 1 and counts[0] == separators - column and sum(counts) == separators * (len(counts) - 1)


def _count_before(marks: np.ndarray, places: np.ndarray) -> np.ndarray:
    """`cumsum(marks)[places - 1]`, but 64 marks at a time."""
    words = np.frombuffer(np.packbits(marks, bitorder="little").tobytes() + bytes(8), "<u8", len(marks) // 64 + 1)
    word, bit = np.divmod(places, 64)
    return np.bitwise_count(words).cumsum(dtype=np.int64)[word] - np.bitwise_count(words[word] >> bit.astype(np.uint64))
