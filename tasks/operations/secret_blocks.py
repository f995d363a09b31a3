"""Secrets that outlast a command. Prefect's Secret block `dkt-secret-lms` stands in for the variable DKT_SECRET_LMS."""

import json
import os
import re
from collections.abc import Mapping
from contextlib import suppress
from typing import Any

from prefect.blocks.system import Secret
from pydantic import SecretStr

from dkt.ingest.credentials import VARIABLE, block_name

MADE_UP = re.compile(r"DKT_SECRET_[0-9A-F]{8}")  # by `conceal`, for what the user typed


def load(parameters: Mapping[str, Any]) -> None:
    """Set the variables that a flow's parameters name and the environment lacks."""
    for variable in _variables(parameters) - os.environ.keys():
        with suppress(ValueError):  # there is no such block, which is told where the variable is needed
            os.environ[variable] = str(Secret.load(block_name(variable)).value.get_secret_value())  # type: ignore[union-attr]


def save(parameters: Mapping[str, Any]) -> None:
    """Only what was typed. A variable that the user named stays where they keep it."""
    for variable in filter(MADE_UP.fullmatch, _variables(parameters) & os.environ.keys()):
        Secret(value=SecretStr(os.environ[variable])).save(block_name(variable), overwrite=True)


def discard(old: Mapping[str, Any], new: Mapping[str, Any]) -> None:
    """Delete what `save` stored for the old parameters, unless the new ones need it."""
    for variable in filter(MADE_UP.fullmatch, _variables(old) - _variables(new)):
        with suppress(ValueError):
            Secret.delete(block_name(variable))


def _variables(parameters: Mapping[str, Any]) -> set[str]:
    return set(VARIABLE.findall(json.dumps(parameters, default=str)))
