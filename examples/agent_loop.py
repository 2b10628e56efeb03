"""Two weeks of a LangGraph agent whose memory has a cap: one that goes well, and one that is noticed not to.

    python examples/agent_loop.py [FOLDER]

It needs no network and no model.
The store, the search log and the workspace are left in FOLDER, if you name a new one.
"""

import re
import sys
import tempfile
import zlib
from collections.abc import Iterator, Sequence
from contextlib import closing, contextmanager
from importlib import import_module
from importlib.util import find_spec
from pathlib import Path
from typing import TypedDict

from langgraph.graph import START, StateGraph
from langgraph.store.base import BaseStore
from langgraph.store.sqlite import SqliteStore

import whyforget
from whyforget_watch import watch

# The vector index is an extension, which not every Python's own sqlite3 can load.
sqlite3 = import_module("pysqlite3" if find_spec("pysqlite3") else "sqlite3")

CAP, DIMENSIONS, ANA = 4, 4096, ("memories", "ana")
WEEK = {
    "Monday": ["I take the tram to work", "My bicycle is locked at the station", "Which tram goes to work?"],
    "Tuesday": ["My cat is called Miso", "What is my cat called?"],
    "Wednesday": ["I play chess on Fridays", "When do I play chess?", "Is the tram on time?"],
    "Thursday": ["I drink oolong tea", "Which tea do I drink?", "Has my cat been fed?"],
    "Friday": ["Who can play chess tonight?", "Shall I buy more oolong tea?"],
    "Saturday": ["Does the tram run today?", "Is my cat indoors?"],
    "Sunday": ["Where is my bicycle locked?"],
}
# Ana now needs more memories than the cap has room for, whichever ones a pass keeps.
QUESTIONS = ["Where is my bicycle locked?", "Which tram goes to work?", "What is my cat called?"]
QUESTIONS += ["When do I play chess?", "Which tea do I drink?", "Where does my sister live?"]
NEXT_WEEK = {
    "Next Monday": ["My sister lives in Porto", *QUESTIONS],
    **{f"Next {day}": QUESTIONS for day in ("Tuesday", "Wednesday", "Thursday", "Friday")},
}
COMPLAINT = "It forgot that my bicycle is locked at the station"


class Turn(TypedDict, total=False):
    said: str
    reply: str


def respond(state: Turn, *, store: BaseStore) -> Turn:
    """Where a real agent would call its model. It knows nothing of whyforget."""
    said = state["said"]
    if said.endswith("?"):
        hits = [hit for hit in store.search(ANA, query=said, limit=1) if (hit.score or 0) > 0.2]
        return {"reply": f"You told me: {hits[0].value['text']}." if hits else "I don't know."}
    store.put(ANA, f"{zlib.crc32(said.encode()):08x}", {"text": said})
    return {"reply": "Noted."}


def embed(texts: Sequence[str]) -> list[list[float]]:
    """Hashed words stand in for an embedding model."""
    vectors = [[0.001] * DIMENSIONS for _ in texts]
    for vector, text in zip(vectors, texts, strict=True):
        for word in set(re.findall(r"\w{3,}", text.lower())) - {"the", "text"}:
            vector[zlib.crc32(word.encode()) % DIMENSIONS] += 1
    return vectors


@contextmanager
def opened(file: Path) -> Iterator[BaseStore]:
    with closing(sqlite3.connect(file, check_same_thread=False, isolation_level=None)) as connection:
        store = SqliteStore(connection, index={"dims": DIMENSIONS, "embed": embed})
        store.setup()
        yield store


def main(folder: Path) -> None:
    file, log, workspace = folder / "memories.db", folder / "searches.jsonl", folder / "workspace.db"
    graph = StateGraph(Turn).add_node(respond).add_edge(START, "respond")

    def live(day: str, sayings: list[str], cap: int = CAP) -> whyforget.Status:
        print(day)
        with opened(file) as store:
            agent = graph.compile(store=watch(store, log=log))  # the one change to the agent
            for said in sayings:
                print(f"  Ana: {said}\n  Agent: {agent.invoke({'said': said})['reply']}")
        # In production, two cron lines. Here the nights pass in moments, so use decides and age does not.
        night = whyforget.sync(file, name="assistant", cap=cap, log=log, workspace=workspace, yes=True)
        print(f"  Sync: {night.sentence}")
        return whyforget.status("assistant", workspace=workspace)

    for day, sayings in WEEK.items():
        status = live(day, sayings)
    print(f"  Status: {status.sentence}")

    answer = whyforget.Study.open("workspace:assistant", workspace=workspace).ask(COMPLAINT)
    print(f"\nComplaint: {COMPLAINT}\n{answer.sentence}")
    if answer.why:
        print(answer.why.cause_label)

    print()
    for day, sayings in NEXT_WEEK.items():
        status = live(day, sayings)
        print(f"  Status: {status.sentence}")
        if status.problems:
            live("The alarm is heard, and the cap is raised", [], cap=2 * CAP)
            print(f"  Status: {live('The day after', QUESTIONS, cap=2 * CAP).sentence}")
            break


if __name__ == "__main__":
    with tempfile.TemporaryDirectory() as scratch:
        chosen = Path(sys.argv[1] if len(sys.argv) > 1 else scratch)
        chosen.mkdir(parents=True, exist_ok=True)
        main(chosen)
