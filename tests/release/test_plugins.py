"""The example plug-in, installed by pip and used through the command line."""

import json
import os
import subprocess
import sys
from pathlib import Path

import pytest

pytestmark = pytest.mark.slow  # each command starts Python afresh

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


def answer(site, *arguments):
    done = run(site, *arguments, "--json")
    assert done.returncode == 0, done.stderr
    return json.loads(done.stdout)


def test_an_installed_policy_explains_itself(installed, tmp_path):
    (path := tmp_path / "one.jsonl").write_text(json.dumps({"id": "a", "content": "x" * 40, "importance": 1}))
    why = answer(installed, "why", path, "a", "--policy", "brief")
    assert why["strength"] == 0.5
    assert {term["signal"]: term["value"] for term in why["terms"] if term["value"]} == {
        "brevity": 0.2,
        "importance": 0.3,
    }


def test_an_installed_policy_is_swept_compared_and_forecast(installed):
    brief = ("priya", "--policy", "brief")
    minimum = answer(installed, "sweep", *brief)["minimum_cap"]
    compared = {one["name"]: one for one in answer(installed, "compare", "priya")["policies"]}
    assert compared["brief"]["minimum_cap"] == minimum
    assert answer(installed, "forecast", *brief, "--cap", "5")["binds_in_days"] == 0


def test_its_decisions_replay_and_outlive_it(installed, diary, cli):
    diary.write_text(DIARY + "2026-03-01 ana: Ana sings\n")
    answer(installed, "import", diary, "--name", "days")
    applied = answer(installed, "apply", "days", "--policy", "brief", "--cap", "1")
    assert applied["changes"] == {"evicted": 1, "kept": 2}
    assert answer(installed, "replay", str(applied["seq"]))["same"]
    why = cli("why", "days", "vegan", "--scope", "ana", "--policy", "default", "--json").json
    assert (why["status"], why["cause"]) == ("evicted", "recorded")
    assert "Under policy brief" in why["sentence"]


@pytest.mark.parametrize(
    ("scorer", "problem"),
    [
        ('Scorer("lru", "Mine.", {"use": pl.col("access_count")})', "the name 'lru' is taken"),
        ('Scorer("mine", "Mine.", {"use": pl.col("uses")})', "no known column"),
    ],
)
def test_a_broken_policy_is_named_and_spares_the_built_in_ones(tmp_path, scorer, problem):
    (tmp_path / "mine.py").write_text(f"import polars as pl\nfrom whyforget import Scorer\nMINE = {scorer}")
    (about := tmp_path / "mine-1.dist-info").mkdir()
    (about / "METADATA").write_text("Name: mine\nVersion: 1")
    (about / "entry_points.txt").write_text("[whyforget.policies]\nmine = mine:MINE")
    done = run(tmp_path, "plan", "priya", "--policy", "mine")
    assert (done.returncode, "mine:MINE" in done.stderr, problem in done.stderr) == (2, True, True)
    assert run(tmp_path, "plan", "priya", "--policy", "lru").returncode == 0
