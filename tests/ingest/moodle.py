"""A made-up Moodle site: those of its tables and columns that dkt reads, written as Moodle's question engine does."""

import itertools

import numpy as np
import sqlalchemy as sa

COLUMNS = {
    "course": "shortname",
    "context": "contextlevel instanceid",
    "role": "archetype",
    "role_assignments": "roleid contextid userid",
    "user": "username email idnumber firstname lastname deleted",
    "groups": "courseid name",
    "groups_members": "groupid userid",
    "quiz": "course name attemptonlast",
    "quiz_attempts": "quiz userid attempt uniqueid preview state timefinish",
    "question": "name qtype",
    "question_versions": "questionbankentryid questionid",
    "question_bank_entries": "questioncategoryid",
    "question_categories": "name parent contextid",
    "question_attempts": "questionusageid questionid maxmark",
    "question_attempt_steps": "questionattemptid sequencenumber state fraction",
    "question_attempt_step_data": "attemptstepid name value",
}
TEXTS = ["shortname", "archetype", "username", "email", "idnumber", "firstname", "lastname", "name", "state", "qtype"]
TYPES = dict.fromkeys([*TEXTS, "value"], sa.String(255)) | dict.fromkeys(["fraction", "maxmark"], sa.Numeric(12, 7))
INDEXED = ("questionusageid", "questionattemptid", "attemptstepid", "quiz", "questionid")
START = 1_788_771_600  # Monday 7 September 2026
SKILLS = ["Fractions", "Ratios", "Percentages"]
# A question's steps after the first: (state, fraction, the step's data).
RIGHT = [("complete", None, {}), ("gradedright", 1, {"-finish": 1})]
WRONG = [("complete", None, {}), ("gradedwrong", 0, {"-finish": 1})]


class Moodle:
    """Each course has the same 24 students, s01 to s24, in Section A and Section B. Rows are sent by `save`."""

    def __init__(self, url, prefix="mdl_", students=24):
        self.url, self.engine, metadata = url, sa.create_engine(url, poolclass=sa.NullPool), sa.MetaData()
        self.tables = {
            table: sa.Table(
                prefix + table,
                metadata,
                sa.Column("id", sa.BigInteger, primary_key=True, autoincrement=False),
                *(sa.Column(name, TYPES.get(name, sa.BigInteger), index=name in INDEXED) for name in names.split()),
            )
            for table, names in COLUMNS.items()
        }
        metadata.create_all(self.engine)
        self.ids, self.unsaved, self.courses, self.categories = itertools.count(1), {}, {}, {}
        self.contexts = {}
        self.student_role = self.add("role", "student")
        self.names = {
            f"s{number:02}": f"Firstname{number:02} O'Surname{number:02}" for number in range(1, students + 1)
        }
        self.groups = {username: f"Section {'AB'[at % 2]}" for at, username in enumerate(self.names)}
        self.users = {username: self.user(username, *name.split()) for username, name in self.names.items()}
        self.course("MATH-F26")
        self.save()

    def add(self, table, *values):
        row = dict(zip(["id", *COLUMNS[table].split()], [next(self.ids), *values], strict=True))
        self.unsaved.setdefault(table, []).append(row)
        return row["id"]

    def save(self):
        with self.engine.begin() as connection:
            for table, rows in self.unsaved.items():
                connection.execute(self.tables[table].insert(), rows)
        self.unsaved = {}

    def user(self, username, first="A", last="B", deleted=0):
        return self.add("user", username, f"{username}@college.example", f"00{username}", first, last, deleted)

    def course(self, name):
        if name not in self.courses:
            course = self.courses[name] = self.add("course", name)
            context = self.contexts[name] = self.add("context", 50, course)
            groups = {group: self.add("groups", course, group) for group in sorted(set(self.groups.values()))}
            for username, user in self.users.items():
                self.add("role_assignments", self.student_role, context, user)
                self.add("groups_members", groups[self.groups[username]], user)
        return self.courses[name]

    def question(self, name, category="Fractions", kind="multichoice"):
        """The category is its name, or its id."""
        if isinstance(category, str) and category not in self.categories:
            self.categories[category] = self.add("question_categories", category, 0, 1)
        entry = self.add("question_bank_entries", self.categories.get(category, category))
        self.add("question_versions", entry, question := self.add("question", name, kind))
        return question

    def quiz(self, name, course="MATH-F26", builds_on_last=0):
        return self.add("quiz", self.course(course), name, builds_on_last)

    def attempt(self, quiz, user, steps_by_question, time=START, number=1, preview=0, state="finished", maxmark=1):
        usage = next(self.ids)
        self.add("quiz_attempts", quiz, user, number, usage, preview, state, time if state == "finished" else 0)
        for question, steps in steps_by_question.items():
            asked = self.add("question_attempts", usage, question, maxmark)
            for sequence, (step_state, fraction, data) in enumerate([("todo", None, {"-_triesleft": 3}), *steps]):
                step = self.add("question_attempt_steps", asked, sequence, step_state, fraction)
                for name, value in data.items():
                    self.add("question_attempt_step_data", step, name, str(value))

    def week(self, number, course="MATH-F26", questions=12):
        """A quiz that everyone takes. Returns how many of the answers are correct."""
        quiz, random = self.quiz(f"Week {number}", course), np.random.default_rng(number)
        asked = [self.question(f"Question {number}.{at + 1}", SKILLS[at % 3]) for at in range(questions)]
        ability = np.random.default_rng(0).normal(0.3, 1.2, (len(self.users), 1))
        right = random.logistic(size=(len(self.users), questions)) < ability + random.normal(size=questions)
        for at, (user, results) in enumerate(zip(self.users.values(), right, strict=True)):
            steps = {question: RIGHT if result else WRONG for question, result in zip(asked, results, strict=True)}
            self.attempt(quiz, user, steps, START + (number - 1) * 7 * 86_400 + 61 * at)
        self.save()
        return int(right.sum())
