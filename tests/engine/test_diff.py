from dataclasses import replace

import polars as pl
import pytest
from hypothesis import given
from hypothesis import strategies as st

from builders import memory, store_in, store_of
from mem0_files import APR, FEB, MAR, dump, history, remembered
from whyforget.history.diff import diff
from whyforget.history.exports import exports_from
from whyforget.workspace.entries import flapping


def read(data):
    return store_in(data, "export")


def test_a_memory_that_vanished_is_gone_with_its_text_and_no_invented_cause():
    old = store_of(memory("a", 9), memory("b", 9), memory("c", 9))
    new = store_of(memory("a", 9), memory("c", 9))
    found = diff(*exports_from([new, old]))
    assert found.gone.select("id", "content", "cause", "recorded_by").rows() == [
        ("b", "Fact b", "unknown", None)
    ]
    assert found.added.is_empty()
    assert found.changed.is_empty()


@pytest.mark.slow
@given(st.permutations("abcde"), st.sets(st.sampled_from("abcdefg"), min_size=1))
def test_the_order_of_a_file_changes_nothing(old, new):
    found = diff(store_of(*map(memory, old)), store_of(*map(memory, sorted(new))))
    assert set(found.gone["id"]) == set(old) - new
    assert set(found.added["id"]) == new - set(old)
    assert found.changed.is_empty()


@pytest.mark.parametrize("field", [{"topic": "t"}, {"position": 7}, {"access_count": 0}, {"pinned": True}])
def test_any_field_that_differs_is_a_change(field):
    found = diff(store_of(memory("a")), store_of(memory("a", **field)))
    assert found.changed.select("reworded", "fields").rows() == [(False, list(field))]


def test_metadata_counts_by_value_and_not_by_the_order_of_its_keys():
    old = store_of(memory("a", metadata={"x": 1, "y": 2}), memory("b", metadata={"x": 1}))
    new = store_of(memory("a", metadata={"y": 2, "x": 1}), memory("b", metadata={"x": 2}))
    assert diff(old, new).changed["id"].to_list() == ["b"]


def test_with_derived_ids_a_rewording_is_one_gone_and_one_added():
    found = diff(store_of({"content": "Likes tea"}), store_of({"content": "Loves tea"}))
    assert (found.gone.height, found.added.height, found.changed.height) == (1, 1, 0)


def test_the_most_important_come_first():
    lost = memory("a"), memory("b", explicit=True), memory("c", content="Allergic to nuts")
    found = diff(
        store_of(*lost, memory("d", pinned=True), memory("z", content="Likes tea")),
        store_of(memory("z", content="Likes tea")),
    )
    assert found.gone["id"].to_list() == ["d", "c", "b", "a"]


def test_files_that_share_no_id_are_one_export():
    def file(scope, *ages):
        return store_of(*(memory(f"m{age}", age, scope=scope) for age in ages))

    exports = exports_from([file("ana", 9, 2), file("bo", 8), file("ana", 9), file("bo", 8, 1)])
    assert [export.store.scopes for export in exports] == [{"ana": 1, "bo": 1}, {"ana": 2, "bo": 2}]
    assert [(export.taken_at.day, export.estimated) for export in exports] == [(22, True), (29, True)]


def test_a_history_explains_what_it_records_and_nothing_else():
    old, new = exports_from([read(history()), read(dump("april")), read(dump("february"))])
    found = diff(old, new)
    columns = "id", "cause", "recorded_by", "deleted_at", "last_seen", "missing_by"
    assert found.gone.select(columns).rows() == [
        ("nuts", "recorded", "source", MAR, FEB, APR),
        ("locker", "unknown", None, None, FEB, APR),
    ]
    assert found.changed.select("was", "content", "cause").rows() == [
        ("Lives in Leeds", "Lives in York", "recorded")
    ]
    assert old.store.records.select("content", "deleted_at").equals(
        old.present.select("content", "deleted_at")
    )
    assert "locker" not in new.store.records["id"]
    assert new.store.records.filter(id="nuts").select("scope", "deleted_at").rows() == [("ana", MAR)]


def test_a_later_export_that_may_be_cut_short_is_warned_of():
    old, new = (read(dump([remembered(str(n), f"Fact {n}") for n in range(size)])) for size in (23, 20))
    warnings = [notice.message for notice in diff(old, new).notices if notice.kind == "cut-short"]
    assert [warning.split(",")[0] for warning in warnings] == ["The later export may be cut short"]


def test_flapping_takes_two_crossings_that_still_stand():
    passes = {
        "flaps": ["kept", "evicted", "kept"],
        "sinks": ["kept", "evicted", "faded"],
        "undone": ["faded", "kept", "faded"],
    }
    rows = [("", id, kind, (id, n) == ("undone", 2)) for id in passes for n, kind in enumerate(passes[id])]
    log = pl.DataFrame(rows, ["scope", "id", "kind", "undone"], orient="row").with_row_index("seq")
    assert flapping(log).select("id", "crossings").rows() == [("flaps", 2)]


def test_a_memory_that_only_the_history_knows_was_not_in_the_export():
    def with_history(*records):
        return replace(store_of(*records), format="mem0-oss+mem0-history")

    old = with_history(memory("later"), memory("a", scope="ana"))
    found = diff(old, with_history(memory("a", scope="ana"), memory("later", scope="ana")))
    assert (found.added["id"].to_list(), found.gone.height, found.changed.height) == (["later"], 0, 0)


def test_exports_of_one_day_are_not_called_a_span():
    assert diff(*exports_from([store_of(memory("a"), memory("b")), store_of(memory("a"))])).detail.startswith(
        "Both exports are of 30 Jun 2026"
    )
