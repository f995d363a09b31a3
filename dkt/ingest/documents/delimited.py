"""Text in rows and columns, separated by commas, semicolons, tabs or bars.

Arrow parses it, and every row that it meets is either returned, blank, or an error. Python's reader gives no answers:
it shows the rows at the top, and says on which line a row starts.
"""

import csv
import io
import re
from collections.abc import Callable, Iterator
from dataclasses import dataclass, replace
from functools import cached_property, partial
from itertools import accumulate, chain, islice, starmap
from typing import IO

import numpy as np
import pyarrow as pa
import pyarrow.csv as arrow_csv

from dkt.errors import BadInput
from dkt.ingest import limits
from dkt.ingest.documents.sheet import Document, Sheet
from dkt.ingest.files import File
from dkt.ingest.findings import Findings

DELIMITERS = ",;\t|"
LINE = re.compile(r"[^\r\n]*(\r\n?|\n|$)")
END = "\x1a"  # DOS ends a file with it
csv.field_size_limit(max(csv.field_size_limit(), limits.LINE_BYTES))


class Delimited(Document):
    def __init__(self, file: File, findings: Findings, piece: range | None = None) -> None:
        """Of a `piece`, only the rows that begin at about these bytes are loaded."""
        self.file, self.name, self.findings, self.size = file, file.name, findings, file.path.stat().st_size
        self.piece = piece or range(self.size)
        with self.open() as text:
            self.top = text.read(limits.LINE_BYTES)
        if not self.top.strip():
            raise BadInput(f"{self.name} is empty.")
        if self.size > limits.LINE_BYTES and not re.search("[\r\n]", self.top):
            raise limits.line_too_long(self.name)
        if self.read(self.size - 1, self.size) not in b"\r\n":
            findings.inform(
                "cut", "A file does not end with a line break. If it was cut, its last answer may be wrong."
            )

    def pieces(self) -> list[Callable[[], Document]]:
        if self.size <= limits.PIECE_BYTES:
            return super().pieces()
        stretches = [range(start, start + limits.PIECE_BYTES) for start in range(0, self.size, limits.PIECE_BYTES)]
        return [partial(Delimited, self.file, Findings(), stretch) for stretch in stretches]

    def read(self, start: int, end: int) -> bytes:
        with self.file.path.open("rb") as file:
            file.seek(start)
            return file.read(max(end - start, 0))

    def open(self) -> IO[str]:
        return self.file.path.open(encoding="utf-8-sig", newline="")

    @cached_property
    def sheets(self) -> list[Sheet]:  # type: ignore[override]
        return [layout.sheet() for layout in self._layouts]

    def unquoted(self, sheet: Sheet) -> Sheet:
        """The same table, for a program that writes tabs and never quotes: its cells may begin with a quote mark."""
        layout = self._layouts[self.sheets.index(sheet)]
        quotes = layout.delimiter != "\t" or f'"{sheet.header[-1]}"' in self.top
        return sheet if quotes else replace(layout, quoted=False).sheet()

    def padded(self, sheet: Sheet, column: int, last: str) -> Sheet:
        """The same table, for a program that ends a row early where this column says `last`."""
        layout = self._layouts[self.sheets.index(sheet)]
        ending = layout.delimiter + last
        return replace(layout, padding=(ending, layout.delimiter * (len(sheet.header) - column - 1))).sheet()

    @cached_property
    def _layouts(self) -> list[Layout]:
        layouts = []
        for delimiter in filter(self.top.__contains__, DELIMITERS):
            reader = csv.reader((line[0] for line in LINE.finditer(self.top)), delimiter=delimiter)
            top = [(row, reader.line_num) for row in islice(filter(None, reader), 2 * limits.HEADER_ROWS)]
            for at, (row, line) in enumerate(top[: limits.HEADER_ROWS]):
                if len(row) > 1:
                    layouts.append(Layout(self, delimiter, row, line, [below for below, _ in top[at + 1 :]]))
        return sorted(layouts, key=lambda layout: (layout.header_line, -len(layout.header)))


