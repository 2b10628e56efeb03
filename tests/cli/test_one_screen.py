"""A command starts at once and fits a screen. `--details` shows the rest."""

import re
import subprocess
import sys

import pytest


@pytest.mark.parametrize("option", ["--help", "--version"])
def test_help_and_version_load_no_large_library(option):
    command = [sys.executable, "-X", "importtime", "-m", "whyforget", option]
    done = subprocess.run(command, capture_output=True, text=True, check=True)
    loaded = {line.rpartition("|")[2].strip() for line in done.stderr.splitlines()}
    assert "typer" in loaded
    assert not loaded & {"polars", "pydantic", "numpy"}


def test_a_mistyped_command_gets_a_suggestion(cli):
    done = cli("swep")
    assert (done.code, "sweep" in done.err) == (2, True)


@pytest.mark.slow
@pytest.mark.parametrize("command", ["plan", "ask", "drift", "summary", "compare", "forecast"])
def test_the_answer_fits_a_screen_and_details_has_more(cli, monkeypatch, command):
    monkeypatch.setenv("COLUMNS", "80")
    brief, whole = (cli(command, "priya", "--cap", 10, *more).out for more in ([], ["--details"]))
    assert sum(-(-len(line) // 80) or 1 for line in brief.splitlines()) <= 30
    assert "--details" in brief
    assert "--details" not in whole
    assert brief.splitlines()[0] == whole.splitlines()[0]


def test_details_lists_every_row_and_json_needs_no_details(cli):
    whole = cli("ask", "priya", "--details").out
    assert all(f" m{number:02} " in whole for number in range(1, 38))
    assert cli("plan", "priya", "--json").out == cli("plan", "priya", "--json", "--details").out


def test_a_terminal_breaks_sentences_between_words_but_never_a_command(cli, monkeypatch):
    whole = cli("why", "priya", "eat meat").out.split()
    for name, value in {"COLUMNS": "60", "TTY_COMPATIBLE": "1", "TERM": "xterm", "NO_COLOR": "1"}.items():
        monkeypatch.setenv(name, value)
    lines = re.sub(r"\x1b\[[\d;]*m", "", cli("why", "priya", "eat meat").out).splitlines()
    assert max(map(len, lines)) <= 60
    assert " ".join(lines).split()[:30] == whole[:30]
    assert "whyforget import FILE --name NAME\n" in cli("stores").out
