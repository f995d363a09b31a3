"""The real download code, against a server on loopback."""

import hashlib
import os
import threading
from http.server import BaseHTTPRequestHandler, ThreadingHTTPServer

import pytest

from dkt import download
from dkt.datasets import DATASETS, Dataset
from dkt.errors import BadInput, Unavailable
from dkt.ingest import export_files
from tasks.sources import fetch

FILE = b"user_id,skill_id,correct\n" + b"a,1,1\n" * 100
SHA256 = hashlib.sha256(FILE).hexdigest()


class Handler(BaseHTTPRequestHandler):
    def do_HEAD(self):
        self.send_response(200)
        if self.server.etag:
            self.send_header("ETag", self.server.etag)
        self.end_headers()

    def do_GET(self):
        self.server.asked.append(self.path)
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
