"""Where rows wait between the steps of reading and cleaning, and what runs those steps."""

import os
import uuid
from collections.abc import Callable, Iterable, Sequence
from dataclasses import dataclass, replace
from itertools import pairwise
from pathlib import Path
from typing import Any

import numpy as np
import pyarrow as pa
import pyarrow.compute as pc

from dkt.progress import with_progress
from dkt.sorting import sort_order
from dkt.threads import map_in_threads

# As Python's `map`, so the results keep their order.
Map = Callable[[Callable[[Any], Any], Iterable[Any]], Iterable[Any]]
COMPRESSED = pa.ipc.IpcWriteOptions(compression="lz4", use_threads=False)
ONE_THREAD = pa.ipc.IpcReadOptions(use_threads=False)  # more would double the time of a small file


@dataclass(frozen=True)
class Piece:
    """As many rows as fit in memory with ease. They are a table, or some bytes of a file in Arrow's stream format."""

    size: int
    stored: Path | pa.Table
    start: int = 0
    end: int = 0
    first_row: int = 0  # within its table, which is added to the column `row` on loading
    changes: tuple[Callable[[pa.Table], pa.Table], ...] = ()  # made on loading

    def read_bytes(self) -> bytes:
        with Path(self.stored).open("rb", buffering=0) as file:
            return os.pread(file.fileno(), self.end - self.start, self.start)

    def load(self) -> pa.Table:
        table = self.stored
        if isinstance(table, Path):
            table = pa.ipc.open_stream(self.read_bytes(), options=ONE_THREAD).read_all()
        if self.first_row:
            table = table.drop_columns("row").append_column("row", pc.add(table["row"], np.int32(self.first_row)))
        for change in self.changes:
            table = change(table)
        return table


@dataclass(frozen=True)
class Workspace:
    folder: Path | None = None  # which the workers of `map` must reach too. With none, all stays in memory.
    map: Map | None = None

    def run[T](
        self, label: str, function: Callable[[Any], T], items: Sequence[Any], here: Map = map_in_threads
    ) -> Iterable[T]:
        """Each item's result, in order."""
        if len(items) <= 1:
            return [function(item) for item in items]
        return with_progress((self.map or here)(function, items), label, len(items), "piece")

    @property
    def local(self) -> Workspace:
        """For use inside a function that `run` runs."""
        return replace(self, map=None)

    def keep(self, *tables: pa.Table) -> list[Piece]:
        """In one file."""
        if not self.folder:
            return [Piece(len(table), table) for table in tables]
        # A new name each time, as a worker that was given up may still be writing.
        path, pieces = self.folder / f"{uuid.uuid4().hex}.arrows", []
        with pa.OSFile(str(path), "wb") as file, pa.BufferedOutputStream(file, 2**16) as sink:
            for table in tables:
                start, options = sink.tell(), COMPRESSED if len(table) > 1000 else None
                with pa.ipc.new_stream(sink, table.schema, options=options) as stream:
                    stream.write_table(table)
                pieces.append(Piece(len(table), path, start, sink.tell()))
        return pieces

    def scatter(self, table: pa.Table, partition: np.ndarray, count: int) -> list[Piece]:
        """A piece for each partition. The rows keep their order."""
        table, ends = table.take(sort_order(partition)), np.bincount(partition, minlength=count).cumsum()
        return self.keep(*(table[start:end] for start, end in pairwise([0, *ends])))


IN_MEMORY = Workspace()


def load_all(pieces: Iterable[Piece]) -> pa.Table:
    return pa.concat_tables((piece.load() for piece in pieces), promote_options="default")


def added(one: Any, other: Any) -> Any:
    """Two dataclasses of one kind, added field by field."""
    return replace(one, **{name: value + getattr(other, name) for name, value in vars(one).items()})
