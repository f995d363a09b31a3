"""What `dkt-context` is told about a row, as numbers.

Each feature is defined here once, as a recurrence. Training runs it over millions of rows, and a live tutor over one.
A residual is a result less what the question's easiness alone would predict.
"""

from typing import NamedTuple

import numpy as np
from numba import njit

from dkt.models.cells import AFTER, Cells, as_of, find, to_write
from dkt.models.context import relations
from dkt.models.context.estimates import Easiness
from dkt.models.context.relations import RECENT, Relations, attend, remember
from dkt.models.histories import Histories

KEEPS = (1.0, 0.0, 0.6, 0.85, 0.96)  # how much of a sum of residuals outlasts a step: all, none, up to dozens of steps
OVERALL, SKILL, ITEM = range(3)  # the kinds of tally
INSTANT = 0.0005  # seconds; answers this close were stamped on arriving together, which says nothing of the pace
BREAK = 900  # seconds; a shorter gap is not told to the question that follows it

# A student's answers so far: on everything, on one skill, or on one item.
TALLY = np.dtype(
    [
        ("rights", np.float64),
        ("wrongs", np.float64),
        ("residuals", np.float64, len(KEEPS)),
        ("information", np.float64, len(KEEPS)),
        # Of the last step that added to it:
        ("step", np.int64),
        ("steps", np.float64),  # how many the student had then taken
        ("time", np.float64),
        ("gap", np.float64),  # seconds since the step before
    ]
)

# The features, in the order of their columns. Saved weights depend on it.
RESULTS = ("ever", "rights", "wrongs", "last", "last_few", "lately", "last_dozens")
RECENCY = ("tried", "just_tried", "steps_since", "time_since")
STUDENT_FEATURES = (
    "guess",  # a rule of thumb for the logit, which needs no fitting
    *(f"overall_{name}" for name in RESULTS),
    *(f"skill_{name}" for name in RESULTS + RECENCY),
    *("typical", "skill_count", "pause", "pace"),
)
HABITS = ("late", "after", "follows")
PROFILE = (  # how an item is used; `unknown` is the share of its prior variance that remains
    *("log_answers", *HABITS),
    *(f"around_{name}" for name in ("easiness", "log_answers", *HABITS)),
    *("further_around_easiness", "around_easiness_if_unknown", "unknown"),
    *("nearest_ids_easiness", "near_ids_easiness"),
)
ITEM_FEATURES = (
    *("has_item", "item_adds", *PROFILE),
    *(f"item_{name}" for name in RESULTS + RECENCY),
    *relations.FEATURES,
)
EVER, LATELY = RESULTS.index("ever"), RESULTS.index("lately")
GUESS, ON_OVERALL, ON_SKILL = map(STUDENT_FEATURES.index, ("guess", "overall_ever", "skill_ever"))
TYPICAL, SKILL_COUNT, PAUSE, PACE = map(STUDENT_FEATURES.index, ("typical", "skill_count", "pause", "pace"))
HAS_ITEM, ITEM_ADDS, ITEM_PROFILE, ON_ITEM, RELATED = map(
    ITEM_FEATURES.index, ("has_item", "item_adds", PROFILE[0], "item_ever", relations.FEATURES[0])
)


class Features(NamedTuple):
    """Each is [rows, features]."""

    before: np.ndarray  # the student's record, overall and on the row's skills, before its step
    about_item: np.ndarray  # all zeros, which stand for a typical item, if there is none or nobody has answered it
    after: np.ndarray  # `before`, for a question on the same skills asked straight afterwards; for training only


class Tallies:
    def __init__(self, relations: Relations) -> None:
        self.relations, self.cells, self.recent = tuple(relations), Cells(TALLY), Cells(RECENT)

    def run(
        self, rows: Histories, easiness: Easiness, live_easiness: np.ndarray | None = None, after: bool = False
    ) -> Features:
        """Read each row's features, and then count its result.

        `live_easiness` [rows] allows for how each question has proved since the model was saved.
        """
        self.cells.make_room(2 * len(rows) + len(rows.skill))
        self.recent.make_room(min(len(rows), int(rows.student.max(initial=0)) + 1))
        cells = self.cells.records, self.cells.places, self.recent.records, self.recent.places
        codes = rows.student, rows.item, rows.item_code, rows.skill_code, rows.skill_offsets
        about = rows.step, rows.correct, rows.time, easiness.logit if live_easiness is None else live_easiness
        return Features(*_run(*cells, codes, about, tuple(easiness), self.relations, after))


