"""Which row of a matrix is its header, and which of its columns are questions."""

import re
from collections import Counter
from itertools import chain
from statistics import median

from dkt.ingest import roles
from dkt.ingest.documents.sheet import Sheet
from dkt.ingest.formats.matrix.rows import FULL_MARKS, SUMS, TOPICS
from dkt.ingest.formats.matrix.untitled import is_from_pandas, marks_among
from dkt.ingest.options import ReadOptions
from dkt.ingest.quiz import NUMBERED, Question

IDS = "student id|user id|id|sid|student number|id number|username|login|@|student|user|learner|pupil"
# Q1 /2, Q1 (2 pts), Q1 [2]
TITLE = re.compile(r"(?s)(.*?)\s*(?:(?:\s/|out of|[(\[])\s*(\d+)(?: ?(?:pts?|points?|marks?)[)\]]|\])?)?")
TOTAL = re.compile(rf"(?i)(overall|final|score|grade|marks?|result|sis|number correct|{SUMS})\b[^?]*|.*(total|%)[^?]*")
OF_THE_STUDENT = re.compile(r"(?i)gender|sex|(fe)?male|age|year|pass(ed)?|present|absent|late|completed?|submitted")
QUESTION = re.compile(r"(?i)(q|question|item)\W*\d+")


def could_be_header(sheet: Sheet, options: ReadOptions) -> bool:
    """Not that of a table with a row per answer, nor of one with a row per question and students across the top."""
    results = {sheet.keys[at] for at in roles.candidates(sheet, "correct", options)}
    if sum(bool(QUESTION.fullmatch(name)) for name in sheet.header) > 1:
        results -= {"correct"}  # a total
    per_answer = results - roles.IN_MARKS or any(roles.candidates(sheet, role, options) for role in ("item", "skill"))
    if len(sheet.header) < 2 or per_answer or any(map(QUESTION.fullmatch, sheet.samples[0])):
        return False
    if {"currentscore", "sisuserid"} <= set(sheet.keys) or sum(name.endswith("maxpoints") for name in sheet.keys) > 1:
        return False  # the gradebook of Canvas or of Gradescope, whose columns are whole assignments
    if any(re.search(r"\d /\d+[.,]\d\d$", name) for name in sheet.header):
        return False  # a Moodle report whose columns were moved, with its grade among the questions
    # A Google Form's sheet has a score like `3 / 5`, and then responses, which may be true, false or numbers.
    return "score" not in sheet.keys or " / " not in "".join(sheet.samples[sheet.keys.index("score")])


def columns_of_marks(sheet: Sheet, student: int | None, options: ReadOptions) -> list[Question]:
    """None if the row is no header."""
    people = {student, *sheet.choose(options, **roles.PEOPLE, attempt="attempt", ids=IDS).values()} - {None}
    questions = []
    for at, (name, samples) in enumerate(zip(sheet.header, sheet.samples, strict=True)):
        title, full_marks = TITLE.fullmatch(name.strip()).groups("nan")  # type: ignore[union-attr]
        of_marks = len(marks_among(samples)) > len(samples) / 2 or (not samples and NUMBERED.fullmatch(title))
        if at in people or not (of_marks or QUESTION.fullmatch(title)) or (not at and not title):
            continue
        questions.append(Question(title, at, float(full_marks)))
    row = slice(-1, None) if any(map(TOPICS.fullmatch, chain(*sheet.samples[:3]))) else slice(1)
    below = [cell for one in questions for cell in sheet.samples[one.marks][row]]
    titles = [str(one.item) for one in questions if not OF_THE_STUDENT.fullmatch(str(one.item))]
    numbers = [number for number in marks_among(titles) if number >= 0]
    if not all(one.item for one in questions) or len(marks_among(below)) < len(below) / 2:
        return []  # a title above the header
    has_titles = any(re.fullmatch(r"(?i)\d+[a-z]|q\d+", title) for title in titles)  # as in 1a, 1b, 2
    from_one = len(numbers) >= 2 and (1 <= numbers[0] < 2 or is_from_pandas(sheet.header))
    if numbers and (numbers != sorted(set(numbers)) or not (has_titles or from_one)):
        return []  # a student's row below it
    return questions


def questions_among(sheet: Sheet, of_marks: list[Question], options: ReadOptions) -> list[Question]:
    """None, unless their titles or their marks leave little doubt that they are questions."""
    titles = {str(one.item) for one in of_marks if NUMBERED.fullmatch(str(one.item))}
    # Q1_time is about Q1.
    of_marks = [one for one in of_marks if re.sub(r"[\W_]+[^\W\d]{2,}$", "", str(one.item)) not in titles - {one.item}]
    numbered = [one for one in of_marks if one.item in titles]
    if len(numbered) > max(len(of_marks) / 2, 1):
        return _without_subtotals(numbered)
    questions = [one for one in of_marks if not any(name.fullmatch(str(one.item)) for name in (TOTAL, OF_THE_STUDENT))]
    if len(questions) < 2:
        return []
    shares = all(one.full_marks > 0 or median(marks_among(sheet.samples[one.marks]) or [0]) <= 1 for one in questions)
    scale_known = shares or options.max_score or any(map(FULL_MARKS.fullmatch, chain(*sheet.samples[:3])))
    # Words beside a first column of unknown things may be students' names across the top.
    rows_are_students = not questions[0].marks or sheet.choose(options, **roles.PEOPLE, student=IDS + "|email")
    return questions if options.format or (scale_known and rows_are_students) else []


def _without_subtotals(numbered: list[Question]) -> list[Question]:
    """Those such as `1` beside `1a` and `1b`, and `Part 1` or `Year 7` among Q1, Q2 and Q3."""
    parts = Counter(part[1] for one in numbered if (part := re.fullmatch(r"(.*\d)([._]\d+|[a-z])", str(one.item))))
    questions = [one for one in numbered if parts[str(one.item)] < 2]
    called_so = [one for one in questions if QUESTION.match(str(one.item))]
    return called_so if len(called_so) > len(questions) / 2 else questions
