"""Whether a newly trained challenger replaces the champion.

A fresher model of the same recipe ships unless there is evidence against it, because a class is too small to prove
that it is better. Each check gives its objection in words, or None.
"""

from dataclasses import dataclass, field
from functools import cached_property

import numpy as np
import pandas as pd
import pyarrow as pa
import pyarrow.compute as pc

from dkt.answers import conventions
from dkt.evaluation import metrics, replay
from dkt.evaluation.agreement import agreement, as_questions
from dkt.evaluation.by_student import scored
from dkt.evaluation.split import Split
from dkt.models.average import running_average
from dkt.models.base import Model
from dkt.models.recipe import Recipe
from dkt.partitions import Answers, Partitions

SURE = 0.99  # the confidence that "clearly" stands for. Several checks run every night, so 95% would be too little
LEAST_GAP = 0.02  # of AUC. On large data a smaller one can be certain, and still no reason to keep a stale model
LEAST_AUC = 0.55
MOST_CALIBRATION_ERROR = 0.1  # beyond what chance alone gives
MOST_LOST_ANSWERS, MOST_LOST_SKILLS = 0.25, 0.5

Figures = dict[str, float]


@dataclass(frozen=True)
class Challenger:
    """Lost data is counted on everyone. The other checks look at one partition, which is all of small data."""

    recipe: Recipe
    everyone: Answers
    sides: Split  # of tables or of partitions
    on_all_test: np.ndarray  # the probabilities of `sides.test`, from before it learned from those students
    next_period: pd.DataFrame | None  # as `replay.next_period` gives it

    @cached_property
    def test(self) -> pa.Table:
        return Partitions.as_given(self.sides.test)[0]

    @property
    def on_test(self) -> np.ndarray:
        return self.on_all_test[: len(self.test)]

    @cached_property
    def partition(self) -> int:
        """The one that `test` comes from."""
        student, parts = self.test["student"][0], Partitions.as_given(self.everyone)
        return next(number for number, part in enumerate(parts) if pc.index(part["student"], student).as_py() >= 0)

    @cached_property
    def answers(self) -> pa.Table:
        return Partitions.as_given(self.everyone)[self.partition]


@dataclass(frozen=True)
class Champion:
    model: Model
    new: np.ndarray  # which of the challenger's `answers` are known to have come since it was trained
    has_alias: bool = True  # False for a model that is only in use for want of a champion

    @property
    def title(self) -> str:
        return "the champion" if self.has_alias else "the model in use"


@dataclass(frozen=True)
class Decision:
    promoted: bool
    reason: str
    figures: Figures = field(default_factory=dict)


def decide(challenger: Challenger, champion: Champion | None) -> Decision:
    figures: Figures = {}
    objection = _to_the_data(challenger, champion, figures) if champion else None
    objection = objection or _to_the_model(challenger, figures)
    if objection:
        return Decision(False, f"{objection} `dkt promote` overrides this.", figures)
    if champion is None:
        return Decision(
            True, "There was no champion to compare with, and nothing speaks against the challenger.", figures
        )
    if Recipe.of_model(champion.model) == challenger.recipe:
        return _fresher(challenger, champion, figures)
    return _other_recipe(challenger, champion, figures)


def _to_the_data(challenger: Challenger, champion: Champion, figures: Figures) -> str | None:
    return (
        (_lost_data(Partitions.as_given(challenger.everyone), champion.model) if champion.has_alias else None)
        or _ranked_backwards(challenger.answers, champion, figures)
        or _other_students(challenger.answers, champion.new, figures)
    )


def _lost_data(answers: Partitions, champion: Model) -> str | None:
    question = "Were old exports taken out of the folder?"
    skills = len(set(champion.skills) - skills_of(answers))
    regrouped = conventions(answers[0]).get("item_skills") != champion.conventions.get("item_skills")
    if not regrouped and skills > MOST_LOST_SKILLS * len(champion.skills):
        return f"The data lacks {skills:,} of the champion's skills. {question}"
    learned = champion.learned
    seconds = (part["time"].cast(pa.int64()).to_numpy() / 1e6 for part in answers)
    lost = learned.answers - sum(np.count_nonzero(~(some > (learned.until or np.inf))) for some in seconds)
    if lost > MOST_LOST_ANSWERS * learned.answers:
        return f"The data lacks {lost:,} of the {learned.answers:,} answers that the champion learned from. {question}"
    return None


def _ranked_backwards(answers: pa.Table, champion: Champion, figures: Figures) -> str | None:
    """On questions that the champion knows, so that it cannot be caught out by a hard new quiz."""
    model = champion.model
    if model.items:
        known = pc.is_in(answers["item"], pa.array(model.items))
    else:
        known = pc.is_in(pc.list_element(answers["skills"], 0), pa.array(model.skills))
    if not (rows := champion.new & known.to_numpy()).any():
        return None
    # From earlier answers only: among themselves, exchanged results agree as well as true ones.
    predictions = scored(answers, model.predict(as_questions(answers, champion.new)))[rows]
    if not metrics.has_both_results(predictions):
        return None
    auc = metrics.auc(predictions)
    figures["champion_auc_on_known_questions"] = auc.value
    if _is_clearly_below(auc, 0.5):
        return (
            f"The new answers contradict the old: {champion.title} ranks them worse than chance "
            f"(AUC {auc.value:.4f}). Are right and wrong exchanged in an export?"
        )
    return None


