import os

from tasks.cache import prune
from tasks.runtime.home import folder, is_locked, lock


def test_old_locks_and_alerts_go_and_a_held_lock_stays(home):
    with lock("held"):
        for old in folder("locks") / "held", folder("locks") / "old", folder("alerts") / "old.json":
            old.touch()
            os.utime(old, (0, 0))
        (folder("alerts") / "new.json").touch()
        prune.prune(30)
        assert [file.name for file in folder("locks").iterdir()] == ["held"] and is_locked("held")
    assert [file.name for file in folder("alerts").iterdir()] == ["new.json"]


def test_a_long_log_is_rotated_under_the_server_that_writes_it(home):
    with (path := folder("logs") / "prefect-worker.log").open("ab", buffering=0) as log:
        log.write(b"x" * prune.LOG_BYTES + b"last")
        prune.prune(30)
        log.write(b"next")
    assert path.read_bytes() == b"next" and path.with_suffix(".log.1").read_bytes().endswith(b"last")
