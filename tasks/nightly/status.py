"""How each course is doing, from DKT_HOME and MLflow alone, so that it can be asked while Prefect is down."""

from dataclasses import asdict
from typing import Any

from tasks.nightly import forward, nights
from tasks.operations import alerts
from tasks.runtime.home import home
from tasks.store import registry


def courses() -> list[str]:
    retrained = {path.name for path in home().glob("retraining/*/")}
    return sorted(retrained | set(registry.names()))


def status(name: str) -> dict[str, Any]:
    night = asdict(nights.as_it_stands(name))
    newest_answer, findings = night.pop("newest_answer"), night.pop("findings")
    return {
        "name": name,
        "champion": registry.champion(name),
        "last_night": {part: night[part] for part in ("started", "outcome", "reason", "run_id")}
        if night["outcome"]
        else None,
        "turned_down": registry.turned_down(name),
        "newest_answer": newest_answer,
        "forward": forward.summary(name),
        "findings": findings,
        "unsent_alerts": alerts.unsent(name),
    }
