"""Which data a result came from, in a few words for a run's name or a report."""

import os
from collections.abc import Sequence
from dataclasses import asdict, dataclass
from pathlib import Path, PurePosixPath
from typing import Any, Self

from dkt.ingest.credentials import shown
from tasks.cache import Output
from tasks.sources import SAMPLE, is_local

LONGEST = 80  # characters
DIGEST_LENGTH = 12  # of the cleaned answers' digest, as reports and MLflow show it


@dataclass(frozen=True)
class Provenance:
    name: str
    simulated: bool = False  # wholly or in part

    @classmethod
    def of(cls, sources: Sequence[str]) -> Self:
        files = [Path(source).expanduser().absolute() for source in sources if is_local(source)]
        names = [_name(source) for source in sources if not is_local(source)]
        if files:
            # Several go by their folder, as there may be a file for each student, named after them.
            names.insert(0, Path(os.path.commonpath(files)).resolve().name or f"{len(files)} files")
        name = " and ".join(dict.fromkeys(names))
        return cls(name if len(name) <= LONGEST else name[: LONGEST - 1] + "…", SAMPLE in sources)

    def for_report(self, cleaned: Output) -> dict[str, Any]:
        return asdict(self) | {"digest": cleaned.digest[:DIGEST_LENGTH]}


def _name(source: str) -> str:
    if source == SAMPLE:
        return "simulated learners"
    return PurePosixPath(shown(source)).name  # of a data set, a file, a database or a host
