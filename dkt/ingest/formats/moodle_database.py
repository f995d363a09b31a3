"""Moodle's own database, from version 4.0. A question's entry in the bank is the item, and its category the skill."""

import re
from collections import Counter

import numpy as np
import pyarrow as pa
import pyarrow.compute as pc

from dkt.errors import BadInput
from dkt.ingest import cells
from dkt.ingest.column import Column, joined
from dkt.ingest.documents.sheet import Document, Sheet, key
from dkt.ingest.documents.typed import table_sheet
from dkt.ingest.export import Found
from dkt.ingest.options import ReadOptions
from dkt.ingest.remote.database import Database

NAME = "moodle-database"

# A row for each question of each attempt, with its latest step and the first that was marked, which is the first try.
# Interactive mode gives a wrong try no mark, but notes how many are left.
ANSWERS = """
SELECT c.shortname AS course, z.name AS quiz, u.username, u.email, u.idnumber, u.firstname, u.lastname,
       e.id AS entry, q.name AS question, e.questioncategoryid AS category, a.id AS attempt, a.timefinish,
       latest.state, latest.fraction, tried.state AS first_state, tried.fraction AS first_fraction,
       raw.value AS raw_fraction,
       CASE WHEN a.state <> 'finished' THEN 'not a finished attempt'
            WHEN qa.maxmark = 0 THEN 'question with no points'
            WHEN z.attemptonlast = 1 AND a.attempt > 1 AND latest.state <> 'gaveup' AND EXISTS (
                SELECT 1 FROM {question_attempt_steps} s JOIN {question_attempt_step_data} d ON d.attemptstepid = s.id
                WHERE s.questionattemptid = qa.id AND s.sequencenumber = 1 AND d.name = '-finish'
            ) THEN 'carried over from the last attempt'
            ELSE '' END AS dropped
FROM {quiz_attempts} a
JOIN {quiz} z ON z.id = a.quiz
JOIN {course} c ON c.id = z.course
JOIN {user} u ON u.id = a.userid
JOIN {question_attempts} qa ON qa.questionusageid = a.uniqueid
JOIN {question} q ON q.id = qa.questionid
JOIN {question_versions} v ON v.questionid = q.id
JOIN {question_bank_entries} e ON e.id = v.questionbankentryid
JOIN {question_attempt_steps} latest ON latest.questionattemptid = qa.id AND latest.sequencenumber = (
    SELECT MAX(s.sequencenumber) FROM {question_attempt_steps} s WHERE s.questionattemptid = qa.id)
LEFT JOIN {question_attempt_steps} tried ON tried.questionattemptid = qa.id AND tried.sequencenumber = (
    SELECT MIN(s.sequencenumber) FROM {question_attempt_steps} s
    WHERE s.questionattemptid = qa.id AND s.sequencenumber > 0 AND (s.fraction IS NOT NULL OR EXISTS (
        SELECT 1 FROM {question_attempt_step_data} d WHERE d.attemptstepid = s.id AND d.name = '-_triesleft')))
LEFT JOIN {question_attempt_step_data} raw ON raw.attemptstepid = tried.id AND raw.name = '-_rawfraction'
WHERE c.id IN ({courses}) AND a.preview = 0 AND u.deleted = 0 AND q.qtype <> 'description'
ORDER BY qa.id
"""
# Context level 50 is a course.
ROSTER = """
SELECT u.username, u.email, u.idnumber, u.firstname, u.lastname, m.name AS section
FROM {role_assignments} ra
JOIN {role} r ON r.id = ra.roleid
JOIN {context} x ON x.id = ra.contextid
JOIN {user} u ON u.id = ra.userid
LEFT JOIN (SELECT gm.userid, g.courseid, g.name FROM {groups_members} gm JOIN {groups} g ON g.id = gm.groupid) m
    ON m.userid = u.id AND m.courseid = x.instanceid
WHERE r.archetype = 'student' AND x.contextlevel = 50 AND x.instanceid IN ({courses}) AND u.deleted = 0
ORDER BY u.id, m.name
"""
TABLES = sorted({*re.findall(r"{(\w+)}", ANSWERS + ROSTER), "question_categories"} - {"courses"})
PEOPLE = {"student": "username", "first_name": "firstname", "last_name": "lastname"}
USUAL = PEOPLE | {"item": "entry", "item_text": "question", "skill": "category", "quiz": "quiz", "time": "timefinish"}
MARKS = ("state", "fraction", "first_state", "first_fraction", "raw_fraction")


