"""Ids are taken as they are written. These checks are for ids that may mean something else."""

import pyarrow as pa
import pyarrow.compute as pc

from dkt.ingest.clean.rows import Names
from dkt.ingest.export import Part
from dkt.ingest.findings import Findings
from dkt.ingest.options import ReadOptions

NOBODY = pa.array(["NULL", "null", "nan", "NaN", "None", "<NA>", "undefined", "anonymous", "Anonymous"])


def check(parts: list[Part], names: Names, options: ReadOptions, findings: Findings) -> None:
    if any(part.plain for part in parts):
        _point_out(names, findings)
    if len(parts) == 1:
        return
    for role in ("student", "item"):
        if _lost_zeros(parts, role, getattr(names, role)):
            message = f"Some files write {role}s' ids with leading zeros and others without, as 007 and 7."
            findings.stop("leading-zeros", options, message, "A spreadsheet drops them: use the files as exported.")
    columns = {part.reading["columns"].get("student") for part in parts}
    if len(columns) > 1 and 0 < pc.match_substring(names.student, "@").true_count < len(names.student):
        findings.inform("ids", "Some students are named by an address and some otherwise, so one may count as two.")


def _point_out(names: Names, findings: Findings) -> None:
    if any(pc.is_in(ids, NOBODY).true_count for ids in (names.student, names.item, names.skills)):
        findings.inform("ids", "A word such as NULL, nan or anonymous was taken for an id. Blank it if it is none.")
    lists = names.skills.filter(pc.match_substring_regex(names.skills, "[,;|]"))
    if len(lists) and pc.is_in(pc.split_pattern_regex(lists, r"\s*[,;|]\s*").flatten(), names.skills).true_count:
        findings.inform("ids", "Some skills look like lists of others, and each was taken for one. Join with ~~.")
    if len(pc.utf8_lower(names.skills).unique()) < len(names.skills):
        findings.inform("ids", "Some skills differ only in their capitals, and were taken for different skills.")


def _lost_zeros(parts: list[Part], role: str, ids: pa.Array) -> bool:
    """Whether both 007 and 7 are ids, and no file shows that they are two by holding both."""
    padded = ids.filter(pc.and_(pc.starts_with(ids, "0"), pc.ascii_is_decimal(ids)))
    padded = padded.filter(pc.is_in(pc.utf8_ltrim(padded, "0"), ids))
    if not len(padded):
        return False
    for part in (part for part in parts if role in part.columns and part.size):
        own = pa.concat_arrays([piece.load()[role].combine_chunks().dictionary for piece in part.pieces])
        if pc.and_(pc.is_in(padded, own), pc.is_in(pc.utf8_ltrim(padded, "0"), own)).true_count:
            return False
    return True
