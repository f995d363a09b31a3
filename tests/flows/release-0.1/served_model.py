"""The model as MLflow loads and serves it. This file is stored with each registered version, in place of a pickle."""

import json
from pathlib import Path
from typing import Any

import pandas as pd
import pyarrow.compute as pc
from mlflow.exceptions import MlflowException
from mlflow.models import set_model
from mlflow.protos.databricks_pb2 import INVALID_PARAMETER_VALUE
from mlflow.pyfunc import PythonModel

from dkt import models
from dkt.api import history_for
from dkt.errors import BadInput
from dkt.mastery import mastery, predictions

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
            return self._answer(model_input, (params or {}).get("output", "predictions"))
        except BadInput as error:
            raise Refusal(str(error)) from None

    def _answer(self, history: Any, output: str) -> pd.DataFrame:
        if output not in ("predictions", "mastery", "next"):
            raise BadInput("The parameter `output` is predictions, mastery or next.")
        if not isinstance(history, pd.DataFrame):
            raise BadInput("Send the history as `dataframe_records` or `dataframe_split`, a row for each answer.")
        if len(history) > MAX_ROWS:
            raise BadInput(f"A request holds at most {MAX_ROWS:,} rows. Use `dkt predict` or `dkt mastery` for more.")
        answers = history_for(self.model, history)
        if output == "predictions":
            table = predictions(self.model, answers)
            table = table.set_column(5, "time", pc.strftime(table["time"], "%Y-%m-%dT%H:%M:%SZ"))
        else:
            skills = len(self.model.skills) + pc.count_distinct(pc.list_flatten(answers["skills"])).as_py()
            if pc.count_distinct(answers["student"]).as_py() * skills > MAX_CELLS:
                raise BadInput(
                    f"A request covers at most {MAX_CELLS:,} pairs of student and skill. Send fewer students."
                )
            table = mastery(self.model, answers)
            if output == "next":
                table = table.filter(table["practise_next"].is_valid())
                table = table.sort_by([("student", "ascending"), ("practise_next", "ascending")])
        # None in place of NaN, which is not JSON.
        return pd.DataFrame(
            {
                name: pd.Series(column.to_pylist(), dtype=object if column.null_count else None)
                for name, column in zip(table.column_names, table.columns, strict=True)
            }
        )


set_model(ServedModel())
