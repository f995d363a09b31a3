"""A text file as UTF-8."""

import re
import shutil
from collections.abc import Iterator
from functools import lru_cache
from pathlib import Path

from dkt.errors import BadInput
from dkt.ingest import limits
from dkt.ingest.files import File
from dkt.ingest.findings import Findings
from dkt.ingest.options import ReadOptions

NOT_ASCII = re.compile(rb"[\x80-\xff]+")


def blocks(file: File) -> Iterator[bytes]:
    """The bytes, cut at the ends of lines where there are any, and never within a letter."""
    with file.path.open("rb") as stream:
        size = file.path.stat().st_size
        while (start := stream.tell()) < size:
            stream.seek(min(start + limits.MB // 2, size))
            stream.readline(limits.LINE_BYTES)
            end = stream.tell() + len(re.split(rb"[^\x80-\xbf]", stream.read(3))[0])
            stream.seek(start)
            yield stream.read(end - start)


def as_utf8(file: File, options: ReadOptions, scratch: Path) -> tuple[File, Findings]:
    """The file itself or a copy."""
    encoding = options.encoding or ("utf-16" if file.start()[:2] in (b"\xff\xfe", b"\xfe\xff") else None)
    if not encoding and all(
        block.isascii() or block.decode(errors="ignore").encode() == block for block in blocks(file)
    ):
        return file, Findings()
    copy, findings = File(scratch / "utf-8", file.name), Findings()
    with copy.path.open("w", encoding="utf-8", newline="") as out:
        if encoding := encoding or options.kept.get("encoding"):
            try:
                with file.path.open(encoding=encoding, newline="") as text:
                    shutil.copyfileobj(text, out, limits.MB)
            except UnicodeError:
                raise BadInput(f"{file.name} is not all {encoding}. Name its --encoding, such as cp1252.") from None
        else:
            # Letter by letter, so that one pasted from Windows into a UTF-8 file does not garble the others.
            out.writelines(NOT_ASCII.sub(lambda run: _decoded(run[0]), block).decode() for block in blocks(file))
            findings.inform("encoding", "Text that is not UTF-8 was read as Western European; --encoding changes that.")
    return copy, findings


@lru_cache(maxsize=4096)
def _decoded(letters: bytes) -> bytes:
    import ftfy

    return ftfy.guess_bytes(b" " + letters)[0][1:].encode(errors="replace")  # the space keeps ÿþ from meaning UTF-16
