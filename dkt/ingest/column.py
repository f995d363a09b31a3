"""A column of cells that knows where each came from."""

from collections.abc import Callable, Sequence
from dataclasses import dataclass, replace
from typing import Any, TypeVar

import numpy as np
import pyarrow as pa
import pyarrow.compute as pc

from dkt.errors import BadInput

T = TypeVar("T")


class BadCell(Exception):
    """What is wrong with a cell's text. Its column adds the file and the line."""


@dataclass(frozen=True)
class Column:
    name: str
    values: pa.Array | pa.ChunkedArray
    place: Callable[[int], str]  # of a row, such as "log.csv, line 4". It may read the file again, so only for errors.

    def error(self, row: int, problem: str) -> BadInput:
        return BadInput(f"{self.place(row)}, column {self.name}: {problem}")

    def filter(self, keep: np.ndarray) -> "Column":
        values = self.values.filter(keep)
        return Column(self.name, values, lambda row: self.place(int(np.flatnonzero(keep)[row])))

    def holding(self, values: pa.Array | pa.ChunkedArray) -> "Column":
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
            raise self.error(0, f"values of the type {values.type} cannot be read.") from None

    def distinct(self) -> tuple[np.ndarray, pa.Array]:
        """A code for each row, and the text of each code."""
        values = self.values if pa.types.is_integer(self.values.type) else self.text()
        encoded = pc.dictionary_encode(values, null_encoding="encode")
        if isinstance(encoded, pa.ChunkedArray):
            encoded = encoded.combine_chunks()
        return encoded.indices.to_numpy(), encoded.dictionary.cast(pa.string())

    def parse(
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

    def each(self, parse: Callable[[str], Any], dtype: type) -> np.ndarray:
        codes, parsed = self.parse(parse)
        return np.array(parsed, dtype)[codes]


def quote(text: str) -> str:
    """A cell for a message. An address in the wrong column would name a student."""
    if "@" in text:
        return "an email address"
    return repr(text if len(text) <= 40 else f"{text[:40]}...")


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
    return pa.array([cell if type(cell) is str else cell_text(cell) for cell in cells], pa.string())
