import sqlite3
import subprocess
import sys
import time
from contextlib import closing

import pytest

from live_stores import DATED, hide, unhide
from live_vectors import (
    add_chroma,
    chroma_server,
    dump_chroma,
    embed,
    make_chroma,
    make_mem0,
    open_chroma,
)
from whyforget import InputError, ReadOptions, Study, load_store

MEMORIES = [
    ("ana", "Ana is vegan", {"timestamp": 1767225600, "pinned": True, "tags": ["a", "b"], "weight": 1.0}),
    ("bo", "Bo has a dog", {"timestamp": 1767312000, "id": "theirs", "position": "left", "team": "red"}),
    (None, "The office is in Porto"),
]
TWO = [("ana", "Ana rows"), ("ana", "Ana sings")]


def read(where, **options):
    return load_store(where, options=ReadOptions(**options))


def hidden_in(where):
    with open_chroma(where) as collection:
        return collection.get(where={"whyforget": "hidden"})["ids"]


@pytest.fixture(scope="module")
def server(tmp_path_factory):
    with chroma_server(tmp_path_factory.mktemp("served")) as address:
        yield address


@pytest.fixture(params=["folder", "server"])
def where(request, tmp_path):
    where = tmp_path / "chroma" if request.param == "folder" else request.getfixturevalue("server")
    make_chroma(where, MEMORIES)
    yield where
    if request.param == "server":
        import chromadb

        with chromadb.HttpClient(where, settings=chromadb.Settings(anonymized_telemetry=False)) as client:
            for each in client.list_collections():
                client.delete_collection(each.name)


@pytest.mark.slow
def test_fields_come_from_metadata_and_the_open_collection_agrees(where):
    store = read(where)
    assert store.records.select("id", "scope", "content", "pinned").rows() == [
        ("m0", "ana", "Ana is vegan", True),
        ("m1", "bo", "Bo has a dog", None),
        ("m2", "", "The office is in Porto", None),
    ]
    assert Study.open(where).exports()[0].estimated == ("://" not in str(where))
    assert store.records["created_at"].dt.day().to_list() == [1, 2, None]
    assert read(where, map={"scope": "team"}).records["scope"].to_list() == ["", "red", ""]
    with open_chroma(where) as collection:
        assert read(collection).fingerprint == store.fingerprint


@pytest.mark.slow
def test_a_mark_joins_any_metadata_or_none_and_leaves_nothing_behind(where):
    with open_chroma(where) as collection:
        add_chroma(collection, [(user, "A newer note", {"timestamp": 1767400000}) for user in ("bo", "")])
        before = dump_chroma(collection)
    assert hide(where) == {"m1", "m2"}
    with open_chroma(where) as collection:
        marked = {
            id: ((before[id][0] or {}) | {"whyforget": "hidden"}, *before[id][1:]) for id in ("m1", "m2")
        }
        assert dump_chroma(collection) == before | marked
    unhide(where)
    with open_chroma(where) as collection:
        assert dump_chroma(collection) == before


def test_a_mark_that_met_a_rewrite_is_taken_off_again(tmp_path, monkeypatch):
    make_chroma(tmp_path, DATED[:3])
    with open_chroma(tmp_path) as collection:
        update = type(collection).update

        def after_the_agent(self, *arguments, **options):
            update(collection, ["m0"], documents=["Ana eats fish"], embeddings=[embed("Ana eats fish")])
            update(self, *arguments, **options)

        monkeypatch.setattr(type(collection), "update", after_the_agent)
        assert hide(tmp_path) == {"m1"}
    assert hidden_in(tmp_path) == ["m1"]


@pytest.mark.slow
def test_several_collections_are_listed_and_one_is_picked(where):
    with open_chroma(where, "others") as others:
        with pytest.raises(InputError, match="Use one of: memories, others"):
            read(where)
        with pytest.raises(InputError, match="has no memories"):
            read(where, collection="others")
        add_chroma(others, [("cy", "Cy rows")])
    assert read(where, collection="others").records["content"].to_list() == ["Cy rows"]


def test_reading_a_folder_changes_nothing_and_needs_no_library(tmp_path, monkeypatch):
    make_chroma(tmp_path, [("ana", "Ana is vegan")])
    before = {path: path.read_bytes() for path in tmp_path.rglob("*") if path.is_file()}
    monkeypatch.setitem(sys.modules, "chromadb", None)
    store = read(tmp_path)
    assert store.records["created_at"][0] is not None
    assert [notice.kind for notice in store.notices] == ["stored-at"]
    assert {path: path.read_bytes() for path in tmp_path.rglob("*") if path.is_file()} == before


