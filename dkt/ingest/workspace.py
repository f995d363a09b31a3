"""Where rows wait between the steps of reading and cleaning, and what runs those steps."""

import uuid
from collections.abc import Callable, Iterable, Iterator, Sequence
from concurrent.futures import ThreadPoolExecutor
from dataclasses import dataclass, replace
from pathlib import Path
from typing import Any, TypeVar

import numpy as np
import pyarrow as pa

from dkt.progress import with_progress
from dkt.sorting import sort_order

T = TypeVar("T")
# As Python's `map`, so the results keep their order.
Map = Callable[[Callable[[Any], Any], Iterable[Any]], Iterable[Any]]
ONE_THREAD = pa.ipc.IpcReadOptions(use_threads=False)  # more would double the time of a small file
THREADS = 2  # each holds a piece in memory


def in_threads(function: Callable[[Any], T], items: Iterable[Any]) -> Iterator[T]:
    with ThreadPoolExecutor(THREADS) as threads:
        yield from threads.map(function, items)


@dataclass(frozen=True)
class Piece:
    """As many rows as fit in memory with ease."""

    size: int
    stored: Path | pa.Table
    changes: tuple[Callable[[pa.Table], pa.Table], ...] = ()  # made on loading

    def load(self) -> pa.Table:
        table = self.stored
        if isinstance(table, Path):
            with pa.OSFile(str(table)) as file:
                table = pa.ipc.open_file(file, options=ONE_THREAD).read_all()
        for change in self.changes:
            table = change(table)
        return table


@dataclass(frozen=True)
class Workspace:
    folder: Path | None = None  # which the workers of `map` must reach too. With none, all stays in memory.
    map: Map | None = None

    def run(
        self, label: str, function: Callable[[Any], T], items: Sequence[Any], here: Map = in_threads
    ) -> Iterable[T]:
        """Each item's result, in order."""
        if len(items) <= 1:
            return [function(item) for item in items]
        return with_progress((self.map or here)(function, items), label, len(items), "piece")

    @property
    def local(self) -> "Workspace":
        """For use inside a function that `run` runs."""
        return replace(self, map=None)

    def keep(self, table: pa.Table) -> Piece:
        return Piece(len(table), self._write(table.schema, [table]) if self.folder else table)

    def scatter(self, table: pa.Table, partition: np.ndarray, count: int) -> Path:
        """A file with a batch of rows for each partition, for `collect`. The rows keep their order."""
        rows = pa.concat_batches(table.take(sort_order(partition)).to_batches())
        ends = np.bincount(partition, minlength=count).cumsum()
        return self._write(table.schema, [rows[start:end] for start, end in zip([0, *ends], ends, strict=False)])

    def _write(self, schema: pa.Schema, batches: list[pa.Table] | list[pa.RecordBatch]) -> Path:
        assert self.folder
        path = self.folder / f"{uuid.uuid4().hex}.arrow"  # a worker that was given up may still be writing its own
        options = pa.ipc.IpcWriteOptions(compression="lz4", unify_dictionaries=True, use_threads=False)
        with pa.OSFile(str(path), "wb") as sink, pa.ipc.new_file(sink, schema, options=options) as file:
            for batch in batches:
                file.write(batch)
        return path


IN_MEMORY = Workspace()


def collect(scattered: list[Path], partition: int) -> pa.Table:
    tables = []
    for path in scattered:
        with pa.OSFile(str(path)) as file:
            tables.append(pa.table(pa.ipc.open_file(file, options=ONE_THREAD).get_batch(partition)))
    return pa.concat_tables(tables, promote_options="default")


def added(one: Any, other: Any) -> Any:
    """Two dataclasses of one kind, added field by field."""
    return replace(one, **{name: value + getattr(other, name) for name, value in vars(one).items()})
