"""Cross-fitting: a training answer takes its difficulty from other students, as every answer will in use."""

from collections.abc import Iterator
from functools import cached_property, reduce

import numpy as np

from dkt.models import twins
from dkt.models.context.difficulty import Difficulty, Fit
from dkt.models.context.estimates import Estimates
from dkt.models.context.evidence import Evidence
from dkt.models.context.relations import Relations
from dkt.models.histories import Histories
from dkt.models.neural.training_set import TrainingSet
from dkt.progress import with_progress
from dkt.threads import map_in_threads

FOLDS = 10


class CrossFitting:
    """Difficulty is pooled over all partitions. Pairs of items are counted in the first, which is plenty."""

    def __init__(self, train: TrainingSet) -> None:
        self.train = train
        self._fitted: dict[int, tuple[Difficulty, Fit]] = {}
        partitions = with_progress(range(1, len(train)), "Estimating difficulty", len(train) - 1)
        others = map_in_threads(lambda histories: self._fit(histories)[1].evidence, map(train.histories, partitions))
        self.evidence = reduce(Evidence.plus, others, self._kept_fit(0)[1].evidence)
        self.unfitted = Relations.unfitted(train.model.items, train.item_answers)

    @cached_property
    def relations(self) -> Relations:
        first, (_, fit) = self.train.histories(0), self._kept_fit(0)
        return self.unfitted.fitted(first, np.ones(len(first), bool), fit.for_anyone, fit.for_student)

    def estimates(self, evidence: Evidence | None = None) -> Estimates:
        """From all the students, unless other evidence is given."""
        evidence = evidence or self.evidence
        return evidence.estimates(self.train.combinations, self.unfitted.item_ranks, self.train.answers)

    def folds(self, number: int, seed: int) -> Iterator[tuple[np.ndarray, Estimates, Relations]]:
        """Each fold's rows in this partition, with what all other students say."""
        histories, (difficulty, own) = self.train.histories(number), self._kept_fit(number)
        elsewhere = self.evidence.plus(own.evidence, sign=-1)
        # A fold holds a tenth of all the students or so.
        count = FOLDS if number == 0 else round(FOLDS / len(self.train))
        if count <= 1:
            yield np.arange(len(histories)), self.estimates(elsewhere), self.relations
            return
        person = twins.people(twins.signatures(self.train.partitions[number]))
        fold = (np.random.default_rng(seed).permutation(person.max() + 1) % count)[person][histories.student]

        def without(left_out: int) -> tuple[np.ndarray, Estimates, Relations]:
            evidence, *probabilities = difficulty.fit(fold != left_out)
            if number == 0:
                relations = self.unfitted.fitted(histories, fold != left_out, *probabilities)
            else:
                relations = self.relations
            return np.flatnonzero(fold == left_out), self.estimates(elsewhere.plus(evidence)), relations

        yield from map_in_threads(without, np.unique(fold))

    def _kept_fit(self, number: int) -> tuple[Difficulty, Fit]:
        if number not in self._fitted:
            self._fitted.clear()
            self._fitted[number] = self._fit(self.train.histories(number))
        return self._fitted[number]

    def _fit(self, histories: Histories) -> tuple[Difficulty, Fit]:
        model = self.train.model
        difficulty = Difficulty(histories, len(model.skills) + 1, len(model.items) + 1, self.train.combinations)
        return difficulty, difficulty.fit(np.ones(len(histories), bool))
