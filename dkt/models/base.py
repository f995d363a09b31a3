"""What every model offers, and the folder that it is saved in."""

import json
import zipfile
from abc import ABC, abstractmethod
from collections import Counter
from collections.abc import Callable
from dataclasses import asdict, dataclass
from pathlib import Path
from typing import TYPE_CHECKING, Any, ClassVar, Self

import numpy as np
import pyarrow as pa
import pyarrow.compute as pc
from pydantic import BaseModel, ConfigDict, Field

from dkt.answers import check_version, codes, conventions, skill_names
from dkt.errors import BadInput, Diverged
from dkt.files import atomic_write
from dkt.models.histories import Histories
from dkt.models.learned import Learned
from dkt.models.live import Live, Rereading
from dkt.models.questions import SkillQuestions
from dkt.models.skill_order import earliness
from dkt.partitions import Answers, Partitions
from dkt.progress import with_progress

if TYPE_CHECKING:
    import optuna

FORMAT_VERSION = 3
DESCRIPTION, WEIGHTS = "model.json", "weights.npz"  # the files of a saved model
LEARNED = "learned.digests"  # kept among the weights
# What reading a missing, cut or edited file of weights can raise.
DAMAGE = (OSError, EOFError, ValueError, KeyError, TypeError, NotImplementedError, zipfile.BadZipFile)


class Settings(BaseModel):
    model_config = ConfigDict(frozen=True, extra="forbid", allow_inf_nan=False)

    seed: int = Field(0, ge=0, lt=2**31, description="The same seed and data give the same model.")


@dataclass(frozen=True)
class Epoch:
    number: int  # from 1
    loss: float
    validation_loss: float
    validation_auc: float
    seconds: float  # training steps only


def best_epoch(history: list[Epoch]) -> Epoch | None:
    """The epoch whose weights are kept."""
    return min(history, key=lambda epoch: epoch.validation_loss, default=None)


@dataclass(frozen=True)
class Monitor:
    """How a caller follows a fit."""

    on_epoch: Callable[[list[Epoch]], bool | None] | None = None  # told the epochs so far; True ends the fit there
    checkpoints: Path | None = None  # a fit that finds its own checkpoint here resumes from it
    progress_bar: bool = False


