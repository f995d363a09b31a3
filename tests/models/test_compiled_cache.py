import subprocess
import sys

SCRIPT = """
from pathlib import Path
from numba import njit
from dkt.models.compiled_cache import drop_stale
from sizes import SIZE
drop_stale(Path(__file__).parent)
@njit(cache=True)
def size():
    return SIZE
print(size(), sum(size.stats.cache_hits.values()))
"""


def test_a_constant_from_another_file_is_compiled_in_anew_once_it_changes(tmp_path, monkeypatch):
    monkeypatch.delenv("NUMBA_CACHE_DIR", raising=False)
    (tmp_path / "kernel.py").write_text(SCRIPT)

    def run():
        return subprocess.check_output([sys.executable, tmp_path / "kernel.py"], text=True).split()

    (tmp_path / "sizes.py").write_text("SIZE = 1")
    assert [run(), run()] == [["1", "0"], ["1", "1"]]
    (tmp_path / "sizes.py").write_text("SIZE = 22")
    assert run() == ["22", "0"]
