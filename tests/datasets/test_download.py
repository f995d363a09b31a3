"""The real download code, against a server on loopback."""

import base64
import gzip
import hashlib
import io
import os
import threading
from dataclasses import replace
from http.server import BaseHTTPRequestHandler, ThreadingHTTPServer
from pathlib import Path

import pandas as pd
import pytest
from scipy import sparse

from dkt.datasets import DATASETS, Dataset, download
from dkt.errors import BadInput, Unavailable
from dkt.ingest import export_files
from dkt.ingest.credentials import conceal, reveal
from tasks.sources import fetch
from tests.commands import NO_SERVER, attempt, dkt, files_holding

FILE = b"user_id,skill_id,correct\n" + b"a,1,1\n" * 100
REAL = Path(__file__).parents[3] / "shared" / "data"
SHA256 = hashlib.sha256(FILE).hexdigest()


class Handler(BaseHTTPRequestHandler):
    def do_HEAD(self):
        self.send_response(200)
        if self.server.etag:
            self.send_header("ETag", self.server.etag)
        self.end_headers()

    def do_GET(self):
        self.server.asked.append(self.path)
        self.server.signed_in = self.headers["Authorization"]
        reply = self.server.replies.pop(0) if self.server.replies else FILE
        if reply == "silence":
            self.server.over.wait(1)
            return
        body = reply if isinstance(reply, bytes) else FILE
        self.send_response(reply if isinstance(reply, int) else 200)
        self.send_header("Content-Length", str(len(body)))
        self.end_headers()
        self.wfile.write(body[:50] if reply == "cut" else body)

    def log_message(self, *_):
        pass


@pytest.fixture
def server(home, monkeypatch):
    monkeypatch.setattr(download, "FIRST_WAIT", 0.001)
    with ThreadingHTTPServer(("127.0.0.1", 0), Handler) as server:
        server.asked, server.replies, server.etag, server.over = [], [], None, threading.Event()
        server.url = f"http://127.0.0.1:{server.server_port}"
        mirrors = [(f"{server.url}/first", SHA256), (f"{server.url}/mirror", SHA256)]
        monkeypatch.setitem(DATASETS, "made-up", Dataset("made-up", mirrors))
        threading.Thread(target=server.serve_forever, args=[0.01]).start()
        yield server
        server.over.set()
        server.shutdown()


def content(source):
    (file,) = export_files(fetch(source).folder)
    return file.read_bytes()


def test_passing_faults_are_retried(server, monkeypatch, capsys):
    monkeypatch.setattr(download, "TIMEOUT", 0.5)
    server.replies = [503, "cut", "silence"]
    assert content("made-up") == FILE
    assert server.asked == ["/first"] * 4
    assert "Feng, Heffernan and Koedinger" in capsys.readouterr().err
    assert fetch("made-up").cached and len(server.asked) == 4


@pytest.mark.parametrize("reply", [b"<!DOCTYPE html><p>Quota exceeded", b"other,data\n", 404])
def test_the_mirror_stands_in(server, reply):
    server.replies = [reply]
    assert content("made-up") == FILE
    assert server.asked == ["/first", "/mirror"]


def test_failure_says_where_to_get_the_file_and_leaves_none(server, home):
    server.replies = ["cut"] * 8
    with pytest.raises(Unavailable, match=r"was cut.*assistmentsdata.*dkt run FILE"):
        fetch("made-up")
    assert not list(home.glob("stages/download/*"))


@pytest.fixture
def made_up_benchmark(server, monkeypatch):
    """In the layout of Gervet et al.: students 0 to 9 train, and 10 to 12 test. Item 1 has two skills."""

    def answers(students):
        rows = [f"{student}\t{item}\t0\t{(student + item) % 2}\t9\n" for student in students for item in (0, 1, 1)]
        return "".join(["user_id\titem_id\ttimestamp\tcorrect\tskill_id\n", *rows]).encode()

    sparse.save_npz(q_matrix := io.BytesIO(), sparse.csr_matrix([[0, 1, 0], [1, 0, 1]]))
    files = {"a/train.csv": answers(range(10)), "a/test.csv": answers(range(10, 13)), "a/q.npz": q_matrix.getvalue()}
    checksums = {path: hashlib.sha256(file).hexdigest() for path, file in files.items()}
    monkeypatch.setitem(DATASETS, "made-up", replace(DATASETS["assist09"], name="made-up", files=checksums))
    monkeypatch.setenv("DKT_DATA_MIRROR", server.url)
    server.replies = list(files.values())


def test_a_benchmark_keeps_its_test_students_and_gets_its_skills_from_the_q_matrix(server, made_up_benchmark):
    answers = pd.read_csv(io.BytesIO(content("made-up")))
    assert server.asked == ["/a/train.csv", "/a/test.csv", "/a/q.npz"]
    assert answers["skill_id"].tolist() == ["1", "0_2", "0_2"] * 13
    students = answers.groupby("split")["user_id"].unique().map(sorted)
    # Were NumPy ever to shuffle otherwise, every published split would move, and this would show it.
    assert (students["validation"], students["test"]) == ([4, 6], [10, 11, 12])


def test_a_benchmark_with_one_changed_file_is_refused_whole(server, made_up_benchmark, home):
    server.replies[1] += b"12\t0\t0\t1\t9\n"
    with pytest.raises(Unavailable, match=r"test.csv: the checksum does not match.*DKT_DATA_MIRROR"):
        fetch("made-up")
    assert not list(home.glob("stages/download/*"))


