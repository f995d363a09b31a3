"""Best-LR, the strongest logistic regression of Gervet, Koedinger, Schneider and Mitchell (2020)."""

import numpy as np
from scipy import sparse

from dkt.models.histories import Histories
from dkt.models.regression import Regression
from dkt.models.running_sums import RunningSums


class Logistic(Regression):
    """Item and skill easiness, and log counts of the student's rights and attempts: by skill, by item and overall."""

    name = "logistic"

    def widths(self) -> dict[str, int]:
        by_skill = dict.fromkeys(["skill", "rights on the skill", "attempts on the skill"], len(self.skills) + 1)
        return by_skill | {"item": len(self.items) + 1, "counts on the item and overall": 4}

    def columns(self, histories: Histories) -> list[sparse.csr_array]:
        on_skill, on_item, overall = (
            np.log1p(sums(histories).rights_and_wrongs(histories).cumsum(axis=0))
            for sums in (RunningSums.by_skill, RunningSums.by_item, RunningSums.overall)
        )
        rows, known = len(histories), (histories.item > 0).astype(float)
        return [
            *(self.per_skill(histories, values) for values in (np.ones(len(histories.skill)), *on_skill)),
            sparse.csr_array((known, histories.item, np.arange(rows + 1)), (rows, len(self.items) + 1)),
            sparse.csr_array(np.concatenate([on_item, overall]).T),
        ]
