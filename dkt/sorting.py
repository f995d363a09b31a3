"""Sorting and grouping by several columns of whole numbers."""

import numpy as np

SMALL = 2_000


def sort_order(*keys: np.ndarray) -> np.ndarray:
    """The stable order by the keys, the first foremost.

    `np.lexsort` takes seconds per key on ten million rows. Packing as many bits of the keys as fit beside each row's
    position into one integer, and sorting those, does the same in a pass or two of the vectorised `np.sort`.
    """
    count = len(keys[0])
    if count < SMALL:
        return np.lexsort(keys[::-1])
    shift = count.bit_length()
    order, word, used = None, np.zeros(count, np.uint64), shift
    for key in reversed(keys):
        low, high = int(key.min()), int(key.max())
        bits = (high - low).bit_length()
        if not bits:
            continue
        rest = key.astype(np.int64).view(np.uint64)
        rest -= np.uint64(low % 2**64)
        while used + bits > 64:
            room = 64 - used
            if room:
                word |= rest << np.uint64(used)
                rest >>= np.uint64(room)
            order, word, used, bits = _sort_words(word, order, shift), np.zeros(count, np.uint64), shift, bits - room
        rest <<= np.uint64(used)
        word |= rest
        used += bits
    return _sort_words(word, order, shift)


def _sort_words(word: np.ndarray, order: np.ndarray | None, shift: int) -> np.ndarray:
    word = word if order is None else word[order]
    word |= np.arange(len(word), dtype=np.uint64)
    word.sort()
    word &= np.uint64(2**shift - 1)
    return word.view(np.int64) if order is None else order[word.view(np.int64)]


def starts(*keys: np.ndarray) -> np.ndarray:
    """Whether each row differs from the one before in any key."""
    differs = np.zeros(len(keys[0]), bool)
    differs[:1] = True
    for key in keys:
        differs[1:] |= key[1:] != key[:-1]
    return differs


def in_longer_run(start: np.ndarray) -> np.ndarray:
    """Given where runs start, whether each row's run has other rows."""
    return ~(start & np.append(start[1:], True)[: len(start)])


def groups(*keys: np.ndarray) -> np.ndarray:
    """A number for each row, equal where all keys are and rising with them."""
    order = sort_order(*keys)
    number = np.empty(len(order), np.int64)
    number[order] = starts(*(key[order] for key in keys)).cumsum() - 1
    return number


def occurrences(group: np.ndarray, *tie_breakers: np.ndarray) -> np.ndarray:
    """0 for the first row of each group, 1 for its second, and so on."""
    order = sort_order(group, *tie_breakers)
    position = np.arange(len(order))
    number = np.empty_like(position)
    number[order] = position - np.maximum.accumulate(np.where(starts(group[order]), position, 0))
    return number


def maybe_repeated(among: np.ndarray, *keys: np.ndarray) -> np.ndarray:
    """The rows among these that agree with another in every key, and a few that only hash alike.

    In most logs that is very few, and the exact work is then done on those alone.
    """
    if not among.any():
        return np.empty(0, np.int64)
    everyone = among.all()
    digest = np.zeros(np.count_nonzero(among), np.uint64)
    for key in keys:
        digest += (key if everyone else key[among]).astype(np.int64, copy=False).view(np.uint64)
        digest *= np.uint64(0x9E3779B97F4A7C15)
        digest ^= digest >> np.uint64(29)
    shift = len(digest).bit_length()
    digest <<= np.uint64(shift)
    digest |= np.arange(len(digest), dtype=np.uint64)
    digest.sort()
    found = np.sort(digest[in_longer_run(starts(digest >> np.uint64(shift)))] & np.uint64(2**shift - 1)).view(np.int64)
    return found if everyone else np.flatnonzero(among)[found]
