"""A mem0 Memory or AsyncMemory, on any vector store."""

import inspect
from collections.abc import Callable, Mapping
from copy import copy
from functools import partial
from typing import Any, ClassVar

from whyforget_watch.hits import MARK, Hit, choose, is_marked, unmarked, widened
from whyforget_watch.proxy import Altered, Proxy, Steps, Watched, awaiting, blocking, once, run

SCOPE_KEYS = ("user_id", "agent_id", "run_id")


def is_chroma(vectors: object) -> bool:
    return any(kind.__name__ == "ChromaDB" for kind in type(vectors).__mro__)


class _Vectors(Proxy):
    """The vector store as mem0's own `get`, `add` and `update` should see it."""

    def get(self, *arguments: Any, **options: Any) -> Any:
        point = self.__wrapped__.get(*arguments, **options)
        if point is not None and is_marked(point.payload):
            point = copy(point)
            point.payload = unmarked(point.payload)
        return point

    def update(self, vector_id: str, vector: Any = None, payload: Any = None) -> Any:
        if payload is not None and is_chroma(self.__wrapped__):
            payload = {**payload, MARK: None}  # Chroma merges metadata, and None removes a key
        return self.__wrapped__.update(vector_id=vector_id, vector=vector, payload=payload)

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
        return getattr(self._unmarking() if name in ("add", "update") else self.__wrapped__, name)

    def _unmarking(self) -> Any:
        return Altered(self.__wrapped__, vector_store=_Vectors(self.vector_store))

    def _search(self, query: str, **options: Any) -> Steps[Any]:
        embedder = Proxy(self.embedding_model, embed=once(self.embedding_model.embed))
        search = partial(Altered(self.__wrapped__, embedding_model=embedder).search, query)
        answer, found, page = yield from _page(search, options, self._watching.fallback)
        self._watching.log.search(_scope(options.get("filters") or {}), query, found, page)
        return answer

    def _get_all(self, **options: Any) -> Steps[Any]:
        if self._watching.hides_in_listings:
            answer, _, _ = yield from _page(self.__wrapped__.get_all, options)
            return answer
        answer = yield self.__wrapped__.get_all(**options)
        return answer | {"results": [_without_mark(hit) for hit in _hits(answer)]}

    def _get(self, memory_id: str) -> Steps[Any]:
        if item := (yield self._unmarking().get(memory_id)):
            self._watching.log.fetch([(_scope(item), str(item["id"]))])
        return item

    _METHODS: ClassVar[tuple[Any, ...]] = (_search, _get_all, _get)


class WatchedMemory(_Memory):
    search, get_all, get = map(blocking, _Memory._METHODS)


class WatchedAsyncMemory(_Memory):
    search, get_all, get = map(awaiting, _Memory._METHODS)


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
