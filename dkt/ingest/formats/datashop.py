"""DataShop's student-step and transaction exports, and the KDD Cup 2010 files. A step's first attempt is its answer."""

import re

import pyarrow.compute as pc

from dkt.errors import BadInput
from dkt.ingest import cells
from dkt.ingest.column import joined
from dkt.ingest.documents.delimited import Delimited
from dkt.ingest.documents.sheet import Document, Sheet, key
from dkt.ingest.export import Found
from dkt.ingest.options import ReadOptions

NAME = "datashop"
# R writes `KC (Default)` as `KC..Default.`, and it and pandas number the repeats of a header.
MODEL = re.compile(r"KC[\s.]?[(（.](.*?)[)）.](\.?\d+)?", re.IGNORECASE)
LEVEL = re.compile(r"Level[\s.]?[(.](.*)[).]", re.IGNORECASE)
USUAL = {"student": "anon student id", "correct": "first attempt|correct first attempt|outcome", "group": "class"}
USUAL |= {"time": "first transaction time|time|step start time", "item": "problem name", "quiz": "problem hierarchy"}
USUAL |= {"attempt": "attempt at step", "step name": "step name"}
# Asking for a hint first counts as wrong, as it does in DataShop's own error rate.
OUTCOMES = cells.WORDS | {"ok": 1.0, "error": 0.0, "bug": 0.0} | dict.fromkeys(["study", "jit"], float("nan"))
OUTCOMES |= dict.fromkeys(["hint", "initial_hint", "hint_level_change", "hint_request"], 0.0)


def read(document: Document, options: ReadOptions) -> Found | None:
    sheet = document.sheet(lambda sheet: {"anonstudentid", "problemname", "stepname"} <= set(sheet.keys))
    if not sheet:
        return None
    sheet = document.unquoted(sheet) if isinstance(document, Delimited) else sheet
    chosen = sheet.choose(options, **USUAL)
    if missing := {"student", "correct", "item"} - chosen.keys():
        raise BadInput(f"{sheet.name} has no column for the role {min(missing)}. Name it with --column ROLE=NAME.")
    skills = _skill_columns(sheet, options)
    levels = {at: level[1] for at, name in enumerate(sheet.header) if (level := LEVEL.fullmatch(name.strip()))}
    read = sheet.read(chosen | {index: index for index in [*skills, *levels]}, options)

    dropped = {}
    if "attempt" in read:
        first = read["attempt"].each(cells.a_number, float) == 1
        read = {role: column.filter(first) for role, column in read.items()}
        dropped["not a first attempt"] = int((~first).sum())
    columns = {role: read[role] for role in chosen if role != "step name"}
    if skills:
        columns["skill"] = joined("~~", *(read[index] for index in skills))
    if levels and "quiz" not in columns and options.columns.get("quiz") != "":  # as a student-step file has them
        named = [
            read[at].holding(pc.utf8_replace_slice(read[at].text(), 0, 0, f"{level} ")) for at, level in levels.items()
        ]
        columns["quiz"] = joined(", ", *named)
    own_item = sheet.called(options.columns.get("item")) is not None
    columns["item"] = columns["item"] if own_item else joined(" / ", columns["item"], read["step name"])
    # An export of several samples repeats the rows that they share.
    facts = {"dropped": dropped, "has_copies": True, "within_quiz": "quiz" in columns and not own_item}
    return Found(sheet, columns, *cells.scores(columns["correct"], OUTCOMES), **facts)  # type: ignore[arg-type]


def _skill_columns(sheet: Sheet, options: ReadOptions) -> list[int]:
    """The columns of one KC model. A transaction with several skills has the header several times."""
    models: dict[str, list[int]] = {}
    for index, name in enumerate(sheet.header):
        if (match := MODEL.fullmatch(name.strip())) and not key(name).startswith("kccategory"):
            models.setdefault(key(match[1]), []).append(index)
    named = options.columns.get("skill")
    if named == "":
        return []
    if named and key(named).removeprefix("kc") in models:
        return models[key(named).removeprefix("kc")]
    if (other := sheet.called(named)) is not None:
        return [other]
    # DataShop adds these two models to every data set.
    authored = {name: found for name, found in models.items() if name not in ("singlekc", "uniquestep")}
    if "default" in authored or len(authored) < 2:
        return authored.get("default") or next(iter(authored.values()), [])
    names = ", ".join(sheet.header[found[0]] for found in authored.values())
    raise BadInput(f"{sheet.name} has several KC models and no Default: {names}. Choose with --column 'skill=NAME'.")
