"""What was read from one file, before cleaning, and its Parquet file."""

import json
from dataclasses import dataclass, field
from pathlib import Path

import pyarrow as pa
import pyarrow.parquet as pq

from dkt.files import whole

IDS = pa.dictionary(pa.int32(), pa.string())
# Every column but `student` and `correct` may be left out, and any cell may be null.
COLUMNS = pa.schema(
    [
        ("student", IDS),
        ("correct", pa.int8()),
        ("item", IDS),
        ("skills", IDS),  # sorted and joined by ~~
        ("time", pa.int64()),  # microseconds since 1970, UTC
        ("order", pa.int64()),  # an event id that is a number
        ("event", IDS),  # an event id that is not, and so gives no order
        ("step", pa.int32()),  # orders and groups a student's rows within this part; it is no event id
        ("split", IDS),
    ]
)


@dataclass
class Part:
    """One table's worth of candidate answers, in file order: a file, a member of an archive or a workbook's sheet."""

    rows: pa.Table
    format: str
    columns: dict[str, str]  # the file's name for each role that was used
    dropped: dict[str, int] = field(default_factory=dict)  # candidates that the reader left out, by reason
    notes: list[str] = field(default_factory=list)
    skill_names: dict[str, str] = field(default_factory=dict)
    # Rows that agree in everything, time included, are copies of one answer and not repeated practice.
    has_copies: bool = False
    # The rows were cleaned before, so each is an answer of its own.
    merged: bool = False
    # Rows of the same second share a step even though each has its own event id.
    steps_by_time: bool = False
    # Event ids that are withdrawn, here or in any other part.
    voided: list[str] = field(default_factory=list)
    # Set where items are only numbered within a quiz that the file does not name: the best name that can be made up.
    quiz: str | None = None


@dataclass
class Export:
    parts: list[Part]

    def save(self, path: Path) -> None:
        facts = [{**vars(part), "rows": [len(part.rows), part.rows.column_names]} for part in self.parts]
        rows = pa.concat_tables([part.rows for part in self.parts], promote_options="default")
        with whole(path) as partial:
            pq.write_table(
                rows.replace_schema_metadata({"dkt.parts": json.dumps(facts)}),
                partial,
                row_group_size=max(len(rows), 1),
                use_dictionary=[column.name for column in COLUMNS if column.type == IDS],
                dictionary_pagesize_limit=2**30,
                write_statistics=False,
            )

    @classmethod
    def load(cls, path: Path) -> "Export":
        with pq.ParquetFile(path) as file:
            rows = file.read()
        parts, start = [], 0
        for facts in json.loads(rows.schema.metadata[b"dkt.parts"]):
            count, names = facts.pop("rows")
            parts.append(Part(rows.slice(start, count).select(names).replace_schema_metadata(), **facts))
            start += count
        return cls(parts)
