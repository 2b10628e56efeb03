import runpy
from pathlib import Path

import polars as pl
import pytest

from whyforget import load_store
from whyforget_samples import SAMPLES


def test_the_fleet_is_what_its_generator_writes():
    generator = runpy.run_path(str(Path(__file__).parents[2] / "sample_stores" / "make_support_fleet.py"))
    sample = SAMPLES["support-fleet"]
    written = {
        path.name: path.read_text(encoding="utf-8") for path in (sample.store, sample.exam, sample.log)
    }
    is_current = generator["generate"]() == written  # too long for pytest to diff
    assert is_current
    assert "synthetic" in sample.summary.lower()


def test_the_fleet_has_skewed_and_dormant_scopes():
    store = load_store("support-fleet")
    assert len(store.scopes) == 50
    assert 4900 < len(store) < 5200
    assert max(store.scopes.values()) > 10 * min(store.scopes.values())
    assert any((store.latest - latest).days > 180 for latest in store.latest_per_scope.values())
    assert store.records.filter(pl.col("last_used_at") < pl.col("created_at")).is_empty()


@pytest.mark.slow
def test_the_fleet_fails_at_20_but_has_caps_to_defend(cli):
    sweep = cli("sweep", "support-fleet", "--json").json
    largest = max(load_store("support-fleet").scopes.values())
    assert 20 < sweep["minimum_cap"] < largest / 3
    assert 20 < sweep["certified_cap"] < largest / 3
    assert cli("check", "support-fleet").code == 1


@pytest.mark.slow
def test_the_fleets_log_gives_a_backtest_and_no_uses(cli):
    store = load_store("support-fleet")
    assert store.events.is_empty()
    assert not store.uses_logged
    found = cli("backtest", "support-fleet", "--json").json
    assert found["searches"] == store.searches.height > 2000
    assert found["served"] < 0.9
    assert 20 < found["cap_for_target"] < max(store.scopes.values())


@pytest.mark.slow
def test_a_rules_questions_are_named_after_their_memories(cli):
    allergies = load_store("support-fleet").records.filter(topic="allergy")["id"]
    named = {question["id"] for question in cli("sweep", "support-fleet", "--json").json["questions"]}
    assert {name for name in named if name.startswith("allergies:")} == {
        f"allergies:{id}" for id in allergies
    }


def test_the_coding_agent_can_pass_its_exam(cli):
    assert len(load_store("coding-agent")) == 49 + 3  # bullets and topic files
    assert cli("sweep", "coding-agent", "--json").json["minimum_cap"] is not None
