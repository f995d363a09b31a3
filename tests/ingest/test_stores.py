import gzip
import time
from urllib.parse import quote

import pandas as pd
import paramiko
import pytest

import dkt
from dkt.errors import BadInput, Unavailable
from dkt.ingest import read, remote
from dkt.ingest.credentials import conceal
from dkt.ingest.options import ReadOptions
from dkt.ingest.places import places
from tests.commands import any_port
from tests.conftest_sources import KEY, SECRET

WEEKS = {
    "week10.csv": b"user,skill,correct\nada,c,1\n",
    "old/week 2 [b].csv.gz": gzip.compress(b"user,skill,correct\nada,a,0\n"),
}
WEEKS |= {"week9.csv": b"user,skill,correct\nada,b,1\n", "README.md": b"# Exports", ".hidden/a.csv": b"?"}


@pytest.fixture(autouse=True)
def no_waiting(monkeypatch):
    monkeypatch.setattr(remote, "FIRST_WAIT", 0)


def saved(folder):
    for name, content in WEEKS.items():
        (folder / name).parent.mkdir(parents=True, exist_ok=True)
        (folder / name).write_bytes(content)
    return folder


def test_a_folder_in_s3_is_read_as_one_on_disk(bucket, tmp_path):
    for name, content in WEEKS.items():
        bucket.put(f"maths/{name}", content)
    bucket.put("maths/empty/", b"")
    bucket.put("maths-other/week1.csv", b"?")
    for end in "", "/":
        pd.testing.assert_frame_equal(dkt.read(f"{bucket.url}/maths{end}"), dkt.read(saved(tmp_path)))
    assert len(dkt.read(f"{bucket.url}/maths/week9.csv")) == 1


def test_a_file_that_changes_has_another_revision(bucket):
    bucket.put("a.csv", WEEKS["week9.csv"])
    (before,) = places(bucket.url)
    assert places(bucket.url) == [before]
    bucket.put("a.csv", WEEKS["week10.csv"])
    assert places(bucket.url)[0].revision != before.revision
    with pytest.raises(Unavailable, match="a.csv changed"):
        read(before, ReadOptions())


def test_credentials_and_the_endpoint_may_be_in_the_address(s3, bucket, monkeypatch):
    bucket.put("a.csv", WEEKS["week9.csv"])
    monkeypatch.setenv("AWS_SECRET_ACCESS_KEY", "hunter2")
    with pytest.raises(BadInput, match="cannot be read with these credentials") as refusal:
        dkt.read(bucket.url)
    assert "hunter2" not in str(refusal.value)
    monkeypatch.setenv("AWS_ENDPOINT_URL", f"http://127.0.0.1:{any_port()}")
    monkeypatch.setenv("DKT_SECRET_S3", SECRET)
    for secret in SECRET, quote(SECRET, safe=""), "${DKT_SECRET_S3}":
        assert len(dkt.read(conceal(f"s3://{KEY}:{secret}@{bucket.name}?endpoint_url={s3.endpoint}"))) == 1


def test_what_is_missing_or_down_is_named(bucket):
    for url in f"{bucket.url}/nothing", "s3://no-such-bucket/a":
        with pytest.raises(BadInput, match=f"There is no file or folder {url}"):
            dkt.read(url)
    with pytest.raises(BadInput, match="s4:// is no kind of source"):
        dkt.read("s4://bucket")
    with pytest.raises(Unavailable, match=f"Could not read {bucket.url}: Could not connect"):
        dkt.read(f"{bucket.url}?endpoint_url=http://127.0.0.1:{any_port()}")


def test_sftp_gives_the_password_only_to_a_known_server(s3, bucket, tmp_path, monkeypatch):
    for name, content in WEEKS.items():
        bucket.put(name, content)
    monkeypatch.setenv("HOME", str(tmp_path))
    monkeypatch.delenv("SSH_AUTH_SOCK", raising=False)
    port = s3.ports["sftp.port"]
    url = f"sftp://ada:{SECRET}@127.0.0.1:{port}/buckets/{bucket.name}"
    (tmp_path / ".ssh").mkdir()

    def trust(key):
        (tmp_path / ".ssh" / "known_hosts").write_text(f"[127.0.0.1]:{port} {key.get_name()} {key.get_base64()}\n")

    with pytest.raises(BadInput, match="is not in .*known_hosts"):
        dkt.read(url)
    trust(paramiko.ECDSAKey.generate())
    with pytest.raises(BadInput, match="is not in .*known_hosts"):
        dkt.read(url)
    trust(s3.host_key)
    pd.testing.assert_frame_equal(dkt.read(url), dkt.read(saved(tmp_path / "copy")))
    assert all(abs(file.modified - time.time()) < 600 for file in places(url))
    with pytest.raises(Unavailable, match="Authentication failed"):
        dkt.read(url.replace(SECRET, "hunter2"))
