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

from dkt.files.tables import unescape_formulas
from dkt.ingest import limits
from dkt.ingest.column import BadCell, Column
from dkt.sorting import groups, starts

# Nobody is called these: a database's null, and a spreadsheet's failed formulas.
NO_ID = frozenset(["\\N", "#N/A", "#REF!", "#VALUE!", "#NAME?", "#DIV/0!", "#NUM!", "#NULL!"])
# How people, R, pandas and databases write a missing number or time. As an id, each is a name.
MISSING = {"", "-", "--", "–", "—", ".", "?", "na", "n/a", "n.a.", "n.a", "nan", "nat", "<na>", "null", "none"}
MISSING |= {"unknown", "undefined", "missing", "0000-00-00", "0000-00-00 00:00:00", *map(str.lower, NO_ID)}
NO_RESULT = re.compile(
    r"#\D.*|err:\d+|(un|not (yet )?)(graded|marked|scored)|(needs|requires) grading|pending|waiting|in progress|tbd"
    r"|abs(ent)?|excused|ex|exempt|void(ed)?|no data|\(blank\)|[nk]\. ?a\."
)
BLANK = -1.0  # in place of a question's marks: it was asked, and left blank
RIGHT = "correct right true t yes y pass passed success richtig wahr ja vrai oui correcto verdadero sí si ✓ ✔"
WRONG = "incorrect wrong false f no n fail failed failure falsch nein faux non incorrecto falso ✗ ✘"
NO_RESPONSE = ["skipped", "omitted", "unanswered", "not answered", "not attempted", "no answer", "no response"]
WORDS = dict.fromkeys(RIGHT.split(), 1.0) | dict.fromkeys(WRONG.split(), 0.0) | dict.fromkeys(NO_RESPONSE, BLANK)

TIDY_ID = r"^[\w-]([\w /:-]*[\w-])?$"
NUMBER = re.compile(r"[+-]?(\d+[.,]?\d*|[.,]\d+)([eE][+-]?\d+)?")
WHOLE_WITH_POINT = re.compile(r"(?!\d{1,3}[.,]000$)(-?\d+)[.,]0+")  # 12,000 is not 12
EXPONENT = re.compile(r"\d(?:[.,](\d+))?[eE]\+(\d\d?)")
JOINED_NUMBERS = re.compile(r"\d+([_;| ]\d+)+")
# As Python, NumPy or JSON prints one, and as PostgreSQL does. [Unit 1] and {1, 2} are names.
LIST = re.compile(r"""\[(?:'[^']*'|"[^"]*"|[\d.,\s])*\]""")
ARRAY = re.compile(r"""\{(?:"[^"]*"|[^\s"{}])*\}""")
ELEMENT = re.compile(r"""'([^']*)'|"([^"]*)"|([^\s,]+)""")


def ids(column: Column, parse: Callable[[str], str] | None = None, limit: int | None = None) -> pa.DictionaryArray:
    """Opaque ids, null where blank."""
    codes, texts = column.distinct()
    if limit and len(texts) > limit:
        raise limits.too_many_skills()
    # Most are tidy already, which spares Python a million calls.
    if pc.ascii_is_decimal(texts).true_count == len(texts) or (
        parse in (None, a_student) and pc.match_substring_regex(texts, TIDY_ID).true_count == len(texts)
    ):
        return pa.DictionaryArray.from_arrays(codes, texts)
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


def a_student(text: str) -> str:
    return an_id(text.lower() if "@" in text else text)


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


