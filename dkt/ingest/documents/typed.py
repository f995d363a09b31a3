"""Tables whose columns have names and types: Parquet files, Arrow tables and DataFrames."""

from collections.abc import Callable, Iterable, Iterator
from concurrent.futures import ThreadPoolExecutor
from contextlib import contextmanager
from functools import partial
from typing import TYPE_CHECKING, Any
from uuid import UUID

import numpy as np
import pyarrow as pa
import pyarrow.parquet as pq

from dkt.answers import check_answers_version
from dkt.errors import BadInput
from dkt.ingest import limits
from dkt.ingest.column import as_array
from dkt.ingest.documents.sheet import Document, Sheet
from dkt.ingest.files import File
from dkt.ingest.findings import Findings
from dkt.threads import THREADS

if TYPE_CHECKING:
    import pandas as pd

FRAME = "The table"  # in place of a file's name


class Typed(Document):
    def __init__(
        self, name: str, header: list[str], column: Callable[[int], Any], top: Callable[[], Iterable], metadata: Any
    ) -> None:
        def load(indexes: list[int]) -> list[pa.Array | pa.ChunkedArray]:
            return [_plain(values) for values in self._each(column, indexes)]

        self.name, self.findings, self.written = name, Findings(), pa.table({}, metadata=metadata)
        self.sheets = [Sheet(name, header, load, self.place, top)]
        check_answers_version(self.written.schema, name)

    def place(self, row: int) -> str:
        return f"{self.name}, row {row + 1}"

    def _each(self, column: Callable[[int], Any], indexes: list[int]) -> Iterable:
        return map(column, indexes)


def _plain(values: pa.Array | pa.ChunkedArray) -> pa.Array | pa.ChunkedArray:
    if pa.types.is_dictionary(values.type):
        return _plain(values.cast(values.type.value_type))
    if values.type == pa.uuid():
        encoded = pa.chunked_array([values.cast(pa.binary(16))]).combine_chunks().dictionary_encode()
        return as_array([UUID(bytes=raw) for raw in encoded.dictionary.to_pylist()]).take(encoded.indices)
    if pa.types.is_floating(values.type) and values.type != pa.float64():
        return values.cast(pa.string()).cast(pa.float64())  # through text, so that 0.7 stays 0.7
    return values.cast(pa.string()) if pa.types.is_large_string(values.type) else values


class Parquet(Typed):
    def __init__(self, file: File, piece: range | None = None) -> None:
        """Of a `piece`, only these rows are loaded."""
        self.file = file
        with self._opened() as opened:
            self.schema, self.rows = opened.schema_arrow, piece or range(opened.metadata.num_rows)
        super().__init__(file.name, self.schema.names, self._column, self._top, self.schema.metadata)

    def pieces(self) -> list[Callable[[], Document]]:
        size = limits.PIECE_ROWS
        return [partial(Parquet, self.file, self.rows[at : at + size]) for at in self.rows[::size] or [0]]

    def place(self, row: int) -> str:
        return super().place(self.rows.start + row)

    def _each(self, column: Callable[[int], Any], indexes: list[int]) -> Iterable:
        with ThreadPoolExecutor(THREADS) as pool:
            return pool.map(column, indexes)

    def _column(self, index: int) -> pa.ChunkedArray:
        with self._opened() as opened:
            sizes = np.array([opened.metadata.row_group(at).num_rows for at in range(opened.num_row_groups)], int)
            groups = np.flatnonzero(sizes.cumsum() > self.rows.start).tolist()
            at, chunks = sizes.sum() - sizes[groups].sum(), []
            for batch in opened.iter_batches(row_groups=groups, columns=[self.schema.names[index]]):
                if at + len(batch) > self.rows.start:
                    chunks.append(batch[0][max(self.rows.start - at, 0) : self.rows.stop - at])
                if (at := at + len(batch)) >= self.rows.stop:
                    break
            values = pa.chunked_array(chunks, self.schema.types[index])
            values.validate(full=True)
            if len(values) != len(self.rows):
                raise ValueError
        return values

    def _top(self) -> list[Iterable]:
        with self._opened() as opened:
            return [row.values() for row in next(opened.iter_batches(limits.HEADER_ROWS), pa.table({})).to_pylist()]

    @contextmanager
    def _opened(self) -> Iterator[pq.ParquetFile]:
        try:
            with pq.ParquetFile(self.file.path, buffer_size=limits.MB, pre_buffer=False) as opened:
                yield opened
        except pa.ArrowException, OSError, ValueError, OverflowError:
            raise BadInput(f"{self.file.name} is a damaged or unfinished Parquet file. Export it again.") from None


def arrow(name: str, table: pa.Table) -> Typed:
    def top() -> Iterable:
        return zip(*(column.to_pylist() for column in table[: limits.HEADER_ROWS].columns), strict=True)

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
        except pa.ArrowException, OverflowError:  # cells of several types
            return as_array(cells.astype(object).where(cells.notna(), None).tolist())

    def top() -> Iterable:
        return table.head(limits.HEADER_ROWS).to_numpy(object, na_value=None)

    return Typed(FRAME, [str(name) for name in table.columns], column, top, table.attrs.get("metadata"))