def serve_copies(server, monkeypatch, name):
    if not REAL.exists():
        pytest.skip("the copies of the public files, in ../shared, are absent")
    monkeypatch.setenv("DKT_DATA_MIRROR", server.url)
    server.replies = [gzip.decompress((REAL / "public" / f"{path}.gz").read_bytes()) for path in DATASETS[name].files]


@pytest.mark.parametrize("name", ["assist09", "statics", "assist15", "assist17", "forget-se"])
def test_a_benchmark_is_the_table_that_the_figures_were_measured_on(server, monkeypatch, name):
    serve_copies(server, monkeypatch, name)
    same = content(name) == gzip.decompress((REAL / "benchmarks" / f"{name}.csv.gz").read_bytes())
    assert same  # apart, so that pytest does not print megabytes of students' answers


def test_a_benchmark_brings_its_own_split_unless_told_otherwise(stack, server, monkeypatch):
    serve_copies(server, monkeypatch, "statics")
    own, hashed = (dkt("run", "statics", "--model", "average", *more) for more in ([], ["--column", "split="]))
    assert own["students"] == {"train": 180, "validation": 45, "test": 57}
    assert (own["test"]["answers"], hashed["students"]["test"]) == (33_600, 56)


@pytest.mark.parametrize(
    ("reply", "pin", "cause"),
    [(b"\n<html>Sign in", "", "web page"), (403, "", "403"), (b"x", f"#sha256={SHA256}", "checksum")],
)
def test_a_bad_link_fails_at_once_and_keeps_its_secret(server, reply, pin, cause):
    server.replies = [reply]
    with pytest.raises(BadInput, match=cause) as refusal:
        fetch(f"{server.url}/a.csv?token=secret{pin}")
    assert len(server.asked) == 1 and "secret" not in str(refusal.value)


def test_a_link_is_fetched_again_unless_the_server_says_it_is_unchanged(server, home):
    link = f"{server.url}/a.csv"
    server.replies = [b"old"]
    assert (content(link), content(link)) == (b"old", FILE)
    server.etag = '"1"'
    assert [fetch(link).cached for _ in range(2)] == [False, True]
    server.etag, server.replies = '"2"', [b"new"]
    for earlier in home.glob("stages/download/*"):
        os.utime(earlier, (0, 0))
    assert content(link) == b"new"
    assert len(list(home.glob("stages/download/*"))) == 1


@pytest.mark.parametrize(
    ("url", "kept"),
    [
        (f"https://ada:hunter2@lms.example/a.csv?token=hunter2#sha256={SHA256}", f"#sha256={SHA256}"),
        ("HTTPS://hunter2@hunter2@[::1]:8080/a.csv", "@[::1]:8080/a.csv"),
        ("https://lms.example/quiz@2.csv?user=ada@school.example&token=hunter2", "//lms.example/quiz@2.csv?"),
        ("postgresql+psycopg://ada:hunter2/?#hunter2@db.example/moodle", "postgresql+psycopg://"),
        ("https://ada:${DKT_SECRET_LMS}@lms.example/a.csv?token=hunter2", "ada:${DKT_SECRET_LMS}@"),
    ],
)
def test_a_concealed_address_holds_no_secret_and_comes_back_whole(url, kept, monkeypatch):
    monkeypatch.setenv("DKT_SECRET_LMS", "other")
    concealed = conceal(url)
    assert "hunter2" not in concealed and kept in concealed and conceal(concealed) == concealed
    assert reveal(concealed) == url.replace("${DKT_SECRET_LMS}", "other")


def test_an_address_takes_only_variables_that_are_meant_for_it(server, monkeypatch):
    with pytest.raises(BadInput, match="needs the variable DKT_SECRET_LMS"):
        fetch(f"{server.url}/${{DKT_SECRET_LMS}}/a.csv")
    monkeypatch.setenv("DKT_SECRET_LMS", "hunter2")
    monkeypatch.setenv("OTHER", "private")
    server.replies = [403]
    with pytest.raises(BadInput) as refusal:
        fetch(f"{server.url}/${{DKT_SECRET_LMS}}/a.csv?${{OTHER}}")
    assert server.asked == ["/hunter2/a.csv?$%7BOTHER%7D"] and "hunter2" not in str(refusal.value)


def test_a_command_sends_the_secret_and_neither_stores_nor_prints_it(server, home, export):
    server.replies = [export.read_bytes()]
    url = server.url.replace("//", "//ada:hunter2@") + "/a.csv?token=hunter2"
    done = attempt("run", url, "--model", "logistic", env=NO_SERVER)
    assert done.returncode == 0 and "hunter2" not in done.stdout + done.stderr
    assert server.asked == ["/a.csv?token=hunter2"]
    assert server.signed_in == f"Basic {base64.b64encode(b'ada:hunter2').decode()}"
    assert (home / "prefect" / "prefect.db").exists()
    assert not [file for file in home.rglob("*") if file.is_file() and b"hunter2" in file.read_bytes()]


def test_a_deployment_run_takes_the_secret_out_of_its_parameters(stack, server):
    server.replies = [403]
    run = stack.run("dkt-pipeline", source=f"{server.url}/a.csv?token=hunter2", model="logistic")
    assert server.asked == ["/a.csv?token=hunter2"] and "answered 403" in run.state.message
    assert run.parameters["model"] == "logistic" and "hunter2" not in run.model_dump_json()
    assert not files_holding("hunter2", stack.home / "logs") + files_holding("hunter2", stack.home / "prefect")
