"""Quiz reports have a row per attempt and a column per question. This turns them into a row per answer."""

import numpy as np
import pyarrow as pa

from dkt.ingest import cells
from dkt.ingest.options import ReadOptions


def answer_rows(
    attempts: dict[str, pa.Array], items: list[str], shares: list[np.ndarray], options: ReadOptions
) -> pa.Table:
    """`attempts` has the columns that an attempt's answers share; `shares` has each item's share of full marks."""
    table = pa.table(attempts)
    attempt, item = np.divmod(np.arange(len(table) * len(items)), len(items))
    return (
        table.take(attempt)
        .append_column("item", cells.encode(item, items))
        .append_column("correct", cells.correct(np.column_stack(shares).ravel(), options))
    )
