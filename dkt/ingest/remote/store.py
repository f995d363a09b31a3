"""Exports in S3, on an SFTP server, or wherever else fsspec reaches."""

import tempfile
import uuid
from collections.abc import Iterator
from contextlib import ExitStack, contextmanager
from dataclasses import dataclass
from datetime import datetime
from pathlib import Path, PurePosixPath
from typing import Any

from dkt.errors import BadInput, Unavailable
from dkt.ingest.credentials import Address, shown
from dkt.ingest.files import could_be_export, natural_order
from dkt.ingest.remote import TIMEOUT, retried

# The stores' names for what changes when a file does.
MARKS = ("ETag", "etag", "md5Hash", "mtime", "modify", "updated", "last_modified")
EXTRAS = {"s3": "s3", "s3a": "s3", "sftp": "sftp", "ssh": "sftp"}


@dataclass(frozen=True)
class StoredFile:
    source: str  # the URL that the user gave, of this file or of a folder above it
    path: str  # within the store
    revision: str  # which changes with the content
    modified: float | None  # where a file can be seen while it is being written, as in S3 it cannot

    @property
    def name(self) -> str:
        return PurePosixPath(self.path).name


def stored_files(source: str) -> list[StoredFile]:
    """The file itself, or every file under the folder that could be an export, sorted."""

    def attempt() -> list[StoredFile]:
        with _opened(source) as (store, root):
            found = dict(_files_under(store, root, store.info(root)))
        return [_described(source, path, found[path]) for path in sorted(found, key=natural_order)]

    return retried(attempt)


def _files_under(store: Any, path: str, details: dict[str, Any]) -> Iterator[tuple[str, dict[str, Any]]]:
    """Not fsspec's `find`, which silently skips a folder that it cannot list."""
    details = store.info(path) if details["type"] == "link" else details
    if details["type"] != "directory":
        yield path, details
        return
    for entry in store.ls(path, detail=True):
        is_itself = entry["name"].rstrip("/") == path.rstrip("/")  # which is how S3's console makes a folder
        if not is_itself and could_be_export(PurePosixPath(entry["name"]).name):
            yield from _files_under(store, entry["name"], entry)


@contextmanager
def fetched(file: StoredFile, under: Path | None) -> Iterator[Path]:
    """A copy on disk, for as long as it is being read."""

    def attempt() -> None:
        with _opened(file.source) as (store, _):
            store.get_file(file.path, str(copy))
            details = store.info(file.path)
        if _mark(details) not in (None, file.revision):
            raise Unavailable(f"{file.name} changed in {shown(file.source)} while it was being read.")

    with tempfile.TemporaryDirectory(prefix="dkt-", dir=under) as folder:
        copy = Path(folder, file.name)
        retried(attempt)
        yield copy


def _described(source: str, path: str, details: dict[str, Any]) -> StoredFile:
    modified = details.get("mtime")
    modified = modified.timestamp() if isinstance(modified, datetime) else modified
    return StoredFile(source, path, _mark(details) or uuid.uuid4().hex, modified)


def _mark(details: dict[str, Any]) -> str | None:
    return next((f"{details[name]} {details['size']}" for name in MARKS if details.get(name)), None)


@contextmanager
def _opened(source: str) -> Iterator[tuple[Any, str]]:
    """The store and the source's path in it. A failure is `Unavailable` if it may pass, and otherwise `BadInput`."""
    import fsspec

    name, address = shown(source), Address.of(source)
    if address.scheme not in fsspec.available_protocols():
        raise BadInput(f"{address.scheme}:// is no kind of source. Some are postgresql, mysql, sqlite, s3 and sftp.")
    try:
        with ExitStack() as stack:
            url = f"{address.scheme}://{address.place}"
            # A cached instance would list the files as they once were.
            store, root = fsspec.url_to_fs(url, skip_instance_cache=True, **_options(address))
            if EXTRAS.get(address.scheme) == "sftp":
                stack.callback(store.client.close)
            yield store, root
    except BadInput:
        raise
    except ImportError as error:
        extra = EXTRAS.get(address.scheme)
        raise BadInput(f"{name} needs a package: " + (f"pip install 'dkt[{extra}]'" if extra else str(error))) from None
    except FileNotFoundError:
        raise BadInput(f"There is no file or folder {name}.") from None
    except PermissionError as error:
        raise BadInput(f"{name} cannot be read with these credentials: {error}") from None
    except Exception as error:  # each store's library has errors of its own
        raise Unavailable(f"Could not read {name}: {str(error) or type(error).__name__}") from None


def _options(address: Address) -> dict[str, Any]:
    """For fsspec. Those in the URL's query overrule the usual ones."""
    usual: dict[str, Any] = {"username": address.user, "password": address.password}
    if EXTRAS.get(address.scheme) == "s3":
        usual = {"key": address.user, "secret": address.password}
    elif EXTRAS.get(address.scheme) == "sftp":
        from dkt.ingest.remote.known_hosts import KnownHosts

        usual |= {"timeout": TIMEOUT, "host_key_policy": KnownHosts()}
    return {name: value for name, value in usual.items() if value} | address.options
