"""The stage that sets a challenger against the champion, and records the decision."""

import re
from dataclasses import dataclass, replace
from typing import TYPE_CHECKING

import numpy as np
import pyarrow as pa
from prefect.artifacts import create_markdown_artifact

from dkt.answers import conventions
from dkt.models.recipe import Recipe
from dkt.partitions import Partitions
from tasks import replay, store
from tasks.cache import Output
from tasks.evaluate import probability
from tasks.log import Logged
from tasks.nightly import forward, seen
from tasks.runtime.stage import stage
from tasks.split import sides
from tasks.store import registry, tracking

if TYPE_CHECKING:
    from dkt.evaluation.promotion import Challenger, Champion, Decision

SKILLS_SHOWN = 50


@dataclass(frozen=True)
class Verdict:
    promoted: bool
    reason: str
    figures: dict[str, float]
    outgoing: dict[str, float]  # how the model that was in use did on the answers that have come since


@stage
def challenge(
    name: str, recipe: Recipe, cleaned: Output, splits: Output, evaluated: Output, replayed: Output, logged: Logged
) -> Verdict:
    from dkt.evaluation.promotion import Challenger

    everyone = Partitions.read(cleaned.folder / "answers.parquet")
    challenger = Challenger(recipe, everyone, sides(splits), probability(evaluated), replay.predictions(replayed))
    with seen.renewed(name, everyone) as arrivals, registry.deciding(name):
        if registry.champion(name) == logged.version:
            return Verdict(False, "This data and these settings give the model that is champion already.", {}, {})
        return _decide(name, challenger, everyone, arrivals, logged)


def _decide(
    name: str, challenger: "Challenger", everyone: Partitions, arrivals: seen.Arrivals, logged: Logged
) -> Verdict:
    from dkt.evaluation import changes, promotion

    assert logged.version is not None
    answers, arrived = challenger.answers, arrivals.arrived[challenger.partition]
    in_use, has_alias = registry.in_use(name), bool(registry.champion(name))
    # A model whose files are lost is of no use to anyone, so it is not defended.
    lost = in_use is not None and not registry.is_intact(name, in_use)
    since = arrived if has_alias and arrivals.earlier else np.zeros_like(arrived)
    champion = _load(name, in_use, has_alias, answers, since) if in_use and not lost else None
    reread = changes.of_reading(champion.model.conventions, conventions(answers)) if champion else {}
    # A model that has learned another meaning of "correct" cannot be scored on these answers.
    champion = None if reread.keys() & changes.MEANING_OF_CORRECT else champion
    decision = promotion.decide(challenger, champion)
    if reread:
        decision = replace(decision, reason=f"{_reread(in_use, reread, champion is None)} {decision.reason}")
    if lost:
        reason = f"The files of version {in_use}, which was in use, are lost or cut. {decision.reason}"
        decision = replace(decision, reason=reason)

    outgoing = changes.going_forward(champion.model, answers, champion.new, arrived) if champion else {}
    new_skills = sorted(promotion.skills_of(everyone) - set(champion.model.skills if champion else []))
    changed = changes.volume(everyone, arrivals.arrived)
    changed["lost_answers"] = arrivals.earlier - (changed["answers"] - changed["new_answers"])
    changed["new_skills"] = len(new_skills)
    if outgoing:
        changed["champion_calibration_error_on_new"] = outgoing["saved_calibration_error"]
        changed["champion_mean_prediction_on_new"] = outgoing.pop("saved_mean_prediction")
        forward.add_point(name, logged.version, outgoing)
    figures = {"promotion": decision.figures, "forward": outgoing, "change": changed}
    _record(logged, in_use, decision, figures, new_skills)
    if decision.promoted:
        registry.promote(name, logged.version)
    return Verdict(decision.promoted, decision.reason, decision.figures, outgoing)


def _reread(version: int | None, changes: dict[str, str], uncompared: bool) -> str:
    so = " The two mean different things by a correct answer, so they were not compared." if uncompared else ""
    return f"The reading differs from that of version {version}: {'; '.join(changes.values())}.{so}"


def _load(name: str, version: int, has_alias: bool, answers: pa.Table, since: np.ndarray) -> "Champion":
    """A model of format 1 cannot tell what it learned from. Only what has come `since` is surely new to it."""
    from dkt import models
    from dkt.evaluation.promotion import Champion

    with registry.chosen(name, version) as (path, _):
        model = models.load(path)
    return Champion(model, ~model.learned.among(answers) if model.learned.answers else since, has_alias)


def _record(
    logged: Logged,
    in_use: int | None,
    decision: "Decision",
    groups: dict[str, dict[str, float]],
    new_skills: list[str],
) -> None:
    verdict = "promoted" if decision.promoted else "turned down"
    figures = {f"{group}_{name}": value for group, some in groups.items() for name, value in some.items()}
    page = [
        f"# Version {logged.version} was {verdict}",
        "",
        decision.reason,
        "",
        f"In use before: {f'version {in_use}' if in_use else 'none'}. MLflow run: `{logged.run_id}`.",
        "",
        "| Figure | Value |",
        "| --- | --- |",
        *(f"| {name.replace('_', ' ')} | {round(value, 4):,} |" for name, value in figures.items()),
        "",
        "## New skills",
        "",
        *([f"- {_as_text(skill)}" for skill in new_skills[:SKILLS_SHOWN]] or ["None."]),
    ]
    tags = {"promotion": verdict, "promotion_reason": decision.reason, "promotion_against": in_use}
    tracking.record(logged.run_id, metrics=figures, tags=tags)
    store.client().log_text(logged.run_id, "\n".join(page), "decision.md")
    create_markdown_artifact("\n".join(page), key="retraining-decision", description=f"Version {logged.version}")


def _as_text(words: str) -> str:
    """Markdown that shows the words as they are: all but letters, digits and spaces become character references."""
    return re.sub(r"[^\w ]|_", lambda match: f"&#{ord(match[0])};", words)
