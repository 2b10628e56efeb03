"""A Chroma collection, sync or async, and LangChain's wrapper around one."""

import inspect
from collections.abc import Mapping
from functools import cache, partialmethod
from importlib import import_module
from itertools import zip_longest
from typing import Any, ClassVar

from whyforget_watch.hits import HIDDEN, MARK, Hit, choose, is_marked, unmarked
from whyforget_watch.proxy import Altered, Steps, Watched, awaiting, blocking, once

# As whyforget's readers have them, without case or punctuation.
SCOPE_KEYS = ("scope", "userid", "user", "username", "owner", "customerid", "agentid", "namespace")
COLUMNS = ("ids", "embeddings", "documents", "uris", "data", "metadatas", "distances")

_signature = cache(inspect.signature)


class _Collection(Watched):
    _question: str | None = None  # the words behind a query that is given as a vector

    def _named(self, method: str, arguments: tuple[Any, ...], options: dict[str, Any]) -> dict[str, Any]:
        call = _signature(getattr(type(self.__wrapped__), method)).bind(None, *arguments, **options)
        call.apply_defaults()
        return {name: value for name, value in call.arguments.items() if name != "self"}

    def _query(self, *arguments: Any, **options: Any) -> Steps[Any]:
        asked = self._named("query", arguments, options)
        fallback = self._watching.fallback
        collection = Altered(self.__wrapped__, _embed_record_set=once(self._embed_record_set))
        needed = ["metadatas"] if fallback is None else ["metadatas", "distances"]
        extra = [name for name in needed if name not in asked["include"]]
        call = asked | {"include": [*asked["include"], *extra]}
        answer = yield collection.query(**call)
        candidates = found = self._hits(answer)
        if any(hit.hidden for hits in found for hit in hits):
            visible = self._hits((yield collection.query(**call | {"where": _visible(asked["where"])})))
            candidates = [
                list({hit.id: hit for hit in first + more}.values())
                for first, more in zip(found, visible, strict=True)
            ]
        pages = [choose(hits, asked["n_results"], fallback=fallback, distances=True) for hits in candidates]
        texts = asked["query_texts"]
        questions = [texts] if isinstance(texts, str) else texts or [self._question] * len(pages)
        for question, hits, page in zip(questions, found, pages, strict=False):
            self._watching.log.search(self._scope(_equalities(asked["where"])), question, hits, page)
        if candidates is not found:
            for column in _columns(answer):
                answer[column] = [
                    _like(was, [hit.item[column] for hit in page])
                    for was, page in zip(answer[column], pages, strict=True)
                ]
            answer["metadatas"] = list(map(_without_marks, answer["metadatas"]))
        answer.update(
            dict.fromkeys(extra), included=[name for name in answer["included"] if name not in extra]
        )
        return answer

    def _hits(self, answer: Mapping[str, Any]) -> list[list[Hit]]:
        def hit(row: dict[str, Any]) -> Hit:
            fields = row["metadatas"]
            return Hit(row["ids"], self._scope(fields or {}), is_marked(fields), row.get("distances"), row)

        columns = _columns(answer)
        return [
            [hit(dict(zip(columns, row, strict=True))) for row in zip(*query, strict=True)]
            for query in zip(*(answer[column] for column in columns), strict=True)
        ]

    def _scope(self, fields: Mapping[str, Any]) -> str | None:
        if self._watching.scope_key:
            name = fields.get(self._watching.scope_key)
        else:
            plain = {"".join(filter(str.isalnum, key)).lower(): value for key, value in fields.items()}
            name = next((plain[key] for key in SCOPE_KEYS if key in plain), None)
        return None if name is None else str(name)

    def _get(self, *arguments: Any, **options: Any) -> Steps[Any]:
        asked = self._named("get", arguments, options)
        if asked["ids"] is None and self._watching.hides_in_listings:
            asked["where"] = _visible(asked["where"])
        answer = yield self.__wrapped__.get(**asked)
        if asked["ids"] is not None:
            # Without metadata there is no user to log, but a collection's ids are unique.
            scopes = [self._scope(fields or {}) for fields in answer["metadatas"] or ()]
            self._watching.log.fetch(zip_longest(scopes, answer["ids"]))
        answer["metadatas"] = _without_marks(answer["metadatas"])
        return answer

    def _count(self, *arguments: Any, **options: Any) -> Steps[Any]:
        total = yield self.__wrapped__.count(*arguments, **options)
        if self._watching.hides_in_listings:
            total -= len((yield self.__wrapped__.get(where={MARK: HIDDEN}, include=[]))["ids"])
        return total

    def peek(self, limit: int = 10) -> Any:
        return self.get(limit=limit, include=["embeddings", "documents", "metadatas"])

    def _write(self, method: str, *arguments: Any, **options: Any) -> Steps[None]:
        asked = self._named(method, arguments, options)
        given = asked["metadatas"]
        if given is None:
            given = [None] * (1 if isinstance(asked["ids"], str) else len(asked["ids"]))
        # Chroma merges metadata, and None removes a key.
        asked["metadatas"] = [{**(fields or {}), MARK: None} for fields in _listed(given)]
        yield getattr(self.__wrapped__, method)(**asked)

    def _add(self, *arguments: Any, **options: Any) -> Steps[None]:
        asked = self._named("add", arguments, options)
        asked["metadatas"] = _without_marks(asked["metadatas"])
        yield self.__wrapped__.add(**asked)
        # Chroma ignores an id that it has, so that record would stay hidden.
        if ids := (yield self.__wrapped__.get(asked["ids"], where={MARK: HIDDEN}, include=[]))["ids"]:
            yield self.__wrapped__.update(ids, metadatas=[{MARK: None}] * len(ids))

    def _update(self, *arguments: Any, **options: Any) -> Steps[None]:
        return self._write("update", *arguments, **options)

    def _upsert(self, *arguments: Any, **options: Any) -> Steps[None]:
        return self._write("upsert", *arguments, **options)

    _METHODS: ClassVar[tuple[Any, ...]] = (_query, _get, _count, _add, _update, _upsert)


