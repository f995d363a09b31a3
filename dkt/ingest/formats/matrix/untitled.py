"""A matrix that has no header, or only numbers for one."""

from contextlib import suppress

import numpy as np
import pyarrow as pa

from dkt.ingest import cells
from dkt.ingest.column import BadCell
from dkt.ingest.documents.sheet import Sheet


def marks_among(texts: list[str]) -> list[float]:
    """Of those texts that are marks."""
    found = []
    for text in texts:
        with suppress(BadCell):
            found.append(cells.a_score(text)[0])
    return found


def counts(row: list[str], *starts: int) -> bool:
    texts = [cell.strip() for cell in row]
    return len(row) > 1 and any(texts == [str(start + number) for number in range(len(row))] for start in starts)


def is_from_pandas(header: list[str]) -> bool:
    return len(header) > 2 and counts(header if header[0] else header[1:], 0)


def holds_marks(row: list[str]) -> bool:
    """Whether this is a student's row. `1, 2, 3` are titles."""
    marks = marks_among([cell.strip() for cell in row[1:]])
    are_titles = counts(row, 1) or counts(row[1:], 1) or is_from_pandas(row)
    return len(marks) == len(row) - 1 > 1 and not (np.isnan(marks).all() or are_titles)


def titled(sheet: Sheet) -> Sheet:
    """The same table, with its first row, under titles of dkt's own."""
    row = [cell.strip() for cell in sheet.header]
    columns = [[cell, *below] for cell, below in zip(row, sheet.samples, strict=True)]
    up_to_one = [len(marks_among(column)) > len(column) / 2 and max(marks_among(column)) <= 1 for column in columns]
    has_ids = not marks_among(row[:1]) or (not up_to_one[0] and any(up_to_one))
    has_total = all(up_to_one[1:-1]) and not up_to_one[-1]
    titles = [f"Q{number + 1}" for number in range(len(row) - has_ids - has_total)]
    header = ["student"] * has_ids + titles + ["total"] * has_total

    def load(indexes: list[int]) -> list[pa.ChunkedArray]:
        below = (pa.chunked_array([one]).cast(pa.string()).chunks for one in sheet.load(indexes))
        return [pa.chunked_array([pa.array([row[at]]), *rest]) for at, rest in zip(indexes, below, strict=True)]

    def place(at: int) -> str:
        return sheet.place(at - 1) if at else f"{sheet.name}, first row"

    return Sheet(sheet.name, header, load, place, lambda: [row, *sheet.top()])
