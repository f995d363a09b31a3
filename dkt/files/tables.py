"""Tables for users to keep: CSV, Parquet or xlsx, in which their own text stays text."""

from collections.abc import Iterable
from pathlib import Path

import pyarrow as pa
import pyarrow.compute as pc
import pyarrow.csv as csv
import pyarrow.parquet as pq

from dkt.errors import BadInput
from dkt.files import atomic_write

EXCEL_ROWS = 1_048_576
EXCEL_CELL_LENGTH = 32_767
# Apostrophes already in front are looked past, so that `'=x` comes back from a CSV file as it went in.
FORMULA = r"^'*[=+\-@\t\r]"
NUMBER = r"^'*[+-]?(\d+\.?\d*|\.\d+)([eE][+-]?\d+)?$"


def check_extension(path: Path, also: Iterable[str] = ()) -> None:
    """Refuse a name that `write_table` cannot write, unless the caller can: `also=[".html"]`."""
    allowed = [*WRITERS, *also]
    if path.suffix.lower() not in allowed:
        raise BadInput(f"Cannot write {path.name}: the name must end in {', '.join(allowed[:-1])} or {allowed[-1]}.")


def write_table(table: pa.Table | pa.RecordBatchReader, path: Path) -> None:
    """A reader is written as its batches come, so the whole table is never in memory."""
    check_extension(path)
    with atomic_write(path) as partial:
        WRITERS[path.suffix.lower()](table.to_reader() if isinstance(table, pa.Table) else table, partial)


def escape_formulas(text: pa.Array | pa.ChunkedArray) -> pa.Array | pa.ChunkedArray:
    """Put an apostrophe before text that a spreadsheet would run when it opens a CSV file."""
    if not _may_start_with(text, "'=+-@\t\r"):
        return text
    return pc.if_else(_is_formula(text), pc.utf8_replace_slice(text, 0, 0, "'"), text)


def unescape_formulas(text: pa.Array | pa.ChunkedArray) -> pa.Array | pa.ChunkedArray:
    """The inverse of `escape_formulas`. Any other apostrophe stays."""
    if not _may_start_with(text, "'"):
        return text
    return pc.if_else(pc.and_(pc.starts_with(text, "'"), _is_formula(text)), pc.utf8_slice_codeunits(text, 1), text)


def _may_start_with(text: pa.Array | pa.ChunkedArray, characters: str) -> bool:
    # Most columns have nothing to change, and this is several times as quick as a regular expression.
    first = pc.utf8_slice_codeunits(text, 0, 1)
    return bool(pc.any(pc.is_in(first, pa.array(list(characters), text.type))).as_py())


def _is_formula(text: pa.Array | pa.ChunkedArray) -> pa.Array | pa.ChunkedArray:
    return pc.and_not(pc.match_substring_regex(text, FORMULA), pc.match_substring_regex(text, NUMBER))


def _flat(column: pa.ChunkedArray) -> pa.ChunkedArray:
    """One plain value per cell."""
    if pa.types.is_dictionary(column.type):
        return _flat(column.cast(column.type.value_type))
    if pa.types.is_list(column.type) or pa.types.is_large_list(column.type):
        return pc.binary_join(column.cast(pa.list_(pa.string())), "~~")
    return column.cast(pa.string()) if pa.types.is_large_string(column.type) else column


def _write_csv(batches: pa.RecordBatchReader, path: Path) -> None:
    def cells(table: pa.Table) -> pa.Table:
        columns = [escape_formulas(column) if column.type == pa.string() else column for column in map(_flat, table)]
        return pa.table(columns, names=table.column_names)

    schema = cells(batches.schema.empty_table()).schema
    with csv.CSVWriter(path, schema, write_options=csv.WriteOptions(batch_size=65_536)) as writer:
        for batch in batches:
            writer.write(cells(pa.table(batch)))


def _write_parquet(batches: pa.RecordBatchReader, path: Path) -> None:
    # Without Arrow's own schema, dictionaries are read back as plain text. Statistics would double the time to write.
    options = {"store_schema": False, "write_statistics": batches.schema.names[:1]}
    with pq.ParquetWriter(path, batches.schema, **options) as writer:
        writer.add_key_value_metadata(batches.schema.metadata or {})
        for batch in batches:
            writer.write(batch)


def _write_xlsx(batches: pa.RecordBatchReader, path: Path) -> None:
    import xlsxwriter

    table = _fitting_excel(batches)
    options = {"constant_memory": True, "remove_timezone": True, "default_date_format": "yyyy-mm-dd hh:mm:ss"}
    with path.open("wb") as file, xlsxwriter.Workbook(file, options | {"nan_inf_to_errors": True}) as book:
        sheet = book.add_worksheet()

        def write_text(row: int, column: int, text: str) -> None:
            if text.startswith("<r>"):  # XlsxWriter would pass it into the file as markup, unless it comes in pieces
                sheet.write_rich_string(row, column, text[0], text[1], text[2:])
            else:
                sheet.write_string(row, column, text)

        sheet.freeze_panes(1, 0)
        sheet.autofilter(0, 0, len(table), table.num_columns - 1)
        sheet.set_column(0, table.num_columns - 1, 19)
        sheet.write_row(0, 0, table.column_names, book.add_format({"bold": True}))
        writers = [write_text if column.type == pa.string() else sheet.write for column in table]
        rows = (row for batch in table.to_batches(65_536) for row in zip(*batch.to_pydict().values(), strict=True))
        for number, row in enumerate(rows, start=1):
            for column, value in enumerate(row):
                if value is not None:
                    writers[column](number, column, value)


def _fitting_excel(batches: pa.RecordBatchReader) -> pa.Table:
    advice, kept = "Write a .csv or .parquet file instead.", []
    for batch in batches:
        kept.append(batch)
        if sum(map(len, kept)) >= EXCEL_ROWS:
            raise BadInput(f"There are more rows than the {EXCEL_ROWS - 1:,} that an Excel sheet holds. {advice}")
    table = pa.table(list(map(_flat, pa.Table.from_batches(kept, batches.schema))), names=batches.schema.names)
    for name, column in zip(table.column_names, table, strict=True):
        if column.type == pa.string() and (pc.max(pc.utf8_length(column)).as_py() or 0) > EXCEL_CELL_LENGTH:
            raise BadInput(f"The column {name} has text that is too long for an Excel cell. {advice}")
    return table


WRITERS = {".csv": _write_csv, ".parquet": _write_parquet, ".xlsx": _write_xlsx}
