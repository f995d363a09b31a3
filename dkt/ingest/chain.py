"""The one chain from places to cleaned answers. The flows run its two halves as stages, with a cache between them."""

from collections.abc import Collection, Sequence

from dkt.ingest.clean import Summary, clean_partitions
from dkt.ingest.places import Place
from dkt.ingest.reader import Reader
from dkt.partitions import Partitions


def read_and_clean(
    reader: Reader, places: Sequence[Place], known_items: Collection[str] = ()
) -> tuple[Partitions, Summary]:
    return clean_partitions(list(reader.read_all(places)), reader.options, known_items, reader.workspace)
