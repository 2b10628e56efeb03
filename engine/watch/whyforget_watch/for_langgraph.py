"""A LangGraph store. Every method of one goes through `batch` or `abatch`."""

from collections.abc import Iterable
from copy import copy
from typing import Any

from langgraph.store.base import BaseStore, GetOp, Item, Op, PutOp, Result, SearchItem, SearchOp

from whyforget_watch.hits import Hit, choose, is_marked, unmarked, widened
from whyforget_watch.proxy import Altered, EmbeddingOnce, Steps, Watched, run, run_async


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
        return await run_async(self._batch(list(ops), "abatch"))

    def _batch(self, ops: list[Op], method: str) -> Steps[list[Result]]:
        results: dict[int, Result] = {}
        others: dict[int, Op] = {}
        for place, op in enumerate(ops):  # searches first: in a batch, reads come before writes
            if isinstance(op, SearchOp):
                results[place] = yield from self._search(op, method)
            else:
                others[place] = op._replace(value=unmarked(op.value)) if isinstance(op, PutOp) else op
        if others:
            answers = yield getattr(self.__wrapped__, method)(list(others.values()))
            results.update(zip(others, map(_without_mark, answers), strict=True))
        return [results[place] for place in range(len(ops))]

    def _search(self, op: SearchOp, method: str) -> Steps[list[SearchItem]]:
        store = self.__wrapped__
        if op.query and getattr(store, "embeddings", None):
            store = Altered(store, embeddings=EmbeddingOnce(store.embeddings))
        batch = getattr(store, method)

        def fetch(size: int) -> Any:
            return batch([op._replace(limit=size, offset=0, refresh_ttl=False)])

        wanted = op.offset + op.limit
        first = _hits((yield fetch(wanted) if op.offset else batch([op])))
        # An item with several vectors can make a page short before the store has run out.
        hits = yield from widened(fetch, _hits, first, wanted, short_is_all=not op.query)
        page = choose(hits, op.limit, op.offset, fallback=self._fallback if op.query else None)
        if op.refresh_ttl and self.supports_ttl:
            renewed = set() if op.offset else {(hit.scope, hit.id) for hit in first}
            if late := [
                GetOp(hit.item.namespace, hit.id) for hit in page if (hit.scope, hit.id) not in renewed
            ]:
                yield batch(late)
        if op.query:
            self._search_log.add(".".join(op.namespace_prefix) or None, op.query, first[op.offset :], page)
        return [_without_mark(hit.item) for hit in page]


def _hits(results: list[list[SearchItem]]) -> list[Hit]:
    return [
        Hit(item.key, ".".join(item.namespace), is_marked(item.value), item.score, item)
        for item in results[0]
    ]


def _without_mark(result: Any) -> Any:
    if isinstance(result, Item) and is_marked(result.value):
        result = copy(result)  # InMemoryStore hands out its own item
        result.value = unmarked(result.value)
    return result
