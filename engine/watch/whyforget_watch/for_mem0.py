"""A mem0 Memory or AsyncMemory, on any vector store."""

import inspect
from collections.abc import Callable, Mapping
from copy import copy
from functools import partial
from typing import Any

from whyforget_watch.hits import Hit, choose, is_marked, unmarked, widened
from whyforget_watch.proxy import Altered, EmbeddingOnce, Proxy, Steps, Watched, run, run_async

SCOPE_KEYS = ("user_id", "agent_id", "run_id")


class _Vectors(Proxy):
    """The vector store as mem0's own `get`, `add` and `update` should see it."""

    def get(self, *arguments: Any, **options: Any) -> Any:
        point = self.__wrapped__.get(*arguments, **options)
        if point is not None and is_marked(point.payload):
            point = copy(point)
            point.payload = unmarked(point.payload)
        return point

    def search(self, *arguments: Any, top_k: int = 5, **options: Any) -> list[Any]:
        """`add` skips a fact that it finds here, so a hidden one could never be learnt again."""

        def fetch(size: int) -> Any:
            return self.__wrapped__.search(*arguments, top_k=size, **options)

        def read(points: list[Any]) -> list[Hit]:
            return [
                Hit(str(point.id), None, is_marked(point.payload), point.score, point) for point in points
            ]

        return [hit.item for hit in choose(run(widened(fetch, read, read(fetch(top_k)), top_k)), top_k)]


class _Memory(Watched):
    def __getattr__(self, name: str) -> Any:
        memory = self.__wrapped__
        if name in ("get", "add", "update"):
            memory = Altered(memory, vector_store=_Vectors(memory.vector_store))
        return getattr(memory, name)

    def _search(self, query: str, options: dict[str, Any]) -> Steps[Any]:
        memory = Altered(self.__wrapped__, embedding_model=EmbeddingOnce(self.embedding_model))
        answer, found, page = yield from _page(partial(memory.search, query), options, self._fallback)
        self._search_log.add(_scope(options.get("filters") or {}), query, found, page)
        return answer

    def _get_all(self, options: dict[str, Any]) -> Steps[Any]:
        answer, _, _ = yield from _page(self.__wrapped__.get_all, options)
        return answer


class WatchedMemory(_Memory):
    def search(self, query: str, **options: Any) -> Any:
        return run(self._search(query, options))

    def get_all(self, **options: Any) -> Any:
        return run(self._get_all(options))


class WatchedAsyncMemory(_Memory):
    async def search(self, query: str, **options: Any) -> Any:
        return await run_async(self._search(query, options))

    async def get_all(self, **options: Any) -> Any:
        return await run_async(self._get_all(options))


def _page(
    call: Callable[..., Any], options: dict[str, Any], fallback: float | None = None
) -> Steps[tuple[Any, list[Hit], list[Hit]]]:
    answer = yield call(**options)
    page = found = _hits(answer)
    if any(hit.hidden for hit in found):
        wanted = options.get("top_k") or inspect.signature(call).parameters["top_k"].default
        hits = yield from widened(lambda size: call(**options | {"top_k": size}), _hits, found, wanted)
        page = choose(hits, wanted, fallback=fallback)
    return answer | {"results": [_without_mark(hit) for hit in page]}, found, page


def _without_mark(hit: Hit) -> Any:
    return hit.item | {"metadata": unmarked(hit.item["metadata"]) or None} if hit.hidden else hit.item


def _hits(answer: Mapping[str, Any]) -> list[Hit]:
    return [
        Hit(str(item["id"]), _scope(item), is_marked(item.get("metadata")), item.get("score"), item)
        for item in answer["results"]
    ]


def _scope(fields: Mapping[str, Any]) -> str | None:
    names = (fields.get(key) for key in SCOPE_KEYS)
    return next((str(name).strip() for name in names if isinstance(name, str | int) and name != "*"), None)
