"""Readers' traits, readers that other packages add, and how a store shows itself."""

import sys
from datetime import UTC, datetime

import pytest

from whyforget import File, InputError, Reader, ReadOptions, load_store, store_from_records
from whyforget.read import registry
from whyforget.read.reader import Traits


@pytest.fixture
def add(tmp_path, monkeypatch):
    """Puts a package on the path whose one entry point is the expression given. Gives a JSON Lines file."""

    def install(expression):
        (tmp_path / "mine.py").write_text(f"import datetime\nfrom whyforget import *\nIT = {expression}\n")
        (about := tmp_path / "mine-1.dist-info").mkdir()
        (about / "METADATA").write_text("Name: my-package\nVersion: 1\n")
        (about / "entry_points.txt").write_text("[whyforget.readers]\nmine = mine:IT\n")
        monkeypatch.syspath_prepend(tmp_path)
        registry._added.cache_clear()
        (store := tmp_path / "store.jsonl").write_text('{"content": "one"}\n{"content": "two"}\n')
        return store

    yield install
    sys.modules.pop("mine", None)
    registry._added.cache_clear()


def test_an_added_reader_is_tried_first_and_declares_traits(add):
    record = "{'content': 'mine', 'created_at': datetime.datetime(2026, 3, 1), 'mood': 'calm'}"
    store = load_store(add(f"Reader('mine', lambda _: True, lambda _: [{record}], cites_outside=True)"))
    assert store.records.select("content", "created_at", "metadata").rows() == [
        ("mine", datetime(2026, 3, 1, tzinfo=UTC), '{"mood":"calm"}')
    ]
    assert registry.traits_of(store.format).cites_outside


def test_a_file_that_is_not_the_json_it_asks_for_is_not_its_file(add):
    assert load_store(add("Reader('mine', lambda file: 'key' in file.json(), list)")).format == "jsonl"


@pytest.mark.parametrize(
    ("expression", "said"),
    [
        ("1 / 0", r"plug-in 'mine' \(mine:IT\): it cannot be loaded \(ZeroDiv.*uninstall my-package"),
        ("7", "plug-in 'mine'.*not a whyforget.Reader"),
        ("Reader('csv', bool, list)", "plug-in 'mine'.*'csv' is taken"),
        ("Reader('a+b', bool, list)", r"plug-in 'mine'.*no \+ in it"),
        ("Reader('mine', lambda file: {}['key'], list)", r"store.jsonl: the plug-in reader 'mine'.*KeyError"),
        ("Reader('mine', bool, lambda file: (1 / 0 for _ in 'a'))", "reader 'mine' failed.*ZeroDivision"),
        ("Reader('mine', bool, lambda file: None)", "reader 'mine' failed"),
        ("Reader('mine', bool, lambda file: [{'content': 'a'}, 'b'])", "store.jsonl, mine record 2"),
    ],
)
def test_a_broken_plug_in_is_named_and_can_be_worked_around(add, expression, said):
    store = add(expression)
    with pytest.raises(InputError, match=said):
        load_store(store)
    assert len(load_store(store, options=ReadOptions(format="jsonl"))) == 2


def test_a_mixed_store_has_the_traits_of_each_part_and_an_unknown_format_none():
    mixed = "mem0-oss+mem0-history+mem0-uninstalled"
    assert [(each.is_history, each.ids_span_scopes) for each in registry.traits_in(mixed)] == [
        (False, True),
        (True, True),
        (False, False),
    ]
    assert registry.traits_of(mixed) == Traits()


def test_reprs_are_short_and_a_notebook_shows_text_as_text():
    store = store_from_records([{"content": "<script>alert(1)</script>"}])
    assert repr(store) == "<Store: records, 1 memory, format jsonl>"
    assert "<td>&lt;script&gt;alert(1)&lt;/script&gt;</td>" in store._repr_html_()
    assert repr(ReadOptions(date_order="dmy")) == "ReadOptions(date_order='dmy')"
    assert repr(File("a.txt", b"x" * 2000)) == "<File 'a.txt': 2,000 bytes>"
    assert repr(Reader("mine", bool, list)) == "<Reader 'mine'>"
