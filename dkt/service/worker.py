"""The one thread that works on the log and the tutor. Requests that wait together share a commit and a catching up."""

import asyncio
import logging
import queue
import threading
import time
from collections.abc import Callable
from dataclasses import dataclass, field
from typing import Any, NamedTuple

from dkt.errors import BadInput, Unavailable
from dkt.ingest.forgotten import Forgotten
from dkt.ingest.limits import SKILLS as COURSE_SKILLS
from dkt.service.follower import Follower, Version
from dkt.tutor.arguments import Submission
from dkt.tutor.course import NO_SKILL, Course
from dkt.tutor.live import Tutor

MOST_AT_ONCE = 64  # requests in a turn


class Receipt(NamedTuple):
    recorded: int
    repeats: int
    forgotten: int


@dataclass
class Job:
    """It has submissions to keep, or else a question about a student."""

    reply: asyncio.Future
    submissions: list[Submission] = field(default_factory=list)
    student: str | None = None
    ask: Callable[[Tutor], Any] | None = None
    outcome: Any = None  # a result, or an exception


class Worker:
    def __init__(self, follower: Follower, forgotten: Callable[[], Forgotten]) -> None:
        self.follower = follower  # another thread may put a new one in its place, which the next turn takes up
        self._forgotten, self._last_stamp = forgotten, 0
        self._jobs: queue.SimpleQueue[Job] = queue.SimpleQueue()
        threading.Thread(target=self._work, name="dkt-tutor", daemon=True).start()

    async def keep(self, submissions: list[Submission]) -> tuple[Receipt, Version]:
        return await self._submit(submissions=submissions)

    async def ask(self, student: str | None, ask: Callable[[Tutor], Any]) -> tuple[Any, Version]:
        """The tutor has taken in every answer that was acknowledged before, by any replica."""
        return await self._submit(student=student, ask=ask)

    def _submit(self, **work: Any) -> asyncio.Future:
        job = Job(asyncio.get_running_loop().create_future(), **work)
        self._jobs.put(job)
        return job.reply

    def _work(self) -> None:
        was_down = False
        while True:
            jobs, follower = [self._jobs.get()], self.follower
            while len(jobs) < MOST_AT_ONCE and not self._jobs.empty():
                jobs.append(self._jobs.get())
            try:
                self._take_turn(follower, jobs)
                was_down = False
            except Exception as error:
                if isinstance(error, Unavailable) and not was_down:
                    logging.getLogger(__name__).error("%s", error)
                    was_down = True
                for job in jobs:  # what has been committed is acknowledged all the same
                    job.outcome = error if job.outcome is None else job.outcome
            jobs[0].reply.get_loop().call_soon_threadsafe(_deliver, jobs, follower.version)

    def _take_turn(self, follower: Follower, jobs: list[Job]) -> None:
        if writes := [job for job in jobs if not job.ask]:
            self._keep(follower, writes)
        follower.catch_up()
        follower.recall(job.student for job in jobs if job.student)
        for job in jobs:
            try:
                job.outcome = job.ask(follower.tutor) if job.ask else job.outcome
            except Exception as error:
                job.outcome = error

    def _keep(self, follower: Follower, jobs: list[Job]) -> None:
        if any(not submission.skills for job in jobs for submission in job.submissions):
            follower.catch_up()  # another replica may have been told the item's skills
        forgotten, course = self._forgotten(), follower.tutor.course
        item_skills: dict[str | None, list[str]] = {}
        new_skills: set[str] = set()
        kept = []
        for job in jobs:
            submissions = [
                self._completed(one, course, item_skills) for one in job.submissions if one.student not in forgotten
            ]
            its_own = {
                skill for submission in submissions for skill in submission.skills if skill not in course.columns
            }
            if its_own and len(course.columns) + len(new_skills | its_own) > COURSE_SKILLS:
                job.outcome = BadInput(f"A course has at most {COURSE_SKILLS:,} skills. An item with none is its own.")
            else:
                new_skills |= its_own
                kept.append((job, submissions))
        is_new = iter(follower.log.append([submission for _, submissions in kept for submission in submissions]))
        for job, submissions in kept:
            recorded = sum(next(is_new) for _ in submissions)
            job.outcome = Receipt(recorded, len(submissions) - recorded, len(job.submissions) - len(submissions))

    def _completed(
        self, submission: Submission, course: Course, item_skills: dict[str | None, list[str]]
    ) -> Submission:
        """With its skills and its time, so that the log needs no model to be read. `item_skills` is this turn's."""
        skills = submission.skills or item_skills.get(submission.item) or course.topic(submission.item, []).skills
        if submission.item:
            item_skills[submission.item] = skills
        if submission.time is None:  # each its own, since answers with one time would share a step
            self._last_stamp = max(time.time_ns() // 1000, self._last_stamp + 1)
            submission = submission._replace(time=self._last_stamp)
        return submission._replace(skills=[] if skills == [NO_SKILL] else skills)


def _deliver(jobs: list[Job], version: Version) -> None:
    for job in jobs:
        if job.reply.cancelled():
            continue
        if isinstance(job.outcome, Exception):
            job.reply.set_exception(job.outcome)
        else:
            job.reply.set_result((job.outcome, version))
