"""The model as MLflow loads and serves it. This file is stored with each registered version, in place of a pickle."""

import json
from pathlib import Path
from typing import Any

import pandas as pd
import pyarrow as pa
import pyarrow.compute as pc
from mlflow.exceptions import MlflowException
from mlflow.models import set_model
from mlflow.protos.databricks_pb2 import INVALID_PARAMETER_VALUE
from mlflow.pyfunc import PythonModel

from dkt import models
from dkt.errors import BadInput, checked
from dkt.frames import read_history
from dkt.mastery import mastery, predictions
from dkt.tutor.assessment import Assessment
from dkt.tutor.curriculum import read_prerequisites
from dkt.tutor.rules import Rules
from dkt.tutor.standing import standings

MAX_ROWS = 100_000
MAX_CELLS = 1_000_000  # students times skills


class Refusal(MlflowException):
    """MLflow answers 400 to its own kind of error, and hides the message of any other."""

    def __init__(self, cause: str) -> None:
        super().__init__(cause, INVALID_PARAMETER_VALUE)
        self.cause = cause

    def serialize_as_json(self) -> str:
        # By now MLflow has put a dump of the request in front of the message.
        return json.dumps({"error_code": self.error_code, "message": self.cause})


class ServedModel(PythonModel):
    def load_context(self, context: Any) -> None:
        self.model = models.load(Path(context.artifacts["model"]))
        self.model.warm_up()

    def predict(self, context: Any, model_input: pd.DataFrame, params: dict[str, Any] | None = None) -> pd.DataFrame:
        try:
            return self._answer(model_input, params or {})
        except BadInput as error:
            raise Refusal(str(error)) from None

    def _answer(self, history: Any, params: dict[str, Any]) -> pd.DataFrame:
        output = params.get("output", "predictions")
        if output not in ("students", "predictions", "mastery", "next"):
            raise BadInput("The parameter `output` is students, predictions, mastery or next.")
        if not isinstance(history, pd.DataFrame):
            raise BadInput("Send the history as `dataframe_records` or `dataframe_split`, a row for each answer.")
        if len(history) > MAX_ROWS:
            raise BadInput(f"A request holds at most {MAX_ROWS:,} rows. Use `dkt predict` or `dkt mastery` for more.")
        answers, summary = read_history(self.model, history)
        found = summary.findings
        if output == "predictions":
            table = predictions(self.model, answers)
        else:
            assessment = self._assess(answers, params)
            found = found + assessment.findings
            table = standings(assessment) if output == "students" else mastery(assessment)
            if output == "next":
                table = table.filter(table["practise_next"].is_valid())
                table = table.sort_by([("student", "ascending"), ("practise_next", "ascending")])
        for place, column in enumerate(table.schema):
            if pa.types.is_timestamp(column.type):
                table = table.set_column(place, column.name, pc.strftime(table[place], "%Y-%m-%dT%H:%M:%SZ"))
        if found:  # MLflow's reply has room for nothing but rows
            findings = [found if row == 0 else None for row in range(len(table))]
            table = table.append_column("findings", pa.array(findings, pa.array([found]).type))
        # None in place of NaN, which is not JSON.
        return pd.DataFrame(
            {
                name: pd.Series(column.to_pylist(), dtype=object if column.null_count else None)
                for name, column in zip(table.column_names, table.columns, strict=True)
            }
        )

    def _assess(self, answers: pa.Table, params: dict[str, Any]) -> Assessment:
        skills = len(self.model.skills) + pc.count_distinct(pc.list_flatten(answers["skills"])).as_py()
        if pc.count_distinct(answers["student"]).as_py() * skills > MAX_CELLS:
            raise BadInput(f"A request covers at most {MAX_CELLS:,} pairs of student and skill. Send fewer students.")
        # MLflow passes on only flat parameters, so the prerequisites come as their file's two columns.
        skills, needs = list(params.get("skill", [])), list(params.get("needs", []))
        if len(skills) != len(needs):
            raise BadInput("The parameters `skill` and `needs` are lists of one length, which pair up.")
        prerequisites = read_prerequisites(pd.DataFrame({"skill": skills, "needs": needs}) if skills else None)
        rules = checked(Rules, {name: params[name] for name in Rules.model_fields if name in params}, "rule")
        return Assessment(self.model, answers, rules, params.get("at") or None, prerequisites)


set_model(ServedModel())
