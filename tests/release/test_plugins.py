"""The example plug-in, installed by pip and used through the command line."""

import json
import os
import subprocess
import sys
from pathlib import Path

import pytest

pytestmark = pytest.mark.slow  # each test starts Python afresh

EXAMPLE = Path(__file__).parents[2] / "examples" / "plugin"
DIARY = "DIARY\n2026-03-01 ana: Ana is vegan, and strict\n\n2026-03-02 ben: Ben has a cat, and a dog\n"


@pytest.fixture(scope="module")
def installed(tmp_path_factory):
    folder = tmp_path_factory.mktemp("site")
    pip = [sys.executable, "-m", "pip", "install", "--quiet", "--disable-pip-version-check"]
    subprocess.run([*pip, "--no-deps", "--target", folder, EXAMPLE], check=True)
    return folder


# Python is slow to start, so one process runs several commands.
EACH_COMMAND = """
import contextlib, json, runpy, sys
for arguments in json.loads(sys.argv[1]):
    sys.argv[1:] = arguments
    with contextlib.suppress(SystemExit):
        runpy.run_module("whyforget", run_name="__main__")
    for stream in (sys.stdout, sys.stderr):
        print(end="\\0", file=stream, flush=True)
"""


def run(site, *commands):
    """For each command, its JSON, or else what it printed as an error."""
    path = os.pathsep.join(filter(None, [str(site), os.environ.get("PYTHONPATH")]))
    listed = json.dumps(commands, default=str)
    done = subprocess.run(
        [sys.executable, "-c", EACH_COMMAND, listed],
        env=os.environ | {"PYTHONPATH": path},
        capture_output=True,
        text=True,
        check=True,
    )
    printed = zip(done.stdout.split("\0")[:-1], done.stderr.split("\0"), strict=False)
    return [json.loads(out) if out.startswith("{") else err for out, err in printed]


@pytest.fixture
def diary(tmp_path):
    (path := tmp_path / "diary.txt").write_text(DIARY)
    return path


def test_an_installed_reader_reads_its_format_and_its_store_outlives_it(installed, diary, tmp_path, cli):
    (faulty := tmp_path / "faulty.txt").write_text(DIARY + "oops\n")
    *_, error = run(
        installed,
        ("convert", diary, "-o", tmp_path / "out.jsonl"),
        ("import", diary, "--name", "days"),
        ("plan", faulty),
    )
    records = [json.loads(line) for line in (tmp_path / "out.jsonl").read_text().splitlines()]
    assert [(each["scope"], each["created_at"][:10], each["content"]) for each in records] == [
        ("ana", "2026-03-01", "Ana is vegan, and strict"),
        ("ben", "2026-03-02", "Ben has a cat, and a dog"),
    ]
    assert error == f"Error: {faulty}, line 5: this is no entry. Write DATE USER: TEXT.\n"
    assert cli("inspect", "days", "--json").json["format"] == "diary"  # this process lacks the plug-in
    assert cli("diff", "days@1", "days@1").code == 0


def test_an_installed_policy_is_explained_swept_compared_and_forecast(installed, tmp_path):
    (path := tmp_path / "one.jsonl").write_text(json.dumps({"id": "a", "content": "x" * 40, "importance": 1}))
    why, swept, compared, forecast = run(
        installed,
        ("why", path, "a", "--policy", "brief", "--json"),
        ("sweep", "priya", "--policy", "brief", "--json"),
        ("compare", "priya", "--json"),
        ("forecast", "priya", "--policy", "brief", "--cap", "5", "--json"),
    )
    assert why["strength"] == 0.5
    assert {term["signal"]: term["value"] for term in why["terms"] if term["value"]} == {
        "brevity": 0.2,
        "importance": 0.3,
    }
    assert {one["name"]: one["minimum_cap"] for one in compared["policies"]}["brief"] == swept["minimum_cap"]
    assert forecast["binds_in_days"] == 0


def test_its_decisions_replay_and_outlive_it(installed, diary, cli):
    diary.write_text(DIARY + "2026-03-01 ana: Ana sings\n")
    _, applied = run(
        installed,
        ("import", diary, "--name", "days"),
        ("apply", "days", "--policy", "brief", "--cap", "1", "--json"),
    )
    assert applied["changes"] == {"evicted": 1, "kept": 2}
    assert run(installed, ("replay", str(applied["seq"]), "--json"))[0]["same"]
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
    error, plan = run(tmp_path, *(("plan", "priya", "--policy", name, "--json") for name in ("mine", "lru")))
    assert "mine:MINE" in error
    assert problem in error
    assert plan["counts"]["kept"] == 20
