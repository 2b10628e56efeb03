"""A mistyped year, in a store or its log, does not date a pass, and every pass replays."""

from dataclasses import replace
from datetime import UTC, datetime, timedelta

import pytest

from builders import TODAY, jsonl, memory, store_of
from seams.history import before_dates_were_doubted
from whyforget import Policy, load_store

SLIP = "2162-03-01"


@pytest.fixture(params=["store", "log"])
def slipped(request, tmp_path):
    store, log = tmp_path / "store.jsonl", tmp_path / "uses.csv"
    slip = {"created_at": SLIP} if request.param == "store" else {}
    store.write_text(jsonl([memory("a"), memory("b", 10), memory("c", 20, **slip)]))
    log.write_text(f"memory_id,used_at\nb,{TODAY.date() - timedelta(days=1) if slip else SLIP}\n")
    return load_store(store, usage=log)


def test_it_is_named_and_does_not_date_the_store(slipped):
    assert slipped.latest == TODAY
    assert [notice.kind for notice in slipped.notices] == ["future-date"]


@pytest.mark.slow
def test_a_pass_replays(ws, slipped):
    ws.import_store(slipped, "slip", actor="ann")
    made = ws.apply("slip", Policy(cap=2), actor="ann")
    assert (made.as_of, made.changes) == (TODAY, {"evicted": 1, "kept": 2})
    assert ws.replay(made.seq).same


@pytest.mark.slow
def test_a_pass_that_believed_the_date_still_replays(ws, slipped, monkeypatch):
    ws.import_store(slipped, "slip", actor="ann")
    with monkeypatch.context() as release:
        before_dates_were_doubted(release)
        made = ws.apply("slip", Policy(cap=2), actor="ann")
    assert made.as_of == datetime(2162, 3, 1, tzinfo=UTC)
    assert ws.replay(made.seq).same


def test_a_fresh_log_dates_a_store_that_was_read_long_ago(tmp_path):
    (log := tmp_path / "uses.csv").write_text(f"memory_id,used_at\na,{TODAY.date()}\n")
    old = replace(store_of(memory("a", 90)), read_at=TODAY - timedelta(days=60))
    assert load_store(old, usage=log).latest == TODAY
