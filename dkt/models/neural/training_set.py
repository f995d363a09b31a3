"""The training answers of a network, of which one partition is in memory at a time."""

import numpy as np

from dkt.errors import BadInput
from dkt.models.base import Model
from dkt.models.histories import Histories
from dkt.partitions import Partitions


class TrainingSet:
    def __init__(self, model: Model, partitions: Partitions) -> None:
        self.model, self.partitions = model, partitions
        self._loaded: dict[int, Histories] = {}
        self.answers = 0
        self.item_answers = np.zeros(len(model.items) + 1, np.int64)  # [item slots]
        self.combinations = np.empty(0, np.uint64)  # of skills that are asked together, sorted
        for number in range(len(self)):
            histories = self.histories(number)
            if not len(histories):
                raise BadInput("There are no answers to train on.")
            self.answers += len(histories)
            self.item_answers += np.bincount(histories.item[histories.item > 0], minlength=len(self.item_answers))
            self.combinations = np.union1d(self.combinations, histories.combination)

    def __len__(self) -> int:
        return len(self.partitions)

    def histories(self, number: int) -> Histories:
        if number not in self._loaded:
            self._loaded = {number: self.model.histories(self.partitions[number]).without_questions()}
        return self._loaded[number]
