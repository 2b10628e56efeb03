import json
import os
import pickle
import sqlite3
import sys
from contextlib import closing

import pytest

import whyforget
from live_stores import NOTES, hide, planned
from live_vectors import add_mem0, make_mem0, open_mem0
from seams.live import as_if_on_a_server
from whyforget import InputError, ReadOptions, Study, load_store
from whyforget_watch import watch

MEMORIES = [
    ("ana", "Ana eats figs", {"category": "food"}),
    ("ana", "Ana lives in Porto"),
    ("bo", "Bo has a dog"),
    ("bo", "Bo plays chess"),
]


def read(where, **options):
    return load_store(where, options=ReadOptions(**options))


def files(folder):
    return {path: path.read_bytes() for path in folder.rglob("*") if path.is_file()}


@pytest.fixture
def folder(tmp_path):
    with open_mem0(tmp_path / "agent") as memory:
        ids = add_mem0(memory, MEMORIES)
        memory.update(ids[1], "Ana lives in Lisbon")
        memory.delete(ids[2])
    return tmp_path / "agent"


def test_a_folder_gives_every_user_with_deletions_and_rewordings(folder):
    before, steps = files(folder), []
    store = load_store(folder, progress=lambda done, doing: steps.append(doing))
    assert store.records.select("scope", "content", "topic").rows() == [
        ("ana", "Ana eats figs", "food"),
        ("ana", "Ana lives in Lisbon", None),
        ("bo", "Bo plays chess", None),
        ("", "Bo has a dog", None),
    ]
    assert store.records["rewordings"][1][0]["content"] == "Ana lives in Porto"
    assert store.records["deleted_at"].is_not_null().to_list() == [False, False, False, True]
    assert steps == ["Reading memory 3 of 3"]
    assert files(folder) == before


def test_every_way_of_naming_it_agrees_even_while_the_agent_has_it_open(folder):
    with open_mem0(folder) as memory:
        assert len({read(each).fingerprint for each in (folder, folder / "qdrant", memory)}) == 1


def test_it_reads_as_the_librarys_dump_with_its_history(folder, tmp_path):
    with open_mem0(folder) as memory:
        (tmp_path / "dump.json").write_text(json.dumps(memory.get_all(filters={"user_id": "*"})))
    dumped, live = load_store(tmp_path / "dump.json", folder / "history.db"), load_store(folder)
    assert live.records.drop("position").sort("id").equals(dumped.records.drop("position").sort("id"))


@pytest.mark.slow
def test_a_pass_runs_inside_an_agent_that_has_its_folder_locked(tmp_path):
    log = tmp_path / "searches.jsonl"
    with open_mem0(tmp_path / "store") as opened:
        oboe, bike, tea = add_mem0(opened, NOTES[:3])
        memory = watch(opened, log=log)
        memory.search("the oboe", filters={"user_id": "ana"})
        with pytest.raises(InputError, match=r"whyforget\.sync\(memory, name="):
            whyforget.sync(tmp_path / "store", name="bot", policy="lru", cap=2, yes=True)
        embedded = opened.embedding_model.calls
        done = whyforget.sync(memory, name="bot", policy="lru", cap=2, log=log, yes=True)
        assert (done.hidden, opened.embedding_model.calls) == ([{"scope": "ana", "id": bike}], embedded)
        found = memory.search("a red bike", filters={"user_id": "ana"}, threshold=0)["results"]
    assert {hit["id"] for hit in found} == {oboe, tea}
    assert json.loads(log.read_text().splitlines()[-1])["hidden_ids"] == [bike]
    assert Study.open("workspace:bot").ask("it forgot my red bike").why.enforced


def test_the_condition_for_a_server_spares_a_text_rewritten_at_the_last_instant(tmp_path, monkeypatch):
    with open_mem0(tmp_path) as memory:
        ids, client, marked = add_mem0(memory, NOTES[:3]), memory.vector_store.client, []
        as_if_on_a_server(client)
        study, set_payload = planned(memory), client.set_payload

        def after_the_agent(*arguments, **options):
            monkeypatch.setattr(client, "set_payload", set_payload)
            memory.update(ids[0], "Ana eats fish")
            set_payload(*arguments, **options)
            marked.extend("whyforget" in point.payload for point in client.retrieve("mem0", ids[:2]))

        monkeypatch.setattr(client, "set_payload", after_the_agent)
        assert (hide(study), marked) == ({ids[1]}, [False, True])


def test_collections_are_picked_and_mem0s_own_are_ignored(folder):
    with open_mem0(folder) as memory:
        assert memory.entity_store.collection_name == "mem0_entities"
        memory.vector_store.client.create_collection("mem0migrations", {})
    assert len(read(folder)) == 4
    make_mem0(folder, [("cy", "Cy rows")], collection="work")
    with pytest.raises(InputError, match=r"2 collections.*Use one of: mem0, work"):
        read(folder)
    store = read(folder, collection="work")
    assert store.records.filter(scope="cy")["content"].to_list() == ["Cy rows"]
    assert "Ana eats figs" not in store.records["content"]
    assert "only-in-history" in [notice.kind for notice in store.notices]


def test_an_empty_collection_and_an_unknown_one_are_refused(tmp_path):
    from qdrant_client.models import PointStruct

    with open_mem0(tmp_path) as memory:
        with pytest.raises(InputError, match="has no memories"):
            read(tmp_path)
        memory.vector_store.client.upsert("mem0", [PointStruct(id=1, vector={}, payload={"text": "A page"})])
        with pytest.raises(InputError, match="is not mem0's"):
            read(tmp_path)


def test_code_in_a_row_is_not_run(folder, tmp_path):
    class MakesAFolder:
        def __reduce__(self):
            return os.mkdir, (str(tmp_path / "ran"),)

    with closing(sqlite3.connect(folder / "qdrant/collection/mem0/storage.sqlite")) as database, database:
        database.execute("insert into points values ('x', ?)", [pickle.dumps(MakesAFolder())])
    store = read(folder)
    assert (len(store), [notice.kind for notice in store.notices]) == (4, ["skipped-row"])
    with pytest.raises(InputError, match="that the agent can open the folder"):  # Qdrant refuses it too
        hide(folder)
    assert not (tmp_path / "ran").exists()


def test_only_marking_needs_the_library(folder, monkeypatch):
    monkeypatch.setitem(sys.modules, "qdrant_client", None)
    study = planned(folder)
    with pytest.raises(InputError, match=r'pip install "\.\[mem0\]"'):
        hide(study)


def test_a_folder_of_notes_stays_one_whatever_lies_below_it(folder):
    (folder / "history.db").unlink()
    assert len(read(folder)) == 3
    (folder / "MEMORY.md").write_text("- Ana likes tea")
    assert read(folder).records["content"].to_list() == ["Ana likes tea"]
