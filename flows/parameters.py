"""The parameters that flows share, with the help that Prefect's run form shows for each."""

from typing import Annotated, Any

from pydantic import Field

from dkt import models
from dkt.datasets import DATASETS
from dkt.errors import checked
from dkt.ingest.options import ROLES, ReadOptions

Source = Annotated[
    str | list[str],
    Field(
        description="The answers: a file, a folder, a URL, sample (simulated learners), or one of "
        f"{', '.join(DATASETS)}. A list of them makes one history."
    ),
]
# A list to choose from, which the server holds a run to. Recipe checks the name too, with a plainer message.
Model = Annotated[str, Field(description="The model to train.", json_schema_extra={"enum": [*models.names()]})]
Settings = Annotated[dict[str, Any] | None, Field(description='The model\'s settings, such as {"epochs": 3}.')]
Name = Annotated[str, Field(description="The MLflow experiment and registered model. Give each course its own.")]
Columns = Annotated[
    dict[str, str] | None,
    Field(description=f'Which column has a role, such as {{"student": "login"}}. The roles: {", ".join(ROLES)}.'),
]
Skills = Annotated[str | None, Field(description="The path of a table with the columns item and skill.")]
Format = Annotated[str | None, Field(description="The exports' format, if not the one that is recognised.")]
Reading = Annotated[dict[str, Any] | None, Field(description='Other reading options, such as {"pass_mark": 0.5}.')]
Workers = Annotated[int, Field(description="Spread the work over a Dask cluster of so many local workers.")]
Scheduler = Annotated[str | None, Field(description="Spread the work over the Dask cluster at this address.")]


def read_options(
    columns: dict[str, str] | None, skills: str | None, format: str | None, reading: dict[str, Any] | None, **more: Any
) -> ReadOptions:
    named = {"columns": columns, "skills": skills, "format": format, **more}
    return checked(ReadOptions, (reading or {}) | {name: value for name, value in named.items() if value}, "option")


def listed(source: str | list[str]) -> list[str]:
    return [source] if isinstance(source, str) else source
