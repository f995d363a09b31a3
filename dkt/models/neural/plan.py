"""How a network is trained."""

from dataclasses import dataclass

MOST_SHARDS = 8


@dataclass(frozen=True)
class Plan:
    optimizer: str  # a Keras optimizer's name
    options: dict[str, float]  # and its arguments
    lanes: int
    steps: int  # a batch is [steps, lanes] answers
    averaging: float = 0  # the share of the updates so far that the weights are averaged over
    # A recurrent step is too small to share between threads, so a batch's lanes are cut into parts that run side by
    # side. Their number goes by the data alone, so that the number of cores does not change the result.
    shards: int = 2
