"""The model as MLflow loads and serves it. This file is stored with each registered version, in place of a pickle.

Where a later dkt is already imported, a stored copy runs on that. So what it calls there must keep working.
"""

import json
import sys
from pathlib import Path
from types import SimpleNamespace
from typing import Any

import pandas as pd
from mlflow.exceptions import MlflowException
from mlflow.models import set_model
from mlflow.protos.databricks_pb2 import INVALID_PARAMETER_VALUE
from mlflow.pyfunc import PythonModel

from dkt import models
from dkt.errors import BadInput
from dkt.service import invocations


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
        # MLflow's server guesses types before a model sees anything: 007 becomes 7, and long numbers lose digits. It
        # has no hook for parsing, so where it is this process's job, its parsers are replaced.
        if "mlflow.pyfunc.scoring_server.app" in sys.modules:
            server = vars(sys.modules["mlflow.pyfunc.scoring_server"])
            server.update(parse_csv_input=_parse_csv, _parse_json_data=_parse_json)

    def predict(self, context: Any, model_input: pd.DataFrame, params: dict[str, Any] | None = None) -> pd.DataFrame:
        try:
            table = invocations.answer(self.model, model_input, params or {})
        except BadInput as error:
            raise Refusal(str(error)) from None
        # None in place of NaN, which is not JSON.
        return pd.DataFrame(
            {
                name: pd.Series(column.to_pylist(), dtype=object if column.null_count else None)
                for name, column in zip(table.column_names, table.columns, strict=True)
            }
        )


def _parse_csv(csv_input: Any, schema: Any = None) -> pd.DataFrame:
    try:
        return pd.read_csv(csv_input, dtype=str, keep_default_na=False, na_values=[""], index_col=False)
    except ValueError:
        raise Refusal("The body is not CSV.") from None


def _parse_json(body: bytes | str, *_: Any) -> SimpleNamespace:
    try:
        history, params = invocations.parse(body)
    except BadInput as error:
        raise Refusal(str(error)) from None
    return SimpleNamespace(data=history, params=params, is_unified_llm_input=False)


set_model(ServedModel())