class WatchedCollection(_Collection):
    query, get, count, add, update, upsert = map(blocking, _Collection._METHODS)


class WatchedAsyncCollection(_Collection):
    query, get, count, add, update, upsert = map(awaiting, _Collection._METHODS)


class _LangChain(Watched):
    @property
    def _collection(self) -> WatchedCollection:
        return WatchedCollection(self.__wrapped__._collection, self._watching)  # a reset replaces it

    def _by_words(self, method: str, query: str, *arguments: Any, **options: Any) -> Any:
        collection = self._collection
        vars(collection)["_question"] = query
        return getattr(Altered(self.__wrapped__, _collection=collection), method)(
            query, *arguments, **options
        )

    # These embed the question, and the other searches by words go through them.
    similarity_search_with_score = partialmethod(_by_words, "similarity_search_with_score")
    similarity_search_with_vectors = partialmethod(_by_words, "similarity_search_with_vectors")
    max_marginal_relevance_search = partialmethod(_by_words, "max_marginal_relevance_search")


@cache
def watched_langchain(wrapper: type) -> type[Watched]:
    """A subclass, so that the wrapper's own methods run on a watched collection."""
    return type(f"Watched{wrapper.__name__}", (_LangChain, wrapper), {})


def _listed(metadatas: Any) -> Any:
    return [metadatas] if isinstance(metadatas, Mapping) else metadatas


def _without_marks(metadatas: Any) -> Any:
    """Chroma refuses empty metadata."""
    return metadatas and [unmarked(fields) or None for fields in _listed(metadatas)]


def _columns(answer: Mapping[str, Any]) -> list[str]:
    return [column for column in COLUMNS if answer.get(column) is not None]


def _like(column: Any, values: list[Any]) -> Any:
    """Chroma gives embeddings as one NumPy array."""
    return values if isinstance(column, list) else import_module("numpy").array(values)


def _visible(where: Mapping[str, Any] | None) -> dict[str, Any]:
    shown = {MARK: {"$ne": HIDDEN}}
    return {"$and": [where, shown]} if where else shown


def _equalities(where: Mapping[str, Any] | None) -> dict[str, Any]:
    """The values that a filter fixes."""
    fixed: dict[str, Any] = {}
    for key, value in (where or {}).items():
        if key == "$and":
            for part in value:
                fixed |= _equalities(part)
        elif not isinstance(value, Mapping):
            fixed[key] = value
        elif "$eq" in value:
            fixed[key] = value["$eq"]
    return fixed
