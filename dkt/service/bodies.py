"""What is sent to the service, and what it replies. The OpenAPI description is made from these."""

from typing import Annotated, Any, Literal

from pydantic import BaseModel, ConfigDict, Field

from dkt.service.limits import MOST_ANSWERS, MOST_CANDIDATES, MOST_CHARACTERS, MOST_SKILLS
from dkt.tutor import choice
from dkt.tutor.advice import REASONS
from dkt.tutor.arguments import LATEST
from dkt.tutor.rules import STATUSES

# No control characters, which a database may not hold.
Text = Annotated[str, Field(min_length=1, max_length=MOST_CHARACTERS, pattern=r"^[^\x00-\x1f]*$")]
Id = Text | Annotated[int, Field(gt=-(10**40), lt=10**40)]
Skills = Annotated[list[Id], Field(max_length=MOST_SKILLS)] | Id
Iso = Annotated[str, Field(max_length=40, pattern=r"^[0-9]{4}-[0-9]{2}-[0-9]{2}", examples=["2026-01-05T09:30:00Z"])]
Time = Iso | Annotated[float, Field(gt=-LATEST, lt=LATEST)]
AT = "A later day or time, in ISO 8601, at which skills may have faded. By default it is just after the last answer."


class Body(BaseModel):
    model_config = ConfigDict(extra="forbid", strict=True, allow_inf_nan=False)


class Question(Body):
    student: Id = Field(description="A student who has no answers is an ordinary case.", examples=["ada"])
    item: Id | None = Field(None, description="With none, it is a typical item of its skills.", examples=["q7"])
    skills: Skills | None = Field(None, description="A known item brings its own.", examples=[["Ratios"]])
    time: Time | None = Field(None, description="ISO 8601, or Unix seconds. By default there has been no break.")


class Answer(Question):
    correct: Literal[0, 1] | bool
    time: Time | None = Field(None, description="ISO 8601, or Unix seconds. By default it is when the answer arrives.")
    id: Id | None = Field(None, description="An answer that repeats another's student, item and id counts once.")


Answers = Annotated[list[Answer], Field(max_length=MOST_ANSWERS)]


class MasteryRequest(Body):
    student: Id = Field(examples=["ada"])
    at: Iso | None = Field(None, description=AT)


class Candidate(Body):
    item: Id
    skills: Skills | None = None


class NextRequest(MasteryRequest):
    n: int = Field(3, ge=1, le=100, description="How many questions, at most.")
    candidates: Annotated[list[Id | Candidate], Field(max_length=MOST_CANDIDATES)] | None = Field(
        None, description="The items to choose from. By default they are all that the service knows."
    )
    target: float = Field(choice.TARGET, gt=0, lt=1, description="The chance of success to aim for.")
    explore: float = Field(choice.EXPLORE, ge=0, le=1, description="How often an item that few have tried goes first.")


class Reply(BaseModel):
    model_version: int | str = Field(description="The registered version, or else a digest of the model's weights.")


class Prediction(Reply):
    probability: float = Field(ge=0, le=1)


class Receipt(Reply):
    recorded: int
    repeats: int = Field(description="Answers that the log already had.")
    forgotten: int = Field(description="Answers that were not kept, as their student is to be forgotten.")


class SkillMastery(BaseModel):
    student: str
    skill: str
    skill_name: str
    probability: float = Field(ge=0, le=1)
    status: Literal[STATUSES]  # type: ignore[valid-type]
    confidence: float = Field(ge=0, le=1)
    attempts: int
    correct: int
    known: bool = Field(description="Whether the model was trained on the skill.")
    review: bool
    practise_next: int | None
    reason: Literal[REASONS] | None  # type: ignore[valid-type]


class Mastery(Reply):
    skills: list[SkillMastery]


class NextQuestion(BaseModel):
    item: str
    skills: list[str]
    probability: float = Field(ge=0, le=1)
    reason: str


class Next(Reply):
    questions: list[NextQuestion] = Field(description="The best comes first.")


class Health(Reply):
    status: Literal["ok"]


class Invocation(Reply):
    predictions: list[dict[str, Any]]


class Refusal(Reply):
    error_code: str
    message: str


FIELDS = {*Answer.model_fields, *NextRequest.model_fields}
