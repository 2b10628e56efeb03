"""Policies made of terms, as a plug-in makes them."""

import polars as pl
import pytest

from builders import FADE, memory, store_of
from seams.policy import install_policy, uninstall_policy
from whyforget import InputError, Policy, Scorer, Study, Workspace, cut, explain, rank

USES = pl.col("access_count")


@pytest.fixture
def ranked(monkeypatch):
    def ranked(terms, *records):
        install_policy(monkeypatch, Scorer("mine", "Mine.", terms, {"use": "uses"}))
        return rank(store_of(*records), "mine")

    return ranked


def test_terms_add_up_and_an_unknown_one_is_absent(ranked):
    terms = {"base": pl.lit(0.25), "use": USES / 8, "importance": pl.col("importance")}
    plan = cut(ranked(terms, memory("a", access_count=1), memory("b", access_count=3, importance=0.125)), 1)
    why = explain(plan, "a")
    assert (why.status, why.strength, why.line.strength) == ("evicted", 0.375, 0.75)
    assert [term.signal for term in why.terms if term.origin == "absent"] == ["importance"]
    assert [term.label for term in why.terms[:2]] == ["base", "uses"]
    assert [(remedy.kind, remedy.value) for remedy in why.remedies] == [("cap", 2), ("use", 3), ("pin", None)]


def test_sums_above_one_keep_their_order(ranked):
    why = explain(
        cut(ranked({"use": USES}, memory("a", access_count=2), memory("b", access_count=3)), 1), "a"
    )
    assert (why.status, why.strength) == ("evicted", 1)
    assert "before the clamp" in why.tie_break


@pytest.mark.parametrize(
    ("terms", "problem"),
    [
        ({}, "no terms"),
        ({"use": 0.5}, "not an expression"),
        ({"use": USES / USES.max()}, "not an expression of one memory"),
        ({"use": pl.col("acess_count")}, "Perhaps you meant 'access_count'"),
        ({"decay": USES}, "reserved"),
        ({"use": 1 / USES}, "not finite"),
        ({"text": pl.col("content")}, "a term fails"),
    ],
)
def test_a_bad_term_names_its_policy(ranked, terms, problem):
    with pytest.raises(InputError, match=f"Policy 'mine'.*{problem}"):
        ranked(terms, memory("a"))


@pytest.mark.slow
def test_a_recorded_fading_is_explained_by_the_policy_that_decided_it(monkeypatch):
    workspace = Workspace()
    for name in ("default", "ttl"):
        workspace.import_store(store_of(memory("old", 900), memory("new")), f"by-{name}", actor="ana")
        workspace.apply(f"by-{name}", Policy(name=name, **FADE), actor="ana")

    def said(store):
        return Study.open(store, policy="default").why("old").sentence

    assert "under the floor" in said("by-default")
    assert "time to live" in said("by-ttl")
    uninstall_policy(monkeypatch, "ttl")
    assert "no longer installed" in said("by-ttl")


def test_rank_takes_a_name_or_a_file(tmp_path):
    (path := tmp_path / "policy.toml").write_text('name = "lru"')
    store = store_of(memory("a"))
    assert [rank(store, given).policy for given in ("lru", path, str(path))] == [Policy(name="lru")] * 3
    with pytest.raises(InputError, match="no such policy or file"):
        rank(store, "lur")
