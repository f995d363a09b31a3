from urllib.parse import quote

import pandas as pd
import pytest
import sqlalchemy as sa

import dkt
from dkt.datasets.simulate import simulate
from dkt.errors import BadInput, Unavailable
from dkt.frames import training_answers
from dkt.ingest import remote
from dkt.ingest.credentials import Address, conceal, shown
from dkt.ingest.remote import database
from dkt.service.loading import load
from dkt.service.log import AnswerLog
from dkt.tutor.arguments import Submission
from tests.commands import any_port
from tests.conftest_postgres import PASSWORD

CSV = "user_id,item,skill,score,answered_at\n007,q1,50% off,1,2026-03-01 09:00\n007,q2,b,0.5,2026-03-01 09:05\n"
CSV += "Zoë,q1,50% off,0,2026-03-02 10:00\nZoë,q2,b,,2026-03-02 10:01\n"


@pytest.fixture(autouse=True)
def no_waiting(monkeypatch):
    monkeypatch.setattr(remote, "FIRST_WAIT", 0)


@pytest.fixture(params=["sqlite", "postgres"])
def url(request, tmp_path):
    url = request.getfixturevalue("postgres") if request.param == "postgres" else f"sqlite:///{tmp_path}/a b#.db"
    (tmp_path / "log.csv").write_text(CSV, encoding="utf-8")
    rows = pd.read_csv(tmp_path / "log.csv", dtype={"user_id": str}, parse_dates=["answered_at"])
    rows.to_sql("log", engine(url), index=False)
    return url


@pytest.fixture
def select(tmp_path):
    def read(url, query, encoding="utf-8", **options):
        (tmp_path / "query.sql").write_text(query, encoding)
        return dkt.read(url, query=tmp_path / "query.sql", **options)

    return read


def engine(url):
    return sa.create_engine(url, poolclass=sa.NullPool)


@pytest.mark.parametrize("encoding", ["utf-8", "utf-8-sig", "utf-16"])
def test_a_query_gives_what_a_file_of_its_rows_does(url, select, tmp_path, encoding, monkeypatch):
    monkeypatch.setattr(database, "BATCH", 3)
    query = "-- Zoë's query: :all of it\r\nSELECT * FROM log\r\nWHERE skill LIKE '%' AND item <> ':x';\r\n"
    pd.testing.assert_frame_equal(select(url, query, encoding), dkt.read(tmp_path / "log.csv"))


@pytest.mark.parametrize(
    "query",
    [
        "DELETE FROM log",
        "DELETE FROM log RETURNING *",
        "SELECT * FROM log; COMMIT; DELETE FROM log",
        "WITH gone AS (DELETE FROM log RETURNING *) SELECT * FROM gone",
        "DROP TABLE log",
        "",
    ],
)
def test_a_query_cannot_write(url, select, query):
    with pytest.raises(BadInput, match="query"):
        select(url, query)
    assert len(pd.read_sql_table("log", engine(url))) == 4


def test_a_function_cannot_write_either(postgres, select):
    with engine(postgres).begin() as connection:
        connection.exec_driver_sql("CREATE SEQUENCE counter")
    with pytest.raises(BadInput, match="read-only transaction"):
        select(postgres, "SELECT nextval('counter')")


def test_postgresqls_own_types(postgres, select):
    query = """SELECT '00000000-0000-0000-0000-00000000000a'::uuid AS student, ARRAY['b', 'a'] AS skills,
        true AS correct, 9007199254740993 AS item, timestamptz '2026-03-01 09:00:00.25+02' AS time"""
    (row,) = select(f"{postgres}?options=-ctimezone%3DAsia/Kolkata", query).to_dict("records")
    assert (row["student"][-2:], row["item"], row["skills"], row["correct"]) == (
        "0a",
        "9007199254740993",
        ["a", "b"],
        1,
    )
    assert row["time"] == pd.Timestamp("2026-03-01 07:00:00.25Z")


def test_rows_are_streamed(postgres, monkeypatch):
    """The last row divides by zero, and the batches before it have arrived by then."""
    batches = []
    monkeypatch.setattr(database, "BATCH", 100)
    monkeypatch.setattr(database, "as_array", lambda cells: batches.append(len(cells)) or [])
    with pytest.raises(BadInput, match="division by zero"), database.connected(postgres) as connected:
        connected.select("SELECT 1 / (1000 - n) FROM generate_series(1, 1000) n")
    assert len(batches) >= 8 and set(batches) == {100}


def test_what_is_wrong_is_named(url, select, tmp_path):
    with pytest.raises(BadInput, match="neither Moodle's tables nor dkt_answers. Pass --query"):
        dkt.read(url)
    with pytest.raises(BadInput, match="refused the query: .*nonsense") as refusal:
        select(url, "SELECT nonsense FROM log")
    assert "nonsense" not in refusal.value.for_log
    with pytest.raises(BadInput, match="no order.* ORDER BY"):
        select(url, "SELECT user_id, item, score FROM log")
    assert len(select(url, "SELECT user_id, item, score FROM log ORDER BY answered_at")) == 3
    with pytest.raises(BadInput, match="no answers: no rows"):
        select(url, "SELECT * FROM log WHERE 1 = 0")
    with pytest.raises(BadInput, match="--query names a file"):
        dkt.read(url, query="SELECT * FROM log")
    with pytest.raises(BadInput, match="--query needs a database"):
        select(tmp_path / "log.csv", "SELECT * FROM log")


