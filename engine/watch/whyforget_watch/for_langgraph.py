"""A LangGraph store. Every method of one goes through `batch` or `abatch`."""

import asyncio
from collections.abc import Iterable
from copy import copy
from functools import partialmethod
from typing import Any

from langgraph.store.base import BaseStore, GetOp, Item, Op, PutOp, Result, SearchItem, SearchOp
from langgraph.store.base.batch import AsyncBatchedBaseStore

from whyforget_watch.hits import Hit, choose, is_marked, unmarked, widened
from whyforget_watch.proxy import Altered, Proxy, Settings, Steps, Watched, awaiting, blocking, run

LANGMEM_PROFILE = "default"


class WatchedStore(Watched, BaseStore):
    @property
    def supports_ttl(self) -> Any:  # type: ignore[override]
        return self.__wrapped__.supports_ttl

    @property
    def ttl_config(self) -> Any:  # type: ignore[override]
        return self.__wrapped__.ttl_config

    def batch(self, ops: Iterable[Op]) -> list[Result]:
        return run(self._batch(list(ops), "batch"))

    async def abatch(self, ops: Iterable[Op]) -> list[Result]:
        return await awaiting(self._batch)(list(ops), "abatch")

    def _batch(self, ops: list[Op], method: str) -> Steps[list[Result]]:
        """The searches go first, since in a batch reads come before writes."""
        hiding = {
            place: op
            for place, op in enumerate(ops)
            if isinstance(op, SearchOp) and (op.query or self._watching.hides_in_listings)
        }
        store = self.__wrapped__
        if hiding and getattr(store, "embeddings", None):
            store = Altered(store, embeddings=_EmbeddingOnce(store.embeddings, _vectors={}))
        results = yield from _together(
            {place: self._search(op) for place, op in hiding.items()}, getattr(store, method)
        )
        others = {
            place: op._replace(value=unmarked(op.value)) if isinstance(op, PutOp) else op
            for place, op in enumerate(ops)
            if place not in hiding
        }
        can_expire = self.supports_ttl or self.ttl_config  # AsyncSqliteStore sets only the second
        # A search would renew its hidden hits too, so what the agent gets is renewed by fetching it.
        renewals = [
            GetOp(item.namespace, item.key)
            for place, op in hiding.items()
            if op.refresh_ttl and can_expire
            for item in results[place]
        ]
        if others or renewals:
            answers = yield getattr(self.__wrapped__, method)([*others.values(), *renewals])
            results.update(zip(others, answers, strict=False))
        self._watching.log.fetch(
            (".".join(op.namespace), op.key)
            for place, op in others.items()
            if isinstance(op, GetOp) and results[place] is not None
        )
        return [_without_mark(results[place]) for place in range(len(ops))]

    def _search(self, op: SearchOp) -> Steps[list[SearchItem]]:
        """Yields each operation that it needs, and is sent its result."""

        def fetch(size: int) -> SearchOp:
            return op._replace(limit=size, offset=0, refresh_ttl=False)

        wanted = op.offset + op.limit
        first = _hits((yield fetch(wanted)))
        # An item with several vectors can make a page short before the store has run out.
        hits = yield from widened(fetch, _hits, first, wanted, short_is_all=not op.query)
        page = choose(hits, op.limit, op.offset, fallback=self._watching.fallback if op.query else None)
        if op.query:
            if not page and not op.offset:
                # When a search finds nothing, LangMem writes a blank profile over the one that is there.
                page = [hit for hit in hits if hit.id == LANGMEM_PROFILE][: op.limit]
            searched = ".".join(op.namespace_prefix) or None
            self._watching.log.search(searched, op.query, first[op.offset :], page)
        return [hit.item for hit in page]


class WatchedBatchingStore(WatchedStore, AsyncBatchedBaseStore):
    """Gathers concurrent calls into one batch, as the original does, in a queue of its own."""

    def __init__(self, original: Any, settings: Settings) -> None:
        super().__init__(original, settings)
        self._aqueue, self._task = asyncio.Queue(), None

    def __setattr__(self, name: str, value: Any) -> None:
        if name in AsyncBatchedBaseStore.__slots__:
            object.__setattr__(self, name, value)
        else:
            super().__setattr__(name, value)


class _EmbeddingOnce(Proxy):
    """Remembers vectors for the length of one batch, whose searches may take several queries."""

    _vectors: dict[str, Any]

    def _one(self, method: str, text: str) -> Steps[Any]:
        if text not in self._vectors:
            self._vectors[text] = yield getattr(self.__wrapped__, method)(text)
        return self._vectors[text]

    def _several(self, method: str, texts: list[str]) -> Steps[Any]:
        if new := [text for text in dict.fromkeys(texts) if text not in self._vectors]:
            self._vectors.update(zip(new, (yield getattr(self.__wrapped__, method)(new)), strict=True))
        return [self._vectors[text] for text in texts]

    embed_query = partialmethod(blocking(_one), "embed_query")
    aembed_query = partialmethod(awaiting(_one), "aembed_query")
    embed_documents = partialmethod(blocking(_several), "embed_documents")
    aembed_documents = partialmethod(awaiting(_several), "aembed_documents")


def _together(searches: dict[int, Steps[Any]], batch: Any) -> Steps[dict[int, Any]]:
    """Each round is one batch, of the next operation of every search that is not finished."""
    results: dict[int, Any] = {}
    ops = {place: next(search) for place, search in searches.items()}
    while ops:
        answers = yield batch(list(ops.values()))
        for place, answer in zip(list(ops), answers, strict=True):
            try:
                ops[place] = searches[place].send(answer)
            except StopIteration as finished:
                results[place] = finished.value
                del ops[place]
    return results


def _hits(items: list[SearchItem]) -> list[Hit]:
    return [
        Hit(item.key, ".".join(item.namespace), is_marked(item.value), item.score, item) for item in items
    ]


def _without_mark(result: Any) -> Any:
    if isinstance(result, list):
        return [_without_mark(item) for item in result]
    if isinstance(result, Item) and is_marked(result.value):
        result = copy(result)  # InMemoryStore hands out its own item
        result.value = unmarked(result.value)
    return result
