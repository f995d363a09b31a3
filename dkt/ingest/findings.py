"""What reading finds that the user should know. A finding either informs, or stops and names what settles it."""

from typing import NamedTuple

from dkt.errors import BadInput
from dkt.ingest.options import Acceptable, ReadOptions

# A few students' histories may well look like this, and no model is trained on them.
OF_TRAINING = ("nothing-correct", "nothing-wrong", "one-step", "two-scales", "mostly-dropped", "best-is-full")


class Finding(NamedTuple):
    kind: str
    message: str  # it goes to logs, so it quotes no cell


class Findings(list[Finding]):
    def inform(self, kind: str, message: str) -> None:
        self.append(Finding(kind, message))

    def stop(self, kind: Acceptable, options: ReadOptions, message: str, remedy: str) -> None:
        """For what is unlikely but possible. Once the user has accepted it, it only informs."""
        if kind not in options.accept and not (options.questions and kind in OF_TRAINING):
            raise BadInput(f"{message} {remedy} If it is right as it is, pass --accept {kind}.")
        self.inform(kind, message)
