"""The outputs of the read stage. Each holds what was read of one or many files, and any run may use any of them."""

import json
from contextlib import suppress
from functools import cache
from hashlib import sha256
from pathlib import Path
from typing import TYPE_CHECKING, NamedTuple

from tasks.cache import cached, intact, key
from tasks.runtime.home import folder

if TYPE_CHECKING:
    from dkt.ingest.export import Export, Part

INDEX = "index.json"  # for each export in an output: the fields of its `Read` from `key` on


class Read(NamedTuple):
    """One file or database."""

    name: str
    folder: Path
    position: int
    key: str
    rows: int
    is_quiz: bool  # which its name may name
    has_quizzes: bool  # whose items a model may know by other names


class StoredExports:
    def __init__(self) -> None:
        self.added = False
        self._reads: dict[str, list[Read]] = {}
        self._intact = cache(intact)
        for index in sorted(folder("stages", "read").glob(f"[!.]*/{INDEX}")):
            with suppress(OSError, ValueError, TypeError):  # it is cut, or is being pruned
                self._note(index.parent)

    def __contains__(self, read_key: str) -> bool:
        return self.get(read_key, "") is not None

    def get(self, read_key: str | None, name: str) -> Read | None:
        reads = self._reads.get(read_key or "", [])
        return next((read._replace(name=name) for read in reads if self._intact(read.folder)), None)

    def add(self, by_key: "dict[str, Export]") -> None:
        from dkt.ingest.export import save_exports

        def build(output: Path) -> None:
            save_exports(list(by_key.values()), output)
            index = [(read_key, *_described(export.parts)) for read_key, export in by_key.items()]
            (output / INDEX).write_text(json.dumps(index))

        self._note(cached("read", key(*by_key), build).folder)
        self._intact.cache_clear()  # a damaged output may just have been mended
        self.added = True

    def _note(self, output: Path) -> None:
        for position, entry in enumerate(json.loads((output / INDEX).read_text())):
            self._reads.setdefault(entry[0], []).append(Read("", output, position, *entry))


def _described(parts: "list[Part]") -> tuple[int, bool, bool]:
    is_quiz, labelled = any(part.quiz for part in parts), any(part.labels.get("item_quizzes") for part in parts)
    return sum(part.size for part in parts), is_quiz, is_quiz or labelled


def content_key(export: "Export") -> str:
    parts = export.renamed("").parts
    return key(
        [vars(part) | {"pieces": [sha256(piece.read_bytes()).hexdigest() for piece in part.pieces]} for part in parts]
    )


def load(reads: list[Read]) -> "list[Export]":
    from dkt.ingest.export import load_exports

    exports_in = cache(load_exports)
    return [exports_in(read.folder)[read.position].renamed(read.name) for read in reads]
