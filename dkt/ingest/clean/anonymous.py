"""Students with no ids who are in several files. Left as two, one could be trained on and the other tested."""

from bisect import bisect_left

import numpy as np

from dkt.ingest.clean.rows import gather, renamed
from dkt.ingest.export import Part
from dkt.ingest.findings import Findings
from dkt.sorting import starts

TELLING = 8  # answers. Shorter histories can be alike by chance.
WIDTH = 8  # bytes for each answer


def link_students(parts: list[Part], findings: Findings) -> list[Part]:
    """Where a file goes on with the histories of another, its students take the other's names."""
    indexes = [index for index, part in enumerate(parts) if part.anonymous and part.size]
    if len(indexes) < 2:
        return parts
    rows, parts = gather([parts[index] for index in indexes]), list(parts)
    content = (np.maximum(rows.item, rows.skills).astype(np.int64) * 4 + rows.correct + 1).astype(">u8")
    files: dict[int, dict[str, bytes]] = {index: {} for index in indexes}
    first, names = np.flatnonzero(starts(rows.part, rows.student)), rows.names.student.to_pylist()
    for at, history in zip(first, np.split(content, first[1:]), strict=True):
        files[indexes[rows.part[at]]][names[rows.student[at]]] = history.tobytes()

    earlier: list[dict[str, bytes]] = []
    for index in sorted(indexes, key=lambda index: parts[index].size):
        same = {new: old for histories in earlier for new, old in _continued(histories, files[index]).items()}
        if same:
            parts[index] = renamed(parts[index], "student", same)
            findings.inform("overlap", "Files without students' ids hold the same histories, which count once.")
        earlier.append({same.get(name, name): history for name, history in files[index].items()})
    return parts


def _continued(old: dict[str, bytes], new: dict[str, bytes]) -> dict[str, str]:
    """For each new student whose history begins with an old one's, that student. Nobody, unless it is the rule."""
    if len(new) >= len(old) and all(map(bytes.startswith, new.values(), old.values(), strict=False)):
        return dict(zip(new, old, strict=False))
    waiting, same, telling = sorted((history, name) for name, history in new.items()), {}, 0
    for name, history in sorted(old.items(), key=lambda student: -len(student[1])):
        at = bisect_left(waiting, (history, ""))
        if at < len(waiting) and waiting[at][0].startswith(history):
            same[waiting.pop(at)[1]] = name
            telling += len(history) * (len(history) >= TELLING * WIDTH)
    return same if telling > sum(map(len, old.values())) / 4 else {}
