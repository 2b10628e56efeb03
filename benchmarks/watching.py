"""What `watch` adds to a search, on each library that is installed."""

import os
import statistics
import tempfile
import time
import uuid
from collections.abc import Callable
from importlib import import_module
from importlib.util import find_spec
from pathlib import Path
from types import SimpleNamespace
from typing import Any

import numpy as np
import polars as pl

from whyforget.model.errors import InputError

MEMORIES, DIMENSIONS, TOP = 500, 256, 10
_VECTORS: list[list[float]] = np.random.default_rng(0).random((2 * MEMORIES, DIMENSIONS)).tolist()

Fields = list[dict[str, str]]
Searchable = tuple[Any, Callable[[Any, int], object]]


def _langgraph(fields: Fields, folder: Path) -> Searchable:
    index = {"dims": DIMENSIONS, "fields": ["data"], "embed": lambda texts: [_VECTORS[int(n)] for n in texts]}
    store = import_module("langgraph.store.memory").InMemoryStore(index=index)
    for value in fields:
        store.put(("ana",), value["data"], value)
    return store, lambda store, n: store.search(("ana",), query=str(n), limit=TOP)


def _mem0(fields: Fields, folder: Path) -> Searchable:
    os.environ.update(MEM0_TELEMETRY="False", MEM0_DIR=str(folder))
    unused = {"provider": "openai", "config": {"api_key": "unused"}}
    qdrant = {"provider": "qdrant", "config": {"path": str(folder), "embedding_model_dims": DIMENSIONS}}
    memory = import_module("mem0").Memory.from_config(
        {"vector_store": qdrant, "embedder": unused, "llm": unused, "history_db_path": ":memory:"}
    )
    memory.embedding_model = SimpleNamespace(embed=lambda text, _: _VECTORS[int(text)])
    ids = [str(uuid.UUID(int=n)) for n in range(MEMORIES)]
    memory.vector_store.insert(vectors=_VECTORS[:MEMORIES], payloads=fields, ids=ids)
    return memory, lambda memory, n: memory.search(str(n), filters={"user_id": "ana"}, top_k=TOP)


def _chroma(fields: Fields, folder: Path) -> Searchable:
    chromadb = import_module("chromadb")
    client = chromadb.PersistentClient(folder, chromadb.Settings(anonymized_telemetry=False))
    collection = client.create_collection("memories", embedding_function=None)
    collection.add([value["data"] for value in fields], _VECTORS[:MEMORIES], fields)
    return collection, lambda found, n: found.query(_VECTORS[n], n_results=TOP, where={"user_id": "ana"})


_STORES = {
    "LangGraph, in memory": ("langgraph", _langgraph),
    "mem0, local Qdrant": ("mem0", _mem0),
    "Chroma, local": ("chromadb", _chroma),
}


def time_watch(searches: int) -> pl.DataFrame:
    """Median times of the same searches, bare and watched in turn. Embedding is only a look-up."""
    stores = {name: build for name, (library, build) in _STORES.items() if find_spec(library)}
    if not (stores and find_spec("whyforget_watch")):
        mend = "Install whyforget-watch, and langgraph, mem0ai or chromadb"
        raise InputError("benchmark watch", "there is nothing to time", mend)
    from whyforget_watch import watch

    rows = []
    with tempfile.TemporaryDirectory(ignore_cleanup_errors=True) as scratch:
        for name, build in stores.items():
            for hidden, mark in {"none": {}, "half": {"whyforget": "hidden"}}.items():
                fields = [
                    {"data": str(n), "user_id": "ana"} | (mark if n % 2 else {}) for n in range(MEMORIES)
                ]
                folder = Path(tempfile.mkdtemp(dir=scratch))
                store, search = build(fields, folder)
                pair = store, watch(store, folder / "searches.jsonl")
                took: tuple[list[float], list[float]] = [], []
                for n in range(searches):
                    for side in (n % 2, 1 - n % 2):
                        start = time.perf_counter()
                        search(pair[side], MEMORIES + n % MEMORIES)
                        took[side].append(time.perf_counter() - start)
                bare, watched = (1000 * statistics.median(times) for times in took)
                rows.append((name, hidden, bare, watched, watched / bare))
    return pl.DataFrame(rows, ["store", "hidden", "bare_ms", "watched_ms", "ratio"], orient="row")
