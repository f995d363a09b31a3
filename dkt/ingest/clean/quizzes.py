"""Which quiz a report is of. Question 1 of two quizzes must be two items, and of two reports of one quiz, one."""

import re
from collections.abc import Collection
from dataclasses import replace
from functools import cached_property
from itertools import combinations, takewhile

from dkt.ingest.clean.rows import renamed
from dkt.ingest.documents.typed import FRAME
from dkt.ingest.export import Part
from dkt.ingest.findings import Findings
from dkt.ingest.options import ReadOptions

# Moodle names a download COURSE-QUIZ-grades, with the last word in the user's language.
DOWNLOAD = re.compile(
    r"(?i)(.+-.+)-(grades|bewertung(en)?|notes|notas|calificaciones|valutazioni|cijfers|oceny|оценки)"
)
SEASON = r"fall|autumn|spring|summer|winter|aut|spr|sum|win|fa|sp|su|wi|ws|ss|wise|sose|[fsw]"
TERM = re.compile(
    rf"""(?ix) [\s_.]* (?: (?<![a-z]) (?:{SEASON}) [\s_]? (?:20)? \d\d  # F26, Spring 2027
                        | (?<!\d) 20\d\d (?: {SEASON} | [st]\d | [a-z] )?  # 2026, 2026FA, 2026S1
                        | (?<=[\s_]) [23]\d (?=[/_][23]\d)  # 26_27
                    ) (?: [/_]? \d\d )? (?![\da-z])"""
)
SECTION = re.compile(
    rf"(?i)\s*({SEASON}|[a-z]|0\d+|\d\d|(t|s|term|sem|semester|sec|section|group)[\s_]?(\d+|\b[a-z]))?\s*"
)


class QuizFile:
    def __init__(self, index: int, part: Part, parts: list[Part]) -> None:
        self.index, self.part = index, part
        file, _, sheet = part.name.partition(", sheet ")
        self.file = re.sub(r"(?i)( ?\(\d+\))?(\.[a-z]\w{1,6})*$", "", file.rpartition("/")[2]) if file != FRAME else ""
        self.title = _title(self.file)
        self.name = self.title or re.sub(r"(?i)(_scores| (quiz )?student analysis report)$", "", self.file)
        if sheet and sum(other.name.startswith(f"{file}, sheet ") for other in parts) > 1:
            self.title, self.name = None, f"{self.name} {sheet}"
        self.items = set(part.rows["item"].combine_chunks().dictionary.to_pylist())
        self.timed = "time" in part.columns

    @cached_property
    def attempts(self) -> set[tuple]:
        """Each a student and a time. With no times, each answer."""
        names = ["student", "time"] if self.timed else ["student", "item", "correct"]
        distinct = self.part.rows.select(names).group_by(names).aggregate([]).drop_null()
        return set(zip(*distinct.to_pydict().values(), strict=True))

    @cached_property
    def students(self) -> set[str]:
        return {attempt[0] for attempt in self.attempts}


def name_quizzes(
    parts: list[Part], known: list[Collection[str]], options: ReadOptions, findings: Findings
) -> tuple[list[Part], dict[str, str]]:
    """Label each item with its quiz, and put that before numbered ones. Also gives each first attempt's quiz.

    `known` are the items of the model and of the skills file. Where a quiz could go by several names, theirs holds.
    """
    reports = [QuizFile(index, part, parts) for index, part in enumerate(parts) if part.quiz and part.size]
    numbered = _same_quizzes([report for report in reports if report.part.quiz == "numbered"], options, findings)
    parts, taken, by_first_attempt = [_as_known(part, known, options) for part in parts], list[str](), dict[str, str]()
    for quiz in numbered:
        names = [name for name in _names(quiz, options, alone=len(numbered) == 1) if name not in taken]
        had = [name for name in names if any(_item(name, item) in some for some in known for item in quiz[0].items)]
        name = (had or names or [f"{quiz[0].name} ({len(taken) + 1})"])[0]
        taken.append(name)
        for report in quiz:
            parts[report.index] = renamed(report.part, "item", {item: _item(name, item) for item in report.items})
            by_first_attempt |= {report.part.first_attempt: name} if report.part.first_attempt else {}
            report.name = name or quiz[0].name
    for report in filter(lambda report: report.name, reports):
        part = parts[report.index]
        quizzes = dict.fromkeys(part.labels["item_texts"], report.name)
        parts[report.index] = replace(part, labels=part.labels | {"item_quizzes": quizzes})
    return parts, by_first_attempt


