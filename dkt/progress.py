"""Showing how far a long job has come."""

from collections.abc import Iterable


def with_progress[Item](items: Iterable[Item], label: str, total: int, unit: str = "partition") -> Iterable[Item]:
    """A bar on standard error, if that is a terminal. Small data is a single partition, and gets none."""
    if total < 2:
        return items
    from tqdm import tqdm

    return tqdm(items, label, total, leave=False, unit=unit, delay=2, disable=None)
