"""What the formats see of a file: rows that might be the header, and the columns under the one that is."""

import re
import unicodedata
from collections.abc import Callable, Iterable, Mapping
from dataclasses import dataclass, field
from functools import cached_property, lru_cache
from typing import Any

import numpy as np
import pyarrow as pa
import pyarrow.compute as pc

from dkt.errors import BadInput
from dkt.ingest.cells import an_id, is_missing
from dkt.ingest.column import Column, cell_text
from dkt.ingest.findings import Findings
from dkt.ingest.options import ReadOptions


@lru_cache(maxsize=1024)
def key(name: str) -> str:
    """A column's name without its case, spacing and punctuation."""
    return re.sub(r"[\W_]+", "", unicodedata.normalize("NFKC", name).casefold())


@dataclass
class Sheet:
    """The table that lies under one row, if that row is the header."""

    name: str
    header: list[str]
    load: Callable[[list[int]], list[pa.Array | pa.ChunkedArray]]  # reads these columns and no others
    place: Callable[[int], str]
    top: Callable[[], Iterable[Iterable[Any]]]  # the first few rows
    # Once it has been read: its rows, the columns of --where that it has, and how many rows they left out.
    size: int = 0
    filters: list[str] = field(default_factory=list)
    left_out: int = 0

    @cached_property
    def keys(self) -> list[str]:
        return [key(name[:200]) for name in self.header]

    @cached_property
    def samples(self) -> list[list[str]]:
        """The first few cells of each column that are not missing."""
        rows = [[cell_text(cell).strip() for cell in row] for row in self.top()]
        rows = [row for row in rows if len(row) == len(self.header)]
        return [[row[index] for row in rows if not is_missing(row[index])] for index in range(len(self.header))]

    def find(self, *names: str) -> int | None:
        """The column with the first of these names that there is."""
        return next((self.keys.index(key(name)) for name in names if key(name) in self.keys), None)

    def called(self, name: str | None) -> int | None:
        """The column that the user means. It may be meant for another file, so cleaning checks that one has it."""
        if not name:
            return None
        found = [index for index, header in enumerate(self.header) if header.strip() == name]
        found = found or [index for index, header in enumerate(self.keys) if header and header == key(name)]
        if len(found) > 1:
            raise BadInput(f"{self.name} has {len(found)} columns called {name}. Rename or remove all but one.")
        return found[0] if found else None

    def choose(self, options: ReadOptions, **usual: int | str | None) -> dict[str, int]:
        """Columns by role: the user's choice, else the format's usual one, by its place or as `name|other name`."""
        chosen = {}
        for role, otherwise in usual.items():
            index = self.called(options.columns.get(role))
            if index is None and options.columns.get(role) != "":
                index = self.find(*otherwise.split("|")) if isinstance(otherwise, str) else otherwise
            if index is not None:
                chosen[role] = index
        return chosen

    def read(self, wanted: Mapping[Any, int], options: ReadOptions) -> dict[Any, Column]:
        """The wanted columns, in the rows of --where. Blank rows go, as does the header again in joined files."""
        where = {name: at for name, values in options.where.items() if values and (at := self.called(name)) is not None}
        indexes = list(dict.fromkeys([*wanted.values(), *where.values()]))
        loaded = self.load(indexes)
        rows = np.arange(len(loaded[0]), dtype=np.int32)
        columns = {
            at: Column(self.header[at].strip(), one, self.place, rows) for at, one in zip(indexes, loaded, strict=True)
        }
        filler = np.ones(len(rows), bool)
        for index, values in zip(indexes, loaded, strict=True):
            empty = pa.array(["", " ", self.header[index], f"\ufeff{self.header[index]}", None])
            filler &= np.asarray(pc.is_in(values, empty) if values.type == pa.string() else values.is_null())
            if not filler.any():
                break
        keep = ~filler
        for name, index in where.items():
            codes, texts = columns[index].parse(lambda text: an_id(text).casefold())
            keep &= np.isin(np.array(texts, str), [an_id(one.strip()).casefold() for one in options.where[name]])[codes]
        self.size, self.filters, self.left_out = len(rows), list(where), int(np.count_nonzero(~filler & ~keep))
        return {role: columns[at] if keep.all() else columns[at].filter(keep) for role, at in wanted.items()}


class Document:
    """One table's worth of a file."""

    name: str
    findings: Findings
    sheets: Iterable[Sheet]  # every way to take a row near the top as the header, the likeliest first
    written: pa.Table | None = None  # an empty table with the metadata, if dkt wrote this one

    def sheet(self, is_header: Callable[[Sheet], object]) -> Sheet | None:
        return next(filter(is_header, self.sheets), None)

    def pieces(self) -> list[Callable[[], Document]]:
        """Each opens a document with the same header and top, that loads only one stretch of the rows."""
        return [lambda: self]
