"""Answers in partitions of whole students, so that no step needs more than one partition in memory.

On disk they are one Parquet file with a row group for each partition. Small data is a single partition.
"""

import hashlib
import json
from collections.abc import Callable, Iterable, Iterator
from contextlib import ExitStack
from dataclasses import dataclass
from functools import partial
from pathlib import Path

import numpy as np
import pyarrow as pa
import pyarrow.parquet as pq

from dkt.answers import check_answers_version, codes, read_parquet, with_version
from dkt.files import atomic_write

PARTITION_ROWS = 1_000_000
# In a file's metadata: the rows of each partition. A copy may keep this, and yet have row groups that cut students.
SIZES = b"dkt.partition_rows"


def partition_count(rows: int) -> int:
    return max(1, -(-rows // PARTITION_ROWS))


def id_hashes(ids: pa.Array, salt: bytes) -> np.ndarray:
    """A 64-bit number for each id, the same on every machine and whoever else is in the data."""
    digests = b"".join(hashlib.blake2b(id.encode(), digest_size=8, salt=salt).digest() for id in ids.to_pylist())
    return np.frombuffer(digests, ">u8").astype(np.uint64)


def partition_of(ids: pa.Array, count: int) -> np.ndarray:
    """The partition of each of these students. It says nothing of their side of the split."""
    return (id_hashes(ids, b"dkt-partition") % np.uint64(count)).astype(np.int32)


@dataclass(frozen=True)
class Partitions:
    """Answers tables with no student in two of them. Each is loaded when it is asked for, and not kept."""

    loaders: list[Callable[[], pa.Table]]

    @classmethod
    def as_given(cls, answers: Answers) -> Partitions:
        """A table is one partition however large it is, so its rows keep their order."""
        return answers if isinstance(answers, Partitions) else cls([lambda: answers])

    @classmethod
    def of(cls, answers: Answers) -> Partitions:
        if isinstance(answers, Partitions) or (count := partition_count(len(answers))) == 1:
            return cls.as_given(answers)
        student, ids = codes(answers["student"])
        partition = partition_of(ids, count)[student]
        return cls([partial(_rows_of, answers, partition, number) for number in np.unique(partition)])

    @classmethod
    def read(cls, path: Path, columns: list[str] | None = None) -> Partitions:
        with pq.ParquetFile(path) as file:
            check_answers_version(file.schema_arrow, path)
            sizes = [file.metadata.row_group(number).num_rows for number in range(file.num_row_groups)]
            if sizes and json.loads((file.metadata.metadata or {}).get(SIZES, "[]")) == sizes:
                return cls([partial(_row_group, path, number, columns) for number in range(len(sizes))])
        return cls([partial(read_parquet, path, columns)])

    def __len__(self) -> int:
        return len(self.loaders)

    def __getitem__(self, number: int) -> pa.Table:
        return self.loaders[number]()

    def __iter__(self) -> Iterator[pa.Table]:
        return (load() for load in self.loaders)

    def map(self, change: Callable[[pa.Table], pa.Table]) -> Partitions:
        """Each partition is changed as it is loaded."""
        return Partitions([partial(_changed, change, load) for load in self.loaders])

    def joined(self) -> pa.Table:
        """All the answers in memory."""
        return pa.concat_tables(self)


type Answers = pa.Table | Partitions


def write_partitions(partitions: Iterable[pa.Table], path: Path) -> None:
    """There must be at least one. The file takes its schema and labels from the first."""
    sizes: list[int] = []
    with atomic_write(path) as temporary, ExitStack() as stack:
        writer = None
        for table in partitions:
            writer = writer or stack.enter_context(pq.ParquetWriter(temporary, with_version(table).schema))
            if len(table):
                writer.write_table(table, row_group_size=len(table))
                sizes.append(len(table))
        assert writer
        writer.add_key_value_metadata({SIZES: json.dumps(sizes)})


def _row_group(path: Path, number: int, columns: list[str] | None) -> pa.Table:
    with pq.ParquetFile(path) as file:
        return file.read_row_group(number, columns)


def _rows_of(answers: pa.Table, partition: np.ndarray, number: int) -> pa.Table:
    return answers.filter(partition == number)


def _changed(change: Callable[[pa.Table], pa.Table], load: Callable[[], pa.Table]) -> pa.Table:
    return change(load())
