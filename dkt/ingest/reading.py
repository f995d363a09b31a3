"""What `infer` decides about a layout of export, and `apply` follows."""

from pydantic import BaseModel, ConfigDict


class Reading(BaseModel):
    """How one layout of export is read. A model keeps it, and later files with the same columns are read alike."""

    model_config = ConfigDict(frozen=True)

    format: str
    columns: dict[str, str]  # the file's name for each role
    where: list[str] = []  # the columns that rows were chosen by
    max_score: float = 1  # full marks where the file does not say
    full_marks: dict[str, float] = {}  # by item, where they are the best marks seen
    pass_mark: float = 1
    blanks: str = "wrong"
    copies: bool = False  # an answer takes several rows that are alike, such as one for each option
    by_credit: bool = False  # of cleaned answers: `credit` has the marks, as nobody has edited `correct`
    no_skill: str | None = None  # the word for none, among skills that are numbers
    event_ids: str = "whole"  # or "fractions", or "text"
    time_unit: str | None = None
    from_start: bool = False  # the times are no dates, but count from some start
    dates: str | None = None
    language: str | None = None
    timezone: str | None = None
