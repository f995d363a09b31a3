"""Which column of a plain table plays which role."""

from dkt.errors import BadInput
from dkt.ingest.options import ReadOptions
from dkt.ingest.sources.sheet import Sheet, key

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
        "event_ts submission_time submission_date attempt_date",
    ],
    "order": ["order order_id log_id problem_log_id event_id action_num", "interaction_id"],
    "step": ["step"],
    "max_score": [
        "max_score max_points max_grade max_mark max_marks points_possible out_of",
        "maximum_score possible possible_points points_available full_marks",
    ],
}
TIERS = {role: [frozenset(map(key, names.split())) for names in tiers] for role, tiers in USUAL.items()}
IN_MARKS = {"score", "result", "grade", "mark", "marks", "points", "pointsearned"}


def is_cleaned(sheet: Sheet) -> bool:
    """Whether these are answers as dkt gives them out."""
    return {"student", "step", "skills", "correct"} <= set(sheet.keys)


def candidates(sheet: Sheet, role: str, options: ReadOptions) -> list[int]:
    if (named := sheet.named(role, options)) is not None:
        return [named]
    if options.columns.get(role) == "":
        return []
    taken = {sheet.named(other, options) for other in options.columns}
    for names in TIERS.get(role, []):
        found = [index for index, name in enumerate(sheet.keys) if name in names and index not in taken]
        if found:
            return _without_twins(sheet, found, role) if len(found) > 1 else found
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
    if (found["time"] or found["order"]) and not is_cleaned(sheet) and "step" not in options.columns:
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
    return chosen
