"""Text that could fool a reader, and arguments that are easy to get wrong."""

import json
import signal
import subprocess
import sys

import pytest

from builders import jsonl, memory

SLY = "pay \u202egro.elpmaxe\u202c \x1b[2J now"


@pytest.fixture
def store(tmp_path):
    path = tmp_path / "store.jsonl"
    path.write_text(jsonl([memory("a", content="x " * 50_000), memory("b\u202e", 9, content=SLY)]))
    return path


def test_unseen_characters_are_shown_in_terminal_report_and_export(cli, store, tmp_path):
    (exam := tmp_path / "exam.toml").write_text('[[question]]\nid = "q"\nneeds = [[{contains = "pay"}]]\n')
    shown = [cli("plan", store, "--cap", 1).out, cli("plan", store, "--json").out]
    for command, name in (("report", "r.html"), ("export", "e.csv"), ("export", "e.json")):
        more = ["--exam", exam] * (command == "report")
        assert cli(command, store, "--cap", 1, "-o", tmp_path / name, *more).code == 0
        # Plotly's own script has such characters.
        shown.append((tmp_path / name).read_text().split("<script")[0])
    for text in shown:
        assert ("\\u202e" in text, "\u202e" in text, "\x1b" in text) == (True, False, False)
    assert json.loads(shown[1])["memories"][1]["content"] == SLY


@pytest.mark.slow
def test_why_shortens_a_huge_memory(cli, store):
    assert len(cli("why", store, "a").out) < 3_000
    assert len(cli("why", store, "a", "--json").json["content"]) >= 99_999


def test_a_workspace_is_a_file(cli, tmp_path):
    run = cli("stores", "--workspace", tmp_path)
    assert (run.code, "is a folder, and a workspace is a file" in run.err) == (2, True)


def test_an_early_interruption_prints_no_traceback():
    command = [sys.executable, "-X", "importtime", "-m", "whyforget", "plan", "priya"]
    with subprocess.Popen(command, stderr=subprocess.PIPE, stdout=subprocess.DEVNULL, text=True) as process:
        next(line for line in process.stderr if "typer" in line)
        process.send_signal(signal.SIGINT)
        assert "Traceback" not in process.stderr.read()
    assert process.returncode == -signal.SIGINT
