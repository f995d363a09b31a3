"""From a source as the user names it (a file, a folder, a URL, a data set, `sample`) to the places to read."""

import tempfile
import time
import uuid
from collections.abc import Callable, Collection, Iterator, Sequence
from contextlib import contextmanager
from pathlib import Path
from typing import TYPE_CHECKING

from dkt.datasets import DATASETS
from dkt.errors import BadInput
from dkt.files import exists, remove
from dkt.ingest.credentials import reveal, shown
from dkt.ingest.options import ReadOptions
from dkt.ingest.places import Place, check_query, places
from dkt.ingest.remote import scheme
from tasks.cache import MANIFEST, Output, cached, key
from tasks.cache.code import code_digest
from tasks.runtime.home import forgotten, home, scratch

if TYPE_CHECKING:
    import pyarrow as pa

    from dkt.ingest.clean import Summary
    from dkt.ingest.workspace import Map
    from dkt.partitions import Partitions

SAMPLE = "sample"
NO_OPTIONS = ReadOptions()


def is_download(source: str) -> bool:
    return source == SAMPLE or source in DATASETS or scheme(source) in ("http", "https")


def is_local(source: str) -> bool:
    return not (is_download(source) or scheme(source))


def absolute(source: str) -> str:
    """The source in a form that means the same in any working folder."""
    if scheme(source) == "sqlite":
        place, mark, query = source.partition(":///")[2].partition("?")
        return f"sqlite:///{Path(place).expanduser().resolve()}{mark}{query}"
    return str(Path(source).expanduser().resolve()) if is_local(source) else source


def places_in(source: str, options: ReadOptions = NO_OPTIONS) -> Sequence[Place]:
    """What there is to read in a source that is no download. The skills file and DKT_HOME may be among the exports."""
    if not is_local(source):
        return places(source)
    path = Path(source).expanduser()
    if not exists(path):
        place = "" if path.is_absolute() else f" in {Path.cwd()}"
        raise BadInput(
            f"There is no file or folder {source}{place}. A source is a file, a folder, a URL, or one of "
            f"{', '.join([SAMPLE, *DATASETS])}."
        )
    return places(source, [options.skills, options.query, None if path.resolve().is_relative_to(home()) else home()])


def some_places_in(source: str, options: ReadOptions = NO_OPTIONS) -> Sequence[Place]:
    if not (found := places_in(source, options)):
        raise BadInput(
            f"The folder {shown(absolute(source))} holds no exports. Put them there, or name another folder."
        )
    return found


def fetched_file(fetched: Output) -> Path:
    return next(file for file in fetched.folder.iterdir() if file.name != MANIFEST)


def fetch(source: str) -> Output:
    """The folder that holds a source which is a download."""
    if source == SAMPLE:
        return cached("download", key(code_digest("dkt.datasets.simulate"), code_digest("dkt.ingest")), _write_sample)

    from dkt.datasets.download import Link, download_dataset, download_link, revision

    if dataset := DATASETS.get(source):
        return cached("download", key(dataset.mirrors), lambda folder: download_dataset(dataset, folder))
    link = Link.parse(source)
    # Without a checksum or a mark from the server, only a new download shows whether the file has changed.
    link_key = key(reveal(link.url))
    output = cached("download", link_key + key(revision(link) or uuid.uuid4().hex), lambda to: download_link(link, to))
    for earlier in output.folder.parent.glob(f"{link_key}*"):
        if earlier.stat().st_mtime < time.time() - 3600:  # a newer one may be in use by another run
            remove(earlier)
    return output


def find(
    sources: Sequence[str], options: ReadOptions, download: Callable[[str], Output] = fetch
) -> tuple[list[Place], list[Output]]:
    """The places to read, and the downloads that some of them are in."""
    check_query(sources, options)
    found, downloads = list[Place](), []
    for source in sources:
        if is_download(source):
            downloads.append(download(source))
        found += [fetched_file(downloads[-1])] if is_download(source) else some_places_in(source, options)
    return found, downloads


@contextmanager
def read_partitions(
    sources: Sequence[str], options: ReadOptions, known_items: Collection[str] = (), map: "Map | None" = None
) -> "Iterator[tuple[Partitions, Summary]]":
    """Read and clean with no cache, for the commands that train nothing. The partitions last as long as the block."""
    from dkt.ingest.chain import read_and_clean
    from dkt.ingest.reader import Reader
    from dkt.ingest.workspace import Workspace

    found, _ = find(sources, options)
    # Workers share DKT_HOME. With none, a look at a file is no reason to make it.
    with scratch() if map else tempfile.TemporaryDirectory(prefix="dkt-") as folder:
        yield read_and_clean(Reader(options, Workspace(Path(folder), map), forgotten()), found, known_items)


def read_answers(
    sources: Sequence[str], options: ReadOptions, known_items: Collection[str] = ()
) -> "tuple[pa.Table, Summary]":
    """All in memory."""
    with read_partitions(sources, options, known_items) as (partitions, summary):
        return partitions.joined(), summary


def check_output(output: Path, sources: Sequence[str], options: ReadOptions, also: Sequence[str] = ()) -> None:
    """Refuse, before any work, a name that cannot be written or that would spoil the exports."""
    from dkt.files.tables import check_extension

    check_extension(output, also)
    if output.is_dir():
        raise BadInput(f"{output} is a folder. Name a file for the output.")
    for source in filter(None, [*filter(is_local, sources), options.skills]):
        if output.resolve() == (path := Path(source).expanduser().resolve()):
            raise BadInput(f"{output} is one of the files being read. Choose another name for the output.")
        in_home = output.resolve().is_relative_to(home()) and not path.is_relative_to(home())
        if output.resolve().is_relative_to(path) and not in_home:
            raise BadInput(f"In {source}, the output would be taken for an export next time. Write it elsewhere.")


def _write_sample(folder: Path) -> None:
    from dkt.datasets.simulate import simulate
    from dkt.ingest import write_answers

    write_answers(simulate(), folder / "sample.csv")