@dataclass(frozen=True)
class Layout:
    """One way to take the text: with this separator, and this row as the header."""

    document: Delimited
    delimiter: str
    header: list[str]
    header_line: int  # its last
    top: list[list[str]]
    quoted: bool = True
    padding: tuple[str, str] | None = None  # how a short row ends, and what it lacks

    def sheet(self) -> Sheet:
        return Sheet(self.document.name, self.header, self.load, self.place, lambda: self.top)

    def place(self, row: int) -> str:
        return self._in_file(next(islice(self._lines(), row, None)))

    def load(self, indexes: list[int]) -> list[pa.ChunkedArray]:
        data = self._data()
        if not self.top or not data:
            return [pa.chunked_array([], pa.string()) for _ in indexes]
        names = [str(index) for index in range(len(self.header))]
        wanted, quoted = [names[index] for index in indexes], self.quoted and b'"' in data
        try:
            table = arrow_csv.read_csv(
                pa.py_buffer(data),
                arrow_csv.ReadOptions(column_names=names, skip_rows=self._skipped, block_size=limits.LINE_BYTES),
                arrow_csv.ParseOptions(
                    delimiter=self.delimiter,
                    quote_char=quoted and '"',
                    newlines_in_values=quoted,
                    invalid_row_handler=lambda row: "skip" if self._is_blank(row.text) else "error",
                ),
                arrow_csv.ConvertOptions(include_columns=wanted, column_types=dict.fromkeys(wanted, pa.string())),
            )
        except pa.ArrowInvalid:
            self._refuse_bad_rows()
            raise limits.line_too_long(self.document.name) from None
        if quoted and self._has_row_in_quotes(data, self._skipped + len(table)):
            self._refuse_bad_rows()
        return table.columns

    def _data(self) -> bytes:
        data = self.document.read(*self._stretch)
        if not self.padding:
            return data
        ending, lacking = map(str.encode, self.padding)
        return re.sub(re.escape(ending) + rb"(?=[\r\n]|\Z)", ending + lacking, data)

    @cached_property
    def _stretch(self) -> tuple[int, int]:
        return self._row_start(self.document.piece.start), self._row_start(self.document.piece.stop)

    @property
    def _skipped(self) -> int:
        return 0 if self.document.piece.start else self.header_line

    def _row_start(self, near: int) -> int:
        """The byte at which a row starts, soon after this one. A line may also start inside a quoted cell."""
        if not 0 < near < self.document.size:
            return min(near, self.document.size)
        ahead, separator = self.document.read(near, near + limits.LINE_BYTES), re.escape(self.delimiter.encode())
        # A lone quote after a letter ends its cell, and one before a cell's first letter begins it.
        letter, quoted = rb'[^"\r\n%s]' % separator, rb'(?:[^"]|"")*+"'
        closing = rb'%s"(?:"")*+(?!")|[\r\n%s]"(?:"")*+%s%s' % (letter, separator, letter, quoted)
        outside = self.quoted and b'"' in ahead and re.search(closing, ahead)
        rest = rb"[^\r\n%s]*+" % separator
        row = rb'%s(?:%s(?:"%s)?%s)*+' % (rest, separator, quoted, rest) if outside else rb"[^\r\n]*+"
        if end := re.compile(row + rb"(\r\n?|\n)").match(ahead, outside.end() if outside else 0):
            return near + end.end()
        return self._row_start(near + limits.LINE_BYTES // 2)

    def _is_blank(self, text: str) -> bool:
        return not text.strip(f' \t"\xa0{END}{self.delimiter}')

    def _has_row_in_quotes(self, data: bytes, rows: int) -> bool:
        """A quick look for a line that begins inside quotes and has as many separators as a row, or for an open end."""
        line_break, separators = b"\n" if b"\n" in data else b"\r", len(self.header) - 1
        blocks, last_line = list(_blocks(data, line_break)), data.rfind(line_break, 0, -1) + 1
        lines = accumulate(np.count_nonzero(block[:-1] == ord(line_break)) + 1 for block in blocks)
        if all(so_far <= rows for so_far in lines) and data.count(b'"', last_line) % 2 == 0:
            return False
        quotes = 0
        for block in blocks:
            breaks = np.r_[-1, np.flatnonzero(block[:-1] == ord(line_break)), len(block)]
            long = np.flatnonzero(np.diff(breaks) > separators)
            before = quotes + _count_before(block == ord('"'), np.r_[breaks[long] + 1, len(block)])
            for line in long[before[:-1] % 2 == 1]:
                if block[breaks[line] + 1 : breaks[line + 1]].tobytes().count(self.delimiter.encode()) >= separators:
                    return True
            quotes = before[-1]
        return bool(quotes % 2)

    def _refuse_bad_rows(self) -> None:
        for _ in self._lines():
            pass

    def _lines(self) -> Iterator[int]:
        """The line on which each of Arrow's rows starts. Refuses a row that it cannot have read right."""
        with io.TextIOWrapper(io.BytesIO(self._data()), "utf-8-sig", newline="") as text:
            lines = chain(islice(text, self._skipped, None), [END])
            reader = csv.reader(lines, delimiter=self.delimiter, quotechar='"' if self.quoted else None)
            while True:
                line = reader.line_num + 1
                try:
                    row = next(reader)
                except csv.Error:
                    row = [END, END]
                if row == [END]:
                    return
                spans_lines = reader.line_num > line
                if spans_lines and (row[-1].endswith(END) or any(starmap(self._holds_rows, enumerate(row)))):
                    raise BadInput(f"{self._in_file(line)}: a quote is not closed in its cell. Is it cut short?")
                if len(row) == len(self.header):
                    yield line
                elif not self._is_blank("".join(row)):
                    raise BadInput(
                        f"{self._in_file(line)}: {len(row)} cells, but the header has {len(self.header)}. "
                        "Is the file cut short, or is a separator inside a cell not in quotes?"
                    )

    def _in_file(self, line: int) -> str:
        """The place of one of `_lines`, which are counted below the header and within the piece."""
        start = self._stretch[0]
        before = (self.document.read(at, min(at + limits.MB, start)) for at in range(0, start, limits.MB))
        line_break = b"\n" if "\n" in self.document.top else b"\r"
        return f"{self.document.name}, line {sum(one.count(line_break) for one in before) + self._skipped + line}"

    def _holds_rows(self, column: int, cell: str) -> bool:
        """Whether a cell runs from a stray quote to another: the rest of a row, whole rows, and the start of one."""
        counts = [line.count(self.delimiter) for line in cell.splitlines() if line]
        separators = len(self.header) - 1
        return len(counts) > 1 and counts[0] == separators - column and sum(counts) == separators * (len(counts) - 1)


def _blocks(data: bytes, line_break: bytes) -> Iterator[np.ndarray]:
    """Whole lines, few enough to stay in the processor's cache."""
    start = 0
    while start < len(data):
        end = data.find(line_break, start + limits.MB) + 1 or len(data)
        yield np.frombuffer(data, np.uint8, end - start, start)
        start = end


def _count_before(marks: np.ndarray, places: np.ndarray) -> np.ndarray:
    """`cumsum(marks)[places - 1]`, but 64 marks at a time."""
    words = np.frombuffer(np.packbits(marks, bitorder="little").tobytes() + bytes(8), "<u8", len(marks) // 64 + 1)
    word, bit = places >> 6, places & 63
    return np.bitwise_count(words).cumsum(dtype=np.int64)[word] - np.bitwise_count(words[word] >> bit.astype(np.uint64))