def labels(keys: pa.DictionaryArray, column: Column) -> dict[str, str]:
    """What the column says of each id, joined by ~~ if it says several things."""
    label, texts = column.distinct()
    names, said = keys.dictionary.to_pylist(), without_missing(unescape_formulas(texts)).to_pylist()
    pairs = np.sort(keys.indices.fill_null(-1).to_numpy().astype(np.int64) * len(said) + label)
    found: dict[str, str] = {}
    for pair in pairs[starts(pairs) & (pairs >= 0)].tolist():
        if text := said[pair % len(said)]:
            name = names[pair // len(said)]
            found[name] = join_skills([*found[name].split("~~"), text]) if name in found else text
    return found


def united(labels: dict[str, str], more: dict[str, str]) -> dict[str, str]:
    """All that either says of each id."""
    differing = (id for id, label in more.items() if labels.get(id, label) != label)
    return labels | more | {id: join_skills(f"{labels[id]}~~{more[id]}".split("~~")) for id in differing}


def is_missing(text: str) -> bool:
    return text.lower() in MISSING


def a_number(text: str) -> float:
    """NaN where it is missing."""
    if NUMBER.fullmatch(text) and math.isfinite(number := float(text.replace(",", "."))):
        return number
    if is_missing(text) or NO_RESULT.fullmatch(text.lower()):
        return math.nan
    raise BadCell("{} is not a number.")


def a_score(text: str, words: dict[str, float] = WORDS) -> tuple[float, float]:
    """The marks, and full marks if the cell shows them, as `true`, `50%` and `1.00 / 2` do. NaN for what it lacks."""
    if text.lower() in words:
        return words[text.lower()], 1.0
    try:
        if text.endswith("%"):
            return a_number(text[:-1].strip()), 100.0
        marks, _, out_of = text.partition(" / ")
        return a_number(marks), a_number(out_of)
    except BadCell:
        remedy = "If it means no result, empty such cells, or name the rows to keep with --where."
        raise BadCell(f"{{}} is neither a score nor a usual word for right or wrong. {remedy}") from None


def scores(column: Column, words: dict[str, float] = WORDS) -> tuple[np.ndarray, np.ndarray]:
    """Each row's marks and full marks."""
    codes, parsed = column.parse(lambda text: a_score(text, words))
    marks, full_marks = np.array(parsed, float).reshape(-1, 2).T
    return marks[codes], np.broadcast_to(np.nan, len(codes)) if np.isnan(full_marks).all() else full_marks[codes]


def cast(values: pa.Array, kind: pa.DataType) -> pa.Array:
    values[:100].cast(kind)  # a cast that fails is slow, so fail on a few
    return values.cast(kind)


def without_missing(text: pa.Array) -> pa.Array:
    text = pc.utf8_trim_whitespace(text)
    return pc.if_else(pc.is_in(pc.ascii_lower(text), pa.array(MISSING)), None, text)


def events(column: Column) -> pa.Array | pa.ChunkedArray:
    """Whole numbers if all the ids are, else numbers such as 1.5 if all are, else text."""
    with suppress(pa.ArrowException):
        return cast(column.values, pa.int64())
    text = without_missing(column.text())
    with suppress(pa.ArrowException):
        return cast(text, pa.int64())
    with suppress(pa.ArrowException):
        numbers = cast(text, pa.float64())
        names = ids(column.holding(text))  # 7.0 is 7
        with suppress(pa.ArrowException):
            return names.dictionary.cast(pa.int64()).take(names.indices)
        return numbers if pc.max(pc.abs(numbers)).as_py() < 1e12 else text
    return text


def steps(*keys: pa.Array) -> pa.Array:
    """Number the rows by keys that are whole numbers, the first foremost. Rows that agree in all share a step."""
    missing_last = (key.fill_null((pc.max(key).as_py() or 0) + 1).to_numpy() for key in keys)
    return pa.array(groups(*missing_last), pa.int32())


def whole_numbers(column: Column, advice: str = "") -> pa.Array:
    def parse(text: str) -> int:
        if is_missing(text := an_id(text)):
            return -1
        if not (text.isdecimal() and len(text) < 10):
            raise BadCell(f"{{}} is not a whole number. {advice}".strip())
        return int(text)

    numbers = column.each(parse, np.int32)
    return pa.array(numbers, mask=numbers < 0)
