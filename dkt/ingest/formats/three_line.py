"""The benchmark files of most DKT papers. Each student has three lines: a count, the skills, the results."""

import hashlib
import re
from itertools import islice

import numpy as np
import pyarrow as pa
import pyarrow.compute as pc

from dkt.errors import BadInput
from dkt.ingest import cells
from dkt.ingest.column import Column
from dkt.ingest.documents.delimited import Delimited
from dkt.ingest.documents.sheet import Document, Sheet
from dkt.ingest.export import Found
from dkt.ingest.options import ReadOptions

NAME = "three-line"
START = re.compile(r'[\s"]*\d+(\.0)?[,;" \t]*[\r\n][\s"]*+[\d_.,;" \t]+[\r\n][\s"]*[01][\d.,;" \t]*([\r\n]|$)')
SEPARATOR = re.compile(r"\s*[,;\t]\s*| +")


def read(document: Document, options: ReadOptions) -> Found | None:
    if not isinstance(document, Delimited) or not (options.format == NAME or START.match(document.top)):
        return None
    with document.open() as text:
        lines = [(number, line) for number, raw in enumerate(text, 1) if (line := _with_commas(raw))]
    if len(lines) % 3:
        raise BadInput(f"{document.name}, line {lines[-1][0]}: the last student lacks a line. Is the file cut short?")
    for (at, count), *lists in zip(*(islice(lines, start, None, 3) for start in range(3)), strict=True):
        for number, line in lists:
            if count.removesuffix(".0") != str(line.count(",") + 1):
                raise BadInput(
                    f"{document.name}, line {number}: {line.count(',') + 1} values, not the count on line {at}."
                )

    counts = np.array([line.count(",") + 1 for _, line in lines[1::3]], int)
    student, rows = np.repeat(np.arange(len(counts)), counts), np.arange(counts.sum(), dtype=np.int32)

    def column(name: str, start: int) -> Column:
        values = pc.split_pattern(pa.array([line for _, line in lines[start::3]], pa.string()), ",").flatten()
        return Column(name, values, lambda row: f"{document.name}, line {lines[3 * student[row] + start][0]}", rows)

    # Students have no ids. The content names them, so that the first of train.csv is not the first of test.csv.
    digest = hashlib.blake2b("\n".join(line for _, line in lines).encode(), digest_size=4).hexdigest()
    names = pa.array([f"{digest}-{number:06d}" for number in range(1, len(counts) + 1)], pa.string()).take(student)
    columns = {"skill": column("skills", 1), "correct": column("results", 2)}
    columns["student"] = Column("place in the file", names, columns["skill"].place, rows)
    sheet = Sheet(document.name, [], lambda _: [], columns["skill"].place, list)
    return Found(sheet, columns, *cells.scores(columns["correct"]), anonymous=True)


def _with_commas(line: str) -> str:
    """Papers end each list with a comma, and spreadsheets add quotes and pad the short lines."""
    return SEPARATOR.sub(",", line.replace('"', "").strip()).rstrip(",")
