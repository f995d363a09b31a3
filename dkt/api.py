"""dkt on DataFrames, with no Prefect or MLflow."""

import json
import warnings
from dataclasses import dataclass, field
from pathlib import Path
from typing import Any

import pandas as pd

from dkt import models
from dkt.answers import SCHEMA
from dkt.datasets.simulate import simulate
from dkt.errors import BadInput, DataWarning, checked
from dkt.evaluation.split import SIDES, about_twins, assign
from dkt.files import atomic_write
from dkt.frames import StrPath, history_for, to_frame, training_answers
from dkt.ingest.options import ReadOptions
from dkt.mastery import mastery_table, predictions
from dkt.models.base import Model, Monitor
from dkt.models.recipe import Recipe
from dkt.partitions import Partitions
from dkt.reports import content
from dkt.tutor.assessment import Assessment, When
from dkt.tutor.curriculum import read_prerequisites
from dkt.tutor.live import Tutor
from dkt.tutor.rules import Rules
from dkt.tutor.standing import standings

type Table = StrPath | pd.DataFrame


@dataclass(frozen=True)
class Tracer:
    """A trained model. Its methods take a history, as `read` gives it or with any of the usual column names."""

    model: Model
    test: dict[str, float] = field(default_factory=dict)  # the metrics on test students
    groups: dict[str, dict[str, float]] = field(default_factory=dict)  # the same by group; never saved

    def predict(self, answers: pd.DataFrame, **options: Any) -> pd.DataFrame:
        """The cleaned answers with each one's `probability`. A row with no result is a question to predict."""
        return to_frame(predictions(self.model, history_for(self.model, answers, **options)))

    def mastery(
        self, answers: pd.DataFrame, at: When | None = None, prerequisites: Table | None = None, **options: Any
    ) -> pd.DataFrame:
        """For each student and skill, the `probability` of a right answer, a `status`, and what to `practise_next`.

        The keywords are `only_practised`, a `group` to keep to, the rules' thresholds, and any reading options.
        """
        only_practised = options.pop("only_practised", False)
        return to_frame(mastery_table(self._assess(answers, at, prerequisites, options), only_practised))

    def students(self, answers: pd.DataFrame, at: When | None = None, **options: Any) -> pd.DataFrame:
        """For each student, whether they need help and why, and whether they have stopped or never started."""
        return to_frame(standings(self._assess(answers, at, None, options)))

    def skills(self, answers: pd.DataFrame, **options: Any) -> pd.DataFrame:
        """For each skill, its learning curve as observed and as predicted, and for `bkt` its parameters."""
        return to_frame(content.skills(self.model, history_for(self.model, answers, **options)))

    def live(self, history: pd.DataFrame | None = None, prerequisites: Table | None = None, **options: Any) -> Tutor:
        """A tutor that goes on from these answers, and learns from each that it records.

        The keywords are the rules' thresholds, and any reading options.
        """
        rules = _take_rules(options)
        empty = history is None or (isinstance(history, pd.DataFrame) and history.empty)
        answers = SCHEMA.empty_table() if empty else history_for(self.model, history, **options)
        return Tutor(self.model, answers, rules, read_prerequisites(prerequisites))

    def report(
        self,
        answers: pd.DataFrame,
        path: StrPath,
        at: When | None = None,
        prerequisites: Table | None = None,
        course: str | None = None,
        source: str | None = None,
        **options: Any,
    ) -> None:
        """Write the class report, one HTML page. `course` and `source` are what it calls the course and the data."""
        from dkt.reports import classroom

        assessment = self._assess(answers, at, prerequisites, options)
        data, simulated = source or answers.attrs.get("data"), answers.attrs.get("simulated", False)
        classroom.write(Path(path), assessment, course, data, simulated)

    def save(self, folder: StrPath) -> None:
        self.model.save(Path(folder))
        with atomic_write(Path(folder, models.TEST_METRICS)) as partial:
            partial.write_text(json.dumps(self.test))

    def _assess(
        self, answers: pd.DataFrame, at: When | None, prerequisites: Table | None, options: dict[str, Any]
    ) -> Assessment:
        rules = _take_rules(options)
        group = options.pop("group", None)
        history = history_for(self.model, answers, **options)
        assessment = Assessment(self.model, history, rules, at, read_prerequisites(prerequisites), group)
        for finding in assessment.findings:
            warnings.warn(finding["message"], DataWarning, stacklevel=3)
        return assessment


def _take_rules(options: dict[str, Any]) -> Rules:
    return checked(Rules, {name: options.pop(name) for name in Rules.model_fields if name in options}, "rule")


def sample(students: int = 600, seed: int = 0) -> pd.DataFrame:
    """The answers of simulated learners."""
    frame = to_frame(simulate(students, seed=seed))
    frame.attrs = {"data": "simulated learners", "simulated": True}
    return frame


def items(answers: pd.DataFrame, **options: Any) -> pd.DataFrame:
    """For each item, its `difficulty` in logits with the standard error, and its counts. It needs no model."""
    return to_frame(content.items(training_answers(answers, **options)))


def fit(answers: pd.DataFrame, model: str | type[Model] = models.DEFAULT, **settings: Any) -> Tracer:
    """Train on 64% of the students, stop on 16% and test on 20%, as the pipeline does. Then learn from them all.

    `model` is a name, or a class of your own. The keywords are its settings, and any reading options.
    """
    from dkt.evaluation.by_student import evaluate, evaluate_groups

    options = {name: settings.pop(name) for name in ReadOptions.model_fields if name in settings}
    recipe = Recipe.of(models.register(model), settings)
    cleaned = Partitions.of(training_answers(answers, **options))
    assignment = assign(cleaned)
    if assignment.test_twins.any():
        warnings.warn(about_twins(assignment.test_twins.sum()), DataWarning, stacklevel=2)
    train, validation, test = map(assignment.side, SIDES)
    trained = recipe.fit(train, validation, Monitor(progress_bar=True))
    probability, metrics = evaluate(trained, test)
    groups = evaluate_groups(test, probability).shown
    return Tracer(trained if assignment.named else trained.with_everyone(cleaned), metrics, groups)


def load(folder: StrPath, model: type[Model] | None = None) -> Tracer:
    """A model from `Tracer.save`, or from the folder that `dkt run` prints. `model` is its class, if your own."""
    if model:
        models.register(model)
    loaded = models.load(Path(folder))
    loaded.warm_up()
    return Tracer(loaded, _test_metrics(Path(folder, models.TEST_METRICS)))


def _test_metrics(file: Path) -> dict[str, float]:
    """Models of earlier releases have none."""
    try:
        return json.loads(file.read_text()) if file.exists() else {}
    except ValueError:
        raise BadInput(f"{file} is damaged. Restore it, or delete it to load the model without its metrics.") from None
