"""Limits on input, set above anything real, so that a mistake is refused before it fills the memory or the disk."""

from dkt.errors import BadInput

MB = 2**20
UNPACKED_BYTES = 20 * 1024 * MB
# Past the first 100 MB, an archive may unpack to this many times its size. Real logs reach about 50.
PACKING_RATIO = 400
ARCHIVE_DEPTH = 3
LINE_BYTES = 4 * MB
SHEET_CELLS = 100_000_000
EMPTY_CELLS = 5_000_000  # between those that a sheet fills
SKILLS = 20_000
# A larger table is read in pieces of so many bytes of text, or rows of Parquet.
PIECE_BYTES, PIECE_ROWS = 16 * MB, 1_200_000
# The header must be within this many rows of the top.
HEADER_ROWS = 30


def unpacked_bytes(packed: int) -> int:
    return min(max(100 * MB, PACKING_RATIO * packed), UNPACKED_BYTES)


def line_too_long(place: str) -> BadInput:
    return BadInput(f"{place}: a line is longer than the limit of {LINE_BYTES // MB} MB. Is this an export of answers?")


def too_many_skills() -> BadInput:
    return BadInput(
        f"There are more than {SKILLS:,} different skills, which is the limit. Usually an id column was taken for the "
        "skill: name the right one with --column skill=NAME. Where each item is its own skill, pass --skills FILE."
    )
