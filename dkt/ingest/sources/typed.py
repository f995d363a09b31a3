"""Tables whose columns have names and types: Parquet files, Arrow tables and DataFrames."""

from collections.abc import Callable, Iterable
from typing import TYPE_CHECKING, Any
from uuid import UUID

import pyarrow as pa
import pyarrow.parquet as pq

from dkt.answers import check_answers_version
from dkt.errors import BadInput
from dkt.ingest.column import as_array
from dkt.ingest.files import File
from dkt.ingest.findings import Findings
from dkt.ingest.limits import HEADER_ROWS
from dkt.ingest.sources.sheet import Sheet, Source

if TYPE_CHECKING:
    import pandas as pd

FRAME = "The table"  # in place of a file's name


class Typed(Source):
    def __init__(
        self, name: str, header: list[str], column: Callable[[int], Any], top: Callable[[], Iterable], metadata: Any
    ) -> None:
        def load(indexes: list[int]) -> list[pa.Array | pa.ChunkedArray]:
            return [_plain(column(index)) for index in indexes]

        self.name, self.findings, self.written = name, Findings(), pa.table({}, metadata=metadata)
        self.sheets = [Sheet(name, header, load, lambda row: f"{name}, row {row + 1}", top)]
        check_answers_version(self.written.schema, name)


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
    def undamaged(read: Callable[[pq.ParquetFile], Any]) -> Any:
        try:
            with pq.ParquetFile(file.path) as opened:
                return read(opened)
        except (pa.ArrowException, OSError, ValueError, OverflowError):
            raise BadInput(f"{file.name} is a damaged or unfinished Parquet file. Export it again.") from None

    def column(opened: pq.ParquetFile, index: int) -> pa.ChunkedArray:
        values = opened.read([header[index]]).column(0)
        values.validate(full=True)
        if len(values) != opened.metadata.num_rows:
            raise ValueError
        return values

    def top(opened: pq.ParquetFile) -> list[Iterable]:
        return [row.values() for row in next(opened.iter_batches(HEADER_ROWS), pa.table({})).to_pylist()]

    header, metadata = undamaged(lambda opened: (opened.schema_arrow.names, opened.schema_arrow.metadata))
    return Typed(file.name, header, lambda at: undamaged(lambda one: column(one, at)), lambda: undamaged(top), metadata)


def arrow(name: str, table: pa.Table) -> Typed:
    def top() -> Iterable:
        return zip(*(column.to_pylist() for column in table[:HEADER_ROWS].columns), strict=True)

    return Typed(name, table.column_names, table.column, top, table.schema.metadata)


def table_sheet(name: str, table: pa.Table) -> Sheet:
    return next(iter(arrow(name, table).sheets))


def frame(table: "pd.DataFrame | pa.Table") -> Typed:
    if isinstance(table, pa.Table):
        return arrow(FRAME, table)

    def column(index: int) -> pa.Array | pa.ChunkedArray:
        cells = table[table.columns[index]] if table.columns.is_unique else table.iloc[:, index]
        try:
            return pa.array(cells)
        except (pa.ArrowException, OverflowError):  # cells of several types
            return as_array(cells.astype(object).where(cells.notna(), None).tolist())

    def top() -> Iterable:
        return table.head(HEADER_ROWS).to_numpy(object, na_value=None)

    return Typed(FRAME, [str(name) for name in table.columns], column, top, table.attrs.get("metadata"))
