"""The log that `dkt serve` keeps of the answers it is sent: the table `dkt_answers` of a database."""

import pyarrow as pa
import pyarrow.compute as pc

from dkt.ingest import cells
from dkt.ingest.documents.sheet import Document
from dkt.ingest.documents.typed import table_sheet
from dkt.ingest.export import Found
from dkt.ingest.options import ReadOptions
from dkt.ingest.remote.database import Database

NAME = "answer-log"
TABLE = "dkt_answers"
USUAL = {"student": "student", "item": "item", "skill": "skills", "correct": "correct", "time": "time", "order": "id"}


def read(document: Document, options: ReadOptions) -> Found | None:
    if not isinstance(document, Database) or TABLE not in document.tables:
        return None
    rows = document.select(f"SELECT student, item, skills, correct, time, id FROM {TABLE} ORDER BY sequence")
    microseconds = cells.without_missing(rows["time"]).cast(pa.int64())
    rows = rows.drop_columns("time").append_column("time", microseconds.cast(pa.timestamp("us", "UTC")))
    sheet = table_sheet(document.name, rows)
    columns = sheet.read({role: sheet.keys.index(name) for role, name in USUAL.items()}, options)
    # Answers of one time share a step. Those with none were loaded as a past, and come first, each a step of its own.
    time = columns["time"].values.cast(pa.int64()).combine_chunks()
    step = cells.steps(time.fill_null(-1), pc.if_else(time.is_null(), columns["time"].rows, 0))
    return Found(sheet, columns, *cells.scores(columns["correct"]), cleaned=True, step=step)


def is_apart_from(query: str, database: Database) -> bool:
    """Whether the database is only a log, and the query is meant for another source."""
    return TABLE in database.tables and database.tables <= {TABLE, "dkt_log"} and TABLE not in query.lower()
