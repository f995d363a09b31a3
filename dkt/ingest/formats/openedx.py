"""Open edX tracking logs. Each part of a problem that the server graded is an answer."""

from collections import Counter

import msgspec

from dkt.ingest import cells
from dkt.ingest.documents.records import JsonRecords
from dkt.ingest.documents.sheet import Document
from dkt.ingest.export import Found
from dkt.ingest.options import ReadOptions

NAME = "openedx"
HEADER = ["username", "time", "correct_map", "correctness", "user_id", "course_id"]
USUAL = {"student": "username", "item": "correct_map", "correct": "correctness", "time": "time"}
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


class Problem(msgspec.Struct, gc=False):
    display_name: str | None = None


class Context(msgspec.Struct, gc=False):
    user_id: str | int | None = None
    course_id: str | None = None
    module: Problem | None = None


class Grade(msgspec.Struct, gc=False):
    correctness: str | None = None
    queuestate: dict | None = None  # set while an outside grader has yet to answer
    question: str | None = None


class Check(msgspec.Struct, gc=False):
    correct_map: dict[str, Grade] = {}
    submission: dict[str, Grade] = {}


def read(document: Document, options: ReadOptions) -> Found | None:
    if not isinstance(document, JsonRecords) or not {"event_type", "event_source"} <= document.sample_keys:
        return None
    checks, contexts = msgspec.json.Decoder(Check | str), msgspec.json.Decoder(Context)
    rows, cut, texts, problems = [], list[int](), dict[str, str](), dict[str, str]()
    dropped = Counter[str]()
    for line, event in document.read(Event, cut):  # Open edX itself cuts an event at 50,000 characters
        # The browser logs each check as well, without its grades.
        is_check = event.event_type == "problem_check" and event.event_source == "server"
        if not is_check and b"correct_map" not in bytes(event.event):
            continue
        try:
            check = checks.decode(event.event)
            check = msgspec.json.decode(check, type=Check) if isinstance(check, str) else check
        except msgspec.DecodeError:
            dropped["not understood"] += 1
            continue
        if not (is_check and check.correct_map):  # other events may quote old grades, but deeper down
            reason = "a rescoring" if event.event_type == "problem_rescore" else "not understood"
            dropped[reason] += is_check or bool(check.correct_map)
            continue
        is_new = not texts.keys() >= check.correct_map.keys()
        if is_new or options.where or options.columns:  # it is long, and seldom needed
            try:
                context = contexts.decode(event.context)
            except msgspec.DecodeError as error:
                raise document.refusal(document.place(line), error) from None
        for item, part in check.correct_map.items():
            result = None if part.queuestate else part.correctness
            rows.append((line, event.username, event.time, item, result, context.user_id, context.course_id))
            if is_new:
                texts[item] = check.submission.get(item, part).question or item
                problems |= (
                    {item: context.module.display_name} if context.module and context.module.display_name else {}
                )
    sheet = document.tabled(HEADER, rows)
    columns = sheet.read(sheet.choose(options, **USUAL), options)
    # Times are to the microsecond, so an equal one is the same line shipped twice.
    found = Found(sheet, columns, *cells.scores(columns["correct"], CORRECTNESS), has_copies=True)
    found.dropped, found.labels = {**dropped, "cut short": len(cut)}, {"item_texts": texts, "item_quizzes": problems}
    return found
