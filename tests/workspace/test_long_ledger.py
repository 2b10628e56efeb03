"""A long ledger is written and read a page at a time, and only what is asked for is read."""

import json
from datetime import timedelta

import polars as pl
import pytest

from back_ends import on_both
from builders import POLICY_NAMES, TODAY, memory, store_of
from seams.history import small_pages
from whyforget import Policy, Study, Workspace, explain

SIZE = 300


@pytest.fixture
def long(filled, monkeypatch):
    """Entries 1 and 2 are an import and a pass, then come 300 decisions, a pin and its undoing."""
    small_pages(monkeypatch, 64)

    def fill(ws):
        store = store_of(*(memory(f"m{n}", n / 10, scope=f"u{n % 3}") for n in range(SIZE)))
        ws.import_store(store, "s", actor="ann", taken_at=TODAY)
        ws.apply("s", Policy(cap=10), actor="ann", reason="Nightly")
        ws.undo("s", ws.record("s", "pin", "m7", actor="bob", reason="Asked"), actor="bob")

    return filled(fill)


@pytest.mark.slow
def test_each_decision_has_its_own_memory_s_terms_and_labels():
    texts = [
        "Remember that I am allergic to nuts",
        "Reportedly he moved",
        "Always run the tests first",
        "Tea",
    ]
    signals = [{}, {"access_count": 2}, {"importance": 0.8, "explicit": True}, {"derived_from": ["m0"]}, {}]
    used = {"last_used_at": (TODAY - timedelta(hours=5)).isoformat(), "access_count": 1}
    memories = [
        memory(f"m{n}", n % 3, content=texts[n % 4], **(signals[n % 5] | (used if n % 9 == 0 else {})))
        for n in range(12)
    ]
    ws, store = Workspace(), store_of(*memories)
    for name in POLICY_NAMES:
        ws.import_store(store, name, actor="ann")
        ws.apply(name, Policy(name=name, cap=7), actor="ann")
        recorded = dict(ws.log(name).drop_nulls("id").select("id", "terms").iter_rows())
        plan = Study.open(f"workspace:{name}").plan()
        assert len(recorded) == 12
        for id, terms in recorded.items():
            assert {each["signal"]: (each["value"], each["label"]) for each in json.loads(terms or "[]")} == {
                term.signal: (pytest.approx(term.value), "; ".join(filter(None, (term.label, term.evidence))))
                for term in explain(plan, id).terms
                if term.origin != "absent" or term.value
            }, name


@on_both
def test_a_pass_of_several_pages_verifies_and_replays_and_a_fault_in_a_later_page_is_found(long, sql):
    assert long.verify().ok
    assert long.replay(2).message.startswith("Replayed 300 decisions")
    sql("""UPDATE ledger SET facts = replace(facts, 'evicted', 'kept') WHERE seq = 250""")
    assert long.verify().first_bad == 250
    assert long.replay(2).message.startswith("Entry 250 does not replay")
    assert long.replay(249).same


@on_both
def test_each_filter_gives_what_filtering_the_whole_log_would(long):
    whole = long.log("s")
    assert whole["seq"].to_list() == list(range(1, SIZE + 5))
    for which, expected in [
        ({"scope": "u1"}, whole.filter(pl.col("scope").fill_null("u1") == "u1")),
        ({"id": "m7"}, whole.filter(id="m7")),
        ({"id": "m7", "scope": "u0"}, whole.clear()),
        ({"kinds": ["pin"]}, whole.filter(kind="pin", undone=True)),
        ({"with_reason": True}, whole.filter(pl.col("seq").is_in([2, 303]))),
    ]:
        assert long.log("s", **which).equals(expected)
        assert long.log("s", last=2, **which).equals(expected.tail(2))
        assert pl.concat(long.log_pages("s", **which)).equals(expected)
        assert long.log_size("s", **which) == expected.height


def test_the_json_is_whole_across_pages(long, cli):
    listed = cli("log", "s", "--json").json
    assert [each["seq"] for each in listed["events"]] == list(range(1, SIZE + 5))
    assert listed["head"] == listed["events"][-1]["hash"]
    assert cli("log", "s", "--json", "--last", "3").json["events"] == listed["events"][-3:]
    assert cli("log", "s", "--json", "--id", "nobody").json["events"] == []


@on_both
def test_a_writer_does_not_wait_for_a_slow_reader_of_pages(long):
    pages = long.log_pages("s")
    first = next(pages)
    long.record("s", "pin", "m8", actor="bob")
    assert pl.concat([first, *pages]).height == SIZE + 4


@pytest.mark.slow
def test_only_the_entries_that_are_shown_are_read(long, cli, rows_read):
    with rows_read("ledger") as read:
        assert "The last 15 of 304 entries" in cli("log", "s").out
    assert 15 <= read.rows < 60  # their numbers, then the entries
    for work in (
        lambda: cli("log", "s", "--id", "m7", "--json"),
        lambda: long.replay(100),
        lambda: long.log_size("s"),
        lambda: Study.open("workspace:s").flapping(),
    ):
        with rows_read("ledger") as read:
            work()
        assert 0 < read.rows < 40