def _other_students(answers: pa.Table, new: np.ndarray, figures: Figures) -> str | None:
    if not (found := agreement(answers, new)):
        return None
    figures["agreement"] = found.slope
    if not found.is_contradiction:
        return None
    return (
        f"The new answers contradict the old: of {found.students:,} students, those who were stronger now do "
        f"{'worse' if found.slope < -2 * found.error else 'hardly better'} than the others (agreement "
        f"{found.slope:.2f}, where about 1 is usual). Are right and wrong exchanged in an export, or are the results "
        "beside the wrong students?"
    )


def _to_the_model(challenger: Challenger, figures: Figures) -> str | None:
    test, share_correct = challenger.test, pc.mean(Partitions.as_given(challenger.sides.train)[0]["correct"]).as_py()
    on_test = scored(test, challenger.on_test).assign(average=running_average(test, share_correct))
    test_auc, error = metrics.auc(on_test), metrics.calibration_error(on_test)
    figures |= {"test_auc": test_auc.value, "calibration_error": error}
    if _is_clearly_below(test_auc, LEAST_AUC, by=0):
        return f"The challenger is hardly better than chance (AUC {test_auc.value:.4f} on its test students)."

    forward = challenger.next_period is not None
    predictions = challenger.next_period if forward else on_test
    own, average = metrics.auc(predictions), replay.average_auc(predictions)
    figures["average_auc"] = average.value
    if _is_clearly_below(own - average, 0):
        return (
            f"The challenger is clearly worse than each student's running average: AUC {own.value:.4f} against "
            f"{average.value:.4f} {'in the next period' if forward else 'on its test students'}."
        )
    # On test students, whose classmates have shown how hard each quiz is.
    if error > MOST_CALIBRATION_ERROR + 2 * metrics.calibration_noise(on_test):
        return f"The challenger is badly calibrated: its probabilities are off by {error:.2f} on its test students."
    return None


def _fresher(challenger: Challenger, champion: Champion, figures: Figures) -> Decision:
    """The two are compared on what neither has learned from: the test students' new answers."""
    test, answers = challenger.test, challenger.answers
    new = champion.new[pc.is_in(answers["student"], pc.unique(test["student"])).to_numpy()]
    ours = scored(test, challenger.on_test)[new]
    fresher = f"The challenger is a fresher model with the recipe of {champion.title}, and nothing speaks against it."
    if not metrics.has_both_results(ours):
        return Decision(True, fresher, figures)
    gap, words = _compare(ours, scored(test, champion.model.predict(test))[new], figures)
    if _is_clearly_below(gap, 0):
        return Decision(
            False, f"The challenger is clearly worse than {champion.title} on new answers: {words}", figures
        )
    return Decision(True, f"{fresher} On new answers: {words}", figures)


def _other_recipe(challenger: Challenger, champion: Champion, figures: Figures) -> Decision:
    """The champion's recipe is fitted on the same answers, so that neither side gains by being fresher."""
    recipe, sides = Recipe.of_model(champion.model), challenger.sides
    if challenger.next_period is not None and (rival := replay.next_period(recipe, challenger.everyone)):
        ours, theirs, where = challenger.next_period, rival[1], "in the next period"
    else:
        ours, where = scored(challenger.test, challenger.on_test), "on test students"
        theirs = scored(challenger.test, recipe.fit(sides.train, sides.validation).predict(challenger.test))
    gap, words = _compare(ours, theirs, figures)
    verdict = "at least as good as" if gap.value >= 0 else "worse than"
    reason = f"The challenger has another recipe, which is {verdict} {champion.title}'s {where}: {words}"
    return Decision(gap.value >= 0, reason, figures)


def _compare(ours: pd.DataFrame, theirs: pd.DataFrame, figures: Figures) -> tuple[metrics.Estimate, str]:
    new, old = metrics.auc(ours), metrics.auc(theirs)
    gap = metrics.difference_interval(new - old)
    figures |= {"challenger_auc": new.value, "champion_auc": old.value, "students": len(new.shares), **gap}
    return new - old, (
        f"AUC {new.value:.4f} against {old.value:.4f}, from {len(new.shares):,} students (difference "
        f"{gap['difference']:+.4f}, 95% interval {gap['difference_low']:+.4f} to {gap['difference_high']:+.4f})."
    )


def _is_clearly_below(estimate: metrics.Estimate, limit: float, by: float = LEAST_GAP) -> bool:
    return estimate.value + max(metrics.margin(estimate, confidence=SURE), by) < limit


def skills_of(answers: Partitions) -> set[str]:
    return {skill for part in answers for skill in pc.unique(pc.list_flatten(part["skills"])).to_pylist()}
