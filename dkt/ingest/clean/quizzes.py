"""Which reports are of the same quiz, where a report only numbers its questions."""

from dataclasses import replace

import numpy as np
import pyarrow as pa
import pyarrow.compute as pc

from dkt.ingest.export import Part

Attempts = set[tuple[str, int]]  # student and time


def name_quizzes(parts: list[Part], notes: list[str]) -> list[Part]:
    """Put the quiz's name before each item. Reports that share their attempts are downloads of one quiz."""
    attempts = {index: _attempts(part) for index, part in enumerate(parts) if part.quiz and len(part.rows)}
    if not attempts:
        return parts
    items = {index: set(pc.unique(parts[index].rows["item"]).to_pylist()) for index in attempts}
    quizzes: list[list[int]] = []
    # The report that reaches furthest back comes first and names its quiz, whatever the files are called.
    for index in sorted(attempts, key=lambda at: (_span(attempts[at])[0], -len(attempts[at]), parts[at].quiz)):
        same = [
            quiz
            for quiz in quizzes
            if items[quiz[0]] == items[index] and any(_agree(attempts[index], attempts[at]) for at in quiz)
        ]
        if not same:
            quizzes.append([index])
            continue
        for other in same[1:]:  # such as the reports of two groups, joined by that of the whole class
            quizzes.remove(other)
            same[0] += other
        same[0].append(index)

    named, taken = list(parts), []
    for quiz in quizzes:
        taken.append(name := parts[quiz[0]].quiz)
        name = name if taken.count(name) == 1 else f"{name}-{taken.count(name)}"
        for index in quiz:
            named[index] = _with_prefix(parts[index], f"{name}/")
    if len(attempts) > 1:
        notes.append(
            f"By the attempts that they share, {len(attempts)} quiz reports are of {len(quizzes)} different quizzes."
        )
    return named


def _attempts(part: Part) -> Attempts:
    pairs = pa.table({"student": part.rows["student"].cast(pa.string()), "time": part.rows["time"]})
    pairs = pairs.group_by(["student", "time"]).aggregate([])
    return set(zip(pairs["student"].to_pylist(), pairs["time"].to_pylist(), strict=True))


def _span(attempts: Attempts) -> tuple[int, int]:
    times = [time for _, time in attempts]
    return min(times), max(times)


def _agree(one: Attempts, two: Attempts) -> bool:
    """Whether, in the time that both cover, most attempts of one are in the other. A single one could be chance."""
    if not (shared := len(one & two)):
        return False
    spans = np.array([_span(one), _span(two)])
    start, end = int(spans[:, 0].max()), int(spans[:, 1].min())
    return shared > min(sum(start <= time <= end for _, time in side) for side in (one, two)) / 2


def _with_prefix(part: Part, prefix: str) -> Part:
    item = part.rows["item"].combine_chunks()
    item = pa.DictionaryArray.from_arrays(item.indices, pc.utf8_replace_slice(item.dictionary, 0, 0, prefix))
    return replace(part, rows=part.rows.drop_columns("item").append_column("item", item))
