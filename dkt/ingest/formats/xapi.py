"""xAPI statements. Those that say a question was answered, or its answer evaluated, are the answers."""

from collections import Counter
from functools import lru_cache

import msgspec

from dkt.ingest import cells
from dkt.ingest.documents.records import JsonRecords
from dkt.ingest.documents.sheet import Document
from dkt.ingest.export import Found
from dkt.ingest.options import ReadOptions

NAME = "xapi"
FIELDS = {"student": "actor", "name": "name", "group": "team", "item": "object", "correct": "result"}
FIELDS |= {"time": "timestamp", "order": "id"}


class Shape(msgspec.Struct, gc=False, frozen=True, rename="camel"):
    """The few fields of a statement that are read."""


class Account(Shape, frozen=True):
    name: str | int = ""
    home_page: str = ""


class Actor(Shape, frozen=True):
    name: str | None = None
    account: Account | None = None
    mbox: str | None = None
    mbox_sha1sum: str | None = msgspec.field(default=None, name="mbox_sha1sum")
    openid: str | None = None


class Definition(Shape, frozen=True):
    interaction_type: str | None = None
    name: dict[str, str | None] | str | None = None  # by language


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
    team: Actor | None = None


class Statement(Shape, frozen=True):
    actor: Actor
    verb: Thing
    object: Thing
    id: str | None = None
    result: Result | None = None
    context: Context | None = None
    timestamp: str | None = None
    stored: str | None = None


class Stored(Shape, frozen=True):
    """As Learning Locker exports a statement."""

    statement: Statement
    voided: bool = False


def read(document: Document, options: ReadOptions) -> Found | None:
    if not isinstance(document, JsonRecords):
        return None
    if "statement" in document.sample_keys and document.sample_keys & {"_id", "hash", "stored"}:
        stored = list(document.read(Stored))
        statements = iter([(number, one.statement) for number, one in stored])
        voided = [one.statement.id or "" for _, one in stored if one.voided]
    # A record store answers with an empty list when it has nothing new.
    elif document.listed == [] or {"actor", "verb", "object"} <= document.sample_keys:
        statements, voided = document.read(Statement), []
    else:
        return None
    rows, dropped, titles = [], Counter[str](), {}
    parts_of: dict[str, str] = {}  # by a statement's id, an item whose statement refers to it
    for number, statement in statements:
        verb, item, context = statement.verb.id.rstrip("/").rpartition("/")[2], statement.object, statement.context
        if verb == "voided":
            voided.append(item.id)
        if verb not in ("answered", "responded", "evaluated"):
            dropped["not an answer"] += 1
        elif item.object_type == "GroupActivity" or (
            item.definition and item.definition.interaction_type == "compound"
        ):
            dropped["total of other answers"] += 1
        else:
            if context and context.statement:
                parts_of[context.statement.id.lower()] = item.id
            if item.definition and (title := item.definition.name):
                titles[item.id] = title if isinstance(title, str) else next(iter(title.values())) or item.id
            who = (_student(statement.actor), statement.actor.name, context and context.team and context.team.name)
            score, time = _score(statement.result, options), statement.timestamp or statement.stored
            rows.append((number, *who, item.id, score, time, (statement.id or "").lower()))

    # A problem's own statement would count its parts twice. Their ids extend its id.
    answers = [row for row in rows if not parts_of.get(row[-1], "").startswith(f"{row[4]}_")] if parts_of else rows
    dropped["total of other answers"] += len(rows) - len(answers)
    sheet = document.tabled(list(FIELDS.values()), answers)
    columns = sheet.read({role: at for at, role in enumerate(FIELDS)}, options)
    found = Found(sheet, columns, *cells.scores(columns["correct"]), dropped=dict(dropped), steps_by_time=True)
    found.voided, found.labels = [event.lower() for event in voided], {"item_texts": titles}
    if "statements" in document.wrapper:
        found.last_page = not msgspec.json.decode(document.wrapper.get("more", b"null"))
    return found


def _student(actor: Actor) -> str:
    if actor.account:
        return _site(actor.account.home_page) + str(actor.account.name)
    return (actor.mbox or "").removeprefix("mailto:") or actor.mbox_sha1sum or actor.openid or ""


@lru_cache(maxsize=256)
def _site(home_page: str) -> str:
    """Two sites each have their user 1."""
    return home_page and home_page.lower().split("//")[-1].rstrip("/") + "/"


def _score(result: Result | None, options: ReadOptions) -> bool | str | float | None:
    """The system's own verdict, unless there is a pass mark to hold the score against."""
    if not result or not (score := result.score) or (result.success is not None and not options.pass_mark):
        return result.success if result else None
    if score.scaled is not None:
        return max(score.scaled, 0.0)  # it runs from -1
    low = score.min or 0.0
    if score.raw is not None and score.max is not None and score.max > low:
        return max(score.raw - low, 0.0) / (score.max - low)
    return result.success
