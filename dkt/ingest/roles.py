"""Which column of a table plays which role, by its name."""

import re

from dkt.errors import BadInput
from dkt.ingest.documents.sheet import Sheet, key
from dkt.ingest.options import ReadOptions

# For each role, tiers of usual names. A later tier counts only if no earlier one is there; two of one tier are a tie.
USUAL = {
    "student": [
        "student student_id user user_id learner learner_id pupil pupil_id anon_student_id stu_id uid",
        "username user_name login student_number",
        "email email_address student_email",
        "student_name learner_name",
    ],
    "correct": [
        "correct is_correct correctness answered_correctly was_correct score result outcome success is_right",
        "grade mark marks points points_earned",
    ],
    "skill": [
        "skill skills skill_id skill_ids kc kcs kc_id knowledge_component concept concepts concept_id",
        "skill_name skill_names kc_name concept_name",
        "topic topic_id tag tags",
        "sequence_id",  # ASSISTments 2015
    ],
    "item": [
        "item item_id problem problem_id question question_id exercise exercise_id qid",
        "item_name problem_name question_name exercise_name content_id",
    ],
    "time": [
        "time timestamp datetime answered_at submitted_at start_time event_time answer_time_stamp",
        "date created_at end_time completed_at submitted ts",
        "attempted_at attempted_on answered_on submitted_on started_at finished_at time_created event_timestamp "
        "event_ts submission_time submission_date attempt_date date_answered server_timestamp time_access",
    ],
    "order": ["order order_id log_id problem_log_id action_num", "event_id", "interaction_id"],
    "step": ["step"],
    "max_score": [
        "max_score max_points max_grade max_mark max_marks points_possible out_of",
        "max maximum maximum_score possible possible_points points_available full_marks full_score",
    ],
}
TIERS = {role: [frozenset(map(key, names.split())) for names in tiers] for role, tiers in USUAL.items()}
IN_MARKS = {"score", "result", "grade", "mark", "marks", "points", "pointsearned"}
# These only label a report, so the first that is there will do.
PEOPLE = {
    "name": "student name|full name|learner name|name",
    "first_name": "first name|given name|vorname|prénom",
    "last_name": "last name|surname|family name|nachname",
    "group": "group|groups|section name|section names|section|sections|class|cohort|period|group id|class id",
}
ITEMS = {
    "item_text": "question text|question title|question name|item name|problem name|exercise name",
    "quiz": "|".join(
        f"{word} {more}" for more in ("name", "id", "") for word in ("quiz", "test", "exam", "assessment")
    ),
}
NUMERIC_DATE = re.compile(r"\d{4}[-/.年]\s?\d\d?[-/.月]\s?\d|\d\d?[-/.]\d\d?[-/.](\d{4}|\d\d)\b")
WORDED_DATE = re.compile(
    r"(\D{0,12}\d\d?\W\D{3,20}|\D{3,20}\d\d?\W+([\d:]{8} (\w+ )?)?)(19|20)\d\d\b|\d\d?-[^\W\d]{3}-\d\d\b|20\d{6}T\d"
)
# Unix time, 20260131, and a spreadsheet's days from 2009 to 2036.
NUMBER_DATE = re.compile(r"(1\d{9}(\d{3})*|20\d\d[01]\d[0-3]\d|4\d{4})(\.\d+)?$")
OF_TIME = re.compile("time|(?<!candi)date|stamp|epoch|when|day|zeit|datum|fecha|^t$|(at|ed|edon)(ms|s|utc)?$")


def is_cleaned(sheet: Sheet) -> bool:
    """Whether these are answers as dkt gives them out."""
    return {"student", "step", "skills", "correct"} <= set(sheet.keys)


def candidates(sheet: Sheet, role: str, options: ReadOptions) -> list[int]:
    """The column that the user named, else the one that the model read, else those with a usual name."""
    if (named := sheet.called(options.columns.get(role))) is not None:
        return [named]
    if options.columns.get(role) == "":
        return []
    taken = {sheet.called(name) for name in options.columns.values()}
    kept = {key(one["columns"][role]) for one in options.kept.get("readings", []) if role in one["columns"]}
    for names in TIERS.get(role, []):
        if found := [index for index, name in enumerate(sheet.keys) if name in names and index not in taken]:
            return _without_twins(sheet, [index for index in found if sheet.keys[index] in kept] or found, role)
    return []


def _without_twins(sheet: Sheet, found: list[int], role: str) -> list[int]:
    # Beside `skill_id`, `skill` is only its name.
    found = [index for index in found if f"{sheet.keys[index]}id" not in sheet.keys] or found
    if role == "order" and len({sheet.keys[index] for index in found}) == 1:
        return found[:1]  # ASSISTments 2012 has its problem_log_id again as problemlogid
    return found


def choose_columns(sheet: Sheet, options: ReadOptions) -> dict[str, int]:
    found = {role: candidates(sheet, role, options) for role in [*USUAL, "split", "skill_name"]}
    # Elsewhere a `step` is as likely to be a step of one problem.
    if (found["time"] or found["order"]) and "step" not in options.columns:
        found["step"] = []
    # ASSISTments 2015 has no items. Beside them, a `sequence_id` is as likely to count the answers.
    if found["item"] and "skill" not in options.columns:
        found["skill"] = [index for index in found["skill"] if sheet.keys[index] != "sequenceid"]
    if sheet.keys[found["correct"][0]] not in IN_MARKS and not {"max_score", "correct"} & options.columns.keys():
        found["max_score"] = []
    for role, indexes in found.items():
        if len(indexes) > 1:
            names = " and ".join(sheet.header[index].strip() for index in indexes)
            raise BadInput(f"{sheet.name}: {names} could each be the role {role}. Choose with --column {role}=NAME.")
    chosen = {role: indexes[0] for role, indexes in found.items() if indexes}

    if "skill" not in chosen:
        chosen.pop("skill_name", None)
    elif "skill_name" not in options.columns and (skill := sheet.keys[chosen["skill"]]).endswith("id"):
        stem = skill.removesuffix("id")
        if stem and (name := sheet.find(f"{stem} name", stem)) is not None:
            chosen["skill_name"] = name
    if "time" in chosen and (date := sheet.find("date")) not in (None, chosen["time"]):
        chosen["date"] = date or 0
    could_be_names = sheet.keys[chosen["student"]] in (
        "student",
        "user",
        "learner",
        "pupil",
        "studentname",
        "learnername",
    )
    other = sheet.find("email", "email address", "student email", "username", "student number")
    if could_be_names and other is not None and "student" not in options.columns:
        chosen["other_id"] = other
    labels = sheet.choose(options, **PEOPLE, **ITEMS if "item" in chosen else {})
    return chosen | {role: at for role, at in labels.items() if at not in chosen.values() or role in options.columns}


def dates_column(sheet: Sheet) -> int | None:
    """The first column whose cells mostly look like dates. Numbers do so only under a name that says it."""
    for index, cells in enumerate(sheet.samples):
        shapes = [NUMERIC_DATE, WORDED_DATE] + ([NUMBER_DATE] if OF_TIME.search(sheet.keys[index]) else [])
        dates = [cell for cell in cells if len(cell) < 60 and any(shape.match(cell) for shape in shapes)]
        if len(dates) > 0.8 * len(cells):
            return index
    return None
