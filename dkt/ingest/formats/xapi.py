"""xAPI statements. Those that say a question was answered, or its answer evaluated, are the answers."""

from collections import Counter

import msgspec
import pyarrow as pa

from dkt.ingest import cells
from dkt.ingest.export import Part
from dkt.ingest.options import ReadOptions
from dkt.ingest.sources.records import Records
from dkt.ingest.sources.sheet import Source
from dkt.ingest.times import times

NAME = "xapi"


class Shape(msgspec.Struct, gc=False, frozen=True, rename="camel"):
    """The few fields of a statement that are read."""


class Account(Shape, frozen=True):
    name: str | int = ""
    home_page: str = ""


class Actor(Shape, frozen=True):
    account: Account | None = None
    mbox: str | None = None
    mbox_sha1sum: str | None = msgspec.field(default=None, name="mbox_sha1sum")
    openid: str | None = None


class Definition(Shape, frozen=True):
    interaction_type: str | None = None


class Thing(Shape, frozen=True):
    id: str = ""
    object_type: str | None = None
    definition: Definition | None = None


class Score(Shape, frozen=True):
    scaled: float | None = None
    raw: float | None = None
    min: float | None = None
    max: float | None = None


class Result(Shape, frozen=True):
    success: bool | str | None = None
    score: Score | None = None


class Context(Shape, frozen=True):
    statement: Thing | None = None


class Statement(Shape, frozen=True):
    actor: Actor
    verb: Thing
    object: Thing
    id: str | None = None
    result: Result | None = None
    context: Context | None = None
    timestamp: str | None = None
    stored: str | None = None


def read(source: Source, options: ReadOptions) -> Part | None:
    if not isinstance(source, Records):
        return None
    # A record store answers with an empty list when it has nothing new.
    if source.listed != [] and not {"actor", "verb", "object"} <= source.sample_keys:
        return None
    found, voided, dropped = [], [], Counter[str]()
    parts_of: dict[str, str] = {}  # by a statement's id, an item whose statement refers to it
    sites: dict[str | int, set[str]] = {}
    for number, statement in source.read(Statement):
        verb, item = statement.verb.id.rstrip("/").rpartition("/")[2], statement.object
        if verb == "voided":
            voided.append(item.id.lower())
        if verb not in ("answered", "evaluated"):
            dropped["not an answer"] += 1
        elif item.object_type == "GroupActivity" or (
            item.definition and item.definition.interaction_type == "compound"
        ):
            dropped["total of other answers"] += 1
        else:
            if statement.context and statement.context.statement:
                parts_of[statement.context.statement.id.lower()] = item.id
            if account := statement.actor.account:
                sites.setdefault(account.name, set()).add(account.home_page.rstrip("/").partition("//")[2])
            event, time = (statement.id or "").lower(), statement.timestamp or statement.stored
            found.append((number, statement.actor, item.id, _score(statement.result), time, event))

    # A problem's own statement would count its parts twice. Their ids extend its id.
    answers = [
        (number, _student(actor, sites), item, score, time, event)
        for number, actor, item, score, time, event in found
        if not (event in parts_of and parts_of[event] != item and parts_of[event].startswith(f"{item}_"))
    ]
    dropped["total of other answers"] += len(found) - len(answers)
    names = {"student": "actor", "item": "object", "correct": "result", "time": "timestamp", "order": "id"}
    students, items, results, moments, events = source.columns(list(names.values()), answers)
    notes: list[str] = []
    rows = {
        "student": cells.ids(students),
        "item": cells.ids(items),
        "correct": cells.correct(cells.scores(results), options),
        "time": times(moments, options, notes),
        "event": cells.without_missing(events.values).dictionary_encode(),
    }
    return Part(pa.table(rows), NAME, names, dict(dropped), notes, steps_by_time=True, voided=voided)


def _student(actor: Actor, sites: dict[str | int, set[str]]) -> str:
    if account := actor.account:
        # The bare name matches the same student in other exports, but two sites each have their user 1.
        return f"{account.home_page}/{account.name}" if len(sites[account.name]) > 1 else str(account.name)
    return (actor.mbox or "").removeprefix("mailto:") or actor.mbox_sha1sum or actor.openid or ""


def _score(result: Result | None) -> bool | str | float | None:
    if not result:
        return None
    if result.success is not None or not (score := result.score):
        return result.success
    if score.scaled is not None:
        return max(score.scaled, 0.0)  # it runs from -1
    low = score.min or 0.0
    if score.raw is not None and score.max is not None and score.max > low:
        return (score.raw - low) / (score.max - low)
    return None
