"""Performance Factors Analysis (Pavlik, Cen and Koedinger, 2009)."""

import numpy as np
from scipy import sparse

from dkt.models.histories import Histories
from dkt.models.regression import Regression
from dkt.models.running_sums import RunningSums


class PFA(Regression):
    """Each skill has an easiness, a gain for every earlier right answer on it and another for every wrong one."""

    name = "pfa"

    def widths(self) -> dict[str, int]:
        return dict.fromkeys(["skill", "rights on the skill", "wrongs on the skill"], len(self.skills) + 1)

    def columns(self, histories: Histories) -> list[sparse.csr_array]:
        rights, wrongs = RunningSums.by_skill(histories).rights_and_wrongs(histories)
        return [self.per_skill(histories, values) for values in (np.ones_like(rights), rights, wrongs)]
