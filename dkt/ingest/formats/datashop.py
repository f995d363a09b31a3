"""DataShop's student-step and transaction exports, and the KDD Cup 2010 files. A step's first attempt is its answer."""

import re
import unicodedata

import pyarrow as pa
import pyarrow.compute as pc

from dkt.errors import BadInput
from dkt.ingest import cells
from dkt.ingest.column import Column
from dkt.ingest.export import Part
from dkt.ingest.options import ReadOptions
from dkt.ingest.sources.delimited import Delimited
from dkt.ingest.sources.sheet import Sheet, Source, key
from dkt.ingest.times import times

NAME = "datashop"
MODEL = re.compile(r"KC\s*\((.*)\)(\.\d+)?", re.IGNORECASE)  # pandas numbers the repeats of a header
# Asking for a hint first counts as wrong, as it does in DataShop's own error rate.
OUTCOMES = cells.WORDS | {"ok": 1.0, "error": 0.0, "bug": 0.0}
OUTCOMES |= dict.fromkeys(["hint", "initial_hint", "hint_level_change", "hint_request"], 0.0)
OUTCOMES |= dict.fromkeys(["unknown", "study", "ungraded", "jit"], float("nan"))


def read(source: Source, options: ReadOptions) -> Part | None:
    sheet = source.sheet(lambda sheet: {"anonstudentid", "problemname", "stepname"} <= set(sheet.keys))
    if not sheet:
        return None
    if isinstance(source, Delimited):
        sheet = source.unquoted(sheet)
    chosen = sheet.choose(
        options,
        student=sheet.find("anon student id"),
        correct=sheet.find("first attempt", "correct first attempt", "outcome"),
        time=sheet.find("first transaction time", "time", "step start time"),
        item=sheet.find("problem name"),
        attempt=sheet.find("attempt at step"),
    )
    if missing := {"student", "correct", "item"} - chosen.keys():
        raise BadInput(f"{sheet.name} has no column for the role {min(missing)}. Name it with --column ROLE=NAME.")
    skill_columns = {f"skill {index}": index for index in _skill_columns(sheet, options)}
    columns = sheet.read(chosen | skill_columns | {"step name": sheet.keys.index("stepname")})

    dropped = {}
    if "attempt" in columns:
        first = columns["attempt"].each(cells.a_number, float) == 1
        columns = {role: column.filter(first) for role, column in columns.items()}
        dropped["not a first attempt"] = int((~first).sum())
    notes: list[str] = []
    whole_item = [columns["item"]] if sheet.named("item", options) is not None else None
    rows = {
        "student": cells.ids(columns["student"]),
        "item": cells.ids(_joined(whole_item or [columns["item"], columns["step name"]], " / ")),
        "correct": cells.correct(cells.scores(columns["correct"], words=OUTCOMES), options),
    }
    names = sheet.names(chosen)
    if skill_columns:
        rows["skills"] = cells.skills(_joined([columns[role] for role in skill_columns], "~~"), cells.named_skills)
        names["skill"] = columns[next(iter(skill_columns))].name
    if "time" in columns:
        rows["time"] = times(columns["time"], options, notes)
    # An export of several samples repeats the rows that they share.
    return Part(pa.table(rows), NAME, names, dropped, notes, has_copies=True)


def _skill_columns(sheet: Sheet, options: ReadOptions) -> list[int]:
    """The columns of one KC model. A transaction with several skills has the header several times."""
    models: dict[str, list[int]] = {}
    for index, name in enumerate(sheet.header):
        if match := MODEL.fullmatch(unicodedata.normalize("NFKC", name).strip()):
            models.setdefault(key(match[1]), []).append(index)
    named = options.columns.get("skill")
    if named == "":
        return []
    if named and key(named).removeprefix("kc") in models:
        return models[key(named).removeprefix("kc")]
    if (other := sheet.named("skill", options)) is not None:
        return [other]
    # DataShop adds these two models to every data set.
    authored = {name: found for name, found in models.items() if name not in ("singlekc", "uniquestep")}
    if "default" in authored or len(authored) < 2:
        return authored.get("default") or next(iter(authored.values()), [])
    names = ", ".join(sheet.header[found[0]] for found in authored.values())
    raise BadInput(f"{sheet.name} has several KC models and no Default: {names}. Choose with --column 'skill=NAME'.")


def _joined(columns: list[Column], separator: str) -> Column:
    texts = [pc.utf8_trim_whitespace(column.text().fill_null("")) for column in columns]
    return columns[0].holding(pc.binary_join_element_wise(*texts, separator))
