import shutil
from pathlib import Path

import pytest

from dkt.errors import BadInput
from dkt.models import TEST_METRICS
from flows.pipeline import pipeline
from tasks.store import registry


def test_a_version_with_lost_or_cut_files_is_neither_promoted_nor_used(stack, home, export):
    model = Path(pipeline(str(export), "logistic")["model_path"])
    package = model.parent.parent

    def assert_refused():
        assert not registry.is_intact("dkt", 1)
        with pytest.raises(BadInput, match=f"lost or cut, in {package}.*backup"):
            registry.promote("dkt", 1)
        with pytest.raises(BadInput, match="lost or cut"), registry.chosen("dkt", None):
            pass
        assert registry.champion("dkt") is None

    for file in sorted(model.iterdir()):
        content = file.read_bytes()
        file.write_bytes(content[:-10])
        assert_refused()
        file.unlink()
        if file.name != TEST_METRICS:
            assert_refused()
        file.write_bytes(content)
        assert registry.is_intact("dkt", 1)
    shutil.rmtree(home / "mlruns")
    assert_refused()
