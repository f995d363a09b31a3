"""A model's name with its settings, checked: all that it takes to train."""

from collections.abc import Iterable, Mapping
from dataclasses import dataclass
from typing import TYPE_CHECKING, Any, Self

from dkt import models
from dkt.errors import BadInput, checked
from dkt.models import own

if TYPE_CHECKING:
    from dkt.models.base import Model, Monitor
    from dkt.partitions import Answers


@dataclass(frozen=True)
class Recipe:
    model: str
    settings: dict[str, Any]  # every one, defaults included

    @classmethod
    def of(cls, model: str, settings: Mapping[str, Any] | None = None) -> Self:
        return cls(model, checked(models.find(model).Settings, settings or {}, f"{model} setting").model_dump())

    @classmethod
    def of_model(cls, model: "Model") -> Self:
        return cls(model.name, model.settings.model_dump())

    @classmethod
    def several(cls, labels: Iterable[str], shared: Mapping[str, Any]) -> dict[str, Self]:
        """From labels like `dkt` or `dkt:units=100,dropout=0.3`. Each takes those `shared` settings that it has."""
        recipes = {}
        for label in labels:
            model, _, given = label.partition(":")
            has = {name: value for name, value in shared.items() if name in models.find(model).Settings.model_fields}
            recipes[label] = cls.of(model, has | pairs(given.split(",") if given else []))
        if unused := set(shared).difference(*(recipe.settings for recipe in recipes.values())):
            raise BadInput(f"None of these models has a setting called {min(unused)!r}.")
        return recipes

    @property
    def label(self) -> str:
        """As `several` takes it, with those settings that are not the defaults."""
        fields = models.find(self.model).Settings.model_fields
        changed = ",".join(f"{name}={value}" for name, value in self.settings.items() if value != fields[name].default)
        return f"{self.model}:{changed}" if changed else self.model

    @property
    def identity(self) -> list[Any]:
        """For a cache's key. It covers the code of a user's own model, so that an edit trains it anew."""
        code = [] if self.model in models.NAMES else [own.source_digest(models.find(self.model))]
        return [self.model, self.settings, *code]

    def fit(self, train: "Answers", validation: "Answers", monitor: "Monitor | None" = None) -> "Model":
        from dkt.partitions import Partitions

        kind = models.find(self.model)
        return kind.fit_partitions(
            Partitions.of(train), Partitions.of(validation), kind.Settings(**self.settings), monitor
        )


def pairs(texts: Iterable[str]) -> dict[str, str]:
    """`["epochs=3"]` as `{"epochs": "3"}`."""
    found = {}
    for text in texts:
        name, equals, value = text.partition("=")
        if not equals:
            raise BadInput(f"Expected NAME=VALUE, not {text!r}.")
        found[name.strip()] = value.strip()
    return found
