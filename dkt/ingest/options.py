"""What the user says about how to read exports. Each field is an option of the command line."""

from collections.abc import Mapping
from pathlib import Path
from typing import Any, Literal, Self
from zoneinfo import ZoneInfo

from pydantic import BaseModel, ConfigDict, Field, field_validator

ROLES = ["student", "skill", "correct", "item", "time", "order", "split", "step", "skill_name", "max_score"]
ROLES += ["name", "group", "quiz"]
Acceptable = Literal[
    "nothing-correct", "one-step", "two-scales", "mostly-dropped", "best-is-full", "same-names", "separate-quizzes",
    "incomplete", "nothing-wrong", "leading-zeros",
]  # fmt: skip
# What a model keeps of the options, for all that is read later. The others are in its readings, or are not kept.
KEPT = {"columns", "where", "accept", "pass_mark", "blanks", "min_answers", "dates", "language", "timezone"}


class ReadOptions(BaseModel):
    model_config = ConfigDict(frozen=True, extra="forbid", allow_inf_nan=False)

    columns: dict[str, str] = Field(default={}, description="Column names by role. An empty name leaves a role out.")
    where: dict[str, list[str]] = Field(default={}, description="Read only the rows with this value in this column.")
    accept: list[Acceptable] = Field(default=[], description="Go on past the finding that names this word.")
    format: str | None = Field(default=None, description="The exports' format, if not the one that is recognised.")
    skills: Path | None = Field(default=None, description="A table of item and skill.")
    query: Path | None = Field(default=None, description="A file with the SELECT statement for a database.")
    pass_mark: float | None = Field(default=None, gt=0, le=1, description="The share of full marks that is correct.")
    blanks: Literal["wrong", "drop"] | None = Field(default=None, description="Questions left blank: wrong or drop.")
    min_answers: int | None = Field(default=None, ge=1, description="Drop students with fewer answers than this.")
    as_published: bool = Field(default=False, description="Neither merge nor order rows, as the first studies did.")
    questions: bool = Field(default=False, description="Keep rows with no result, as questions to predict.")
    max_score: float | None = Field(default=None, gt=0, description="Full marks where an export does not say.")
    dates: Literal["day-first", "month-first", "year-first"] | None = Field(
        default=None, description="How to read dates like 01/02/2026: day-first, month-first or year-first."
    )
    language: str | None = Field(default=None, description="The language of months' names, such as hr or pl.")
    time_unit: Literal["ns", "us", "ms", "s", "min", "h", "d"] | None = Field(
        default=None, description="The unit of times that count from some start: ns, us, ms, s, min, h or d."
    )
    timezone: str | None = Field(default=None, description="The zone of times that state none, such as Europe/Berlin.")
    encoding: str | None = Field(default=None, description="The text's encoding, if not UTF-8, UTF-16 or Windows-1252.")
    _kept: Mapping[str, Any] = {}

    @property
    def kept(self) -> Mapping[str, Any]:
        """The conventions of the model that these options follow."""
        return self._kept

    def following(self, conventions: Mapping[str, Any]) -> Self:
        """These options, with a model's conventions for whatever they leave unsaid."""
        said = {name: getattr(self, name) or conventions[name] for name in KEPT & conventions.keys()}
        said["columns"] = conventions.get("columns", {}) | self.columns
        said["where"] = conventions.get("where", {}) | self.where
        said["accept"] = sorted({*conventions.get("accept", []), *self.accept})
        options = self.model_copy(update=said)
        options._kept = conventions
        return options

    def for_model(self, conventions: Mapping[str, Any]) -> Self:
        """For histories that a model is asked about: questions stay, and so do students with few answers."""
        return self.following(conventions).model_copy(update={"questions": True, "min_answers": self.min_answers})

    def is_kept(self, option: str, name: str) -> bool:
        """Whether an entry of `columns` or `where` is the model's, and so may be about other files than these."""
        return self.kept.get(option, {}).get(name) == getattr(self, option)[name]

    @field_validator("columns")
    @classmethod
    def _known_roles(cls, columns: dict[str, str]) -> dict[str, str]:
        if unknown := sorted(columns.keys() - ROLES):
            raise ValueError(f"{unknown[0]} is not a role. The roles are {', '.join(ROLES)}")
        if "" in (columns.get("student"), columns.get("correct")):
            raise ValueError("the roles student and correct cannot be left out")
        return columns

    @field_validator("where", mode="before")
    @classmethod
    def _listed_values(cls, where: Any) -> Any:
        """A column may have one value or several. An empty one lifts the filter that a model keeps."""
        if not isinstance(where, dict):
            return where
        listed = {name: values if isinstance(values, list | tuple) else [values] for name, values in where.items()}
        return {name: [str(value) for value in values if value != ""] for name, values in listed.items()}

    @field_validator("timezone")
    @classmethod
    def _known_zone(cls, name: str | None) -> str | None:
        try:
            return name and ZoneInfo(name).key
        except KeyError, ValueError, OSError:
            raise ValueError(f"{name} is not a time zone. Give a name like Europe/Berlin") from None

    @field_validator("encoding")
    @classmethod
    def _known_encoding(cls, name: str | None) -> str | None:
        try:
            "".encode(name or "utf-8")
        except LookupError:
            raise ValueError(f"{name} is not an encoding. Give a name like cp1251 or shift-jis") from None
        return name