@njit(cache=True, nogil=True, error_model="numpy")
def _run(
    tallies: np.ndarray,  # inside a tuple, Numba would take longer to find the cells' type than a live answer takes
    places: dict,
    recents: np.ndarray,
    recent_places: dict,
    codes: tuple,
    rows: tuple,
    easiness: tuple,
    relations: tuple,
    with_after: bool,
) -> tuple:
    student, item, item_code, skill_code, skill_offsets = codes
    step, correct, time, logit = rows
    _, typical, item_adds, item_seen, profile = easiness
    before = np.zeros((len(step), len(STUDENT_FEATURES)), np.float32)
    about_item = np.zeros((len(step), len(ITEM_FEATURES)), np.float32)
    after = np.zeros((len(step) * with_after, len(STUDENT_FEATURES)), np.float32)
    skill_place = np.empty(len(skill_code), np.int64)
    for row in range(len(step)):
        answered, has_item = correct[row] >= 0, item_code[row] >= 0
        overall_place = find(places, OVERALL, student[row], 0, answered)
        item_place = find(places, ITEM, student[row], item_code[row], answered) if has_item else 0
        recent_place = find(recent_places, OVERALL, student[row], 0, answered) if has_item else 0
        for entry in range(skill_offsets[row], skill_offsets[row + 1]):
            skill_place[entry] = find(places, SKILL, student[row], skill_code[entry], answered)
        skills = skill_place[skill_offsets[row] : skill_offsets[row + 1]]
        overall, on_item = as_of(tallies, overall_place, step[row]), as_of(tallies, item_place, step[row])
        gap = _elapsed(time[row], overall.time) if overall.steps else 0.0
        # Where a timestamp marks the hand-in, the gap before an answer shows how long it took, which nobody knows
        # in advance. So a question learns only of a break, rounded down to 15 minutes times a power of two.
        pause = 0.0 if gap < BREAK else BREAK * 2 ** np.floor(np.log2(gap / BREAK))

        _describe_student(before[row], tallies, overall, skills, step[row], pause, typical[row])
        if item_seen[row] or on_item.steps:
            about_item[row, HAS_ITEM], about_item[row, ITEM_ADDS] = 1, item_adds[row]
            for column, value in enumerate(profile[row], ITEM_PROFILE):
                about_item[row, column] = value
            _add_topic(about_item[row, ON_ITEM:], on_item, overall, pause, 1.0)
            attend(about_item[row, RELATED:], as_of(recents, recent_place, step[row]), item[row], relations)
        if not answered:
            continue

        expected = 1 / (1 + np.exp(-logit[row]))
        answer = (step[row], overall.steps + 1, time[row], gap, correct[row], expected)
        _count(tallies, overall_place, *answer)
        for place in skills:
            _count(tallies, place, *answer)
        if has_item:
            _count(tallies, item_place, *answer)
            remember(to_write(recents, recent_place, step[row]), item[row], correct[row] - expected, relations)
        if with_after:
            overall = tallies[overall_place, AFTER]
            _describe_student(after[row], tallies, overall, skills, step[row] + 1, 0.0, typical[row])
    return before, about_item, after


@njit(cache=True)
def _count(
    tallies: np.ndarray, place: int, step: int, steps: float, time: float, gap: float, correct: int, expected: float
) -> None:
    opens_step = tallies[place, AFTER].step != step
    tally = to_write(tallies, place, step)
    if opens_step:
        tally.steps, tally.time, tally.gap = steps, time, gap
        for span, keep in enumerate(KEEPS):
            tally.residuals[span] *= keep
            tally.information[span] *= keep
    tally.rights += correct
    tally.wrongs += 1 - correct
    for span in range(len(KEEPS)):
        tally.residuals[span] += correct - expected
        tally.information[span] += expected * (1 - expected)


@njit(cache=True, error_model="numpy")
def _describe_student(
    out: np.ndarray,
    tallies: np.ndarray,
    overall: np.record,
    skills: np.ndarray,
    step: int,
    pause: float,
    typical: float,
) -> None:
    """Fill in STUDENT_FEATURES."""
    _add_results(out[ON_OVERALL:], overall, 1.0)
    for place in skills:
        _add_topic(out[ON_SKILL:], as_of(tallies, place, step), overall, pause, 1 / len(skills))
    out[GUESS] = typical + 0.4 * out[ON_OVERALL + EVER] + 0.3 * out[ON_OVERALL + LATELY] + 0.4 * out[ON_SKILL + EVER]
    out[TYPICAL], out[SKILL_COUNT], out[PAUSE] = typical, np.log(len(skills)), np.log1p(pause / BREAK)
    out[PACE] = np.log(min(max(overall.gap, 1), BREAK) / 30) if overall.gap > INSTANT else 0.0


@njit(cache=True, error_model="numpy")
def _add_results(out: np.ndarray, tally: np.record, share: float) -> None:
    """RESULTS: how far above expectation the student has been ever, log counts, and then the same for lately."""
    out[0] += share * tally.residuals[0] / (tally.information[0] + 1)
    out[1] += share * np.log1p(tally.rights)
    out[2] += share * np.log1p(tally.wrongs)
    for span in range(1, len(KEEPS)):
        out[2 + span] += share * tally.residuals[span] / (tally.information[span] + 0.5)


@njit(cache=True, error_model="numpy")
def _add_topic(out: np.ndarray, tally: np.record, overall: np.record, pause: float, share: float) -> None:
    """RESULTS and RECENCY on a skill or an item."""
    if not tally.steps:
        return
    _add_results(out, tally, share)
    steps, seconds = overall.steps - tally.steps, _elapsed(overall.time, tally.time) + pause
    for column, value in enumerate((1.0, 1.0 * (steps == 0), np.log1p(steps), np.log1p(seconds / BREAK)), len(RESULTS)):
        out[column] += share * value


@njit(cache=True)
def _elapsed(later: float, earlier: float) -> float:
    """Zero where either time is missing, or they run backwards."""
    return later - earlier if later > earlier else 0.0
