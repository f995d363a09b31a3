"""The failures that a user is told about in a sentence, with no traceback."""

from collections.abc import Mapping
from typing import TYPE_CHECKING, Any

if TYPE_CHECKING:
    from pydantic import BaseModel


class BadInput(ValueError):
    """The data or the options are wrong, so trying again cannot help."""

    def __init__(self, message: str, for_log: str | None = None) -> None:
        """`for_log` is the message without what it quotes from a file, which may be a student's id or name."""
        super().__init__(message)
        self.for_log = for_log
        self.with_cell: str | None = None  # the whole message, if `hide_cell` has shortened it

    def hide_cell(self) -> None:
        if self.for_log and not self.with_cell:
            self.with_cell, self.args = str(self), (self.for_log,)


class DataWarning(UserWarning):
    """Something that was found on reading, and that does not stop the work."""


class Diverged(BadInput):
    """Training reached a loss or a weight that is not a number."""


class Unavailable(RuntimeError):
    """Something outside the program, such as a download, a server or a port, cannot be had now."""


def checked[Options: BaseModel](kind: type[Options], values: Mapping[str, Any], what: str) -> Options:
    """Build a pydantic model from what a user typed; `what` is their word for one of its fields."""
    from pydantic import ValidationError

    try:
        return kind(**values)
    except ValidationError as error:
        fault = error.errors()[0]
    field = fault["loc"][0] if fault["loc"] else ""
    if fault["type"] == "extra_forbidden":
        raise BadInput(f"There is no {what} called {field!r}. There are: {', '.join(kind.model_fields)}.")
    raise BadInput(f"Bad {what} {field}: {fault['msg'].removeprefix('Value error, ')}")
