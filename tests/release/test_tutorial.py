"""docs/tutorial.md, followed from top to bottom."""

import re
import runpy
import shlex
from pathlib import Path

import pytest
from markdown_it import MarkdownIt

ROOT = Path(__file__).parents[2]


def shows(printed, shown):
    """Whether these lines were printed whole and in this order. `…` stands for any text."""
    lines = (line.strip() for line in printed.splitlines())
    patterns = (".*".join(map(re.escape, line.split("…"))) for line in shown)
    return all(any(re.fullmatch(pattern, line) for line in lines) for pattern in patterns)


def test_what_counts_as_shown():
    assert shows("Hid 42.\nmore\nAt 3 pm.", ["Hid 42.", "At … pm."])
    assert not shows("Hid 42.\nAt 3 pm.", ["At … pm.", "Hid 42."])
    assert not shows("Hid 42.", ["Hid 4"])


@pytest.mark.slow
def test_the_commands_print_what_the_page_shows(cli, capsys, tmp_path, monkeypatch):
    monkeypatch.chdir(tmp_path)
    (tmp_path / "examples").symlink_to(ROOT / "examples")
    commands = []

    def run(line):
        match shlex.split(line):
            case ["mkdir", folder]:
                Path(folder).mkdir()
            case ["cd", folder]:
                monkeypatch.chdir(folder)
            case ["export", setting]:
                monkeypatch.setenv(*setting.split("="))
            case ["python", script]:
                runpy.run_path(script, run_name="__main__")
            case ["whyforget", *arguments]:
                commands.append(arguments[0])
                done = cli(*arguments)
                assert done.code == 0, done.err
                return done.out
            case _:
                raise AssertionError(f"this test cannot run: {line}")
        return capsys.readouterr().out

    for block in MarkdownIt().parse((ROOT / "docs/tutorial.md").read_text(encoding="utf-8")):
        if block.info == "python":
            exec(block.content, {})
        elif block.type == "fence":
            for step in re.split(r"^\$ ", block.content, flags=re.M)[1:]:
                line, *shown = step.splitlines()
                printed = run(line)
                assert shows(printed, shown), f"$ {line}\n{printed}"
    assert {"sweep", "sync", "ask", "restore"} <= set(commands)
    assert "bicycle" in Path("dossier.html").read_text(encoding="utf-8")
