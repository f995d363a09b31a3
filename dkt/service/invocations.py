"""MLflow's route, on which a whole history comes with each request. `dkt serve` and MLflow's own server share it."""

import json
import re
from typing import Any

import pandas as pd
import pyarrow as pa
import pyarrow.compute as pc

from dkt.errors import BadInput, checked
from dkt.frames import read_history
from dkt.mastery import mastery_table, predictions
from dkt.models.base import Model
from dkt.service.history import checked_history
from dkt.service.limits import MOST_CELLS, MOST_COLUMNS, MOST_ROWS, MOST_SKILLS
from dkt.tutor.assessment import Assessment
from dkt.tutor.curriculum import read_prerequisites
from dkt.tutor.rules import Rules
from dkt.tutor.standing import standings

OUTPUTS = ("students", "predictions", "mastery", "next")
# With their defaults. MLflow passes on only flat ones, so the prerequisites come as their file's two columns.
PARAMS: dict[str, Any] = {"output": "predictions", "at": "", "skill": [], "needs": [], **dict(Rules())}
SHAPE = "Send the history as `dataframe_records` or `dataframe_split`, a row for each answer."
SCHEMA = {
    "type": "object",
    "properties": {
        "dataframe_records": {"type": "array", "items": {"type": "object"}, "maxItems": MOST_ROWS},
        "dataframe_split": {"type": "object", "required": ["columns", "data"]},
        "params": {"type": ["object", "null"], "properties": {"output": {"enum": OUTPUTS}}},
    },
    "examples": [{"dataframe_records": [{"student": "ada", "skill": "Ratios", "correct": 1}]}],
}


def parse(body: bytes | str) -> tuple[pd.DataFrame, dict[str, Any]]:
    """The history, with each value as it was sent, and the parameters."""
    try:
        request = json.loads(body)
        json.dumps(request, ensure_ascii=False).encode()  # half of a surrogate pair is no text
    except RecursionError:
        raise BadInput("The JSON is nested too deeply.") from None
    except ValueError:
        raise BadInput("The body is not JSON.") from None
    if not isinstance(request, dict) or len(request.keys() & {"dataframe_records", "dataframe_split"}) != 1:
        raise BadInput(SHAPE)
    params = {} if request.get("params") is None else request["params"]
    if not isinstance(params, dict):
        raise BadInput("`params` is an object.")
    if unknown := params.keys() - PARAMS:
        raise BadInput(f"There is no parameter called {min(unknown)[:100]!r}. There are: {', '.join(PARAMS)}.")
    if "dataframe_records" in request:
        return _records(request["dataframe_records"]), params
    return _split(request["dataframe_split"]), params


def _records(rows: Any) -> pd.DataFrame:
    if not isinstance(rows, list) or not all(isinstance(row, dict) for row in rows):
        raise BadInput(SHAPE)
    _check_size(len(rows), len(set().union(*rows)))
    return pd.DataFrame(rows, dtype=object)


def _split(table: Any) -> pd.DataFrame:
    parts: Any = table if isinstance(table, dict) else {}
    columns, rows = parts.get("columns"), parts.get("data")
    has_header = isinstance(columns, list) and all(isinstance(name, str) for name in columns)
    has_rows = isinstance(rows, list) and all(isinstance(row, list) for row in rows)
    if not (has_header and has_rows and all(len(row) == len(columns) for row in rows)):
        raise BadInput("`dataframe_split` has `columns`, a list of names, and `data`, a list of rows of that length.")
    _check_size(len(rows), len(columns))
    return pd.DataFrame(rows, columns=columns, dtype=object)


def _check_size(rows: int, columns: int) -> None:
    if rows > MOST_ROWS or columns > MOST_COLUMNS:
        raise BadInput(f"A request holds at most {MOST_ROWS:,} rows and {MOST_COLUMNS} columns.")


def answer(model: Model, history: Any, params: dict[str, Any]) -> pa.Table:
    """Rows of values that JSON can hold."""
    try:
        return _answer(model, history, PARAMS | params)
    except BadInput as error:
        raise BadInput(_without_options(str(error))) from None


def _answer(model: Model, history: Any, params: dict[str, Any]) -> pa.Table:
    if (output := params["output"]) not in OUTPUTS:
        raise BadInput("The parameter `output` is students, predictions, mastery or next.")
    if not isinstance(history, pd.DataFrame):
        raise BadInput(SHAPE)
    if history.columns.empty:
        raise BadInput(f"The history has no rows and no columns. {SHAPE}")
    _check_size(*history.shape)
    answers, summary = read_history(model, checked_history(history, model.item_skills))
    if lacking := [reason for reason in ("no student", "no skill") if reason in summary.dropped]:
        raise BadInput(f"There is {lacking[0]} in {summary.dropped[lacking[0]]:,} of the rows.")
    if len(answers) and pc.max(pc.list_value_length(answers["skills"])).as_py() > MOST_SKILLS:
        raise BadInput(f"An answer has at most {MOST_SKILLS} skills.")

    found = summary.findings
    if output == "predictions":
        table = predictions(model, answers)
    else:
        assessment = _assess(model, answers, params)
        table = standings(assessment) if output == "students" else mastery_table(assessment)
        found = found + assessment.findings
    if output == "next":
        table = table.filter(table["practise_next"].is_valid())
        table = table.sort_by([("student", "ascending"), ("practise_next", "ascending")])
    for place, column in enumerate(table.schema):
        if pa.types.is_timestamp(column.type):
            table = table.set_column(place, column.name, pc.strftime(table[place], "%Y-%m-%dT%H:%M:%SZ"))
    if found := [finding | {"message": _without_options(finding["message"])} for finding in found]:
        # MLflow's reply has room for nothing but rows.
        findings = [found if row == 0 else None for row in range(len(table))]
        table = table.append_column("findings", pa.array(findings, pa.array([found]).type))
    return table


def _assess(model: Model, answers: pa.Table, params: dict[str, Any]) -> Assessment:
    skills = len(model.skills) + pc.count_distinct(pc.list_flatten(answers["skills"])).as_py()
    if pc.count_distinct(answers["student"]).as_py() * skills > MOST_CELLS:
        raise BadInput(f"A request covers at most {MOST_CELLS:,} pairs of student and skill. Send fewer students.")
    pairs = {name: params[name] for name in ("skill", "needs")}
    if not all(map(pd.api.types.is_list_like, pairs.values())) or len(pairs["skill"]) != len(pairs["needs"]):
        raise BadInput("The parameters `skill` and `needs` are lists of one length, which pair up.")
    needs = pd.DataFrame({name: list(map(str, values)) for name, values in pairs.items()})
    rules = checked(Rules, {name: params[name] for name in Rules.model_fields}, "parameter")
    return Assessment(model, answers, rules, params["at"] or None, read_prerequisites(needs if len(needs) else None))


def _without_options(message: str) -> str:
    """Reading gives advice for the command line, which a client cannot follow."""
    first, *others = re.split(r"(?<=[.?]) (?=[A-Z`-])", message)
    return " ".join([first, *(sentence for sentence in others if not re.search(r"--[a-z]|`dkt ", sentence))])
