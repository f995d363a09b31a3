"""What the formats see of a file: rows that might be the header, and the columns under the one that is."""

import re
import unicodedata
from collections.abc import Callable, Iterable, Mapping
from dataclasses import dataclass, field
from functools import cached_property, lru_cache
from typing import TypeVar

import numpy as np
import pyarrow as pa
import pyarrow.compute as pc

from dkt.errors import BadInput
from dkt.ingest.column import Column
from dkt.ingest.options import ReadOptions

K = TypeVar("K")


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
    first_row: list[str] = field(default_factory=list)  # of a text file or a workbook

    @cached_property
    def keys(self) -> list[str]:
        return [key(name[:200]) for name in self.header]

    def find(self, *names: str) -> int | None:
        """The column with the first of these names that there is."""
        return next((self.keys.index(key(name)) for name in names if key(name) in self.keys), None)

    def named(self, role: str, options: ReadOptions) -> int | None:
        """The column that the user named for the role. It may be meant for another file, so cleaning checks."""
        name = options.columns.get(role)
        if not name:
            return None
        found = [index for index, header in enumerate(self.header) if header.strip() == name]
        found = found or [index for index, header in enumerate(self.keys) if header and header == key(name)]
        if len(found) > 1:
            raise BadInput(f"{self.name} has {len(found)} columns called {name}. Rename or remove all but one.")
        return found[0] if found else None

    def choose(self, options: ReadOptions, **usual: int | None) -> dict[str, int]:
        """Columns by role: the user's choice, else the format's usual one."""
        chosen = {role: usual[role] if (named := self.named(role, options)) is None else named for role in usual}
        return {role: index for role, index in chosen.items() if index is not None and options.columns.get(role) != ""}

    def read(self, wanted: Mapping[K, int]) -> dict[K, Column]:
        """The wanted columns, without blank rows or the header again, which joining files leaves."""
        indexes = list(dict.fromkeys(wanted.values()))
        loaded = dict(zip(indexes, self.load(indexes), strict=True))
        columns = {
            role: Column(self.header[index].strip(), loaded[index], self.place) for role, index in wanted.items()
        }
        filler = np.ones(len(loaded[indexes[0]]), bool)
        for index, values in loaded.items():
            name = self.header[index]
            empty = ["", " ", name, f"\ufeff{name}", None]
            blank = pc.is_in(values, pa.array(empty)) if values.type == pa.string() else values.is_null()
            filler &= blank.to_numpy(zero_copy_only=False)
            if not filler.any():
                return columns
        return {role: column.filter(~filler) for role, column in columns.items()}

    def names(self, chosen: Mapping[str, int]) -> dict[str, str]:
        return {role: self.header[index].strip() for role, index in chosen.items()}


class Source:
    """One table's worth of a file."""

    name: str
    notes: list[str]

    def sheets(self) -> Iterable[Sheet]:
        """Every way to take a row near the top as the header, the likeliest first."""
        raise NotImplementedError

    def sheet(self, is_header: Callable[[Sheet], object]) -> Sheet | None:
        return next(filter(is_header, self.sheets()), None)
