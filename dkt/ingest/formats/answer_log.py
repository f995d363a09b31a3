"""The log that `dkt serve` keeps of the answers it is sent: the table `dkt_answers` of a database."""

import numpy as np
import pyarrow as pa

from dkt.ingest import cells
from dkt.ingest.export import Found
from dkt.ingest.options import ReadOptions
from dkt.ingest.remote.database import Database
from dkt.ingest.sources.sheet import Source
from dkt.ingest.sources.typed import table_sheet

NAME = "answer-log"
USUAL = {"student": "student", "item": "item", "skill": "skills", "correct": "correct", "time": "time", "order": "id"}


def read(source: Source, options: ReadOptions) -> Found | None:
    if not isinstance(source, Database) or "dkt_answers" not in source.tables:
        return None
    rows = source.select("SELECT student, item, skills, correct, time, id FROM dkt_answers ORDER BY sequence")
    rows = rows.set_column(4, "time", rows["time"].cast(pa.int64()).cast(pa.timestamp("us", "UTC")))
    sheet = table_sheet(source.name, rows)
    columns = sheet.read({role: sheet.keys.index(name) for role, name in USUAL.items()}, options)
    # Each row is an answer of its own, and those of one time share a step.
    attempt = pa.array(np.zeros(len(columns["time"].rows), np.int32))
    return Found(sheet, columns, *cells.scores(columns["correct"]), cleaned=True, attempt=attempt)
