"""The log of answers, in SQLite or PostgreSQL. It is the truth, from which a service rebuilds all else."""

from collections.abc import Collection, Iterator, Sequence
from contextlib import contextmanager
from typing import Any, NamedTuple

import sqlalchemy as sql
from sqlalchemy.dialects import postgresql, sqlite
from tenacity import retry, retry_if_exception_type, stop_after_attempt, wait_random

from dkt.answers import check_version
from dkt.errors import BadInput, Unavailable
from dkt.tutor.arguments import JOIN, Submission

FORMAT_VERSION = 1
INSERTS: dict[str, Any] = {"sqlite": sqlite.insert, "postgresql": postgresql.insert}
WAIT_SECONDS = 10  # for a connection, or for another writer
MOST_VALUES = 10_000  # in one statement

TABLES = sql.MetaData()
ANSWERS = sql.Table(
    "dkt_answers",
    TABLES,
    sql.Column("sequence", sql.BigInteger().with_variant(sql.Integer, "sqlite"), primary_key=True, autoincrement=False),
    sql.Column("student", sql.Text, nullable=False),
    sql.Column("item", sql.Text),
    sql.Column("skills", sql.Text, nullable=False),
    sql.Column("correct", sql.SmallInteger, nullable=False),
    sql.Column("time", sql.BigInteger),  # Unix microseconds
    sql.Column("id", sql.Text),
    # It finds a student's answers too. Answers with no id never clash, since no null equals another.
    sql.Index("dkt_answers_once", "student", "id", sql.text("coalesce(item, '')"), unique=True),
)
# One row. Writers take turns on it, so answers become visible in the order of their numbers and a reader misses none.
HEAD = sql.Table(
    "dkt_log",
    TABLES,
    sql.Column("format_version", sql.Integer, primary_key=True, autoincrement=False),
    sql.Column("sequence", sql.BigInteger, nullable=False, default=0),
    sql.Column("erasures", sql.BigInteger, nullable=False, default=0),
)

# Built once, because building a statement takes longer than running it.
READ_HEAD = sql.select(HEAD.c.sequence, HEAD.c.erasures)
RESERVE = HEAD.update().values(sequence=HEAD.c.sequence + sql.bindparam("count")).returning(HEAD.c.sequence)
BETWEEN = ANSWERS.select().where(ANSWERS.c.sequence.between(sql.bindparam("first"), sql.bindparam("last")))
OF_STUDENTS = ANSWERS.select().where(ANSWERS.c.student.in_(sql.bindparam("students", expanding=True)))


class Head(NamedTuple):
    sequence: int  # no answer has a higher one. Some numbers are never used
    erasures: int  # how often a student has been forgotten


class Logged(NamedTuple):
    sequence: int
    submission: Submission


class AnswerLog:
    def __init__(self, url: str) -> None:
        self._engine = _engine(url)
        self.shown = self._engine.url.set(query={}).render_as_string(hide_password=True)
        self._insert = INSERTS[self._engine.name](ANSWERS).on_conflict_do_nothing().returning(ANSWERS.c.sequence)
        self._create()

    def append(self, submissions: Sequence[Submission]) -> list[bool]:
        """Keep all or none, and say of each whether it was new. Once this returns, they survive a crash."""
        if not submissions:
            return []
        with self._transaction() as connection:
            first = connection.execute(RESERVE, {"count": len(submissions)}).scalar_one() - len(submissions) + 1
            rows = [
                submission._asdict() | {"sequence": sequence, "skills": JOIN.join(submission.skills)}
                for sequence, submission in enumerate(submissions, first)
            ]
            kept = set(connection.scalars(self._insert, rows))
        return [row["sequence"] in kept for row in rows]

    def head(self) -> Head:
        with self._transaction() as connection:
            return Head(*connection.execute(READ_HEAD).one())

    def between(self, first: int, last: int) -> list[Logged]:
        with self._transaction() as connection:
            return _in_order(connection.execute(BETWEEN, {"first": first, "last": last}).all())

    def of_students(self, students: Collection[str]) -> list[Logged]:
        ids = list(students)
        rows: list[sql.Row] = []
        for start in range(0, len(ids), MOST_VALUES):
            with self._transaction() as connection:
                rows += connection.execute(OF_STUDENTS, {"students": ids[start : start + MOST_VALUES]}).all()
        return _in_order(rows)

    def forget(self, student: str) -> int:
        """Erase a student's answers, and return how many there were. A running service drops what it holds of them."""
        with self._transaction() as connection:
            connection.execute(HEAD.update().values(erasures=HEAD.c.erasures + 1))
            erased = connection.execute(ANSWERS.delete().where(ANSWERS.c.student == student.strip())).rowcount
        if self._engine.name == "sqlite":
            with self._transaction() as connection:
                if connection.exec_driver_sql("PRAGMA wal_checkpoint(TRUNCATE)").scalar():  # it holds the old pages
                    raise Unavailable(f"The log {self.shown} is being read, so copies of its pages remain. Try again.")
        return erased

    def close(self) -> None:
        self._engine.dispose()

    @contextmanager
    def _transaction(self) -> Iterator[sql.Connection]:
        try:
            with self._engine.begin() as connection:
                yield connection
        except sql.exc.DBAPIError as error:
            # A database's message may quote a student's id, but only after its first line.
            raise Unavailable(f"The log {self.shown} failed: {str(error.orig).partition(chr(10))[0]}") from None

    # Replicas that start together race to make the tables.
    @retry(
        retry=retry_if_exception_type(Unavailable), stop=stop_after_attempt(3), wait=wait_random(0, 0.5), reraise=True
    )
    def _create(self) -> None:
        with self._transaction() as connection:
            TABLES.create_all(connection)
            if (version := connection.scalar(sql.select(HEAD.c.format_version))) is None:
                connection.execute(HEAD.insert().values(format_version=FORMAT_VERSION))
        check_version(version or FORMAT_VERSION, FORMAT_VERSION, self.shown)


def _engine(url: str) -> sql.Engine:
    try:
        address = sql.make_url(url)
    except sql.exc.ArgumentError, ValueError:
        address = None
    if not address or address.get_backend_name() not in INSERTS or address.database in (None, "", ":memory:"):
        raise BadInput("The log's address is postgresql://USER@HOST/DATABASE or sqlite:///FILE.")
    if address.get_backend_name() == "sqlite":
        engine = sql.create_engine(address, connect_args={"timeout": WAIT_SECONDS}, hide_parameters=True)
        sql.event.listen(engine, "connect", _set_up_sqlite)
        return engine
    try:
        waits = {"connect_timeout": WAIT_SECONDS, "tcp_user_timeout": 1000 * WAIT_SECONDS}
        return sql.create_engine(address, connect_args=waits, hide_parameters=True, pool_pre_ping=True)
    except ImportError:
        raise BadInput("A log in PostgreSQL needs dkt to be installed with its extra `postgres`.") from None


def _set_up_sqlite(connection: Any, _record: Any) -> None:
    """Readers do not wait for a writer, a commit is on the disk, and what is erased is overwritten."""
    for setting in "journal_mode=WAL", "synchronous=FULL", "secure_delete=ON":
        connection.execute(f"PRAGMA {setting}")


def _in_order(rows: Sequence[sql.Row]) -> list[Logged]:
    return [
        Logged(sequence, Submission(student, correct, item, skills.split(JOIN) if skills else [], time, id))
        for sequence, student, item, skills, correct, time, id in sorted(rows, key=lambda row: row[0])
    ]
