"""The skills and items that a tutor knows: the model's, and those that have come since."""

from collections import Counter
from functools import cached_property

import pyarrow as pa
import pyarrow.compute as pc

from dkt.answers import skill_names
from dkt.models.base import Model, item_skills
from dkt.models.live import Topic
from dkt.models.questions import NO_SKILL
from dkt.models.skill_order import earliness
from dkt.tutor.arguments import JOIN
from dkt.tutor.curriculum import Curriculum, Prerequisites


class Course:
    def __init__(self, model: Model, history: pa.Table, prerequisites: Prerequisites) -> None:
        self.model, self.prerequisites = model, prerequisites
        self.earliness = model.earliness or earliness(history)  # a model of format 1 has none
        self.names = model.skill_names | skill_names(history)
        self.columns: dict[str, int] = {}  # each skill's place among them; the model's come first
        self.item_skills: dict[str, list[str]] = {}
        self.items: dict[str, dict[str, None]] = {}  # of each skill, as an ordered set
        self.answers_since: Counter[str] = Counter()  # to each item that the model does not know

        unknown = set(pc.unique(pc.list_flatten(history["skills"])).to_pylist()).difference(model.skills)
        self.add(Topic(None, [*model.skills, *sorted(unknown)]))
        listed = {item: skills.split(JOIN) for item, skills in model.conventions.get("item_skills", {}).items()}
        for item, skills in (model.item_skills | item_skills(history) | listed).items():
            self.add(Topic(item, skills))
        for counted in pc.value_counts(history["item"].drop_null()).to_pylist():
            self.count(counted["values"], counted["counts"])

    def topic(self, item: str | None, skills: list[str]) -> Topic:
        """With no skills given, a known item brings its own. As in an export, any other item is its own skill."""
        return Topic(item, skills or (self.item_skills.get(item, [item]) if item else [NO_SKILL]))

    def add(self, topic: Topic) -> None:
        item, skills = topic
        for skill in skills:
            if skill not in self.columns and skill != NO_SKILL:
                self.columns[skill] = len(self.columns)
                vars(self).pop("curriculum", None)
        if item and self.item_skills.get(item) != skills:
            for skill in self.item_skills.get(item, []):
                self.items[skill].pop(item, None)
            for skill in skills:
                self.items.setdefault(skill, {})[item] = None
            self.item_skills[item] = skills

    def count(self, item: str | None, answers: int = 1) -> None:
        if item and item not in self.model.item_slots:
            self.answers_since[item] += answers

    @cached_property
    def curriculum(self) -> Curriculum:
        skills = list(self.columns)
        return Curriculum.of(skills, self.names_of(skills), self.earliness, self.prerequisites)

    def names_of(self, skills: list[str]) -> list[str]:
        return [self.names.get(skill, skill) for skill in skills]
