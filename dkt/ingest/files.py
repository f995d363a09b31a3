"""Finding exports in folders and archives."""

import errno
import gzip
import lzma
import os
import re
import tempfile
import zipfile
import zlib
from collections.abc import Iterator
from contextlib import contextmanager, suppress
from dataclasses import dataclass
from pathlib import Path, PurePath
from typing import IO

from dkt.errors import BadInput
from dkt.files import exists
from dkt.ingest import limits

# Hidden, lock and marker files, unfinished downloads, and the documents that travel with data.
NOT_AN_EXPORT = re.compile(
    r"^(\.|~\$|__MACOSX$|_SUCCESS$|(thumbs\.db|desktop\.ini|(readme|licen[cs]e)(\.txt)?)$)"
    r"|\.(crdownload|part|tmp|md|pdf|docx?|png|jpe?g)$",
    re.IGNORECASE,
)
DAMAGE: tuple[type[Exception], ...] = (zipfile.BadZipFile, zlib.error, lzma.LZMAError, EOFError, UnicodeError, OSError)
with suppress(ImportError):  # some builds of Python have no Zstandard
    from compression.zstd import ZstdError

    DAMAGE += (ZstdError,)


@dataclass(frozen=True)
class File:
    path: Path
    name: str  # for messages

    def start(self) -> bytes:
        with self.path.open("rb") as file:
            return file.read(4096)


def export_files(path: Path) -> list[Path]:
    """The file itself, or every file under the folder that could be an export, sorted."""
    if not exists(path):
        raise BadInput(f"{path} does not exist.")
    if not path.is_dir():
        return [path]
    found, visited = [], set()
    for folder, folders, names in os.walk(path, onerror=_refuse, followlinks=True):
        visited.add(real := Path(folder).resolve())
        folders[:] = [name for name in folders if could_be_export(name) and (real / name).resolve() not in visited]
        found += [Path(folder, name) for name in names if could_be_export(name)]
    return sorted(found, key=natural_order)


def _refuse(error: OSError) -> None:
    raise BadInput(f"{error.filename} cannot be read: {error.strerror}.")


def could_be_export(path: str) -> bool:
    return not any(NOT_AN_EXPORT.search(name) for name in PurePath(path).parts if name != "..")


def natural_order(path: Path | str) -> list[str | int]:
    """week2 before week10: files with no times are taken in this order."""
    return [int(piece) if index % 2 else piece for index, piece in enumerate(re.split(r"(\d+)", str(path)))]


def is_workbook(archive: zipfile.ZipFile) -> bool:
    return not {"xl/workbook.xml", "xl/workbook.bin", "content.xml"}.isdisjoint(archive.namelist())


@contextmanager
def refusing_damage(archive: File) -> Iterator[None]:
    try:
        yield
    except DAMAGE as error:
        if getattr(error, "errno", None) not in (None, errno.EINVAL):  # such as a full disk
            raise
        raise BadInput(f"{archive.name} is a damaged or unfinished archive. Download it again.") from None
    except RuntimeError:  # how zipfile reports both
        raise BadInput(f"{archive.name} needs a password or is packed in a rare way. Unpack it first.") from None


class Unpacker:
    """Turns a file into the plain files that it holds. Each is unpacked to disk, and lasts until the next is."""

    def __init__(self, file: File, scratch: Path) -> None:
        self.file, self.scratch = file, scratch
        self.limit = self.room = limits.unpacked_bytes(file.path.stat().st_size)

    def __iter__(self) -> Iterator[File]:
        with refusing_damage(self.file):
            yield from self._unpack(self.file, 0)

    def _unpack(self, file: File, depth: int) -> Iterator[File]:
        if depth > limits.ARCHIVE_DEPTH:
            raise BadInput(f"{self.file.name} has archives more than {limits.ARCHIVE_DEPTH} deep. Unpack it first.")
        start = file.start()
        if start.startswith(b"\x1f\x8b"):
            with gzip.open(file.path) as stream:
                yield from self._unpack_member(stream, file.name, depth)
        elif start.startswith((b"PK\x03\x04", b"PK\x05\x06")):
            with zipfile.ZipFile(file.path) as archive:
                self._check_room(sum(member.file_size for member in archive.infolist()))
                if is_workbook(archive):
                    yield file
                    return
                for name in sorted(archive.namelist(), key=natural_order):
                    if could_be_export(name) and not name.endswith("/"):
                        with archive.open(name) as member:
                            yield from self._unpack_member(member, f"{file.name}/{name}", depth)
        else:
            yield file

    def _unpack_member(self, stream: IO[bytes] | gzip.GzipFile, name: str, depth: int) -> Iterator[File]:
        with tempfile.TemporaryDirectory(dir=self.scratch) as folder:
            path = Path(folder, "unpacked")
            with path.open("wb") as unpacked:
                while block := stream.read(limits.MB):
                    self._check_room(len(block))
                    self.room -= unpacked.write(block)
            yield from self._unpack(File(path, name), depth + 1)

    def _check_room(self, size: int) -> None:
        if size > self.room:
            raise BadInput(
                f"{self.file.name} unpacks to more than {self.limit // limits.MB:,} MB, the limit for its size. "
                "If it really is an export, unpack it first."
            )
