import sqlite3
import subprocess
import sys
from contextlib import closing
from subprocess import PIPE

import pytest

from live_vectors import (
    add_chroma,
    chroma_server,
    dump_chroma,
    embed,
    make_chroma,
    make_mem0,
    open_chroma,
    open_mem0,
    rewrite_chroma,
)
from whyforget import InputError, ReadOptions, Study
from whyforget.model.errors import EmptyStoreError
from whyforget.sources.live.chroma import ChromaMarker
from whyforget.sources.live.finding import live_at, live_of
from whyforget.sources.live.points import Address

MEMORIES = [
    ("ana", "Ana is vegan", {"timestamp": 1767225600, "pinned": True, "tags": ["a", "b"], "weight": 1.0}),
    ("bo", "Bo has a dog", {"timestamp": 1767312000, "id": "theirs", "position": "left", "team": "red"}),
    (None, "The office is in Porto"),
]


def named(path, **options):
    return live_at(str(path), ReadOptions(**options))


def marked(source, handles, hidden=True):
    return [place for batch in source.mark(handles, hidden) for place in batch]


@pytest.fixture(scope="module")
def server(tmp_path_factory):
    with chroma_server(tmp_path_factory.mktemp("served")) as address:
        yield address


@pytest.fixture(params=["folder", "server"])
def where(request, tmp_path):
    where = tmp_path / "chroma" if request.param == "folder" else request.getfixturevalue("server")
    make_chroma(where, MEMORIES)
    yield where
    with open_chroma(where) as collection:
        for each in collection._client.list_collections():
            collection._client.delete_collection(each.name)


def test_fields_come_from_metadata_and_the_open_collection_agrees(where):
    store = named(where).read()
    assert store.records.select("id", "scope", "content", "pinned").rows() == [
        ("m0", "ana", "Ana is vegan", True),
        ("m1", "bo", "Bo has a dog", None),
        ("m2", "", "The office is in Porto", None),
    ]
    assert store.export_date.by == ("read" if "://" in str(where) else "estimated")
    assert store.records["created_at"].dt.day().to_list() == [1, 2, None]
    assert named(where, map={"scope": "team"}).read().records["scope"].to_list() == ["", "red", ""]
    with open_chroma(where) as collection:
        source = live_of(collection, ReadOptions())
        assert source.place == named(where).place
        assert source.read().fingerprint == store.fingerprint
        assert len(Study.open(collection).store) == 3


def test_marking_changes_only_the_mark_and_unmarking_leaves_nothing(where):
    with open_chroma(where) as collection:
        before = dump_chroma(collection)
    source = named(where)
    store = source.read()
    assert marked(source, store.marks.handles) == [0, 1, 2]
    again = source.read()
    assert again.marks.hidden.all()
    assert again.records.equals(store.records)
    with open_chroma(where) as collection:
        expected = {
            id: ((keys or {}) | {"whyforget": "hidden"}, *rest) for id, (keys, *rest) in before.items()
        }
        assert dump_chroma(collection) == expected
    assert marked(source, again.marks.handles, False) == [0, 1, 2]
    with open_chroma(where) as collection:
        assert dump_chroma(collection) == before


def test_what_changed_since_the_reading_is_left_alone(where):
    source = named(where)
    handles = source.read().marks.handles
    with open_chroma(where) as collection:
        rewrite_chroma(collection, "m0", "Ana eats fish")
        collection.delete(["m1"])
        assert marked(source, handles) == [2]
        assert collection.get(where={"whyforget": "hidden"})["ids"] == ["m2"]
        assert collection.query(query_embeddings=[embed("Ana eats fish")])["ids"] == [["m0", "m2"]]


def test_a_mark_that_met_a_rewrite_is_taken_off_again(tmp_path, monkeypatch):
    write = ChromaMarker.write

    def after_the_agent(marker, points, hidden):
        rewrite_chroma(marker.collection, "m0", "Ana eats fish")
        write(marker, points, hidden)

    make_chroma(tmp_path, MEMORIES)
    monkeypatch.setattr(ChromaMarker, "write", after_the_agent)
    with open_chroma(tmp_path):
        assert marked(named(tmp_path), named(tmp_path).read().marks.handles) == [1, 2]
    assert named(tmp_path).read().marks.hidden.to_list() == [False, True, True]


def test_the_owners_own_value_under_the_key_is_never_overwritten(tmp_path):
    make_chroma(tmp_path, [("ana", "Ana is vegan", {"whyforget": "mine"})])
    assert marked(named(tmp_path), named(tmp_path).read().marks.handles) == []


def test_several_collections_are_listed_and_one_is_picked(where):
    with open_chroma(where, "others") as others:
        with pytest.raises(InputError, match="Use one of: memories, others"):
            named(where).read()
        with pytest.raises(EmptyStoreError):
            named(where, collection="others").read()
        add_chroma(others, [("cy", "Cy rows")])
    assert named(where, collection="others").read().records["content"].to_list() == ["Cy rows"]


