"""Whether a newly trained challenger replaces the champion, and what changed in the data."""

from dataclasses import dataclass

import numpy as np
import pandas as pd
import pyarrow as pa
import pyarrow.compute as pc

from dkt.evaluation import metrics
from dkt.evaluation.by_student import scored, skill_means
from dkt.evaluation.split import positions
from dkt.models.base import Model


@dataclass(frozen=True)
class Champion:
    model: Model
    unseen: tuple[float, float]  # as in `Split`
    # False for a model that is only in use for want of a champion. It stays only if it is shown to be better.
    crowned: bool = True


@dataclass(frozen=True)
class Decision:
    promoted: bool
    reason: str
    figures: dict[str, float]


def decide(train: pa.Table, test: pa.Table, probability: np.ndarray, champion: Champion | None) -> Decision:
    """`train` and `test` are the challenger's students, and `probability` its predictions on `test`."""
    challenger = scored(test, probability)
    own, floor = metrics.auc(challenger).value, metrics.auc(scored(test, skill_means(train, test))).value
    figures = {"test_auc": own, "skill_mean_auc": floor}
    against_floor = f"each skill's mean (AUC {own:.4f} against {floor:.4f})"
    # On noise the means score under a half as often as not, and beating that proves nothing.
    if own <= max(floor, 0.5):
        return Decision(False, f"The challenger does not beat both chance and predicting {against_floor}.", figures)
    first = Decision(True, f"There was no champion, and the challenger beats predicting {against_floor}.", figures)
    if champion is None:
        return first

    def undecided(why: str) -> Decision:
        return Decision(False, f"{why} `dkt promote` overrides this.", figures) if champion.crowned else first

    # The comparison sees only today's data, so it cannot tell what the challenger has forgotten.
    lost = len(set(champion.model.skills) - _skills(train) - _skills(test))
    if lost > len(champion.model.skills) / 2:
        return undecided(f"The data lacks {lost:,} of the champion's skills. Were old exports taken out of the folder?")
    position = positions(test)
    neutral = (champion.unseen[0] <= position) & (position < champion.unseen[1])
    if not metrics.has_both_results(challenger[neutral]):
        return undecided("Too few students are unseen by both models to compare them.")
    answers = test.filter(neutral)
    new, old = metrics.auc(challenger[neutral]), metrics.auc(scored(answers, champion.model.predict(answers)))
    gap = metrics.difference_interval(new - old)
    figures |= {"challenger_auc": new.value, "champion_auc": old.value, "students": len(new.shares), **gap}
    promoted = new.value >= old.value
    rival = "the champion" if champion.crowned else "the model in use"
    reason = (
        f"The challenger is {'at least as good as' if promoted else 'worse than'} {rival}: "
        f"AUC {new.value:.4f} against {old.value:.4f} on {len(new.shares):,} students that neither has seen "
        f"(difference {gap['difference']:+.4f}, 95% interval {gap['difference_low']:+.4f} to "
        f"{gap['difference_high']:+.4f})."
    )
    return Decision(promoted, reason, figures)


def _skills(answers: pa.Table) -> set[str]:
    return set(pc.unique(pc.list_flatten(answers["skills"])).to_pylist())


def fingerprints(answers: pa.Table) -> np.ndarray:
    """A number for each answer that stays the same as the history grows around it."""
    alike = pd.util.hash_pandas_object(answers.select(["student", "item", "time", "correct"]).to_pandas(), index=False)
    return alike.to_numpy() + alike.groupby(alike).cumcount().to_numpy().astype(np.uint64)


def changes(answers: pa.Table, new: np.ndarray, champion: Champion | None) -> tuple[dict[str, float], list[str]]:
    """Figures on the answers marked `new` and those before them, and the skills that the champion lacks."""
    correct = answers["correct"].to_numpy()
    known = set(champion.model.skills if champion else [])
    skills = sorted(_skills(answers) - known)
    figures: dict[str, float] = {"answers": len(answers), "new_answers": int(new.sum()), "new_skills": len(skills)}
    for name, rows in ("earlier_share_correct", ~new), ("new_share_correct", new):
        if rows.any():
            figures[name] = float(correct[rows].mean())
    if champion and new.any():
        active = pc.is_in(answers["student"], pc.unique(answers["student"].filter(new))).to_numpy()
        histories = answers.filter(active)
        predictions = scored(histories, champion.model.predict(histories))[new[active]]
        figures["champion_mean_prediction_on_new"] = float(predictions["probability"].mean())
        figures["champion_calibration_error_on_new"] = metrics.calibration_error(predictions)
    return figures, skills
