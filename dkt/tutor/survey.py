"""What must be known of all the answers before any student is assessed, and whether the model suits them."""

from collections import Counter
from dataclasses import dataclass, field
from typing import Self

import pyarrow as pa
import pyarrow.compute as pc

from dkt.answers import SCHEMA
from dkt.errors import BadInput
from dkt.models.base import Model, item_skills
from dkt.partitions import Partitions

ENOUGH_STUDENTS = 5  # on one unknown skill, to tell that it is another course's
ENOUGH_ITEMS = 20  # to tell by their skills that they are another course's


@dataclass
class Survey:
    labelled: pa.Table = field(default_factory=SCHEMA.empty_table)  # no rows, and the answers' labels
    students: int = 0
    skill_rows: Counter[str] = field(default_factory=Counter)
    item_skills: dict[str, list[str]] = field(default_factory=dict)
    has_results: bool = False
    has_times: bool = False

    @classmethod
    def of(cls, partitions: Partitions) -> Self:
        survey = cls()
        for answers in partitions:
            survey.labelled = survey.labelled.replace_schema_metadata(answers.schema.metadata)
            survey.students += len(pc.unique(answers["student"]))
            skills, counts = pc.value_counts(pc.list_flatten(answers["skills"])).flatten()
            survey.skill_rows.update(dict(zip(skills.to_pylist(), counts.to_pylist(), strict=True)))
            met_before = pc.is_in(answers["item"], pa.array(survey.item_skills.keys(), pa.string()))
            survey.item_skills |= item_skills(answers.filter(pc.invert(met_before)))
            survey.has_results |= answers["correct"].null_count < len(answers)
            survey.has_times |= answers["time"].null_count < len(answers)
        return survey

    def check_suits(self, model: Model, least_known_share: float) -> None:
        """Refuse a model of another course, whose advice would be of that course."""
        remedy = "Train a model on these answers, or choose another with --name or --from."
        unknown = {skill: rows for skill, rows in self.skill_rows.items() if skill not in model.skill_slots}
        known_share = 1 - sum(unknown.values()) / max(self.skill_rows.total(), 1)
        is_one_new_skill = len(unknown) == 1 and self.students < ENOUGH_STUDENTS  # an everyday case
        if known_share < least_known_share and not is_one_new_skill:
            raise BadInput(
                f"The model does not fit these answers: it knows {len(self.skill_rows) - len(unknown):,} of their "
                f"{len(self.skill_rows):,} skills, which hold {known_share:.0%} of them. {remedy}"
            )
        # Two courses that number their skills and items share ids, but not what the ids mean.
        shared = {item: skills for item, skills in self.item_skills.items() if item in model.item_skills}
        differing = sum(set(skills).isdisjoint(model.item_skills[item]) for item, skills in shared.items())
        if len(shared) >= ENOUGH_ITEMS and 1 - differing / len(shared) < least_known_share:
            raise BadInput(
                f"The model does not fit these answers: {differing:,} of the {len(shared):,} items that it knows had "
                f"other skills in training. {remedy}"
            )
