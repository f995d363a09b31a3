"""The folder that retraining watches, and what it remembers between runs."""

import json
import time
from dataclasses import asdict, dataclass, field
from pathlib import Path
from typing import Any, Self

from dkt.errors import BadInput
from dkt.files import whole
from dkt.ingest.options import ReadOptions
from tasks import registry
from tasks.cache import intact
from tasks.home import folder, home, where
from tasks.read import Read, named
from tasks.sources import exports_in


def place(source: str | None) -> Path:
    """The folder that retraining reads, which must exist."""
    path = Path(source).expanduser().resolve() if source else home() / "inbox"
    if path.exists():
        return path
    if source:
        raise BadInput(f"There is no folder {path}. Name the folder that holds the exports.")
    raise BadInput(f"There is no folder {path}. Make it and put exports there, or name another folder. {where()}")


def exports(source: str | None, skills: Path | None) -> list[Path]:
    return exports_in(place(source) if source else folder("inbox"), skills)


def is_being_written(file: Path, settle_seconds: float) -> bool:
    return abs(time.time() - file.stat().st_mtime) < settle_seconds


@dataclass
class Memory:
    """What the last finished retraining of a name saw."""

    name: str
    decided: str | None = None  # the key of the data and settings that it decided on
    run_id: str | None = None  # of its challenger
    reading: str | None = None  # the reading options
    skills: str | None = None  # the skills file
    conventions: dict[str, Any] = field(default_factory=dict)  # of its challenger, in case the champion's are lost
    reads: dict[str, str] = field(default_factory=dict)  # each file's output of the read stage

    @classmethod
    def load(cls, name: str) -> Self:
        try:
            return cls(**json.loads((folder("retraining", name) / "memory.json").read_text()))
        except (FileNotFoundError, ValueError):
            return cls(name)

    def save(self) -> None:
        with whole(folder("retraining", self.name) / "memory.json") as partial:
            partial.write_text(json.dumps(asdict(self)))

    def last_read(self, file: Path, reading: str) -> Read | None:
        """What the file held last time, if it was read with these options and that has not been pruned."""
        known = str(file) in self.reads and reading == self.reading
        output = intact(folder("stages", "read") / self.reads[str(file)]) if known else None
        return named(output, file) if output else None

    def following(self, options: ReadOptions) -> tuple[ReadOptions, list[str]]:
        """The options, with the reading of the model in use for what they leave unsaid; and that model's items."""
        if not (version := registry.in_use(self.name)):
            return options, []
        model = registry.description(self.name, version) or {"conventions": self.conventions, "vocabulary": {}}
        if (
            model["conventions"].get("item_skills")
            and not options.skills
            and self.skills
            and Path(self.skills).exists()
        ):
            options = options.model_copy(update={"skills": Path(self.skills)})  # which may have been added to since
        return options.following(model["conventions"]), model["vocabulary"].get("items", [])
