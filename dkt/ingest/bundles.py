"""Many small files with one header, read as one table and parted again. Opening a table costs as much as 10,000 rows.

It is only a short cut: wherever a file might be read otherwise on its own, it is read on its own.
"""

from dataclasses import dataclass, replace
from pathlib import Path

import numpy as np
import pyarrow as pa
import pyarrow.compute as pc

from dkt.ingest import cells
from dkt.ingest.apply import LABELS, with_rows
from dkt.ingest.export import Found, Part
from dkt.ingest.options import ReadOptions
from dkt.ingest.workspace import Workspace
from dkt.sorting import maybe_repeated

FEWEST_FILES, MOST_BYTES = 10, 100_000
# What a Reading may say of a bundle. The rest is decided by cells, which differ from file to file.
OF_ANY_FILE = {"format", "columns", "blanks", "pass_mark", "timezone", "time_unit", "from_start", "event_ids"}


@dataclass(frozen=True)
class Bundle:
    files: list[Path]
    text: bytes
    sizes: np.ndarray  # each file's lines below the header

    def reads_alike(self, whole: Part, found: Found, options: ReadOptions) -> bool:
        """Whether each file would give what it gives as a stretch of the whole."""
        rows = whole.rows
        decided = (
            whole.reading.keys()
            - OF_ANY_FILE
            - options.model_dump(include={"dates", "language"}, exclude_none=True).keys()
        )
        if decided or len(rows) != self.sizes.sum() or found.counts.get("-1") or "max_score" in found.columns:
            return False
        if found.credit is not None or any(
            "~~" in label for by_id in whole.labels.values() for label in by_id.values()
        ):
            return False
        if found.skills is not None and any(map(cells.is_missing, found.skills.dictionary.to_pylist())):
            return False
        if (
            "event_name" in whole.columns
            and pc.any(pc.match_substring_regex(rows["event_name"], r"^[\d.eE+-]+$")).as_py()
        ):
            return False
        return not self._may_have_copies(rows)

    def _may_have_copies(self, rows: pa.Table) -> bool:
        if not {"item", "time"} <= set(rows.column_names):
            return False
        ids = [rows[name].combine_chunks().indices for name in ("student", "item")]
        repeated = maybe_repeated(
            np.ones(len(rows), bool), *(key.fill_null(-1).to_numpy() for key in [*ids, rows["time"]])
        )
        file = np.arange(len(self.files)).repeat(self.sizes)
        return bool((np.bincount(file[repeated], minlength=len(self.files)) > np.maximum(self.sizes / 2, 9)).any())

    def parted(self, whole: Part, workspace: Workspace) -> list[Part]:
        """Each with only its own ids and labels."""
        rows = whole.rows
        first_rows = self.sizes.cumsum() - self.sizes
        columns = dict(zip(rows.column_names, (column.combine_chunks() for column in rows.columns), strict=True))
        columns["row"] = pa.array(columns["row"].to_numpy() - first_rows.repeat(self.sizes), pa.int32())
        texts = {name: one.dictionary_decode() for name, one in columns.items() if pa.types.is_dictionary(one.type)}
        parts = []
        for file, start, size in zip(self.files, first_rows.tolist(), self.sizes.tolist(), strict=True):
            own = {name: column.slice(start, size) for name, column in (columns | texts).items()}
            own |= {name: own[name].dictionary_encode() for name in texts}
            labels = {
                kind: {id: by_id[id] for id in own[LABELS[kind][0]].dictionary.to_pylist() if id in by_id}
                for kind, by_id in whole.labels.items()
            }
            parts.append(with_rows(replace(whole, name=file.name, labels=labels), pa.table(own)))
        pieces = workspace.keep(*(part.pieces[0].load() for part in parts))
        return [replace(part, pieces=[piece]) for part, piece in zip(parts, pieces, strict=True)]


def bundles(files: list[Path]) -> list[Bundle]:
    by_header: dict[bytes, dict[Path, bytes]] = {}
    for file in files:
        try:
            with file.open("rb") as stream:
                text = stream.read(MOST_BYTES)
        except OSError:  # which reading it on its own explains
            continue
        header, _, below = text.partition(b"\n")
        if len(text) < MOST_BYTES and below.endswith(b"\n") and b"\0" not in text:
            by_header.setdefault(header, {})[file] = below
    return [
        Bundle(
            list(some), b"".join([header, b"\n", *some.values()]), np.array([one.count(b"\n") for one in some.values()])
        )
        for header, some in by_header.items()
        if len(some) >= FEWEST_FILES
    ]
