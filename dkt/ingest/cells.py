"""What cells mean: ids, skills, results and event ids. Times are in `times`."""

import math
import re
import unicodedata
from collections.abc import Callable, Iterable
from contextlib import suppress
from decimal import Decimal

import numpy as np
import pyarrow as pa
import pyarrow.compute as pc

from dkt.ingest import limits
from dkt.ingest.column import BadCell, Column, quote
from dkt.ingest.options import ReadOptions
from dkt.sorting import groups
from dkt.tables import unescape_formulas

# How R, pandas, databases and spreadsheets write a missing number or time. As an id, each is a name.
MISSING = frozenset(["", "-", ".", "na", "n/a", "#n/a", "nan", "nat", "<na>", "null", "none", "\\n"])
MISSING |= {"0000-00-00", "0000-00-00 00:00:00"}
# Except these, which nobody is called: a database's null and a spreadsheet's failed formulas.
NO_ID = frozenset(["\\N", "#N/A", "#REF!", "#VALUE!", "#NAME?"])
RIGHT = "correct right true t yes y pass passed success richtig wahr ja vrai oui correcto verdadero sí si"
WRONG = "incorrect wrong false f no n fail failed failure falsch nein faux non incorrecto falso"
WORDS = dict.fromkeys(RIGHT.split(), 1.0) | dict.fromkeys(WRONG.split(), 0.0)

NUMBER = re.compile(r"[+-]?(\d+[.,]?\d*|[.,]\d+)([eE][+-]?\d+)?")
WHOLE_WITH_POINT = re.compile(r"(?!\d{1,3}[.,]000$)(-?\d+)[.,]0+")  # 12,000 is not 12
EXPONENT = re.compile(r"\d(?:[.,](\d+))?[eE]\+(\d\d?)")
JOINED_NUMBERS = re.compile(r"\d+([_;|]\d+)+")
# As Python, NumPy or JSON prints one, and as PostgreSQL does. [Unit 1] and {1, 2} are names.
LIST = re.compile(r"""\[(?:'[^']*'|"[^"]*"|[\d.,\s])*\]""")
ARRAY = re.compile(r"""\{(?:"[^"]*"|[^\s"{}])*\}""")
ELEMENT = re.compile(r"""'([^']*)'|"([^"]*)"|([^\s,]+)""")


def ids(column: Column, parse: Callable[[str], str] | None = None, limit: int | None = None) -> pa.DictionaryArray:
    """Opaque ids, null where blank."""
    codes, texts = column.distinct()
    if limit and len(texts) > limit:
        raise limits.too_many_skills()
    return encode(*column.parse(parse or an_id, (codes, unescape_formulas(texts))))


def encode(codes: np.ndarray, texts: Iterable[str]) -> pa.DictionaryArray:
    """`texts[codes]`, with each text stored once and null for an empty one."""
    encoded = pa.array([text or None for text in texts], pa.string()).dictionary_encode()
    return encoded.take(codes)


def an_id(text: str) -> str:
    if text.isdigit():
        return text
    if text in NO_ID:
        return ""
    if match := WHOLE_WITH_POINT.fullmatch(text):
        return match[1]
    if (match := EXPONENT.fullmatch(text)) and len(match[1] or "") <= int(match[2]):
        # R writes 100000 as 1e+05 and loses nothing. Excel does it from twelve digits on, and keeps only six.
        if int(match[2]) >= 11 and len(match[1] or "") < int(match[2]):
            raise BadCell("a spreadsheet has rounded this id to a form like 1.23E+11. Use the file as it was exported.")
        return str(int(Decimal(text.replace(",", "."))))
    return unicodedata.normalize("NFC", text.strip("\0"))


def join_skills(skills: Iterable[str]) -> str:
    return "~~".join(sorted(set(skills) - {""}))


def named_skills(text: str) -> str:
    """`a~~b` is the skills a and b, and so is `['a', 'b']`."""
    if LIST.fullmatch(text):
        return _elements(text)
    return join_skills(an_id(skill.strip()) for skill in text.split("~~")) if "~~" in text else an_id(text)


def usual_skills(text: str) -> str:
    """Also `{a,b}`, and ASSISTments' ways: `1_13` is the skills 1 and 13, and `noskill` is none."""
    if text == "noskill":
        return ""
    if ARRAY.fullmatch(text):
        return _elements(text)
    return named_skills(re.sub(r"\D", "~~", text) if JOINED_NUMBERS.fullmatch(text) else text)


def _elements(text: str) -> str:
    return join_skills(an_id("".join(element).strip()) for element in ELEMENT.findall(text[1:-1]))


