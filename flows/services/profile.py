"""The user's Prefect profile, which is how `prefect` in another terminal finds the server with nothing exported.

Run as a program, this keeps a profile for the given address until it is told to stop.
"""

import os
import signal
import sys
import tomllib
from pathlib import Path
from typing import Any

from dkt.files import atomic_write

PROFILE, DEFAULT = "dkt-up", "ephemeral"  # ours, and Prefect's
URL = "PREFECT_API_URL"
# Read on import, before a command points PREFECT_HOME at DKT_HOME.
PATH = Path(
    os.environ.get("PREFECT_PROFILES_PATH") or Path(os.environ.get("PREFECT_HOME") or "~/.prefect", "profiles.toml")
).expanduser()


def configured_url() -> str | None:
    """The server that the user's own active profile names."""
    profiles = _read()
    active = os.environ.get("PREFECT_PROFILE") or profiles.get("active")
    return None if active == PROFILE else profiles.get("profiles", {}).get(active, {}).get(URL)


def has_none() -> bool:
    """Whether the user has no profile of their own. Ours may be there, from another `dkt up` or a power cut."""
    found = _read()
    return not PATH.exists() or found == _ours(_url_in(found))


def main(url: str) -> None:
    signal.pthread_sigmask(signal.SIG_BLOCK, [signal.SIGTERM])
    _write(_ours(url))
    signal.sigwait([signal.SIGTERM])

    if (now := _read()) == _ours(url):
        PATH.unlink()
    elif _url_in(now) == url:  # or else a later `dkt up` has taken over
        # What the user has set meanwhile stays, in the profile where Prefect would have put it without ours.
        added = {name: value for name, value in now["profiles"].pop(PROFILE).items() if name != URL}
        now["profiles"].setdefault(DEFAULT, {}).update(added)
        _write(now | {"active": DEFAULT} if now.get("active") == PROFILE else now)


def _ours(url: str | None) -> dict[str, Any]:
    return {"active": PROFILE, "profiles": {PROFILE: {URL: url}}}


def _url_in(profiles: dict[str, Any]) -> str | None:
    return profiles.get("profiles", {}).get(PROFILE, {}).get(URL)


def _read() -> dict[str, Any]:
    return tomllib.loads(PATH.read_text(encoding="utf-8")) if PATH.is_file() else {}


def _write(profiles: dict[str, Any]) -> None:
    import toml

    with atomic_write(PATH.resolve()) as partial:
        partial.touch(0o600)  # profiles may hold API keys
        partial.write_text(toml.dumps(profiles), encoding="utf-8")


if __name__ == "__main__":
    main(sys.argv[1])
