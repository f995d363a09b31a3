"""The stage that sets a challenger against the champion, and records the decision."""

import re
from dataclasses import dataclass, replace
from typing import TYPE_CHECKING

import numpy as np
import pyarrow as pa
from prefect.artifacts import create_markdown_artifact

from dkt.answers import conventions, read_parquet
from dkt.models.recipe import Recipe
from tasks import replay, store
from tasks.cache import Output
from tasks.evaluate import probability
from tasks.log import Logged
from tasks.nightly import forward, seen
from tasks.runtime.stage import stage
from tasks.split import sides
from tasks.store import registry, tracking

if TYPE_CHECKING:
    from dkt.evaluation.promotion import Champion, Decision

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
    from dkt.evaluation import changes, promotion

    assert logged.version is not None
    answers = read_parquet(cleaned.folder / "answers.parquet")
    fingerprints, earlier = changes.fingerprints(answers), seen.fingerprints(name)
    arrived = ~np.isin(fingerprints, earlier)
    challenger = promotion.Challenger(
        recipe, answers, sides(splits), probability(evaluated), replay.predictions(replayed)
    )

    with registry.deciding(name):
        crowned = registry.champion(name)
        if crowned == logged.version:
            return Verdict(False, "This data and these settings give the model that is champion already.", {}, {})
        reigning = registry.in_use(name)
        # A model whose files are lost is of no use to anyone, so it is not defended.
        lost = reigning is not None and not registry.is_intact(name, reigning)
        since = arrived if crowned and len(earlier) else np.zeros_like(arrived)
        champion = _load(name, reigning, bool(crowned), answers, since) if reigning and not lost else None
        reread = changes.of_reading(champion.model.conventions, conventions(answers)) if champion else {}
        # A model that has learned another meaning of "correct" cannot be scored on these answers.
        champion = None if reread.keys() & changes.MEANING_OF_CORRECT else champion
        decision = promotion.decide(challenger, champion)
        if reread:
            decision = replace(decision, reason=f"{_reread(reigning, reread, champion is None)} {decision.reason}")
        if lost:
            reason = f"The files of version {reigning}, which was in use, are lost or cut. {decision.reason}"
            decision = promotion.Decision(decision.promoted, reason, decision.figures)

        outgoing = changes.going_forward(champion.model, answers, champion.new, arrived) if champion else {}
        new_skills = sorted(promotion.skills_of(answers) - set(champion.model.skills if champion else []))
        changed = changes.volume(answers, arrived)
        changed |= {"lost_answers": len(earlier) - int((~arrived).sum()), "new_skills": len(new_skills)}
        if outgoing:
            changed["champion_calibration_error_on_new"] = outgoing["saved_calibration_error"]
            changed["champion_mean_prediction_on_new"] = outgoing.pop("saved_mean_prediction")
            forward.add_point(name, logged.version, outgoing)
        _record(
            logged,
            reigning,
            decision,
            {"promotion": decision.figures, "forward": outgoing, "change": changed},
            new_skills,
        )
        if decision.promoted:
            registry.promote(name, logged.version)
    seen.save(name, fingerprints, answers)
    return Verdict(decision.promoted, decision.reason, decision.figures, outgoing)


def _reread(version: int | None, changes: dict[str, str], uncompared: bool) -> str:
    so = " The two mean different things by a correct answer, so they were not compared." if uncompared else ""
    return f"The reading differs from that of version {version}: {'; '.join(changes.values())}.{so}"


def _load(name: str, version: int, crowned: bool, answers: pa.Table, since: np.ndarray) -> "Champion":
    """A model of format 1 cannot tell what it learned from. Only what has come `since` is surely new to it."""
    from dkt import models
    from dkt.evaluation.promotion import Champion

    with registry.chosen(name, version) as (path, _):
        model = models.load(path)
    return Champion(model, ~model.learned.among(answers) if model.learned.answers else since, crowned)


def _record(
    logged: Logged,
    reigning: int | None,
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
        f"In use before: {f'version {reigning}' if reigning else 'none'}. MLflow run: `{logged.run_id}`.",
        "",
        "| Figure | Value |",
        "| --- | --- |",
        *(f"| {name.replace('_', ' ')} | {round(value, 4):,} |" for name, value in figures.items()),
        "",
        "## New skills",
        "",
        *([f"- {_as_text(skill)}" for skill in new_skills[:SKILLS_SHOWN]] or ["None."]),
    ]
    tags = {"promotion": verdict, "promotion_reason": decision.reason, "promotion_against": reigning}
    tracking.record(logged.run_id, metrics=figures, tags=tags)
    store.client().log_text(logged.run_id, "\n".join(page), "decision.md")
    create_markdown_artifact("\n".join(page), key="retraining-decision", description=f"Version {logged.version}")


def _as_text(words: str) -> str:
    """Markdown that shows the words as they are: all but letters, digits and spaces become character references."""
    return re.sub(r"[^\w ]|_", lambda match: f"&#{ord(match[0])};", words)