def skills(column: Column, parse: Callable[[str], str] = usual_skills) -> pa.DictionaryArray:
    # Cleaning counts the skills exactly. This spares it millions of ids, and leaves room for combinations.
    return ids(column, parse, limit=25 * limits.SKILLS)


def skill_names(skills: pa.DictionaryArray, names: Column) -> dict[str, str]:
    """Names by id. A row with several skills names only one of them, and does not say which."""
    pairs = pa.table({"skill": skills, "name": ids(names)}).drop_null().group_by(["skill", "name"]).aggregate([])
    named = sorted(zip(pairs["skill"].to_pylist(), pairs["name"].to_pylist(), strict=True))
    return {skill: name for skill, name in named if "~~" not in skill and name.lower() not in MISSING}


def a_number(text: str) -> float:
    """NaN where it is missing."""
    if NUMBER.fullmatch(text) and math.isfinite(number := float(text.replace(",", "."))):
        return number
    if text.lower() in MISSING:
        return math.nan
    raise BadCell(f"{quote(text)} is not a number.")


def scores(column: Column, full_marks: float | np.ndarray = 1.0, words: dict[str, float] = WORDS) -> np.ndarray:
    """Each row's share of full marks, NaN where there is no result."""

    def parse(text: str) -> tuple[float, bool]:
        """The value, and whether it is in marks."""
        if text.lower() in words:
            return words[text.lower()], False
        try:
            return (a_number(text[:-1].strip()) / 100, False) if text.endswith("%") else (a_number(text), True)
        except BadCell:
            raise BadCell(f"{quote(text)} is neither a score nor a usual word for right or wrong.") from None

    codes, parsed = column.parse(parse)
    values, in_marks = np.array(parsed, float).reshape(-1, 2).T
    shares = values[codes]
    np.divide(shares, full_marks, out=shares, where=in_marks.astype(bool)[codes])
    if (outside := (shares < 0) | (shares > 1)).any():
        row = int(outside.argmax())
        raise column.error(
            row,
            f"{values[codes[row]]:g} is not a score from 0 to {np.broadcast_to(full_marks, len(codes))[row]:g}. "
            "Give full marks with --max-score, or their column with --column max_score=NAME. Remove any row of totals.",
        )
    return shares


def correct(shares: np.ndarray, options: ReadOptions) -> pa.Array:
    # The margin forgives division's rounding: 2.1 of 3 reaches a pass mark of 0.7.
    return pa.array((shares >= options.pass_mark - 1e-9).view(np.int8), mask=np.isnan(shares))


def cast(values: pa.Array, kind: pa.DataType) -> pa.Array:
    values[:100].cast(kind)  # a cast that fails is slow, so fail on a few
    return values.cast(kind)


def without_missing(text: pa.Array) -> pa.Array:
    text = pc.utf8_trim_whitespace(text)
    return pc.if_else(pc.is_in(pc.ascii_lower(text), pa.array(MISSING)), None, text)


def events(column: Column) -> dict[str, pa.Array]:
    """The column `order` if every event id is a number, else `event`."""
    with suppress(pa.ArrowException):
        return {"order": cast(column.values, pa.int64())}
    text = without_missing(column.text())
    try:
        numbers = cast(text, pa.float64())
    except pa.ArrowException:
        return {"event": pa.chunked_array([text]).combine_chunks().dictionary_encode()}
    with suppress(pa.ArrowException):
        return {"order": cast(pc.replace_substring_regex(text, r"\.0+$", ""), pa.int64())}
    names = ids(column.holding(text))
    with suppress(pa.ArrowException):
        return {"order": names.dictionary.cast(pa.int64()).take(names.indices)}
    with suppress(pa.ArrowException):  # fractions, such as 1.5
        return {"order": pc.round(pc.multiply(numbers, 1e6)).cast(pa.int64())}
    return {"event": names}


def steps(*keys: pa.Array) -> pa.Array:
    """Number the rows by keys that are whole numbers, the first foremost. Rows that agree in all share a step."""
    missing_last = (key.fill_null((pc.max(key).as_py() or 0) + 1).to_numpy() for key in keys)
    return pa.array(groups(*missing_last), pa.int32())


def whole_numbers(column: Column, advice: str = "") -> pa.Array:
    def parse(text: str) -> int:
        text = an_id(text)
        if text.lower() in MISSING:
            return -1
        if not (text.isdecimal() and len(text) < 10):
            raise BadCell(f"{quote(text)} is not a whole number. {advice}".strip())
        return int(text)

    numbers = column.each(parse, np.int32)
    return pa.array(numbers, mask=numbers < 0)
