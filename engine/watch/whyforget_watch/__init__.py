"""Log an agent's memory searches, and leave out the memories that whyforget has hidden."""

import os
from numbers import Real
from typing import TypeVar, cast

from whyforget_watch.log import SearchLog
from whyforget_watch.proxy import Watched

__all__ = ["watch"]

Store = TypeVar("Store")


def watch(
    store: Store,
    log: str | os.PathLike[str] | None = "searches.jsonl",
    questions: bool = True,
    *,
    scope: str | None = None,
    fallback: float | None = None,
) -> Store:
    """A stand-in for a LangGraph store, a mem0 Memory or a Chroma collection, sync or async.

    Each search appends a line to `log`, without its words if `questions` is false. `scope` is the metadata
    key that names the user in Chroma. With `fallback`, a search also gets hidden memories if its best visible
    hit scores under that, or in Chroma is farther away. The original is the result's `__wrapped__`.
    """
    if isinstance(fallback, bool) or not isinstance(fallback, Real | None):
        raise TypeError(f"fallback takes a score on the store's own scale, such as 0.4, not {fallback!r}.")
    original = store.__wrapped__ if isinstance(store, Watched) else store
    return cast(Store, _stand_in(original)(original, SearchLog(log, questions), scope, fallback))


def _stand_in(store: object) -> type[Watched]:
    # By name, so that a library which the agent does not use is never imported.
    kinds = {(kind.__module__.partition(".")[0], kind.__name__) for kind in type(store).__mro__}
    if ("langgraph", "BaseStore") in kinds:
        from whyforget_watch.for_langgraph import WatchedStore

        return WatchedStore
    from whyforget_watch import for_chroma, for_mem0

    for kind, stand_in in {
        ("mem0", "Memory"): for_mem0.WatchedMemory,
        ("mem0", "AsyncMemory"): for_mem0.WatchedAsyncMemory,
        ("chromadb", "Collection"): for_chroma.WatchedCollection,
        ("chromadb", "AsyncCollection"): for_chroma.WatchedAsyncCollection,
    }.items():
        if kind in kinds:
            return stand_in
    raise TypeError(
        f"watch takes a LangGraph store, a mem0 Memory or a Chroma collection, not {type(store).__name__}."
    )