def test_a_sqlite_file_is_neither_made_nor_taken_for_text(tmp_path):
    with pytest.raises(BadInput, match="There is no database"):
        dkt.read(f"sqlite:///{tmp_path}/a.db")
    assert not list(tmp_path.iterdir())
    pd.DataFrame({"a": [1]}).to_sql("log", engine(f"sqlite:///{tmp_path}/a.db"))
    with pytest.raises(BadInput, match="is a SQLite database.*sqlite:///"):
        dkt.read(tmp_path / "a.db")


def test_a_database_that_is_down_is_tried_again(postgres, select, monkeypatch):
    with pytest.raises(Unavailable, match=r"Could not connect to postgresql://127.0.0.1:\d+/lms: .*refused"):
        dkt.read(f"postgresql://ada:hunter2@127.0.0.1:{any_port()}/lms")
    connections = []
    sa.event.listen(sa.Engine, "engine_connect", note := connections.append)
    with pytest.raises(Unavailable, match="Could not finish reading"):
        select(postgres, "SELECT pg_terminate_backend(pg_backend_pid())")
    sa.event.remove(sa.Engine, "engine_connect", note)
    assert len(connections) == remote.ATTEMPTS


@pytest.mark.parametrize("password", ["p@ss:word", "a/b?c#d", "sp ace&=+"])
def test_a_password_may_hold_anything_and_is_never_shown(moodle, password, monkeypatch):
    moodle.week(1)
    place = moodle.url.rpartition("@")[2]
    user = place.rpartition("/")[2]
    with moodle.engine.begin() as connection:
        connection.exec_driver_sql(f"CREATE ROLE {user} LOGIN PASSWORD '{password}' IN ROLE pg_read_all_data")
    monkeypatch.setenv("DKT_SECRET_LMS", password)
    for written in password, quote(password, safe=""), "${DKT_SECRET_LMS}":
        for url in (typed := f"postgres://{user}:{written}@{place}"), conceal(typed):
            assert len(dkt.read(url)) == 288
            assert password not in f"{conceal(url)} {shown(url)} {Address.of(url)}"
    with pytest.raises(Unavailable, match="password authentication failed") as failure:
        dkt.read(f"postgresql://{user}:{password}{PASSWORD}@{place}")
    assert PASSWORD not in str(failure.value)


@pytest.mark.parametrize("password", ["12/34", "p@ss/word", "p@ss?word", "a/b@c"])
def test_a_password_that_could_end_in_two_places_needs_a_variable(password, monkeypatch):
    for url in (typed := f"mysql://ada:{password}@127.0.0.1/lms"), conceal(typed):
        assert shown(url) == "mysql://..."
        with pytest.raises(BadInput, match="where its password ends"):
            Address.of(url)
    monkeypatch.setenv("DKT_SECRET_LMS", password)
    address = Address.of("mysql://ada:${DKT_SECRET_LMS}@127.0.0.1/a@b")
    assert (address.password, address.place) == (password, "127.0.0.1/a@b")


def test_the_answer_log_needs_no_query(url):
    second = 1_770_000_000_000_000
    AnswerLog(url).append(
        [
            Submission("ada", 1, "q2", ["b", "a"], second + 2, "7"),
            Submission("ada", 0, "q1", ["a"], second + 1, "7"),  # which came late
            Submission("ada", 1, "q3", ["1_13"], second + 2, "x"),
            Submission("ada", 0, "q1", ["a"], second + 3, "8"),
            Submission("bob", 1, None, ["a"], second + 1, "7"),
            Submission("bob", 0, None, ["c"], None, "9"),
            Submission("bob", 1, None, ["b"], None, "8"),
            Submission("bob", 1, None, [], second + 2, None),
        ]
    )
    answers = dkt.read(url)
    assert list(map(list, answers[["student", "step", "skills", "correct", "event_id"]].itertuples(index=False))) == [
        ["ada", 0, ["a"], 0, "7"],
        ["ada", 1, ["a", "b"], 1, "7"],
        ["ada", 1, ["1_13"], 1, "x"],
        ["ada", 2, ["a"], 0, "8"],
        ["bob", 0, ["c"], 0, "9"],
        ["bob", 1, ["b"], 1, "8"],
        ["bob", 2, ["a"], 1, "7"],
    ]
    assert answers["time"][0].value == (second + 1) * 1000
    assert answers.attrs["summary"]["dropped"] == {"no skill": 1}


@pytest.mark.parametrize("columns", ["time, id", "time", "id", ""])
def test_a_history_that_was_loaded_into_the_log_counts_once_beside_its_source(select, tmp_path, columns):
    source, log = f"sqlite:///{tmp_path}/lms.db", f"sqlite:///{tmp_path}/log.db"
    rows = simulate(students=20, answers_each=20, items=48).to_pandas().drop(columns="step")
    rows.index += 1
    rows.assign(skills=rows["skills"].str.join("~~")).to_sql("log", engine(source), index_label="id")
    wanted = ", ".join(filter(None, ["student, item, skills, correct", columns.replace("id", "id AS event_id")]))
    past = select(source, f"SELECT {wanted} FROM log ORDER BY id")
    load(AnswerLog(log), training_answers(past))
    AnswerLog(log).append([Submission(past["student"][0], 1, "new", ["a"], 1_900_000_000_000_000, "live-1")])
    both = dkt.read(source, log, query=tmp_path / "query.sql")
    assert len(both) == len(past) + 1
    assert both.query("item != 'new'")["correct"].tolist() == past["correct"].tolist()
