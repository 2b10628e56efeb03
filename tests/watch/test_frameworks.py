"""Libraries that keep their data in a LangGraph store lose none of it to a hidden memory."""

import asyncio

import pytest
from langchain_core.language_models import FakeListChatModel
from langgraph.store.memory import InMemoryStore
from langgraph.store.sqlite import SqliteStore

import whyforget
from watching import ANA, INDEX, MARK, logged
from whyforget_watch import watch


class Silent(FakeListChatModel):
    """Finds nothing to remember."""

    def bind_tools(self, tools, **options):
        return self


def hide(store, key):
    store.put(ANA, key, store.get(ANA, key).value | MARK)


@pytest.mark.filterwarnings("ignore::DeprecationWarning")
@pytest.mark.parametrize("index", [INDEX, None], ids=["indexed", "plain"])
@pytest.mark.parametrize("is_async", [False, True], ids=["sync", "async"])
def test_langmem_does_not_overwrite_a_hidden_profile(log, index, is_async):
    from langmem import create_memory_store_manager

    store = InMemoryStore(index=index)
    profile = {"kind": "Memory", "content": {"content": "Ana is deaf and needs captions"}}
    store.put(ANA, "default", profile | MARK)
    manager = create_memory_store_manager(
        Silent(responses=["Nothing"]), default="Nothing is known yet", namespace=ANA, store=watch(store, log)
    )
    said = {"messages": [{"role": "user", "content": "Hello"}]}
    asyncio.run(manager.ainvoke(said)) if is_async else manager.invoke(said)
    assert store.get(ANA, "default").value["content"] == profile["content"]
    assert logged(log)[0] == ("memories.ana", ["default"], [])


def test_deepagents_lists_searches_and_deletes_a_hidden_file(log):
    from deepagents.backends import StoreBackend

    store = InMemoryStore()
    files = StoreBackend(store=watch(store, log), namespace=lambda _: ANA)
    for path in ("/notes/a.md", "/notes/b.md"):
        files.write(path, "The key is under the mat")
    hide(store, "/notes/a.md")
    assert [entry["path"] for entry in files.ls("/notes").entries] == ["/notes/a.md", "/notes/b.md"]
    assert len(files.glob("**/*.md").matches) == len(files.grep("mat", "/").matches) == 2
    files.delete("/notes")
    assert store.search(ANA) == []


def test_a_user_deleted_by_listing_does_not_come_back_with_the_next_pass(tmp_path, log):
    file = tmp_path / "store.db"

    def night():
        return whyforget.sync(file, name="bot", policy="lfu", cap=3, log=log, yes=True)

    with SqliteStore.from_conn_string(str(file)) as store:
        store.setup()
        watched = watch(store, log)
        for user in ("ana", "bo", "cy"):
            for key in "abcd":
                watched.put(("memories", user), key, {"text": f"Note {key}"})
            for key in "acd":
                watched.get(("memories", user), key)
        assert [each["id"] for each in night().hidden] == ["b"] * 3
        for item in watched.search(ANA):
            watched.delete(item.namespace, item.key)
        assert (night().restored, store.search(ANA)) == ([], [])
