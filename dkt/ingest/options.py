"""How to read and clean exports. Each field is an option of the command line."""

from collections.abc import Mapping
from pathlib import Path
from typing import Any, Literal, Self
from zoneinfo import ZoneInfo

from pydantic import BaseModel, ConfigDict, Field, field_validator

ROLES = ("student", "skill", "correct", "item", "time", "order", "split", "step", "skill_name", "max_score")


class ReadOptions(BaseModel):
    model_config = ConfigDict(frozen=True, extra="forbid")

    columns: dict[str, str] = Field(default={}, description="Column names by role. An empty name leaves a role out.")
    format: str | None = Field(default=None, description="The exports' format, if not the one that is recognised.")
    skills: Path | None = Field(default=None, description="A table of item and skill.")
    pass_mark: float = Field(default=1.0, gt=0, le=1, description="The share of full marks that counts as correct.")
    min_answers: int = Field(default=1, ge=1, description="Drop students with fewer answers than this.")
    as_published: bool = Field(default=False, description="Neither merge nor order rows, as the first studies did.")
    questions: bool = Field(default=False, description="Keep rows with no result, as questions to predict.")
    max_score: float = Field(default=1.0, gt=0, description="Full marks in a table of scores, such as 100.")
    dates: Literal["day-first", "month-first", "year-first"] | None = Field(
        default=None, description="How to read dates like 01/02/2026: day-first, month-first or year-first."
    )
    timezone: str | None = Field(
        default=None, description="The zone of times that state none, such as Europe/Berlin. UTC if not given."
    )
    encoding: str | None = Field(
        default=None, description="The text's encoding, if it is not UTF-8, UTF-16 or Windows-1252."
    )

    def for_model(self, conventions: Mapping[str, Any]) -> Self:
        """For histories that a model is asked about: its pass mark holds unless one was given, and questions stay."""
        pass_mark = self.pass_mark if "pass_mark" in self.model_fields_set else conventions.get("pass_mark", 1.0)
        return self.model_copy(update={"questions": True, "pass_mark": pass_mark})

    @field_validator("columns")
    @classmethod
    def _known_roles(cls, columns: dict[str, str]) -> dict[str, str]:
        if unknown := sorted(columns.keys() - ROLES):
            raise ValueError(f"{unknown[0]} is not a role. The roles are {', '.join(ROLES)}")
        return columns

    @field_validator("timezone")
    @classmethod
    def _known_zone(cls, name: str | None) -> str | None:
        try:
            return name and ZoneInfo(name).key
        except (KeyError, ValueError, OSError):
            raise ValueError(f"{name} is not a time zone. Give a name like Europe/Berlin") from None

    @field_validator("encoding")
    @classmethod
    def _known_encoding(cls, name: str | None) -> str | None:
        try:
            "".encode(name or "utf-8")
        except LookupError:
            raise ValueError(f"{name} is not an encoding. Give a name like cp1251 or shift-jis") from None
        return name