class Model(ABC):
    name: ClassVar[str]
    Settings: ClassVar[type[Settings]] = Settings

    def __init__(self, settings: Any, skills: list[str], items: list[str], skill_names: dict[str, str]) -> None:
        self.settings = settings
        self.skills = skills  # the ids seen in training, sorted
        self.items = items
        self.skill_names = skill_names
        self.conventions: dict[str, Any] = {}  # how its training answers were read
        self.history: list[Epoch] = []  # empty for a model that has no epochs
        self.item_skills: dict[str, list[str]] = {}
        self.earliness: dict[str, float] = {}  # how soon students meet each skill
        self.learned = Learned()
        # Slot 0 is for an id that training lacked.
        self.skill_slots = {skill: slot for slot, skill in enumerate(skills, 1)}
        self.item_slots = {item: slot for slot, item in enumerate(items, 1)}

    @classmethod
    def untrained(cls, train: Answers, settings: Any) -> Self:
        """A model that knows the ids of the training answers, and nothing else yet."""
        skills_of_item: dict[str, list[str]] = {}
        learned, students, early = [], 0, Counter[str]()
        parts = Partitions.of(train)
        for part in with_progress(parts, "Listing skills and items", len(parts)):
            if part["correct"].null_count:
                part = part.filter(part["correct"].is_valid())
            if not len(part):
                raise BadInput("There are no answers to train on.")
            skills_of_item |= item_skills(part)
            learned.append(Learned.of(part))
            students += (count := pc.count_distinct(part["student"]).as_py())
            early.update({skill: mean * count for skill, mean in earliness(part).items()})
        model = cls(settings, sorted(early), sorted(skills_of_item), skill_names(part))
        model.conventions, model.item_skills, model.learned = conventions(part), skills_of_item, Learned.joined(learned)
        model.earliness = {skill: round(total / students, 9) for skill, total in early.items()}  # ties stay ties
        return model

    @classmethod
    @abstractmethod
    def fit(cls, train: pa.Table, validation: pa.Table, settings: Any, monitor: Monitor | None = None) -> Self: ...

    @classmethod
    def fit_partitions(
        cls, train: Partitions, validation: Partitions, settings: Any, monitor: Monitor | None = None
    ) -> Self:
        """What the pipeline calls. A model that can do with one partition at a time overrides it."""
        answers = train.joined()
        return cls.fit(answers, answers if validation is train else validation.joined(), settings, monitor)

    @abstractmethod
    def predict(self, answers: pa.Table) -> np.ndarray:
        """P(correct) for each row, in the rows' order, from that student's earlier steps only."""

    def predict_skills(self, questions: SkillQuestions) -> tuple[np.ndarray, np.ndarray]:
        """What `predict` gives for the listed questions, and [moments, skills] for the untried ones, or else NaN."""
        rows = pa.concat_tables([questions.history, questions.listed, questions.untried_rows(self.skills)])
        probability, untried = self.predict(rows)[len(questions.history) :], np.full(questions.untried.shape, np.nan)
        listed, untried[questions.untried] = np.split(probability, [len(questions.listed)])
        return listed, untried

    def with_everyone(self, answers: Answers) -> Self:
        """The model to put to use once this one is scored: it has learned from all these answers."""
        everyone = Partitions.of(answers)
        return self.fit_partitions(everyone, everyone, self.settings)

    def live(self, history: pa.Table, new: np.ndarray) -> Live:
        """Go on from a history, an answer at a time. `new` [rows] marks the answers that it has yet to learn from."""
        return Rereading(self.predict, history)

    def replay(self, answers: pa.Table, new: np.ndarray) -> np.ndarray:
        """What `live` would predict for each `new` row, had it recorded all students' earlier answers."""
        return self.predict(answers)[new]

    def histories(self, answers: pa.Table) -> Histories:
        return Histories.of(answers, self.skill_slots, self.item_slots)

    @abstractmethod
    def weights(self) -> dict[str, np.ndarray]:
        """All that fitting learned, as arrays of numbers."""

    @abstractmethod
    def set_weights(self, weights: dict[str, np.ndarray]) -> None:
        """Take up what `weights` gave. Raises KeyError or ValueError if they belong to another model."""

    def migrated(self, weights: dict[str, np.ndarray], version: int) -> dict[str, np.ndarray]:
        """Weights of today's format that predict as these, of an earlier one, did."""
        return weights

    def layers(self) -> list[tuple[str, str, int]]:
        """The model's parts, for reports: (name, shape, number of parameters)."""
        return [(name, " x ".join(map(str, array.shape)), array.size) for name, array in self.weights().items()]

    def skill_parameters(self) -> dict[str, np.ndarray]:
        """Those that have a plain meaning, each with a value for every one of `skills`."""
        return {}

    @staticmethod
    def search_space(trial: "optuna.Trial") -> dict[str, Any]:
        """Settings for one trial of a search."""
        return {}

    @property
    def best_epoch(self) -> Epoch | None:
        return best_epoch(self.history)

    def warm_up(self) -> None:  # noqa: B027
        """Do now whatever would make a first `predict` slow."""

    def save(self, folder: Path) -> None:
        weights: dict[str, Any] = self.weights()
        check_finite(*weights.values())
        weights = weights | {LEARNED: self.learned.digests}
        description = {
            "name": self.name,
            "format_version": FORMAT_VERSION,
            "settings": self.settings.model_dump(mode="json"),
            "vocabulary": {"skills": self.skills, "items": self.items},
            "item_skills": self.item_skills,
            "earliness": self.earliness,
            "learned": {"answers": self.learned.answers, "until": self.learned.until},
            "skill_names": self.skill_names,
            "conventions": self.conventions,
            "history": [asdict(epoch) for epoch in self.history],
        }
        with atomic_write(Path(folder) / WEIGHTS) as partial:
            np.savez(partial, **weights)
        with atomic_write(Path(folder) / DESCRIPTION) as partial:
            partial.write_text(json.dumps(description))


def load_model(folder: Path, find: Callable[[str], type[Model]]) -> Model:
    if not (folder / DESCRIPTION).is_file():
        raise BadInput(f"{folder} is not a saved model: it has no model.json.")
    try:
        description = json.loads((folder / DESCRIPTION).read_text())
        check_version(description["format_version"], FORMAT_VERSION, folder)
        kind, vocabulary = find(description["name"]), description["vocabulary"]
        settings = kind.Settings(**description["settings"])
        model = kind(settings, vocabulary["skills"], vocabulary["items"], description["skill_names"])
        model.conventions = description["conventions"]
        model.history = [Epoch(**epoch) for epoch in description["history"]]
        weights = read_arrays(folder / WEIGHTS)
        if (version := description["format_version"]) > 1:
            model.item_skills, model.earliness = description["item_skills"], description["earliness"]
            model.learned = Learned(**description["learned"], digests=weights.pop(LEARNED))
        model.set_weights(model.migrated(weights, version) if version < FORMAT_VERSION else weights)
    except BadInput:
        raise
    except DAMAGE as error:
        raise BadInput(f"The model in {folder} is damaged ({type(error).__name__}). Restore or retrain it.") from error
    return model


def item_skills(answers: pa.Table) -> dict[str, list[str]]:
    """The skills of each item, as in its last row."""
    item, items = codes(answers["item"])
    last = np.zeros(len(items) + 1, np.int64)  # rows with no item fall into the spare place
    last[item] = np.arange(len(item))
    return dict(zip(items.to_pylist(), answers["skills"].take(last[:-1]).to_pylist(), strict=True))


def read_arrays(path: Path) -> dict[str, np.ndarray]:
    with path.open("rb") as file:
        return dict(np.load(file, allow_pickle=False))


def check_finite(*values: np.ndarray | float) -> None:
    if not all(np.isfinite(value).all() for value in values):
        raise Diverged("Training diverged: the loss or a weight is no longer a number. Try a lower learning_rate.")
