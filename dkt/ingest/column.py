"""A column of cells that knows where each came from."""

from collections.abc import Callable, Sequence
from contextlib import suppress
from dataclasses import dataclass, replace
from typing import Any

import numpy as np
import pyarrow as pa
import pyarrow.compute as pc

from dkt.errors import BadInput


class BadCell(Exception):
    """What is wrong with a cell, with `{}` in the cell's place. Its column adds the file, the line and the cell."""


@dataclass(frozen=True)
class Column:
    name: str
    values: pa.Array | pa.ChunkedArray
    place: Callable[[int], str]  # of a row, such as "log.csv, line 4". It may read the file again, so only for errors.
    rows: np.ndarray  # each cell's row in its sheet

    def error(self, index: int, problem: str) -> BadInput:
        """A cell in the wrong column may be a student's id, so the message for logs leaves it out."""
        at, text = f"{self.place(int(self.rows[index]))}, column {self.name}: ", cell_text(self.values[index].as_py())
        shown = "an email address" if "@" in text else repr(text if len(text) <= 40 else f"{text[:40]}...")
        return BadInput(at + problem.replace("{}", shown), at + problem.replace("{}", "a value (dkt inspect shows it)"))

    def filter(self, keep: np.ndarray) -> Column:
        return replace(self, values=self.values.filter(keep), rows=self.rows[keep])

    def holding(self, values: pa.Array | pa.ChunkedArray) -> Column:
        return replace(self, values=values)

    def text(self) -> pa.Array | pa.ChunkedArray:
        """The cells as text, whatever type a table stored them in."""
        values = self.values
        try:
            if pa.types.is_list(values.type) or pa.types.is_large_list(values.type):
                return pc.binary_join(values.cast(pa.list_(pa.string())), "~~")
            if values.type == pa.float64():
                # pandas stores whole numbers with gaps as floats, and Arrow would write long ones as 1e+11.
                whole = pc.and_(pc.equal(values, pc.floor(values)), pc.less(pc.abs(values), 2.0**53))
                digits = pc.if_else(whole, values, None).cast(pa.int64()).cast(pa.string())
                return pc.coalesce(digits, pc.if_else(pc.is_nan(values), None, values).cast(pa.string()))
            return values if values.type == pa.string() else values.cast(pa.string())
        except pa.ArrowException:
            raise BadInput(f"The column {self.name} has values of the type {values.type}, which is no cell.") from None

    def distinct(self) -> tuple[np.ndarray, pa.Array]:
        """A code for each row, and the text of each code."""
        values = self.values if pa.types.is_integer(self.values.type) else self.text()
        encoded = pc.dictionary_encode(values, null_encoding="encode")
        if isinstance(encoded, pa.ChunkedArray):
            encoded = encoded.combine_chunks()
        return encoded.indices.to_numpy(), encoded.dictionary.cast(pa.string())

    def parse[T](
        self, parse: Callable[[str], T], distinct: tuple[np.ndarray, pa.Array] | None = None
    ) -> tuple[np.ndarray, list[T]]:
        """A code for each row, and what `parse` makes of each code. Logs repeat themselves, so this is quick."""
        codes, texts = distinct or self.distinct()
        parsed = []
        try:
            for text in texts.to_pylist():
                parsed.append(parse(text.strip() if text else ""))
        except BadCell as problem:
            raise self.error(int(np.argmax(codes == len(parsed))), str(problem)) from None
        return codes, parsed

    def each(self, parse: Callable[[str], Any], dtype: Any) -> np.ndarray:
        codes, parsed = self.parse(parse)
        return np.array(parsed, dtype)[codes]


def joined(separator: str, *columns: Column) -> Column:
    texts = [pc.utf8_trim_whitespace(column.text().fill_null("")) for column in columns]
    return columns[0].holding(pc.binary_join_element_wise(*texts, separator))


def cell_text(cell: Any) -> str:
    """A value from a workbook, from JSON or from Python, as a text file would hold it."""
    if isinstance(cell, str):
        return cell
    if isinstance(cell, float) and cell.is_integer() and abs(cell) < 2**53:
        return str(int(cell))
    if isinstance(cell, list | tuple | np.ndarray):
        return "~~".join(map(cell_text, cell))
    return "" if cell is None or cell != cell else str(cell)


def as_array(cells: Sequence[Any]) -> pa.Array:
    with suppress(pa.ArrowTypeError):
        return pa.array(cells, pa.string())
    return pa.array([cell if type(cell) is str else cell_text(cell) for cell in cells], pa.string())
