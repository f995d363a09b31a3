"""Putting existing histories into the log."""

import hashlib
import itertools
from collections import Counter
from collections.abc import Iterable, Iterator
from operator import itemgetter

import pyarrow as pa

from dkt.service.log import AnswerLog
from dkt.tutor.arguments import Submission

BATCH = 5000  # answers; a running service waits for no more than these


def load(log: AnswerLog, answers: pa.Table) -> tuple[int, int]:
    """Add cleaned answers. Returns how many were new, and how many the log already had."""
    answers = answers.filter(answers["correct"].is_valid())
    recorded = 0
    batch: list[Submission] = []
    for _, rows in itertools.groupby(_rows(answers), itemgetter(0)):
        batch += _with_ids(itertools.starmap(Submission, rows))
        if len(batch) >= BATCH:
            recorded, batch = recorded + sum(log.append(batch)), []
    recorded += sum(log.append(batch))
    return recorded, len(answers) - recorded


def _rows(answers: pa.Table) -> Iterator[tuple]:
    for batch in answers.to_batches(BATCH):
        ids = batch["event_id"].cast(pa.string()) if "event_id" in batch.column_names else pa.nulls(len(batch))
        columns = (
            batch["student"],
            batch["correct"],
            batch["item"],
            batch["skills"],
            batch["time"].cast(pa.int64()),
            ids,
        )
        yield from zip(*(column.to_pylist() for column in columns), strict=True)


def _with_ids(submissions: Iterable[Submission]) -> Iterator[Submission]:
    """One student's answers, each with an id that it will have again if this or a later export is loaded."""
    so_far, alike = hashlib.blake2b(digest_size=8), Counter[tuple]()
    for submission in submissions:
        so_far.update(repr((submission.item or submission.skills, submission.correct)).encode())
        alike[place := (submission.time, submission.item, submission.id)] += 1
        # With no time, an answer is known by all that led up to it.
        id = submission.id or (so_far.hexdigest() if submission.time is None else str(submission.time))
        is_first = alike[place] == 1 or (submission.time is None and not submission.id)
        yield submission._replace(id=id if is_first else f"{id}#{alike[place]}")
