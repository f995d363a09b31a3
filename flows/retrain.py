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
from dkt.recipe import Recipe
from flows.prepare import listed, read_options
from flows.training import train_and_log
from tasks import inbox, nights, registry, replay, seen, store
from tasks.cache import Output, key
from tasks.challenge import challenge
from tasks.class_reports import class_reports
from tasks.evaluate import metrics
from tasks.read import Read, clean, download, read
from tasks.recovery import watched
from tasks.sources import check_output, fetched_file, is_local
from tasks.split import split
from tasks.tracking import Destination

Result = dict[str, Any]


@flow(name="dkt-retrain", persist_result=False)
@watched
def retrain(
    source: str | list[str] | None = None,
    model: str = models.DEFAULT,
    settings: dict[str, Any] | None = None,
    name: str = "dkt",
    settle_seconds: float = 0,
    columns: dict[str, str] | None = None,
    skills: str | None = None,
    format: str | None = None,
    reading: dict[str, Any] | None = None,
    reports: str | None = None,
    notify: str | list[str] | None = None,
    folder: str | None = None,
) -> Result:
    """Train on a course's sources (by default `inbox` under DKT_HOME), and promote the model if it earns it.

    Args:
        source: Folders, files, databases or other URLs, which together hold the whole history.
        name: The course: its MLflow experiment and registered model.
        settle_seconds: A file that changed more lately than this waits for the next run.
        reports: A folder for the class report of each group.
        notify: Where alerts go: webhooks, Apprise URLs, or notification blocks as TYPE/NAME.
        folder: One folder of exports, in place of `source`.
    """
    store.check_name(name)
    sources = listed(folder or source or [])
    with nights.recorded(name, str(flow_run.id), listed(notify or [])) as night:
        recipe, options = Recipe.of(model, settings), read_options(columns, skills, format, reading)
        if options.as_published:
            raise BadInput("Retraining cannot use as_published: a leaky model is never registered.")
        if to := Path(reports).expanduser().resolve() if reports else None:
            check_output(to / "page.html", sources or [str(inbox.place(None))], options, also=[".html"])

        cleaned, result = _read_and_decide(night, sources, options, recipe, settle_seconds)
        result = {"trained": False, "promoted": False, "champion": registry.champion(name), "reports": []} | result
        night.outcome, night.reason = _outcome(result), result["reason"]
        get_run_logger().info(result["reason"])
        if to and cleaned and (version := registry.in_use(name)):
            result["reports"] = class_reports(name, version, cleaned, to, sources)
        return result


def _read_and_decide(
    night: nights.Night, sources: list[str], options: ReadOptions, recipe: Recipe, settle_seconds: float
) -> tuple[Output | None, Result]:
    memory = inbox.Memory.load(night.name)
    options, known_items = memory.following(options)
    reads, waiting = _reads(sources, options, memory, settle_seconds)
    if waiting and memory.reads.keys() - reads.keys():
        reason = "Left for next time: without the files still being written, part of the history is missing."
        return None, {"reason": reason}
    if not reads:
        empty = f"{', '.join(sources) or inbox.place(None)} holds no finished export."
        if sources and memory.reads:  # as when a share is not mounted
            raise BadInput(f"{empty} The last retraining had some. Put them there, or name another source.")
        return None, {"reason": f"Nothing new: {empty} Put exports there, or name another folder."}

    cleaned = clean(list(reads.values()), options, known_items)
    data = cleaned.json("summary.json")
    if data["looks_leaky"]:
        raise BadInput(next(finding["message"] for finding in data["findings"] if finding["kind"] == "leak"))
    night.note(seen.newest_answer(cleaned), data["findings"], options.accept)
    now = replace(
        memory, reading=options.model_dump_json(), skills=str(options.skills.resolve()) if options.skills else None
    )
    now = replace(now, reads={place: output.folder.name for place, output in reads.items()})
    return cleaned, {"data": data} | _decide(now, cleaned, recipe)


def _reads(
    sources: list[str], options: ReadOptions, memory: inbox.Memory, settle_seconds: float
) -> tuple[dict[str, Read], bool]:
    reads, waiting = {}, False
    for source in sources or [None]:  # type: ignore[list-item]
        if source and not is_local(source):
            reads[source] = read(fetched_file(downloaded := download(source)), options, downloaded)
            continue
        for file in inbox.exports(source, options.skills):
            if not inbox.is_being_written(file, settle_seconds):
                reads[str(file)] = read(file, options)
                continue
            waiting = True
            get_run_logger().info("%s may still be being written, so it is left for next time.", file.name)
            if output := memory.last_read(file, options.model_dump_json()):
                reads[str(file)] = output
    return reads, waiting


def _decide(memory: inbox.Memory, cleaned: Output, recipe: Recipe) -> Result:
    name, splits = memory.name, split(cleaned)
    work = key(splits.digest, recipe.model, recipe.settings)
    champion = registry.champion(name)
    sound = champion is None or registry.is_whole(name, champion)
    if work == memory.decided and registry.holds(name, memory.run_id) and sound:
        memory.save()
        return {"reason": "Nothing new: the answers and the settings are those of the last retraining."}

    done = train_and_log(cleaned, splits, recipe, Destination(name, origin=registry.RETRAINING))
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
