"""A made-up Moodle on a real PostgreSQL, and a real S3 and SFTP server, SeaweedFS, on loopback."""

import json
import os
import shutil
import subprocess
import uuid
from contextlib import suppress
from pathlib import Path

import pytest

from tests.commands import any_port, wait_until

KEY, SECRET = "made-up-key", "made/up+secret"


@pytest.fixture
def moodle(postgres):
    from tests.ingest.moodle import Moodle

    return Moodle(postgres)


class S3:
    def __init__(self, folder):
        import boto3
        import paramiko
        from botocore.config import Config

        self.folder = folder
        ports = [f"{part}.port{kind}" for part in ("s3", "master", "volume", "filer") for kind in ("", ".grpc")]
        self.ports = {name: any_port() for name in [*ports, "sftp.port"]} | {"s3.port.iceberg": 0}
        self.endpoint = f"http://127.0.0.1:{self.ports['s3.port']}"
        self.variables = {
            "AWS_ENDPOINT_URL": self.endpoint,
            "AWS_ACCESS_KEY_ID": KEY,
            "AWS_SECRET_ACCESS_KEY": SECRET,
            "AWS_DEFAULT_REGION": "us-east-1",
            "AWS_EC2_METADATA_DISABLED": "true",
            "AWS_MAX_ATTEMPTS": "1",
        }
        user = {"name": "dkt", "credentials": [{"accessKey": KEY, "secretKey": SECRET}], "actions": ["Admin"]}
        (folder / "users.json").write_text(json.dumps({"identities": [user]}))
        user = {"Username": "ada", "Password": SECRET, "HomeDir": "/", "Permissions": {"/": ["*"]}}
        (folder / "sftp.json").write_text(json.dumps([user]))
        self.host_key = paramiko.ECDSAKey.generate()
        self.host_key.write_private_key_file(folder / "host-key")
        once = Config(retries={"total_max_attempts": 1})
        self.client = boto3.client("s3", "us-east-1", None, False, None, self.endpoint, KEY, SECRET, config=once)

    def start(self):
        command = ["weed", "server", "-s3", "-s3.config=users.json", "-dir=.", "-ip=127.0.0.1", "-master.peers=none"]
        command += ["-master.telemetry=false", "-master.volumeSizeLimitMB=64", "-volume.max=500"]
        command += ["-sftp", "-sftp.userStoreFile=sftp.json", "-sftp.sshPrivateKey=host-key"]
        command += [f"-{part}.localSocket={part}.sock" for part in ("s3", "filer", "sftp")]
        command += [f"-{name}={port}" for name, port in self.ports.items()]
        with (self.folder / "log").open("a") as log:
            self.process = subprocess.Popen(command, cwd=self.folder, stdout=log, stderr=log)
        wait_until(self.takes_files)

    def takes_files(self):
        from botocore.exceptions import BotoCoreError, ClientError

        assert self.process.poll() is None, (self.folder / "log").read_text()
        with suppress(BotoCoreError, ClientError):
            self.client.create_bucket(Bucket="ready")
        with suppress(BotoCoreError, ClientError):
            return self.client.put_object(Bucket="ready", Key="ready", Body=b"yes" * 1000)
        return False

    def stop(self):
        self.process.kill()
        self.process.wait()


@pytest.fixture(scope="session")
def s3(tmp_path_factory):
    """Sets the AWS_ variables, for the rest of the session and for every process that is started from now on."""
    if not shutil.which("weed"):
        pytest.skip("SeaweedFS is not on PATH")
    server = S3(tmp_path_factory.mktemp("s3"))
    for name in [name for name in os.environ if name.startswith("AWS_")]:  # the user's own account is never touched
        del os.environ[name]
    os.environ |= server.variables | {"AWS_CONFIG_FILE": os.devnull, "AWS_SHARED_CREDENTIALS_FILE": os.devnull}
    try:
        server.start()
        yield server
    finally:
        server.stop()


class Bucket:
    def __init__(self, server):
        self.name, self.client = f"test-{uuid.uuid4().hex}", server.client
        self.url = f"s3://{self.name}"
        self.client.create_bucket(Bucket=self.name)

    def put(self, key, content):
        """The content is bytes, text or a file."""
        self.client.put_object(
            Bucket=self.name, Key=key, Body=content.read_bytes() if isinstance(content, Path) else content
        )

    def listed(self):
        return [one["Key"] for one in self.client.list_objects_v2(Bucket=self.name).get("Contents", [])]


@pytest.fixture
def bucket(s3):
    return Bucket(s3)
