"""Tables whose columns have names and types: Parquet files, Arrow tables and DataFrames."""

from collections.abc import Callable
from typing import TYPE_CHECKING
from uuid import UUID

import pyarrow as pa
import pyarrow.parquet as pq

from dkt.errors import BadInput
from dkt.ingest.column import as_array
from dkt.ingest.files import File
from dkt.ingest.sources.sheet import Sheet, Source

if TYPE_CHECKING:
    import pandas as pd


class Typed(Source):
    def __init__(self, name: str, header: list[str], column: Callable[[int], pa.Array | pa.ChunkedArray]) -> None:
        self.name, self.notes = name, []
        self._sheet = Sheet(
            name,
            header,
            lambda indexes: [_plain(column(index)) for index in indexes],
            lambda row: f"{name}, row {row + 1}",
        )

    def sheets(self) -> list[Sheet]:
        return [self._sheet]


def _plain(values: pa.Array | pa.ChunkedArray) -> pa.Array | pa.ChunkedArray:
    if pa.types.is_dictionary(values.type):
        return _plain(values.cast(values.type.value_type))
    if values.type == pa.uuid():
        encoded = pa.chunked_array([values.cast(pa.binary(16))]).combine_chunks().dictionary_encode()
        return as_array([UUID(bytes=raw) for raw in encoded.dictionary.to_pylist()]).take(encoded.indices)
    if pa.types.is_floating(values.type) and values.type != pa.float64():
        return values.cast(pa.string()).cast(pa.float64())  # through text, so that 0.7 stays 0.7
    return values.cast(pa.string()) if pa.types.is_large_string(values.type) else values


def parquet(file: File) -> Typed:
    damaged = BadInput(f"{file.name} is a damaged or unfinished Parquet file. Export it again.")

    def column(index: int) -> pa.ChunkedArray:
        try:
            with pq.ParquetFile(file.path) as table:
                values = table.read([header[index]]).column(0)
                complete = len(values) == table.metadata.num_rows
            values.validate(full=True)
        except (pa.ArrowException, OSError):
            raise damaged from None
        if not complete:
            raise damaged
        return values

    try:
        header = pq.read_schema(file.path).names
    except (pa.ArrowException, OSError, UnicodeError):
        raise damaged from None
    return Typed(file.name, header, column)


def frame(table: "pd.DataFrame | pa.Table") -> Typed:
    if isinstance(table, pa.Table):
        return Typed("The table", table.column_names, table.column)

    def column(index: int) -> pa.Array | pa.ChunkedArray:
        cells = table[table.columns[index]] if table.columns.is_unique else table.iloc[:, index]
        try:
            return pa.array(cells)
        except (pa.ArrowException, OverflowError):  # cells of several types
            return as_array(cells.astype(object).where(cells.notna(), None).tolist())

    return Typed("The table", [str(name) for name in table.columns], column)
