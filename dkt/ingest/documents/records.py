"""JSON records: one to a line, a list of them, or a list inside one object."""

import codecs
import mmap
import re
from collections.abc import Callable, Iterator
from functools import cached_property, partial
from itertools import islice
from typing import Any

import msgspec
import pyarrow as pa

from dkt.errors import BadInput
from dkt.ingest import limits
from dkt.ingest.column import as_array, cell_text
from dkt.ingest.documents.sheet import Document, Sheet
from dkt.ingest.files import File
from dkt.ingest.findings import Findings

Scalar = str | int | float | bool | None
# A logger may put its own words before each record.
LOGGED = re.compile(rb'[^\n{"]{1,300} - \{\s*"')
START = re.compile(rb'\s*(\{\s*["}]|\[\s*[\[{\]])')
WRAPPERS = ("statements", "answers", "events", "records", "data")
SAMPLE = 100


def is_json(start: bytes) -> bool:
    start = start.removeprefix(codecs.BOM_UTF8)
    return bool(START.match(start) or LOGGED.match(start))


class JsonRecords(Document):
    """Each record is decoded only as far as a format asks, so that the fields it does not use are never built."""

    def __init__(self, file: File, findings: Findings) -> None:
        self.file, self.name, self.findings = file, file.name, findings
        self.wrapper: dict[str, msgspec.Raw] = {}  # the object around the list
        self.listed = self._listed()

    @cached_property
    def sample_keys(self) -> set[str]:
        return {name for _, record in islice(self.read(dict[str, msgspec.Raw], []), SAMPLE) for name in record}

    def read[T](self, kind: type[T], cut: list[int] | None = None) -> Iterator[tuple[int, T]]:
        """Each record with its number. A line that is not whole is refused, unless there is a list for those."""
        decode = msgspec.json.Decoder(kind, strict=False).decode
        for number, raw in self._lines() if self.listed is None else enumerate(self.listed, 1):
            try:
                yield number, decode(raw)
            except (msgspec.DecodeError, RecursionError) as error:
                if cut is None or type(error) is not msgspec.DecodeError:
                    raise self.refusal(self.place(number), error) from None
                cut.append(number)

    def place(self, number: int) -> str:
        return f"{self.name}, {'line' if self.listed is None else 'record'} {number}"

    def tabled(self, header: list[str], rows: list[tuple[Any, ...]]) -> Sheet:
        """A sheet of rows that each begin with their record's number."""

        def load(indexes: list[int]) -> list[pa.Array]:
            return [as_array([row[index + 1] for row in rows]) for index in indexes]

        return Sheet(self.name, header, load, lambda row: self.place(rows[row][0]), list)

    @cached_property
    def sheets(self) -> list[Sheet]:  # type: ignore[override]
        fields: dict[str, Any] = {}
        for _, record in self.read(dict[str, msgspec.Raw]):
            fields.update(record)
        header = list(fields)

        def top() -> list[list[str]]:
            records = islice(self.read(dict), SAMPLE)
            try:
                return [[cell_text(record.get(name)) for name in header] for _, record in records]
            except RecursionError as error:
                raise self.refusal(self.name, error) from None

        def place(row: int) -> str:
            return self.place(next(islice(self.read(msgspec.Raw), row, None))[0])

        return [Sheet(self.name, header, partial(self._load, header), place, top)]

    def _load(self, header: list[str], indexes: list[int]) -> list[pa.Array]:
        names = {f"field{index}": header[index] for index in indexes}
        fields: list[Any] = [(name, Scalar | list[Scalar], None) for name in names]  # an object is no id
        try:
            kind = msgspec.defstruct("Row", fields, rename=names, gc=False)
        except ValueError:
            raise BadInput(f"{self.name}: a field's name holds a quote, a backslash or a control character.") from None
        rows: list[Any] = [row for _, row in self.read(kind)]
        return [as_array([getattr(row, name) for row in rows]) for name in names]

    def _lines(self) -> Iterator[tuple[int, bytes]]:
        with self.file.path.open("rb") as file:
            lines: Callable[[], bytes] = partial(file.readline, limits.LINE_BYTES + 1)
            for number, line in enumerate(iter(lines, b""), 1):
                if len(line) > limits.LINE_BYTES:
                    raise limits.line_too_long(self.place(number))
                if line.startswith(b"{"):
                    yield number, line
                elif line := line.removeprefix(codecs.BOM_UTF8).strip():
                    yield number, line[line.index(b"{") :] if LOGGED.match(line) else line

    def _listed(self) -> list[msgspec.Raw] | None:
        """The records of a file that is one document, as views of the file. None for JSON lines."""
        with self.file.path.open("rb") as file:
            mapped = mmap.mmap(file.fileno(), 0, access=mmap.ACCESS_READ)
        data = memoryview(mapped)[3 if mapped[:3] == codecs.BOM_UTF8 else 0 :]
        # A record on the first line, whole or cut, and another after it.
        if LOGGED.match(data) or re.match(rb"\s*\{[^\n]*(\}\s*\n\s*\S|[^\[,\s]\r?\n\{)", data[: limits.LINE_BYTES]):
            return None
        try:
            document = msgspec.json.decode(data, type=list[msgspec.Raw] | dict[str, msgspec.Raw])
            if isinstance(document, list):
                in_list = len(document) == 1 and memoryview(document[0])[:1] == b"["  # as Moodle writes them
                return msgspec.json.decode(document[0], type=list[msgspec.Raw]) if in_list else document
            self.wrapper = document
            wrapped = next((document[name] for name in WRAPPERS if name in document), None)
            if wrapped and memoryview(wrapped)[:1] == b"[":
                return msgspec.json.decode(wrapped, type=list[msgspec.Raw])
        except (msgspec.DecodeError, RecursionError) as error:
            fault = re.search(r"\(byte (\d+)\)", str(error))
            end = int(fault[1]) if fault else 0 if isinstance(error, RecursionError) else len(data) - 1
            line = 1 + sum(mapped[at : min(at + limits.MB, end)].count(b"\n") for at in range(0, end, limits.MB))
            raise self.refusal(f"{self.name}, line {line}", error) from None
        return [msgspec.Raw(data)]

    @staticmethod
    def refusal(place: str, error: Exception) -> BadInput:
        if isinstance(error, RecursionError):
            return BadInput(f"{place}: the JSON is nested too deeply.")
        if isinstance(error, msgspec.ValidationError):
            return BadInput(f"{place}: this record is not of the expected shape. {error}.")
        return BadInput(f"{place}: this is not valid JSON. Is the file cut short, or is there a NaN for null?")
