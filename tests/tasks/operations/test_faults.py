import sqlite3
from contextlib import closing

import pytest

from tasks.operations.faults import explain

pytestmark = pytest.mark.usefixtures("home")


def raised_by(database, *statements):
    with closing(sqlite3.connect(database, uri=True)) as connection, pytest.raises(sqlite3.Error) as caught:
        for statement in statements:
            connection.execute(statement)
    return caught.value


def test_faults_are_known_by_their_codes_through_any_wrapping(tmp_path):
    wrapped = RuntimeError("in other words")
    wrapped.__cause__ = raised_by(tmp_path / "full.db", "PRAGMA max_page_count = 1", "CREATE TABLE t (a)")
    assert "The disk is full" in explain(wrapped)
    assert "is denied" in explain(raised_by(f"file:{tmp_path}/full.db?mode=ro", "CREATE TABLE t (a)"))
    (tmp_path / "text.db").write_text("no database" * 100)
    assert "is damaged" in explain(raised_by(tmp_path / "text.db", "SELECT * FROM t"))


def test_a_bug_that_quotes_such_words_keeps_its_traceback():
    assert explain(KeyError("No space left on the answer sheet")) is None
