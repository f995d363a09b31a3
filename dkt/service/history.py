"""What a history that a program sent is held to, beyond what is asked of an export."""

import math
from collections.abc import Mapping
from numbers import Integral, Real

import pandas as pd

from dkt.errors import BadInput
from dkt.ingest.documents.sheet import key
from dkt.ingest.roles import TIERS
from dkt.tutor.arguments import JOIN

EXACT = 2**53  # a float from here on may have lost digits
RESULTS = {"0", "1", "0.0", "1.0", "true", "false"}


def checked_history(history: pd.DataFrame, item_skills: Mapping[str, list[str]]) -> pd.DataFrame:
    """With ids as text, and with the skills of each known item that came without."""
    if not history.columns.is_unique:
        raise BadInput("Two columns have one name.")
    ids = {role: _columns(history, role) for role in ("student", "item", "skill")}
    for name in history.columns[history.dtypes == "object"].difference(ids["skill"]):
        if any(isinstance(value, list | dict) for value in history[name].tolist()):
            if _is_read(name):
                raise BadInput(f"`{name}` holds a list or an object, where a single value belongs.")
            history = history.drop(columns=name)
    _refuse_misspelt_results(history)

    texts = {
        name: [_id(value, name) for value in history[name].tolist()]
        for role in ("student", "item")
        for name in ids[role]
    }
    texts |= {name: [_skills(value, name) for value in history[name].tolist()] for name in ids["skill"]}
    if ids["item"]:
        name = ids["skill"][0] if ids["skill"] else "skill"
        given, items = texts.get(name, [None] * len(history)), texts[ids["item"][0]]
        # As in an export that names no skills, an unknown item is then its own.
        unknown = [None] * len(items) if ids["skill"] else items
        texts[name] = [
            skills or JOIN.join(item_skills.get(item or "", [])) or own
            for skills, item, own in zip(given, items, unknown, strict=True)
        ]
    return history.assign(**{str(name): pd.array(values, "str") for name, values in texts.items()})


def _columns(history: pd.DataFrame, role: str) -> list[str]:
    """Those with a usual name for the role, the likeliest first."""
    return [name for names in TIERS[role] for name in history.columns if key(str(name)) in names]


def _is_read(name: object) -> bool:
    return any(key(str(name)) in names for tiers in TIERS.values() for names in tiers)


def _id(value: object, column: str) -> str | None:
    if isinstance(value, str):
        return value.strip() or None
    if isinstance(value, Integral) and not isinstance(value, bool):
        return str(value)
    if pd.isna(value) is True:
        return None
    if isinstance(value, bool | list | dict) or (isinstance(value, Real) and not math.fabs(value) < EXACT):
        raise BadInput(f"`{column}` holds a value that is no id. An id is a text or a whole number.")
    return str(int(value)) if isinstance(value, float) and value.is_integer() else str(value)


def _skills(value: object, column: str) -> str | None:
    several = pd.api.types.is_list_like(value) and not isinstance(value, dict)
    return JOIN.join(filter(None, (_id(one, column) for one in value))) if several else _id(value, column)  # type: ignore[attr-defined]


def _refuse_misspelt_results(history: pd.DataFrame) -> None:
    """A row with no result is a question, so a result under a wrong name would pass for one."""
    has_result = history[_columns(history, "correct")].notna().any(axis=1)
    if has_result.all():
        return
    for name in history.columns:
        values = history[name].dropna()
        only_without = len(values) and not _is_read(name) and not has_result[history[name].notna()].any()
        if only_without and values.astype(str).str.lower().isin(RESULTS).all():
            raise BadInput(f"The rows that have {str(name)[:100]!r} have no `correct`. Is it misspelt?")
