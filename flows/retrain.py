"""dkt-retrain: a challenger from the exports in a folder, promoted unless there is evidence against it."""

from dataclasses import replace
from typing import Any

from prefect import flow, get_run_logger

from dkt import models
from dkt.errors import BadInput
from dkt.recipe import Recipe
from flows.prepare import read_options
from flows.training import train_and_log
from tasks import inbox, registry, replay, store
from tasks.cache import key
from tasks.challenge import challenge
from tasks.evaluate import metrics
from tasks.home import lock
from tasks.read import clean, read
from tasks.recovery import watched
from tasks.split import split
from tasks.tracking import Destination


@flow(name="dkt-retrain", persist_result=False)
@watched
def retrain(
    folder: str | None = None,
    model: str = models.DEFAULT,
    settings: dict[str, Any] | None = None,
    name: str = "dkt",
    settle_seconds: float = 0,
    columns: dict[str, str] | None = None,
    skills: str | None = None,
    format: str | None = None,
    reading: dict[str, Any] | None = None,
) -> dict[str, Any]:
    """Train on the exports in a folder (by default `inbox` under DKT_HOME), and promote the model if it earns it."""
    store.check_name(name)
    recipe, to = Recipe.of(model, settings), Destination(name, origin=registry.RETRAINING)
    options = read_options(columns, skills, format, reading)
    if options.as_published:
        raise BadInput("Retraining cannot use as_published: a leaky model is never registered.")

    def outcome(reason: str, trained: bool = False, promoted: bool = False, **more: Any) -> dict[str, Any]:
        get_run_logger().info(reason)
        return {"trained": trained, "promoted": promoted, "champion": registry.champion(name), "reason": reason, **more}

    with lock(f"retrain-{name}"):
        memory = inbox.Memory.load(name)
        options, known_items = memory.following(options)
        files, reading_key = inbox.exports(folder, options.skills), options.model_dump_json()
        waiting = [file for file in files if inbox.is_being_written(file, settle_seconds)]
        reads = {}
        for file in files:
            if file in waiting:
                get_run_logger().info("%s may still be being written, so it is left for next time.", file.name)
            if output := memory.last_read(file, reading_key) if file in waiting else read(file, options):
                reads[str(file)] = output
        if waiting and memory.reads.keys() - reads.keys():
            return outcome("Left for next time: without the files still being written, part of the history is missing.")
        if not reads:
            remedy = "Put exports there, or name another folder."
            return outcome(f"Nothing new: {inbox.place(folder)} holds no finished export. {remedy}")

        cleaned = clean(list(reads.values()), options, known_items)
        data = cleaned.json("summary.json")
        if data["looks_leaky"]:
            raise BadInput(next(finding["message"] for finding in data["findings"] if finding["kind"] == "leak"))
        splits = split(cleaned)
        work = key(splits.digest, recipe.model, recipe.settings)
        now = replace(memory, reading=reading_key, reads={file: output.folder.name for file, output in reads.items()})
        now = replace(now, skills=str(options.skills.resolve()) if options.skills else None)
        champion = registry.champion(name)
        sound = champion is None or registry.is_whole(name, champion)
        if work == memory.decided and registry.holds(name, memory.run_id) and sound:
            now.save()
            return outcome("Nothing new: the answers and the settings are those of the last retraining.", data=data)

        done = train_and_log(cleaned, splits, recipe, to)
        verdict = challenge(name, recipe, cleaned, splits, done.evaluated, done.replayed, done.logged)
        conventions = done.trained.json("model/model.json")["conventions"]
        replace(now, decided=work, run_id=done.logged.run_id, conventions=conventions).save()
    mended = "" if sound or champion != done.logged.version else "The champion's lost files have been written anew. "
    return outcome(
        mended + verdict.reason,
        True,
        verdict.promoted,
        data=data,
        challenger=done.logged.version,
        run_id=done.logged.run_id,
        next_period=replay.figures(done.replayed),
        test=metrics(done.evaluated),
        forward=verdict.outgoing or None,
        **verdict.figures,
    )
