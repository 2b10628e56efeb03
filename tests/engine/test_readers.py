"""Readers' traits, readers that other packages add, and how a store shows itself."""

import sys
from datetime import UTC, datetime

import pytest

from seams.read import forget_added_readers
from whyforget import File, InputError, Reader, ReadOptions, Study, load_store, store_from_records


@pytest.fixture
def add(tmp_path, monkeypatch):
    """Puts a package on the path whose one entry point is the expression given. Gives a JSON Lines file."""

    def install(expression):
        (tmp_path / "mine.py").write_text(f"import datetime\nfrom whyforget import *\nIT = {expression}\n")
        (about := tmp_path / "mine-1.dist-info").mkdir()
        (about / "METADATA").write_text("Name: my-package\nVersion: 1\n")
        (about / "entry_points.txt").write_text("[whyforget.readers]\nmine = mine:IT\n")
        monkeypatch.syspath_prepend(tmp_path)
        forget_added_readers()
        (store := tmp_path / "store.jsonl").write_text('{"content": "one"}\n{"content": "two"}\n')
        return store

    yield install
    sys.modules.pop("mine", None)
    forget_added_readers()


def test_an_added_reader_is_tried_first(add):
    record = "{'content': 'mine', 'created_at': datetime.datetime(2026, 3, 1), 'mood': 'calm'}"
    store = load_store(add(f"Reader('mine', lambda _: True, lambda _: [{record}])"))
    assert store.records.select("content", "created_at", "metadata").rows() == [
        ("mine", datetime(2026, 3, 1, tzinfo=UTC), '{"mood":"calm"}')
    ]


@pytest.mark.slow
@pytest.mark.parametrize("cites_outside", [True, False])
def test_an_added_reader_says_whether_its_sources_are_memories(add, cites_outside):
    records = [{"content": "Ana rows", "derived_from": ["turn-1"]}]
    store = add(f"Reader('mine', bool, lambda _: {records}, cites_outside={cites_outside})")
    kinds = [finding.kind for finding in Study.open(store).health().findings]
    assert ("missing-sources" in kinds) != cites_outside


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


@pytest.mark.slow
def test_a_saved_store_opens_once_its_reader_is_uninstalled(add, cli, tmp_path):
    store = add("Reader('mine', bool, lambda _: [{'content': 'Ana rows'}])")
    assert cli("import", store, "--name", "bot").code == 0
    (tmp_path / "mine-1.dist-info" / "entry_points.txt").unlink()
    forget_added_readers()
    assert load_store(store).format == "jsonl"
    assert [row["content"] for row in cli("plan", "bot", "--json").json["memories"]] == ["Ana rows"]


def test_reprs_are_short_and_a_notebook_shows_text_as_text():
    store = store_from_records([{"content": "<script>alert(1)</script>"}])
    assert repr(store) == "<Store: records, 1 memory, format jsonl>"
    assert "<td>&lt;script&gt;alert(1)&lt;/script&gt;</td>" in store._repr_html_()
    assert repr(ReadOptions(date_order="dmy")) == "ReadOptions(date_order='dmy')"
    assert repr(File("a.txt", b"x" * 2000)) == "<File 'a.txt': 2,000 bytes>"
    assert repr(Reader("mine", bool, list)) == "<Reader 'mine'>"
