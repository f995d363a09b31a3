"""Left to itself, fsspec gives the password to any server that answers to the name."""

from pathlib import Path

import paramiko

from dkt.errors import BadInput


class KnownHosts(paramiko.MissingHostKeyPolicy):
    """Trusts the servers in the user's ~/.ssh/known_hosts, as `ssh` does."""

    def missing_host_key(self, client: paramiko.SSHClient, hostname: str, key: paramiko.PKey) -> None:
        file = Path.home() / ".ssh" / "known_hosts"
        if not (file.exists() and paramiko.HostKeys(str(file)).check(hostname, key)):
            client.close()
            raise BadInput(
                f"The key of {hostname}, {key.fingerprint}, is not in {file}. If it is the server's, add it by "
                "signing in once with `sftp`, or with `ssh-keyscan`."
            )