def read(document: Document, options: ReadOptions) -> Found | None:
    if not isinstance(document, Database) or not (tables := _tables(document)):
        return None
    names = tables | {"courses": _courses(document, tables, options)}
    rows = document.select(ANSWERS.format_map(names))
    categories = _categories(document, tables)
    skills = pa.array(categories.values(), pa.string()).take(pc.index_in(rows["category"], pa.array(categories, "str")))
    sheet = table_sheet(document.name, rows.drop_columns("category").append_column("category", skills))
    chosen = sheet.choose(options, **USUAL) | {
        name: sheet.header.index(name) for name in (*MARKS, "attempt", "dropped")
    }
    columns = sheet.read(chosen, options)
    reasons = columns.pop("dropped").each(str, object)
    columns = {role: column.filter(reasons == "") for role, column in columns.items()}
    marks = _marks(*(columns[name] for name in MARKS))
    attempt = cells.steps(columns.pop("attempt").values.cast(pa.int64()).combine_chunks())
    columns = {role: columns[role] for role in USUAL if role in columns} | {"correct": columns["fraction"]}
    found = Found(sheet, columns, marks, np.ones(len(marks)), attempt=attempt, roster=True)
    found.dropped = dict(Counter(reasons[reasons != ""]))
    found.labels = _roster(table_sheet(document.name, document.select(ROSTER.format_map(names))), found, options)
    if (courses := pc.count_distinct(rows["course"]).as_py()) > 1 and not _wanted_courses(options):
        found.findings.inform("courses", f"{courses:,} courses were read as one. Choose with --where course=SHORTNAME.")
    return found


def _marks(state: Column, fraction: Column, first_state: Column, first_fraction: Column, raw: Column) -> np.ndarray:
    """The first try's share of full marks before any penalty or bonus, unless a teacher has given a mark."""
    latest, first, unweighted = (column.each(cells.a_number, float) for column in (fraction, first_fraction, raw))
    latest_state, tried = state.each(str, str), first_state.each(str, str)
    marks = np.where(np.isnan(unweighted), np.nan_to_num(first), unweighted)
    marks = np.clip(np.where(np.char.startswith(latest_state, "mangr"), latest, marks), 0, 1)
    marks[tried == ""] = np.nan  # such as an essay that waits for its mark
    marks[np.isin(latest_state, ["gaveup", "mangaveup"]) & np.isin(tried, ["", "gaveup"])] = cells.BLANK
    return marks


def _tables(database: Database) -> dict[str, str]:
    """The tables' names on this site, which chooses their prefix. None if this is not Moodle."""
    known_by = "question_attempt_steps"
    prefixes = sorted(name.removesuffix(known_by) for name in database.tables if name.endswith(known_by))
    if not prefixes:
        return {}
    if (prefix := prefixes[0] if database.prefix is None and len(prefixes) == 1 else database.prefix) not in prefixes:
        raise BadInput(
            f"Say which Moodle in {database.name} by ending its URL with ?prefix= and: {', '.join(prefixes)}"
        )
    if missing := [f"{prefix}{name}" for name in TABLES if f"{prefix}{name}" not in database.tables]:
        raise BadInput(
            f"{database.name} has no {', '.join(missing)}. It must be of Moodle 4.0 or later, and the account must be "
            "allowed to read these tables. Otherwise pass --query."
        )
    return {name: database.quoted(f"{prefix}{name}") for name in TABLES}


def _wanted_courses(options: ReadOptions) -> list[str]:
    return [value for name, values in options.where.items() if key(name) == "course" for value in values]


def _courses(database: Database, tables: dict[str, str], options: ReadOptions) -> str:
    """Their ids, as SQL. The database does the choosing, so a course costs no more in a large site."""
    courses = database.select(f"SELECT id, shortname FROM {tables['course']}").to_pydict()
    ids = {name.casefold(): str(int(id)) for id, name in zip(courses["id"], courses["shortname"], strict=True)}
    wanted = _wanted_courses(options)
    if unknown := [name for name in wanted if name.strip().casefold() not in ids]:
        raise BadInput(f"{database.name} has no course with the short name {unknown[0]}. See the course's settings.")
    return ", ".join(ids[name.strip().casefold()] for name in wanted) or f"SELECT id FROM {tables['course']}"


def _categories(database: Database, tables: dict[str, str]) -> dict[str, str]:
    """Each category's name, which is the same in the copy that a new term's course gets.

    Where one bank has the name twice, such as Easy under Fractions and under Ratios, the parent's goes in front.
    """
    rows = database.select(f"SELECT id, parent, contextid, name FROM {tables['question_categories']}").to_pylist()
    by_id, uses = {row["id"]: row for row in rows}, Counter((row["contextid"], row["name"]) for row in rows)

    def name(row: dict[str, str]) -> str:
        parent = by_id.get(row["parent"]) if uses[row["contextid"], row["name"]] > 1 else None
        return f"{name(parent)} / {row['name']}" if parent else row["name"]

    return {row["id"]: name(row) for row in rows}


def _roster(sheet: Sheet, found: Found, options: ReadOptions) -> dict[str, dict[str, str]]:
    """The names and groups of the courses' students, also of those who have not answered yet."""
    if (student := sheet.find(found.columns["student"].name)) is None:
        raise BadInput("In Moodle's database, --column student= is username, email or idnumber.")
    columns = sheet.read(sheet.choose(options, **PEOPLE, group="section") | {"student": student}, options)
    ids = cells.ids(columns["student"], cells.a_student)
    labels = {"student_groups": cells.labels(ids, columns["group"])} if "group" in columns else {}
    if options.columns.get("name") != "":
        labels["student_names"] = cells.labels(ids, joined(" ", columns["first_name"], columns["last_name"]))
    return labels
