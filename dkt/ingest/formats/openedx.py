"""Open edX tracking logs. Each part of a problem that the server graded is an answer."""

import msgspec
import pyarrow as pa

from dkt.ingest import cells
from dkt.ingest.export import Part
from dkt.ingest.options import ReadOptions
from dkt.ingest.sources.records import Records
from dkt.ingest.sources.sheet import Source
from dkt.ingest.times import times

NAME = "openedx"
# The log has a part's points but not its full marks, so partial credit counts as half.
CORRECTNESS = cells.WORDS | {"partially-correct": 0.5, "incomplete": 0.0, "submitted": float("nan")}


class Event(msgspec.Struct, gc=False):
    event_type: str | None = None
    event_source: str | None = None
    username: str | int | None = None
    time: str | float | None = None
    # Their shape differs with the type of event.
    context: msgspec.Raw = msgspec.Raw(b"{}")
    event: msgspec.Raw = msgspec.Raw(b"{}")


class Context(msgspec.Struct, gc=False):
    user_id: str | int | None = None


class Grade(msgspec.Struct, gc=False):
    correctness: str | None = None
    queuestate: dict | None = None  # set while an outside grader has yet to answer


class Check(msgspec.Struct, gc=False):
    correct_map: dict[str, Grade] = {}


def read(source: Source, options: ReadOptions) -> Part | None:
    if not isinstance(source, Records) or not {"event_type", "event_source"} <= source.sample_keys:
        return None
    by_id = options.columns.get("student") == "user_id"
    checks, contexts = msgspec.json.Decoder(Check | str), msgspec.json.Decoder(Context)
    found = []
    for line, event in source.read(Event):
        # The browser logs each check as well, without its grades.
        if event.event_type != "problem_check" or event.event_source != "server":
            continue
        try:
            check = checks.decode(event.event)
            check = msgspec.json.decode(check, type=Check) if isinstance(check, str) else check
            student = contexts.decode(event.context).user_id if by_id else event.username
        except (msgspec.DecodeError, UnicodeError) as error:
            raise source.refusal(source.place(line), error) from None
        for item, grade in check.correct_map.items():
            found.append((line, student, item, None if grade.queuestate else grade.correctness, event.time))

    names = {
        "student": "user_id" if by_id else "username",
        "item": "correct_map",
        "correct": "correctness",
        "time": "time",
    }
    students, items, results, moments = source.columns(list(names.values()), found)
    notes: list[str] = []
    rows = {
        "student": cells.ids(students),
        "item": cells.ids(items),
        "correct": cells.correct(cells.scores(results, words=CORRECTNESS), options),
        "time": times(moments, options, notes),
    }
    # Times are to the microsecond, so an equal one is the same line shipped twice.
    return Part(pa.table(rows), NAME, names, notes=notes, has_copies=True)
