"""One pass and its undoing on every back end, checked against the raw records."""

import json
from contextlib import ExitStack

import pytest

import live_vectors as vectors
import whyforget
from live_sql import LangGraphPostgres, LangGraphSqlite, Mem0Postgres, postgres_database
from whyforget import InputError, Study
from whyforget_watch import watch

pytestmark = pytest.mark.slow

NOTES = [("ana", text) for text in ("Ana plays the oboe", "Ana has a red bike", "Ana likes tea")]
KEYED = [(user, f"m{n}", text) for n, (user, text) in enumerate(NOTES)]


def dumped(opening, dump, where):
    with opening(where) as store:
        return dump(store)


@pytest.fixture(
    params=["langgraph-sqlite", "langgraph-postgres", "pgvector", "qdrant", "chroma", "chroma-server"]
)
def store(request, tmp_path):
    """Its name, and a function that gives every raw record."""
    folder, kind = tmp_path / "store", request.param
    with ExitStack() as held:
        if kind == "qdrant":
            vectors.make_mem0(folder, NOTES)
            yield str(folder), lambda: dumped(vectors.open_mem0, vectors.dump_mem0, folder)
        elif kind.startswith("chroma"):
            where = held.enter_context(vectors.chroma_server(folder)) if "server" in kind else str(folder)
            vectors.make_chroma(where, NOTES)
            yield where, lambda: dumped(vectors.open_chroma, vectors.dump_chroma, where)
        else:
            if kind == "langgraph-sqlite":
                made = LangGraphSqlite(folder, KEYED)
            else:
                url = held.enter_context(postgres_database())
                made = (
                    Mem0Postgres(url, tmp_path, KEYED)
                    if kind == "pgvector"
                    else LangGraphPostgres(url, KEYED)
                )
            yield made.name, made.dump


def test_a_pass_is_steady_and_leaves_no_trace_once_restored(store, cli):
    name, dump = store
    before, plan = dump(), cli("plan", name, "--cap", 2, "--json").json["memories"]
    evicted = [{"scope": "ana", "id": each["id"]} for each in plan if each["status"] == "evicted"]
    sync = ("sync", name, "--name", "bot", "--cap", 2, "--json")
    assert (cli(*sync).json["hidden"], len(evicted), dump()) == (evicted, 1, before)

    assert cli(*sync, "--yes").json["hidden"] == evicted
    marked = dump()
    assert marked != before
    assert cli("plan", name, "--cap", 2, "--json").json["memories"] == plan
    assert cli("why", "bot", evicted[0]["id"], "--json").json["enforced"]
    assert (cli(*sync, "--yes").json["hidden"], dump()) == ([], marked)
    assert len(whyforget.Workspace().snapshots("bot")) == 1

    assert cli("restore", name, "--name", "bot", "--yes", "--json").json["restored"] == evicted
    assert (dump(), cli("verify").code) == (before, 0)


def test_a_pass_runs_inside_an_agent_that_has_its_folder_locked(tmp_path):
    log = tmp_path / "searches.jsonl"
    with vectors.open_mem0(tmp_path / "store") as opened:
        oboe, bike, tea = vectors.add_mem0(opened, NOTES)
        memory = watch(opened, log=log)
        memory.search("the oboe", filters={"user_id": "ana"})
        with pytest.raises(InputError, match=r"whyforget\.sync"):
            whyforget.sync(tmp_path / "store", name="bot", policy="lru", cap=2, yes=True)
        embedded = opened.embedding_model.calls
        done = whyforget.sync(memory, name="bot", policy="lru", cap=2, log=log, yes=True)
        assert (done.hidden, opened.embedding_model.calls) == ([{"scope": "ana", "id": bike}], embedded)
        found = memory.search("a red bike", filters={"user_id": "ana"}, threshold=0)["results"]
    assert {hit["id"] for hit in found} == {oboe, tea}
    assert json.loads(log.read_text().splitlines()[-1])["hidden_ids"] == [bike]
    assert Study.open("workspace:bot").ask("it forgot my red bike").why.enforced
