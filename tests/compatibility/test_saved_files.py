"""Files that version 1 wrote must open whole, for good. Never regenerate them to make a test pass."""

import hashlib
import json
import shutil
import tomllib
from datetime import UTC, datetime
from pathlib import Path

import pytest

import whyforget
from whyforget import Workspace

HEAD = "73ba6d4b6f0b1bf65290e263ddb14dcbc9457557e6d1f1b80944aa335c682ee4"
TEA = [hashlib.sha256(f"zoë\0Zoë drinks 緑茶\0{number}".encode()).hexdigest()[:16] for number in (1, 2)]


@pytest.fixture(autouse=True)
def _copies(tmp_path, monkeypatch):
    """Opening a workspace may migrate it."""
    monkeypatch.chdir(shutil.copytree(Path(__file__).parent / "v1", tmp_path / "v1"))


@pytest.fixture
def workspace():
    return Workspace("workspace.db")


def test_derived_ids_never_change():
    ids = whyforget.load_store("march.jsonl").records.filter(scope="zoë")["id"].to_list()
    assert ids == TEA == ["0abb993504064fc3", "6ff30f60090829de"]


def test_the_policy_opens_whole():
    policy = whyforget.load_policy("policy.toml")
    assert (policy.name, policy.cap, policy.unit) == ("default", 2, "memories")
    assert (policy.salience.use, policy.half_life_days["outage"]) == (0.1, 3)
    assert_holds(policy.model_dump(mode="json"), tomllib.loads(Path("policy.toml").read_text("utf-8")))


def assert_holds(loaded, written):
    for key, value in written.items():
        if isinstance(value, dict):
            assert_holds(loaded[key], value)
        else:
            assert loaded[key] == value, key


@pytest.mark.parametrize("source", ["exam.toml", "exam.csv", "the workspace"])
def test_the_exam_opens_whole(source, workspace):
    exam = workspace.load("demo").exam if source == "the workspace" else whyforget.load_exam(source)
    diet, home = exam.questions
    assert diet == whyforget.Question(id="diet", scope="ana", text="What does Ana eat?", needs=[["diet"]])
    assert home == whyforget.Question(
        id="home",
        scope="ana",
        text="Where do Ana and her cat live?",
        needs=[["cat"], [{"contains": "Braga"}, "moved"]],
        forbids=["cold"],
        critical=False,
    )
    assert [(rule.id, list(rule.topics)) for rule in exam.rules] == [("food", ["diet"])]


def test_the_snapshots_open_whole(workspace):
    assert workspace.names() == ["demo"]
    assert [(shot.number, shot.taken_at, shot.memories) for shot in workspace.snapshots("demo")] == [
        (1, datetime(2026, 3, 31, tzinfo=UTC), 6),
        (2, datetime(2026, 4, 30, tzinfo=UTC), 7),
    ]
    fields = ["scope", "id", "content", "type", "topic", "created_at", "access_count", "explicit"]
    source = whyforget.load_store("march.jsonl").records.remove(id="code")
    saved = workspace.load("demo", 1).records
    assert saved.select(fields).rows() == source.select(fields).rows()
    # A reader may space JSON as it likes. What was saved keeps its very text.
    assert saved["metadata"].drop_nulls().to_list() == ['{"channel": "chat"}']
    assert [text and json.loads(text) for text in saved["metadata"]] == [
        text and json.loads(text) for text in source["metadata"]
    ]


def test_the_ledger_opens_whole_and_verifies(workspace):
    log = workspace.log("demo")
    assert " ".join(log["kind"]) == (
        "import apply kept evicted faded kept kept kept kept import erase "
        "use confirm retype supersede pin unpin pin undo apply retired evicted sign-off"
    )
    assert log.filter("undone").select("kind", "id").rows() == [("pin", "cold")]
    assert log.select("actor", "reason").row(-1) == ("example-owner", "Agreed in review")
    assert workspace.head() == HEAD
    assert workspace.verify(HEAD).ok


def test_decisions_replay_unless_their_memory_was_erased(workspace):
    march, april = range(2, 10), range(20, 23)
    # Entry 9 is about the erased memory, and entry 2 is the pass that held it.
    assert [seq for seq in (*march, *april) if not workspace.replay(seq).same] == [2, 9]


def test_the_actions_and_the_sign_off_still_count(workspace):
    policy = workspace.saved_policy("demo")
    assert policy == whyforget.load_policy("policy.toml", {"cap": 3})
    plan = whyforget.cut(whyforget.rank(workspace.load("demo"), policy, as_of="2026-04-30", scope="ana"))
    assert dict(plan.memories.select("id", "status").rows()) == {
        "diet": "kept",
        "home": "superseded",
        "cold": "faded",
        "cat": "kept",
        "moved": "kept",
    }
    assert plan.memories.filter(id="cat").select("type", "access_count").row(0) == ("preference", 2)


def test_the_chain_goes_on_and_the_erased_stay_erased(workspace):
    imported = workspace.import_store(whyforget.load_store("march.jsonl"), "demo", actor="example-owner")
    assert (imported.snapshot, imported.memories) == (3, 6)
    assert "code" not in workspace.load("demo", 3).records["id"]
    assert workspace.verify(HEAD).ok


@pytest.mark.parametrize(
    ("name", "floor", "fingerprint"),
    [
        ("default", 0.4, "3d03e6f0c6b732df"),
        ("default", 0.0, "ca6c57a5ede2d63e"),
        ("ttl", 0.4, "22816227f244455c"),
        ("ttl", 0.0, "20bcc1d511562c1d"),
        ("informative", 0.4, "b8cb2e5997967b54"),
    ],
)
def test_a_policy_that_states_its_floor_has_its_released_fingerprint(name, floor, fingerprint):
    Path("stated.toml").write_text(f'name = "{name}"\n[tiers]\nlong_term = {floor}')
    assert whyforget.load_policy("stated.toml").fingerprint.startswith(fingerprint)
