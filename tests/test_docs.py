import re
import shlex
from pathlib import Path

import pytest

from flows.cli.commands import dkt

ROOT = Path(__file__).parent.parent
PAGES = [ROOT / "README.md", *sorted(ROOT.glob("docs/**/*.md"))]


def blocks(language):
    return [block for page in PAGES for block in re.findall(rf"```{language}\n(.*?)```", page.read_text(), re.DOTALL)]


@pytest.mark.parametrize("example", blocks("python"), ids=lambda example: example.splitlines()[0])
def test_python_examples_run(example, tmp_path, monkeypatch, capsys):
    monkeypatch.chdir(tmp_path)
    exec(example, {"__name__": "__main__"})
    assert "probability" in capsys.readouterr().out


def test_commands_parse():
    commands = [
        line for block in blocks("sh") for line in block.replace("\\\n", "").splitlines() if line.startswith("dkt ")
    ]
    assert len(commands) > 20
    for command in commands:
        _, name, *words = shlex.split(command, comments=True)
        dkt.commands[name].make_context(name, words)


def test_links_lead_somewhere():
    for page in PAGES:
        for path, anchor in re.findall(r"\]\((?!http)([^)#]*)#?([^)]*)\)", page.read_text()):
            target = page.parent / path if path else page
            assert target.exists(), (page.name, path)
            if anchor:
                headings = re.findall(r"^#+ (.*)", target.read_text(), re.MULTILINE)
                assert anchor in [re.sub(r"[^\w -]", "", one).lower().replace(" ", "-") for one in headings], page.name
