"""From rows in the order of the files to partitions of whole students."""

from collections.abc import Callable
from functools import partial
from pathlib import Path

import numpy as np
import pyarrow as pa

from dkt.ingest import limits
from dkt.ingest.clean import rows
from dkt.ingest.clean.rows import Batch, Names
from dkt.ingest.export import Part
from dkt.ingest.workspace import Piece, Workspace, collect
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
    files = list(workspace.run("Partitioning", scatter, batches))
    return names, [partial(collect, files, number) for number in range(count)]


def partition_answers(answers: list[Piece], names: Names, kept: np.ndarray, workspace: Workspace) -> list[Loader]:
    """As many partitions as the answers call for, so that rows which were merged or dropped leave no mark.

    `kept` says which students have answers, and the answers' column `code` whose each is.
    """
    count = _count(sum(piece.size for piece in answers), workspace)
    with_answers = [piece for piece in answers if piece.size]
    if count == len(answers):
        return [piece.load for piece in with_answers]
    partition = partition_of(names.student, count)
    files = list(
        workspace.run("Partitioning", partial(_scatter_answers, partition, count, workspace.local), with_answers)
    )
    return [partial(_by_student, files, int(number)) for number in np.unique(partition[kept])]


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


def _scatter_rows(names: Names, partition: np.ndarray, count: int, workspace: Workspace, batch: Batch) -> Path:
    table = names.encode(rows.load(batch))
    return workspace.scatter(table, partition[table["student"].fill_null(-1).to_numpy()], count)


def _scatter_answers(partition: np.ndarray, count: int, workspace: Workspace, answers: Piece) -> Path:
    table = answers.load()
    return workspace.scatter(table, partition[table["code"].to_numpy()], count)


def _by_student(files: list[Path], number: int) -> pa.Table:
    answers = collect(files, number)
    return answers.take(sort_order(answers["code"].to_numpy()))