def _names(quiz: list[QuizFile], options: ReadOptions, alone: bool) -> list[str]:
    """What the quiz could go by, the best first. A teacher's one sheet of marks needs no name."""
    titles = sorted(report.title for report in quiz if report.title)
    if firsts := [report.part.first_attempt for report in quiz if report.part.first_attempt]:
        kept = options.kept.get("quizzes", {})
        return [*titles, *(kept[first] for first in firsts if first in kept), *firsts]
    return [*titles, "", quiz[0].name] if alone else [*titles, quiz[0].name, ""]


def _item(quiz: str, question: str) -> str:
    return f"{quiz}/{question}" if quiz else question


def _as_known(part: Part, known: list[Collection[str]], options: ReadOptions) -> Part:
    """Rename the items of a table, or of cleaned answers, whose quiz or unit is known by another name or by none."""
    firsts, names, taken = part.inherited.get("quizzes", {}), {}, set()
    for item, quiz in part.labels.get("item_quizzes", {}).items() if any(known) else ():
        attempts = [first for first, name in firsts.items() if name == quiz]
        quizzes = [*attempts, *map(options.kept.get("quizzes", {}).get, attempts)] or [quiz, ""]
        others = [_item(other, item.removeprefix(f"{quiz}/")) for other in quizzes if other is not None]
        name = next((name for name in [item, *others] if any(name in some for some in known)), item)
        if name != item and (attempts or name not in taken):  # two units' items must not become one
            names[item] = name
            taken.add(name)
    for column in {"item", "skills"} & set(part.columns) if names else ():  # an item may be its own skill
        part = renamed(part, column, names)
    return part


def _title(file: str) -> str | None:
    """`MATH-F26-Week 1-grades` is `MATH-Week 1`: the course without its term and section, and the quiz."""
    if not (match := DOWNLOAD.fullmatch(file)):
        return None
    course, *middle, last = match[1].split("-")
    # The course's name is taken to end where the parts no longer look like a term, a section or a number.
    of_course = list(takewhile(lambda part: part.isdigit() or SECTION.fullmatch(TERM.sub("", part)), middle))
    numbers = [part for part in of_course if not SECTION.fullmatch(TERM.sub("", part))]
    return "-".join(filter(None, [TERM.sub("", course).strip(), *numbers, *middle[len(of_course) :], last]))


def _same_quizzes(reports: list[QuizFile], options: ReadOptions, findings: Findings) -> list[list[QuizFile]]:
    """The report that reaches furthest back comes first in its quiz, whatever the files are called."""
    quizzes: list[list[QuizFile]] = []
    if len(reports) > 1 and all(report.timed for report in reports):
        reports.sort(key=lambda one: (min((time for _, time in one.attempts), default=0), -len(one.attempts)))
    for report in reports:
        same = [quiz for quiz in quizzes if any(_of_one_quiz(report, other) for other in quiz)]
        joined = [*(other for quiz in same for other in quiz), report]  # such as two groups, joined by their class
        quizzes = sorted(
            [*(quiz for quiz in quizzes if quiz not in same), joined], key=lambda one: reports.index(one[0])
        )
    for one, two in combinations(quizzes, 2):
        titled = all(any(report.title for report in quiz) for quiz in (one, two))
        if (
            not titled
            and one[0].items == two[0].items
            and all(a.students.isdisjoint(b.students) for a in one for b in two)
        ):
            message = f"{one[0].part.name} and {two[0].part.name} have the same questions and no student in common."
            remedy = "If they are of the same quiz, name them like MATH-A-Week 1-grades and MATH-B-Week 1-grades."
            findings.stop("separate-quizzes", options, f"{message} They would count as two quizzes.", remedy)
    if len(reports) > 1:
        findings.inform("quizzes", f"{len(reports)} reports with numbered questions are of {len(quizzes)} quizzes.")
    return quizzes


def _of_one_quiz(one: QuizFile, two: QuizFile) -> bool:
    if one.items == two.items:
        if one.part.averages and one.part.averages == two.part.averages:
            return True
        # Few students take a quiz in two terms. If most do, the names differ in more than the term.
        again = len(one.students & two.students) > min(len(one.students), len(two.students)) / 2
        if one.title and one.title == two.title and (one.file == two.file or not again):
            return True
    if not (shared := len(one.attempts & two.attempts)):
        return False
    if not one.timed:  # a sheet of marks may grow in both directions
        return shared >= 0.95 * min(len(one.attempts), len(two.attempts))
    # In the time that both cover, most attempts of one are in the other. A single one could be chance.
    times = [[time for _, time in report.attempts] for report in (one, two)]
    start, end = max(map(min, times)), min(map(max, times))
    return one.items == two.items and shared > min(sum(start <= time <= end for time in side) for side in times) / 2