def test_a_server_without_the_library_gets_the_install_line(server, monkeypatch):
    monkeypatch.setitem(sys.modules, "chromadb", None)
    with pytest.raises(InputError, match=r'pip install "\.\[chroma\]"'):
        read(server)


@pytest.mark.slow
def test_the_agent_loses_no_vector_while_another_process_marks_its_folder(tmp_path):
    # Past 1,000 writes a client saves its vector index, and would save it without the agent's additions.
    marking = "import sys, whyforget; whyforget.sync(sys.argv[1], name='bot', cap=1, yes=True, force=True)"
    with open_chroma(tmp_path) as collection:
        size = len(add_chroma(collection, [("ana", f"Fact {n}") for n in range(1100)]))
        with subprocess.Popen([sys.executable, "-c", marking, tmp_path]) as other:
            while other.poll() is None:
                size += len(add_chroma(collection, [(f"user {size}", "Bo has a dog")]))
                time.sleep(0.1)
        assert other.returncode == 0
        assert len(collection.get(where={"whyforget": "hidden"})["ids"]) == 1099
    with open_chroma(tmp_path) as collection:
        assert len(dump_chroma(collection)) == size


@pytest.mark.slow
def test_marking_keeps_the_time_at_which_chroma_stored_it(tmp_path):
    make_chroma(tmp_path, TWO)
    with closing(sqlite3.connect(tmp_path / "chroma.sqlite3")) as database, database:
        database.execute("update embeddings set created_at = '2026-01-02 03:04:05'")
    assert len(hide(tmp_path)) == 1
    assert {at.isoformat() for at in read(tmp_path).records["created_at"]} == {"2026-01-02T03:04:05+00:00"}


@pytest.mark.slow
def test_a_mapped_position_leads_no_mark_to_another_record(tmp_path):
    make_chroma(tmp_path, [("ana", "Ana rows", {"order": 1}), ("ana", "Ana sings", {"order": 0})])
    assert list(hide(tmp_path, map={"position": "order"})) == hidden_in(tmp_path) != []
    assert "unused-map" in [each.kind for each in read(tmp_path, map={"position": "order"}).notices]


def test_an_unknown_schema_is_refused(tmp_path):
    make_chroma(tmp_path, TWO)
    with closing(sqlite3.connect(tmp_path / "chroma.sqlite3", isolation_level=None)) as database:
        database.execute("update migrations set version = 99 where dir = 'metadb' and version = 6")
        with pytest.raises(InputError, match="is not known, so nothing was written"):
            hide(tmp_path)
        assert not database.execute("select 1 from embedding_metadata where key = 'whyforget'").fetchall()
        database.execute("drop table embedding_metadata")
    with pytest.raises(InputError, match="a version that is not known"):
        read(tmp_path)


def test_a_chroma_that_mem0_uses_is_read_as_mem0(tmp_path):
    make_mem0(tmp_path, TWO, provider="chroma")
    assert read(tmp_path).format == "mem0-oss+mem0-history"


@pytest.mark.parametrize("form", ["http://me:s3cret@{}", "http://s3cret@{}/", "http://{}?api_key=s3cret"])
def test_a_key_in_the_address_is_sent_and_never_shown(server, form, monkeypatch):
    import chromadb

    connect, sent = chromadb.HttpClient, []
    monkeypatch.setattr(
        chromadb,
        "HttpClient",
        lambda *given, **named: sent.append(named["headers"]) or connect(*given, **named),
    )
    with pytest.raises(InputError) as refused:
        read(form.format(server.removeprefix("http://")))
    assert (refused.value.place, sent[0]["X-Chroma-Token"]) == (server, "s3cret")
    assert "s3cret" not in str(refused.value)


def test_an_address_that_is_no_vector_server_or_cannot_be_parsed_is_refused(server):
    with pytest.raises(InputError, match="neither a Qdrant nor a Chroma server"):
        read(f"{server}/export.json")
    with pytest.raises(InputError, match="cannot be understood") as refused:
        read(server.replace("://", "://s3cret/more@"))
    assert "s3cret" not in str(refused.value)
