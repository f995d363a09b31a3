"""The students who are to be left out of everything, kept as salted digests so that the list names nobody."""

import hashlib
import hmac
import json
import secrets
from collections.abc import Iterable
from dataclasses import dataclass, field, replace
from pathlib import Path
from typing import TYPE_CHECKING, Self

from dkt.errors import BadInput
from dkt.files import atomic_write

if TYPE_CHECKING:
    import pyarrow as pa

FORMAT_VERSION = 1
REASON = "student forgotten"  # under which their rows are counted as dropped


@dataclass(frozen=True)
class Forgotten:
    salt: str = field(default_factory=lambda: secrets.token_hex(16))
    digests: frozenset[str] = frozenset()

    @classmethod
    def load(cls, path: Path) -> Self:
        """Nobody, if there is no such file."""
        try:
            stored = json.loads(path.read_text())
            version, listed = int(stored["format_version"]), cls(stored["salt"], frozenset(stored["digests"]))
        except FileNotFoundError:
            return cls()
        except ValueError, KeyError, TypeError:
            raise BadInput(
                f"{path}, the list of forgotten students, is damaged. Restore it from a backup, or delete it and run "
                "`dkt forget` for each of them again."
            ) from None
        if version > FORMAT_VERSION:
            raise BadInput(f"{path} has format version {version}, which this dkt cannot read. Upgrade dkt.")
        return listed

    def save(self, path: Path) -> None:
        with atomic_write(path) as partial:
            partial.write_text(json.dumps({"format_version": FORMAT_VERSION, "salt": self.salt, "digests": self.key}))

    def __contains__(self, student: str) -> bool:
        return bool(self.digests) and self._digest(student) in self.digests

    @property
    def key(self) -> list[str]:
        """For the key of a cache, which must change when the list does."""
        return sorted(self.digests)

    def adding(self, students: Iterable[str]) -> Self:
        return replace(self, digests=self.digests | set(map(self._digest, students)))

    def removing(self, students: Iterable[str]) -> Self:
        return replace(self, digests=self.digests - set(map(self._digest, students)))

    def left_out_of(self, rows: "pa.Table") -> "pa.Table":
        """A part's rows with no trace of these students, so that they can be stored."""
        if not self.digests:
            return rows
        import pyarrow as pa
        import pyarrow.compute as pc

        students = rows["student"].cast(pa.string())
        theirs = [student for student in pc.unique(students).drop_null().to_pylist() if student in self]
        rows = rows.filter(pc.invert(pc.is_in(students, pa.array(theirs, pa.string()))))
        # A dictionary keeps the values of rows that are gone, so each is made anew.
        for index, column in enumerate(rows.schema):
            if pa.types.is_dictionary(column.type):
                texts = rows[column.name].cast(column.type.value_type).combine_chunks()
                rows = rows.set_column(index, column.name, texts.dictionary_encode())
        return rows

    def left_out_of_labels(self, labels: dict[str, dict[str, str]]) -> dict[str, dict[str, str]]:
        return {
            kind: {id: label for id, label in by_id.items() if not (kind.startswith("student") and id in self)}
            for kind, by_id in labels.items()
        }

    def _digest(self, student: str) -> str:
        return hmac.new(self.salt.encode(), student.strip().encode(errors="replace"), hashlib.sha256).hexdigest()
