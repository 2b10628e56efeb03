"""The example plug-in, installed by pip and used through the command line."""

import json
import os
import subprocess
import sys
from pathlib import Path

import pytest

EXAMPLE = Path(__file__).parents[2] / "examples" / "plugin"
DIARY = "DIARY\n2026-03-01 ana: Ana is vegan, and strict\n\n2026-03-02 ben: Ben has a cat, and a dog\n"


@pytest.fixture(scope="module")
def installed(tmp_path_factory):
    folder = tmp_path_factory.mktemp("site")
    pip = [sys.executable, "-m", "pip", "install", "--quiet", "--disable-pip-version-check"]
    subprocess.run([*pip, "--no-deps", "--target", folder, EXAMPLE], check=True)
    return folder


def run(site, *arguments):
    path = os.pathsep.join(filter(None, [str(site), os.environ.get("PYTHONPATH")]))
    command = [sys.executable, "-m", "whyforget", *arguments]
    return subprocess.run(command, env=os.environ | {"PYTHONPATH": path}, capture_output=True, text=True)


@pytest.fixture
def diary(tmp_path):
    (path := tmp_path / "diary.txt").write_text(DIARY)
    return path


def test_an_installed_reader_reads_its_format(installed, diary, tmp_path):
    assert run(installed, "convert", diary, "-o", tmp_path / "out.jsonl").returncode == 0
    records = [json.loads(line) for line in (tmp_path / "out.jsonl").read_text().splitlines()]
    assert [(each["scope"], each["created_at"][:10], each["content"]) for each in records] == [
        ("ana", "2026-03-01", "Ana is vegan, and strict"),
        ("ben", "2026-03-02", "Ben has a cat, and a dog"),
    ]


def test_its_own_errors_reach_the_user(installed, diary):
    diary.write_text(DIARY + "oops\n")
    done = run(installed, "plan", diary)
    assert done.returncode == 2
    assert done.stderr == f"Error: {diary}, line 5: this is no entry. Write DATE USER: TEXT.\n"


def test_a_saved_store_outlives_its_reader(installed, diary, cli):
    assert run(installed, "import", diary, "--name", "days").returncode == 0
    assert cli("inspect", "days", "--json").json["format"] == "diary"  # this process lacks the plug-in
    assert cli("diff", "days@1", "days@1").code == 0
