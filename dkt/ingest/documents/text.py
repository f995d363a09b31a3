"""A text file as UTF-8."""

import codecs
import shutil
from contextlib import suppress
from pathlib import Path

from dkt.errors import BadInput
from dkt.ingest import limits
from dkt.ingest.files import File
from dkt.ingest.findings import Findings
from dkt.ingest.options import ReadOptions


def _as_western(error: UnicodeError) -> tuple[str, int]:
    """Letter by letter, so that one pasted from Windows into a UTF-8 file does not garble the others."""
    assert isinstance(error, UnicodeDecodeError)
    return error.object[error.start : error.end].decode("cp1252", "backslashreplace"), error.end


codecs.register_error("dkt-western", _as_western)


def as_utf8(file: File, options: ReadOptions, scratch: Path) -> tuple[File, Findings]:
    """The file itself or a copy."""
    encoding = options.encoding or ("utf-16" if file.start()[:2] in (b"\xff\xfe", b"\xfe\xff") else None)
    if not encoding:
        with suppress(UnicodeError), file.path.open(encoding="utf-8", newline="") as text:
            while text.read(limits.MB // 4):
                pass
            return file, Findings()
    encoding, findings = encoding or options.kept.get("encoding"), Findings()
    copy = File(scratch / "utf-8", file.name)
    try:
        with (
            file.path.open(
                encoding=encoding or "utf-8", errors=None if encoding else "dkt-western", newline=""
            ) as text,
            copy.path.open("w", encoding="utf-8", newline="") as out,
        ):
            shutil.copyfileobj(text, out, limits.MB)
    except UnicodeError:
        raise BadInput(f"{file.name} is not all {encoding}. Name its --encoding, such as cp1252.") from None
    if not encoding:
        findings.inform("encoding", "Text that is not UTF-8 was read as Western European; --encoding changes that.")
    return copy, findings
