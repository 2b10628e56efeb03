import json
import os
import pickle
import sqlite3
import sys
from contextlib import closing

import pytest

from live_vectors import add_mem0, dump_mem0, make_mem0, open_mem0, rewrite_mem0
from whyforget import InputError, ReadOptions
from whyforget.model.errors import EmptyStoreError
from whyforget.sources.live.finding import live_at, live_of
from whyforget.sources.live.points import Point
from whyforget.sources.live.qdrant import QdrantMarker
from whyforget.sources.naming import find_source

MEMORIES = [
    ("ana", "Ana is vegan", {"category": "food"}),
    ("ana", "Ana lives in Porto"),
    ("bo", "Bo has a dog"),
    ("bo", "Bo plays chess"),
]


def named(path, **options):
    return live_at(str(path), ReadOptions(**options))


def marked(source, handles, hidden=True):
    return [place for batch in source.mark(handles, hidden) for place in batch]


def files(folder):
    return {path: path.read_bytes() for path in folder.rglob("*") if path.is_file()}


@pytest.fixture
def folder(tmp_path):
    with open_mem0(tmp_path / "agent") as memory:
        ids = add_mem0(memory, MEMORIES)
        rewrite_mem0(memory, ids[1], "Ana lives in Lisbon")
        memory.delete(ids[2])
    return tmp_path / "agent"


def test_a_folder_gives_every_user_with_deletions_and_rewordings(folder):
    before, steps = files(folder), []
    store = named(folder).read(lambda done, doing: steps.append(doing))
    assert store.records.select("scope", "content", "topic").rows() == [
        ("ana", "Ana is vegan", "food"),
        ("ana", "Ana lives in Lisbon", None),
        ("bo", "Bo plays chess", None),
        ("", "Bo has a dog", None),
    ]
    assert store.records["rewordings"][1][0]["content"] == "Ana lives in Porto"
    assert store.records["deleted_at"].is_not_null().to_list() == [False, False, False, True]
    assert [handle is None for handle in store.marks.handles] == [False, False, False, True]
    assert steps == ["Reading memory 3 of 3"]
    assert files(folder) == before


def test_every_way_of_naming_it_agrees_even_while_the_agent_has_it_open(folder):
    with open_mem0(folder) as memory:
        sources = [named(folder), named(folder / "qdrant"), live_of(memory, ReadOptions())]
        assert len({source.place for source in sources}) == 1
        assert len({source.read().fingerprint for source in sources}) == 1


def test_it_reads_as_the_librarys_dump_with_its_history(folder, tmp_path):
    with open_mem0(folder) as memory:
        (tmp_path / "dump.json").write_text(json.dumps(memory.get_all(filters={"user_id": "*"})))
    dumped = find_source([tmp_path / "dump.json", folder / "history.db"], ReadOptions(), None).read()
    live = named(folder).read()
    assert live.records.drop("position").sort("id").equals(dumped.records.drop("position").sort("id"))


def test_marking_changes_only_the_mark_and_unmarking_leaves_nothing(folder):
    with open_mem0(folder) as memory:
        before = dump_mem0(memory)
    source = named(folder)
    store = source.read()
    assert marked(source, store.marks.handles[1:]) == [0, 1]
    again = source.read()
    assert again.marks.hidden.to_list() == [False, True, True, False]
    assert again.records.equals(store.records)
    assert again.fingerprint != store.fingerprint
    with open_mem0(folder) as memory:
        hidden = store.records["id"][1:3]
        expected = {id: (before[id][0] | {"whyforget": "hidden"}, before[id][1]) for id in hidden}
        assert dump_mem0(memory) == before | expected
    assert marked(source, again.marks.handles[1:3], False) == [0, 1]
    with open_mem0(folder) as memory:
        assert dump_mem0(memory) == before


def test_inside_the_agent_what_changed_since_the_reading_is_left_alone(folder):
    with open_mem0(folder) as memory:
        source = live_of(memory, ReadOptions())
        store = source.read()
        rewrite_mem0(memory, store.records["id"][0], "Ana eats fish")
        memory.delete(store.records["id"][1])
        calls = memory.embedding_model.calls
        assert marked(source, store.marks.handles) == [2]
        assert memory.embedding_model.calls == calls
        assert source.read().marks.hidden.to_list() == [False, True, False, False]


def test_the_condition_for_a_server_spares_a_text_rewritten_at_the_last_instant(folder):
    with open_mem0(folder) as memory:
        points = live_of(memory, ReadOptions()).read().marks.handles[:2]
        rewrite_mem0(memory, points[0].id, "Ana eats fish")
        marker = QdrantMarker(memory.vector_store.client, "mem0", conditional=True)
        marker.write([*points, Point.of(7, {"hash": "gone"})], True)
        assert [point.is_hidden for point in marker.fetch([point.id for point in points])] == [False, True]


def test_marking_a_locked_folder_points_to_the_agents_process(folder):
    with open_mem0(folder), pytest.raises(InputError, match=r"whyforget\.sync\(memory, name="):
        marked(named(folder), named(folder).read().marks.handles)


def test_collections_are_picked_and_mem0s_own_are_ignored(folder):
    with open_mem0(folder) as memory:
        assert memory.entity_store.collection_name == "mem0_entities"
        memory.vector_store.client.create_collection("mem0migrations", {})
    assert len(named(folder).read()) == 4
    make_mem0(folder, [("cy", "Cy rows")], collection="work")
    with pytest.raises(InputError, match=r"2 collections.*Use one of: mem0, work"):
        named(folder).read()
    store = named(folder, collection="work").read()
    assert store.records.filter(scope="cy")["content"].to_list() == ["Cy rows"]
    assert "Ana is vegan" not in store.records["content"]
    assert "only-in-history" in [notice.kind for notice in store.notices]


def test_an_empty_collection_and_an_unknown_one_are_refused(tmp_path):
    from qdrant_client.models import PointStruct

    with open_mem0(tmp_path) as memory:
        with pytest.raises(EmptyStoreError):
            named(tmp_path).read()
        memory.vector_store.client.upsert("mem0", [PointStruct(id=1, vector={}, payload={"text": "A page"})])
        with pytest.raises(InputError, match="is not mem0's"):
            named(tmp_path).read()


def test_code_in_a_row_is_not_run(folder, tmp_path):
    class MakesAFolder:
        def __reduce__(self):
            return os.mkdir, (str(tmp_path / "ran"),)

    with closing(sqlite3.connect(folder / "qdrant/collection/mem0/storage.sqlite")) as database, database:
        database.execute("insert into points values ('x', ?)", [pickle.dumps(MakesAFolder())])
    store = named(folder).read()
    assert (len(store), [notice.kind for notice in store.notices]) == (4, ["skipped-row"])
    with pytest.raises(InputError, match="that the agent can open the folder"):  # Qdrant refuses it too
        marked(named(folder), store.marks.handles)
    assert not (tmp_path / "ran").exists()


def test_only_marking_needs_the_library(folder, monkeypatch):
    monkeypatch.setitem(sys.modules, "qdrant_client", None)
    handles = named(folder).read().marks.handles
    with pytest.raises(InputError, match=r'pip install "\.\[mem0\]"'):
        marked(named(folder), handles)


def test_a_folder_of_notes_stays_one_whatever_lies_below_it(folder):
    (folder / "history.db").unlink()
    assert len(named(folder).read()) == 3
    (folder / "MEMORY.md").write_text("- Ana likes tea")
    assert named(folder) is None