def test_every_page_is_read_and_every_batch_marked(where, monkeypatch):
    monkeypatch.setattr("whyforget.sources.live.chroma._PAGE", 2)
    monkeypatch.setattr("whyforget.sources.live.chroma._PAGE", 2)
    monkeypatch.setattr("whyforget.sources.live.vectors._BATCH", 2)
    assert list(named(where).mark(named(where).read().marks.handles, True)) == [[0, 1], [2]]


def test_reading_a_folder_changes_nothing_and_needs_no_library(tmp_path, monkeypatch):
    make_chroma(tmp_path, [("ana", "Ana is vegan")])
    before = {path: path.read_bytes() for path in tmp_path.rglob("*") if path.is_file()}
    monkeypatch.setitem(sys.modules, "chromadb", None)
    store = named(tmp_path).read()
    assert store.records["created_at"][0] is not None
    assert [notice.kind for notice in store.notices] == ["stored-at"]
    assert {path: path.read_bytes() for path in tmp_path.rglob("*") if path.is_file()} == before


def test_a_server_without_the_library_gets_the_install_line(server, monkeypatch):
    monkeypatch.setitem(sys.modules, "chromadb", None)
    with pytest.raises(InputError, match=r'pip install "\.\[chroma\]"'):
        named(server).read()


@pytest.mark.slow
def test_the_agent_loses_no_vector_while_another_process_marks_its_folder(tmp_path):
    # Past 1,000 writes a client saves its vector index, and would save it without the agent's additions.
    marking = f"""
from whyforget.model.reading import ReadOptions
from whyforget.sources.live.finding import live_at
source = live_at({str(tmp_path)!r}, ReadOptions())
for batch in source.mark(source.read().marks.handles, True):
    input("marked\\n")
"""
    with open_chroma(tmp_path) as collection:
        add_chroma(collection, [("ana", f"Fact {n}") for n in range(1250)])
        with subprocess.Popen([sys.executable, "-c", marking], stdin=PIPE, stdout=PIPE, text=True) as other:
            for _ in other.stdout:
                add_chroma(collection, [("bo", "Bo has a dog")])
                print(file=other.stdin, flush=True)
        assert other.returncode == 0
        assert len(collection.get(where={"whyforget": {"$ne": "hidden"}})["ids"]) == 5
    with open_chroma(tmp_path) as collection:
        assert len(dump_chroma(collection)) == 1255


def test_marking_keeps_the_time_at_which_chroma_stored_it(tmp_path):
    make_chroma(tmp_path, [("ana", "Ana is vegan")])
    with closing(sqlite3.connect(tmp_path / "chroma.sqlite3")) as database, database:
        database.execute("update embeddings set created_at = '2026-01-02 03:04:05'")
    assert marked(named(tmp_path), named(tmp_path).read().marks.handles) == [0]
    assert named(tmp_path).read().records["created_at"][0].isoformat() == "2026-01-02T03:04:05+00:00"


def test_an_unknown_schema_is_refused(tmp_path):
    make_chroma(tmp_path, MEMORIES)
    with closing(sqlite3.connect(tmp_path / "chroma.sqlite3", isolation_level=None)) as database:
        database.execute("update migrations set version = 99 where dir = 'metadb' and version = 6")
        with pytest.raises(InputError, match="is not known, so nothing was written"):
            marked(named(tmp_path), named(tmp_path).read().marks.handles)
        assert not named(tmp_path).read().marks.hidden.any()
        database.execute("drop table embedding_metadata")
    with pytest.raises(InputError, match="a version that is not known"):
        named(tmp_path).read()


def test_a_chroma_that_mem0_uses_is_read_as_mem0(tmp_path):
    make_mem0(tmp_path, [("ana", "Ana is vegan"), ("bo", "Bo has a dog")], provider="chroma")
    store = named(tmp_path).read()
    assert store.format == "mem0-oss+mem0-history"
    assert store.records.select("scope", "content").rows() == [
        ("ana", "Ana is vegan"),
        ("bo", "Bo has a dog"),
    ]
    assert marked(named(tmp_path), store.marks.handles[:1]) == [0]
    with open_mem0(tmp_path, provider="chroma") as memory:
        assert live_of(memory, ReadOptions()).read().marks.hidden.to_list() == [True, False]


@pytest.mark.parametrize("form", ["http://me:s3cret@{}", "http://s3cret@{}/", "http://{}?api_key=s3cret"])
def test_a_key_in_the_address_is_never_shown(server, form):
    source = named(form.format(server.removeprefix("http://")))
    assert source.database.address.key == "s3cret"
    assert source.names() == (server,)
    with pytest.raises(EmptyStoreError) as refused:
        source.read()
    assert "s3cret" not in f"{source!r} {refused.value}"


def test_an_address_that_is_no_vector_server_or_cannot_be_parsed_is_refused(server):
    with pytest.raises(InputError, match="neither a Qdrant nor a Chroma server"):
        named(f"{server}/export.json").read()
    with pytest.raises(InputError) as refused:
        Address.parse("http://s3cret/more@127.0.0.1:1")
    assert "s3cret" not in str(refused.value)
