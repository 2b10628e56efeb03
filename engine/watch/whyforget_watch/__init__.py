"""Log an agent's memory searches, and leave out the memories that whyforget has hidden."""

import os
import re
import sys
from numbers import Real
from typing import Any, TypeVar, cast

from whyforget_watch.log import SearchLog
from whyforget_watch.proxy import Settings, Watched

__all__ = ["watch"]

Store = TypeVar("Store")
# The oldest that were tried. mem0 1 takes other arguments, and Chroma 1.0.0 cannot remove a mark.
OLDEST = {"mem0": ("mem0ai", (2, 0, 0)), "chromadb": ("chromadb", (1, 0, 15))}


def watch(
    store: Store,
    log: str | os.PathLike[str] | None = "searches.jsonl",
    questions: bool = True,
    *,
    scope: str | None = None,
    fallback: float | None = None,
) -> Store:
    """A stand-in for a LangGraph store, a mem0 Memory, a Chroma collection or LangChain's Chroma.

    Its searches leave hidden memories out, and its listings show everything. In its `visible`, listings leave
    them out too. The original is its `__wrapped__`.

    Each search appends a line to `log`, without its words if `questions` is false. `scope` is the metadata
    key that names the user in Chroma. With `fallback`, a search also gets hidden memories if its best visible
    hit scores under that, or in Chroma is farther away.
    """
    if isinstance(fallback, bool) or not isinstance(fallback, Real | None):
        raise TypeError(f"fallback takes a score on the store's own scale, such as 0.4, not {fallback!r}.")
    original = store.__wrapped__ if isinstance(store, Watched) else store
    return cast(Store, _stand_in(original)(original, Settings(SearchLog(log, questions), scope, fallback)))


def _stand_in(store: Any) -> type[Watched]:
    # By name, so that a library which the agent does not use is never imported.
    kinds = {(kind.__module__.partition(".")[0], kind.__name__) for kind in type(store).__mro__}
    if ("langgraph", "BaseStore") in kinds:
        from whyforget_watch.for_langgraph import WatchedBatchingStore, WatchedStore

        return WatchedBatchingStore if ("langgraph", "AsyncBatchedBaseStore") in kinds else WatchedStore
    from whyforget_watch import for_chroma, for_mem0

    if ("langchain_chroma", "Chroma") in kinds:
        _check_version("chromadb")
        return for_chroma.watched_langchain(store.__class__)
    for (library, name), stand_in in {
        ("mem0", "Memory"): for_mem0.WatchedMemory,
        ("mem0", "AsyncMemory"): for_mem0.WatchedAsyncMemory,
        ("chromadb", "Collection"): for_chroma.WatchedCollection,
        ("chromadb", "AsyncCollection"): for_chroma.WatchedAsyncCollection,
    }.items():
        if (library, name) in kinds:
            if library == "mem0":
                _check_version("mem0")
            if library != "mem0" or for_mem0.is_chroma(store.vector_store):
                _check_version("chromadb")
            return stand_in
    raise TypeError(
        "watch takes a LangGraph store, a mem0 Memory, a Chroma collection or langchain_chroma's Chroma,"
        f" not {type(store).__name__}."
    )


def _check_version(library: str) -> None:
    package, oldest = OLDEST[library]
    version = sys.modules[library].__version__
    if tuple(map(int, re.findall(r"\d+", version)[:3])) < oldest:
        needed = ".".join(map(str, oldest))
        raise RuntimeError(
            f"watch works with {package} {needed} or later, and this is {version}."
            f" Upgrade with: pip install '{package}>={needed}'"
        )
