"""From rows in the order of the files to partitions of whole students."""

from collections.abc import Callable, Sequence
from functools import partial

import numpy as np
import pyarrow as pa

from dkt.ingest import limits
from dkt.ingest.clean import rows
from dkt.ingest.clean.rows import Batch, Names
from dkt.ingest.export import Part
from dkt.ingest.workspace import Piece, Workspace, load_all
from dkt.partitions import partition_count, partition_of
from dkt.sorting import sort_order

Loader = Callable[[], pa.Table]
PIECES_AT_ONCE = 20_000  # each takes some kilobytes, however few rows it has


def partition_rows(parts: list[Part], workspace: Workspace) -> tuple[Names, list[Loader]]:
    """Every partition has the same codes for students, items and skills."""
    pieces = [(number, piece) for number, part in enumerate(parts) for piece in part.pieces]
    count = _count(sum(part.size for part in parts), workspace)
    if count == 1:
        table = rows.load(pieces)
        names = Names.of([rows.dictionaries(table)])
        table = names.encode(table)
        return names, [lambda: table]
    batches = _batches(pieces)
    names = Names.of(workspace.run("Listing students", _dictionaries, batches))
    partition = np.append(partition_of(names.student, count), 0)  # the last is for rows with no student
    scatter = partial(_scatter_rows, names, partition, count, workspace.local)
    return names, [
        partial(load_all, some) for some in zip(*workspace.run("Partitioning", scatter, batches), strict=True)
    ]


def partition_answers(answers: list[Piece], names: Names, workspace: Workspace) -> list[Loader]:
    """As many partitions as the answers call for, so that rows which were merged or dropped leave no mark.

    Their column `code` says whose each is.
    """
    count = _count(sum(piece.size for piece in answers), workspace)
    if count == len(answers):
        return [piece.load for piece in answers if piece.size]
    scatter = partial(_scatter_answers, partition_of(names.student, count), count, workspace.local)
    partitions = zip(*workspace.run("Partitioning", scatter, answers), strict=True)
    return [partial(_by_student, pieces) for pieces in partitions if any(piece.size for piece in pieces)]


def _count(size: int, workspace: Workspace) -> int:
    return partition_count(size) if workspace.folder else 1


def _batches(pieces: Batch) -> list[Batch]:
    batches, size = [Batch()], 0
    for number, piece in pieces:
        if size and piece.size and (size + piece.size > limits.PIECE_ROWS or len(batches[-1]) >= PIECES_AT_ONCE):
            batches, size = [*batches, []], 0
        batches[-1].append((number, piece))
        size += piece.size
    return batches


def _dictionaries(batch: Batch) -> list[pa.Array]:
    return rows.dictionaries(rows.load(batch))


def _scatter_rows(names: Names, partition: np.ndarray, count: int, workspace: Workspace, batch: Batch) -> list[Piece]:
    table = names.encode(rows.load(batch))
    return workspace.scatter(table, partition[table["student"].fill_null(-1).to_numpy()], count)


def _scatter_answers(partition: np.ndarray, count: int, workspace: Workspace, answers: Piece) -> list[Piece]:
    table = answers.load()
    return workspace.scatter(table, partition[table["code"].to_numpy()], count)


def _by_student(pieces: Sequence[Piece]) -> pa.Table:
    answers = load_all(pieces)
    return answers.take(sort_order(answers["code"].to_numpy()))
