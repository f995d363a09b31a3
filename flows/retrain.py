"""dkt-retrain: one night of a course. A challenger from its sources, promoted unless there is evidence against it,
then the class reports, and an alert if a person is needed.
"""

from dataclasses import replace
from pathlib import Path
from typing import Any

from prefect import flow, get_run_logger
from prefect.runtime import flow_run

from dkt import models
from dkt.errors import BadInput
from dkt.ingest.options import ReadOptions
from dkt.models.recipe import Recipe
from flows.parameters import (
    Columns,
    Format,
    Model,
    Name,
    Reading,
    Scheduler,
    Settings,
    Skills,
    Workers,
    listed,
    read_options,
)
from flows.workers import mapper
from tasks import replay, store
from tasks.cache import Output, key
from tasks.challenge import challenge
from tasks.class_reports import class_reports
from tasks.evaluate import metrics
from tasks.nightly import inbox, nights, seen
from tasks.operations.recovery import watched
from tasks.read import clean
from tasks.sources import check_output
from tasks.sources.provenance import Provenance
from tasks.split import split
from tasks.store import registry
from tasks.store.tracking import Destination
from tasks.training import train_and_log

Result = dict[str, Any]


@flow(name="dkt-retrain", persist_result=False)
@watched
def retrain(
    source: str | list[str] | None = None,
    model: Model = models.DEFAULT,
    settings: Settings = None,
    name: Name = "dkt",
    settle_seconds: float = 0,
    columns: Columns = None,
    skills: Skills = None,
    format: Format = None,
    reading: Reading = None,
    reports: str | None = None,
    notify: str | list[str] | None = None,
    folder: str | None = None,
    workers: Workers = 1,
    scheduler: Scheduler = None,
) -> Result:
    """Train on a course's sources (by default `inbox` under DKT_HOME), and promote the model if it earns it.

    Args:
        source: Folders, files, databases or other URLs, which together hold the whole history.
        settle_seconds: A file that changed more lately than this waits for the next run.
        reports: A folder for the class report of each group.
        notify: Where alerts go: webhooks, Apprise URLs, or notification blocks as TYPE/NAME.
        folder: One folder of exports, in place of `source`.
    """
    store.check_name(name)
    sources = listed(folder or source or [])
    with nights.recorded(name, str(flow_run.id), listed(notify or [])) as night, mapper(workers, scheduler) as map:
        recipe, options = Recipe.of(model, settings), read_options(columns, skills, format, reading)
        if options.as_published:
            raise BadInput("Retraining cannot use as_published: a leaky model is never registered.")
        if to := Path(reports).expanduser().resolve() if reports else None:
            check_output(to / "page.html", inbox.or_inbox(sources), options, also=[".html"])

        memory = inbox.Memory.load(name)
        options, known_items = memory.following(options)
        gathered = inbox.gather(sources, options, memory, settle_seconds, map)
        cleaned = None if gathered.reason else clean(gathered.reads, options, known_items, map)
        result: Result = {"reason": gathered.reason}
        if cleaned:
            to_mlflow = Destination(name, origin=registry.RETRAINING, data=Provenance.of(inbox.or_inbox(sources)))
            result = {"data": _checked(night, cleaned, options)} | _decide(gathered.memory, cleaned, recipe, to_mlflow)
        result = {"trained": False, "promoted": False, "champion": registry.champion(name), "reports": []} | result
        night.outcome, night.reason = _outcome(result), result["reason"]
        get_run_logger().info(result["reason"])
        if to and cleaned and (version := registry.in_use(name)):
            result["reports"] = class_reports(name, version, cleaned, to, sources, map)
        return result


def _checked(night: nights.Night, cleaned: Output, options: ReadOptions) -> Result:
    data = cleaned.json("summary.json")
    if data["looks_leaky"]:
        raise BadInput(next(finding["message"] for finding in data["findings"] if finding["kind"] == "leak"))
    night.note(seen.newest_answer(cleaned), data["findings"], options.accept)
    return data


def _decide(memory: inbox.Memory, cleaned: Output, recipe: Recipe, to: Destination) -> Result:
    name, splits = memory.name, split(cleaned)
    work = key(splits.digest, *recipe.identity)
    champion = registry.champion(name)
    sound = champion is None or registry.is_intact(name, champion)
    if work == memory.decided and registry.holds(name, memory.run_id) and sound:
        memory.save()
        return {"reason": "Nothing new: the answers and the settings are those of the last retraining."}

    done = train_and_log(cleaned, splits, recipe, to)
    assert done.replayed
    verdict = challenge(name, recipe, cleaned, splits, done.evaluated, done.replayed, done.logged)
    conventions = done.trained.json("model/model.json")["conventions"]
    replace(memory, decided=work, run_id=done.logged.run_id, conventions=conventions).save()
    mended = "" if sound or champion != done.logged.version else "The champion's lost files have been written anew. "
    return {
        "trained": True,
        "promoted": verdict.promoted,
        "reason": mended + verdict.reason,
        "challenger": done.logged.version,
        "run_id": done.logged.run_id,
        "next_period": replay.figures(done.replayed),
        "test": metrics(done.evaluated),
        "forward": verdict.outgoing or None,
        **verdict.figures,
    }


def _outcome(result: Result) -> str:
    if result["promoted"]:
        return nights.PROMOTED
    return nights.TURNED_DOWN if result.get("challenger") not in (None, result["champion"]) else nights.NOTHING_NEW
