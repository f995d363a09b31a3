"""A text file as UTF-8, and what a quick look through its bytes shows."""

import shutil
from collections.abc import Iterator
from dataclasses import dataclass
from pathlib import Path

import numpy as np

from dkt.errors import BadInput
from dkt.ingest import limits
from dkt.ingest.files import File
from dkt.ingest.options import ReadOptions

NOT_ASCII = bytes(range(128, 256))


def blocks(path: Path) -> Iterator[bytes]:
    with path.open("rb") as file:
        while block := file.read(limits.MB):
            yield block


def as_utf8(file: File, options: ReadOptions, scratch: Path) -> tuple[File, list[str]]:
    """The file itself or a copy in UTF-8, and notes for the user."""
    try:
        encoding = options.encoding or _encoding(file.path)
        if encoding.startswith("utf-8"):
            return file, []
        copy = File(scratch / "utf-8", file.name)
        with file.path.open(encoding=encoding, newline="") as text, copy.path.open("w", -1, "utf-8", newline="") as out:
            shutil.copyfileobj(text, out, limits.MB)
    except UnicodeError:
        raise wrong_encoding(file.name) from None
    certain = options.encoding or encoding == "utf-16"
    return copy, [] if certain else ["Text that is not UTF-8 was read as Western European; --encoding changes that."]


def _encoding(path: Path) -> str:
    import ftfy

    # ASCII reads alike in each encoding, so the sample is the first block that is not, less any half character.
    sample = next((block for block in blocks(path) if not block.isascii()), b"")
    return ftfy.guess_bytes(sample.rstrip(NOT_ASCII) if len(sample) == limits.MB else sample)[1]


def wrong_encoding(place: str) -> BadInput:
    return BadInput(f"{place}: the text is damaged or mixes encodings. Name one with --encoding, such as cp1252.")


@dataclass(frozen=True)
class Survey:
    quotes: int
    line_breaks: int
    ends_with_line_break: bool


def survey(file: File) -> Survey:
    """Also refuses an overlong line, before any parser has tried to hold it."""
    quotes, line_breaks, line, block = 0, 0, 0, b""
    for block in blocks(file.path):
        characters = np.frombuffer(block, np.uint8)
        quotes += int(np.count_nonzero(characters == ord('"')))
        line_breaks += int(np.count_nonzero(characters == ord("\n")))
        last_break = max(block.rfind(b"\n"), block.rfind(b"\r"))
        line = line + len(block) if last_break < 0 else len(block) - last_break - 1
        if line > limits.LINE_BYTES:
            raise limits.line_too_long(file.name)
    return Survey(quotes, line_breaks, block.endswith((b"\n", b"\r")))
