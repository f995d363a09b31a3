"""Fetching an export from a URL, or a public data set by name."""

import hashlib
import os
import sys
import tempfile
from dataclasses import dataclass
from pathlib import Path, PurePosixPath
from urllib.parse import urlsplit

import requests
import tenacity
from tqdm import tqdm

from dkt.datasets import Benchmark, Dataset
from dkt.errors import BadInput, Unavailable
from dkt.files import atomic_write
from dkt.ingest.credentials import reveal

TIMEOUT = (10, 60)  # seconds to connect, and between bytes
ATTEMPTS = 4
FIRST_WAIT = 1.0  # seconds; doubles with each attempt
CHUNK = 1 << 16  # bytes


class WebPage(ValueError):
    """A sign-in, quota or virus-scan page, sent in the file's place."""


@dataclass(frozen=True)
class Link:
    url: str  # which may name variables in place of its secrets
    sha256: str | None = None

    @classmethod
    def parse(cls, source: str) -> Link:
        url, _, sha256 = source.partition("#sha256=")
        try:
            urlsplit(url)
        except ValueError:
            raise BadInput("The source's address is malformed.") from None
        return cls(url, sha256 or None)

    @property
    def file_name(self) -> str:
        return PurePosixPath(urlsplit(self.url).path).name.lstrip(".") or "export"

    @property
    def shown(self) -> str:
        """The address without a password or a signed query, for messages."""
        parts = urlsplit(self.url)
        return f"{parts.scheme}://{parts.netloc.rpartition('@')[2]}{parts.path}"


def revision(link: Link) -> str | None:
    """What identifies the content behind a link without fetching it, if anything does."""
    if link.sha256:
        return link.sha256
    url = reveal(link.url)
    try:
        reply = requests.head(url, timeout=TIMEOUT, allow_redirects=True)
    except requests.RequestException, ValueError:
        return None
    mark = reply.headers.get("ETag") or reply.headers.get("Last-Modified")
    return f"{mark} {reply.headers.get('Content-Length')}" if reply.ok and mark else None


def download_link(link: Link, folder: Path) -> None:
    if fault := _download(link, folder / link.file_name):
        advice = f"Could not download {link.shown}: {_cause(fault)}. Save the file yourself and pass its path."
        raise Unavailable(advice) if _may_pass(fault) else BadInput(advice)


def download_dataset(dataset: Dataset | Benchmark, folder: Path) -> None:
    print(dataset.terms, file=sys.stderr)
    if isinstance(dataset, Benchmark):
        _download_benchmark(dataset, folder)
    else:
        _download_from_mirrors(dataset, folder)


def _download_benchmark(benchmark: Benchmark, folder: Path) -> None:
    from dkt.datasets import preparation

    links = [Link(url, sha256) for url, sha256 in benchmark.mirrors]
    if own := os.environ.get("DKT_DATA_MIRROR"):
        links = [Link(f"{own.rstrip('/')}/{path}", sha256) for path, sha256 in benchmark.files.items()]
    with tempfile.TemporaryDirectory(dir=folder) as originals:
        files = [Path(originals, link.file_name) for link in links]
        for link, file in zip(links, files, strict=True):
            if fault := _download(link, file):
                raise Unavailable(
                    f"Could not download {benchmark.name} ({link.shown}: {_cause(fault)}). To fetch it from elsewhere, "
                    f"set DKT_DATA_MIRROR to the address of a server that holds {', '.join(benchmark.files)}."
                )
        answers = getattr(preparation, benchmark.preparation)(*files)
    answers.to_csv(folder / f"{benchmark.name}.csv", index=False)


def _download_from_mirrors(dataset: Dataset, folder: Path) -> None:
    causes = []
    for url, sha256 in dataset.mirrors:
        link = Link(url, sha256)
        if not (fault := _download(link, folder / dataset.name)):
            return
        causes.append(f"{link.shown}: {_cause(fault)}")
    raise Unavailable(
        f"Could not download {dataset.name} ({'; '.join(causes)}). Get the file from {dataset.page} and pass it as "
        "`dkt run FILE`, or as `-p source=FILE` to a deployment."
    )


def _download(link: Link, path: Path) -> Exception | None:
    """Fetch with back-off. Returns the last fault if the file could not be had."""
    revealed = Link(reveal(link.url), link.sha256)
    retrying = tenacity.Retrying(
        retry=tenacity.retry_if_exception(_may_pass),
        stop=tenacity.stop_after_attempt(ATTEMPTS),
        wait=tenacity.wait_exponential(FIRST_WAIT),
        reraise=True,
    )
    try:
        retrying(_attempt, revealed, path)
    except (requests.RequestException, ValueError) as fault:
        return fault
    return None


def _attempt(link: Link, path: Path) -> None:
    with requests.get(link.url, stream=True, timeout=TIMEOUT) as reply, atomic_write(path) as partial:
        reply.raise_for_status()
        size = reply.headers.get("Content-Length", "")
        bar = tqdm(total=int(size) if size.isdecimal() else None, unit="B", unit_scale=True, disable=None)
        with bar, partial.open("wb") as file:
            for chunk in reply.iter_content(CHUNK):
                bar.update(file.write(chunk))
        _check(partial, link.sha256)


def _check(path: Path, sha256: str | None) -> None:
    with path.open("rb") as file:
        if file.read(1024).lstrip(b"\xef\xbb\xbf \t\r\n").lower().startswith((b"<!doctype html", b"<html")):
            raise WebPage
        file.seek(0)
        if sha256 and hashlib.file_digest(file, "sha256").hexdigest() != sha256.lower():
            raise ValueError("the checksum does not match")


def _may_pass(fault: BaseException) -> bool:
    if isinstance(fault, requests.HTTPError) and fault.response is not None:
        return fault.response.status_code >= 500 or fault.response.status_code in (408, 429)
    return isinstance(fault, requests.RequestException) and not isinstance(fault, ValueError)


def _cause(fault: Exception) -> str:
    if isinstance(fault, WebPage):
        return "the server sent a web page, not the file"
    if isinstance(fault, requests.HTTPError) and fault.response is not None:
        return f"the server answered {fault.response.status_code}"
    if isinstance(fault, requests.RequestException):
        return "the address is malformed" if isinstance(fault, ValueError) else "the connection failed or was cut"
    return "the checksum does not match"
