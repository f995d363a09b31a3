"""A teacher's own table of marks: a row for each student and a column for each question."""

from dkt.ingest.documents.sheet import Document
from dkt.ingest.export import Found
from dkt.ingest.formats.matrix.columns import IDS, columns_of_marks, could_be_header, questions_among
from dkt.ingest.formats.matrix.rows import found_in
from dkt.ingest.formats.matrix.untitled import holds_marks, titled
from dkt.ingest.options import ReadOptions
from dkt.ingest.quiz import id_column

NAME = "matrix"


def read(document: Document, options: ReadOptions) -> Found | None:
    for number, sheet in enumerate(document.sheets):
        if holds_marks(sheet.header):
            if number:
                return None  # the header is behind us, and was none of a matrix
            sheet = titled(sheet)
        student = sheet.choose(options, student=id_column(sheet, *IDS.split("|"))).get("student")
        of_marks = columns_of_marks(sheet, student, options) if could_be_header(sheet, options) else []
        if questions := questions_among(sheet, of_marks, options):
            found = found_in(sheet, student, questions, options)
            if others := ", ".join(str(one.marks + 1) for one in of_marks if one not in questions):
                found.findings.inform(
                    "columns", f"A matrix's columns of totals or other numbers were left out: {others}."
                )
            return found
    return None
