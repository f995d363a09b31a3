"""The stage that sets a challenger against the champion, and records the decision."""

import json
import re
from typing import TYPE_CHECKING

import numpy as np
from prefect.artifacts import create_markdown_artifact

from dkt.answers import read_parquet
from dkt.files import whole
from tasks import registry, store, tracking
from tasks.cache import Output
from tasks.evaluate import probability
from tasks.home import folder
from tasks.log import Logged
from tasks.split import side
from tasks.stage import stage

if TYPE_CHECKING:
    from dkt.evaluation.promotion import Champion, Decision

SKILLS_SHOWN = 50


@stage
def challenge(name: str, cleaned: Output, splits: Output, evaluated: Output, logged: Logged) -> "Decision":
    from dkt.evaluation import promotion

    assert logged.version is not None
    answers, seen = read_parquet(cleaned.folder / "answers.parquet"), folder("retraining", name) / "answers.npy"
    fingerprints = promotion.fingerprints(answers)
    try:
        earlier = np.load(seen)
    except (OSError, EOFError, ValueError):
        earlier = fingerprints[:0]
    new = ~np.isin(fingerprints, earlier)

    with registry.deciding(name):
        crowned = registry.champion(name)
        if crowned == logged.version:
            return promotion.Decision(
                False, "This data and these settings give the model that is champion already.", {}
            )
        reigning = crowned or registry.newest(name, registry.RUN)
        champion = _load(name, reigning, bool(crowned)) if reigning else None
        decision = promotion.decide(side(splits, "train"), side(splits, "test"), probability(evaluated), champion)
        changes, new_skills = promotion.changes(answers, new, champion)
        _record(logged, reigning, decision, changes | {"lost_answers": len(earlier) - int((~new).sum())}, new_skills)
        if decision.promoted:
            registry.promote(name, logged.version)
    with whole(seen) as partial:
        np.save(partial, fingerprints)
    return decision


def _load(name: str, version: int, crowned: bool) -> "Champion":
    from dkt import models
    from dkt.evaluation.promotion import Champion

    with registry.chosen(name, version) as (path, _):
        start, stop = json.loads((path / "split.json").read_text())["unseen"]
        return Champion(models.load(path), (start, stop), crowned)


def _record(
    logged: Logged, reigning: int | None, decision: "Decision", changes: dict[str, float], new_skills: list[str]
) -> None:
    verdict = "promoted" if decision.promoted else "turned down"
    figures = {f"promotion_{name}": value for name, value in decision.figures.items()}
    figures |= {f"change_{name}": value for name, value in changes.items()}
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
