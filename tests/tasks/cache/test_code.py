import shutil

import pytest

from tasks.cache import code


@pytest.fixture
def root(tmp_path, monkeypatch):
    monkeypatch.setattr(code, "ROOT", tmp_path)
    return tmp_path


def stages_changed_by(file, stages):
    def digests():
        return {name: code.code_digest.__wrapped__(f"tasks.{name}") for name in stages}

    before = digests()
    file.write_text(file.read_text() + "# edited\n")
    return {name for name, digest in digests().items() if digest != before[name]}


def test_changed_code_changes_the_keys_of_the_stages_that_use_it(root, pytestconfig):
    for package in "dkt", "tasks":
        shutil.copytree(pytestconfig.rootpath / package, root / package, ignore=shutil.ignore_patterns("__pycache__"))
    for file, stages in [
        ("dkt/models/neural/training.py", {"train", "report"}),
        ("dkt/ingest/reading.py", {"read", "report"}),  # the report names its sources
        ("dkt/reports/templates/scores.html", {"report"}),
        ("dkt/answers.py", {"read", "split", "train", "report"}),
        ("tasks/split.py", {"split", "train", "report"}),
        ("tasks/store/registry.py", set()),
    ]:
        assert stages_changed_by(root / file, ["read", "split", "train", "report"]) == stages, file


@pytest.mark.parametrize(
    "statement",
    [
        "import dkt.parts.used",
        "import os, dkt.parts.used as other",
        "from dkt.parts import (  # (why)\n    used,\n)",
        "from dkt.parts \\\n    import used",
        "def later():\n    try: from dkt.parts.used import value\n    finally: pass",
        "from . import helper",
        "from tasks.helper import value",
    ],
)
def test_every_way_to_import_is_followed(root, statement):
    sources = {
        "dkt/parts/__init__.py": "",
        "dkt/parts/used.py": "value = 1\n",
        "dkt/parts/unused.py": "",
        "tasks/helper.py": "from dkt.parts.used import value\n",
        "tasks/stage.py": statement + "\n",
    }
    for name, source in sources.items():
        (root / name).parent.mkdir(parents=True, exist_ok=True)
        (root / name).write_text(source)
    assert stages_changed_by(root / "dkt/parts/used.py", ["stage"])
    assert not stages_changed_by(root / "dkt/parts/unused.py", ["stage"])
