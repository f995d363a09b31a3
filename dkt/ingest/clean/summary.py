"""What was read, kept and dropped."""

from pydantic import BaseModel


class Summary(BaseModel):
    """Holds no student's id. rows = answers + questions + merged + dropped; in a quiz report each mark is a row."""

    rows: int
    answers: int
    students: int
    skills: int
    items: int
    correct: int
    merged: int
    dropped: dict[str, int]  # by reason
    questions: int
    raw_students: int  # before cleaning dropped any row
    formats: list[str]
    columns: dict[str, str]  # by role
    notes: list[str]
    looks_leaky: bool
