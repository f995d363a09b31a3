"""A small JSON file of one course, under `retraining` in DKT_HOME."""

import json
from dataclasses import asdict, dataclass
from pathlib import Path
from typing import ClassVar, Self

from dkt.files import atomic_write
from tasks.runtime.home import folder


@dataclass
class CourseFile:
    FILE: ClassVar[str]
    name: str

    @classmethod
    def load(cls, name: str) -> Self:
        """With its defaults if the file is missing or cut."""
        try:
            return cls(**json.loads(cls._path(name).read_text()))
        except FileNotFoundError, ValueError:
            return cls(name)

    def save(self) -> None:
        with atomic_write(self._path(self.name)) as partial:
            partial.write_text(json.dumps(asdict(self)))

    @classmethod
    def _path(cls, name: str) -> Path:
        return folder("retraining", name) / cls.FILE
