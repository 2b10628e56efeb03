"""Chroma through its client: a server, or a collection that is already open."""

import os
from collections.abc import Iterator, Sequence
from contextlib import contextmanager
from dataclasses import dataclass, field, replace
from pathlib import Path
from typing import Any

from whyforget.model.errors import EmptyStoreError
from whyforget.model.marks import HIDDEN, MARK_KEY
from whyforget.sources.live.address import Address, explained
from whyforget.sources.live.points import Database, Marker, Point, not_installed

_PAGE = 5_000


def _library(place: str) -> Any:
    try:
        import chromadb
    except ImportError:
        raise not_installed(place, "chromadb", "chroma") from None
    return chromadb


def full_name(tenant: str, database: str, collection: str) -> str:
    """Of a collection in a folder, such as `prod/memories`. Chroma's defaults are left out."""
    if tenant != "default_tenant":
        return f"{tenant}/{database}/{collection}"
    return collection if database == "default_database" else f"{database}/{collection}"


def _points(found: Any) -> list[Point]:
    return list(map(Point.of, found["ids"], found["metadatas"], found["documents"]))


def _pages(collection: Any) -> Iterator[tuple[list[Point], int]]:
    total, offset = collection.count(), 0
    while page := _points(collection.get(limit=_PAGE, offset=offset)):
        yield page, total
        offset += len(page)


@dataclass(frozen=True)
class ChromaMarker:
    """Chroma has no conditional update."""

    collection: Any

    def fetch(self, ids: Sequence[Any]) -> list[Point]:
        return _points(self.collection.get(ids=list(ids)))

    def write(self, points: Sequence[Point], hidden: bool) -> None:
        marks = [{MARK_KEY: HIDDEN if hidden else None} for _ in points]
        self.collection.update(ids=[point.id for point in points], metadatas=marks)


@dataclass(frozen=True)
class ChromaServer(Database):
    address: Address

    @property
    def place(self) -> str:
        return str(self.address)

    @contextmanager
    def _connected(self) -> Iterator[Any]:
        chromadb, key = _library(self.place), self.address.key or os.environ.get("CHROMA_API_KEY")
        with (
            explained(self.place, "Check the address, and the key in CHROMA_API_KEY", key),
            chromadb.HttpClient(
                self.address.url + ("/api/v2" if self.address.url.count("/") > 2 else ""),
                headers={"X-Chroma-Token": key, "Authorization": f"Bearer {key}"} if key else None,
                settings=chromadb.Settings(anonymized_telemetry=False),
                **dict(self.address.settings),
            ) as client,
        ):
            yield client

    def collections(self) -> list[str]:
        with self._connected() as client:
            if not (names := [each.name for each in client.list_collections()]):
                mend = "If the agent uses another, add ?database=NAME to the address, and any &tenant=NAME"
                raise EmptyStoreError(self.place, f"its database {client.database!r} has no collection", mend)
            return names

    def pages(self, collection: str) -> Iterator[tuple[list[Point], int]]:
        with self._connected() as client:
            yield from _pages(client.get_collection(collection, embedding_function=None))

    @contextmanager
    def marker(self, collection: str) -> Iterator[Marker]:
        with self._connected() as client:
            yield ChromaMarker(client.get_collection(collection, embedding_function=None))


@dataclass(frozen=True, eq=False)
class OpenChroma(Database):
    """The agent's own collection. Its file is not touched: a second SQLite in a process breaks its locks."""

    collection: Any = field(repr=False)

    @property
    def place(self) -> str:
        client = self.collection._client
        if hasattr(client, "get_api_url"):
            named = {"tenant": self.collection.tenant, "database": self.collection.database}
            settings = tuple((key, name) for key, name in named.items() if name != f"default_{key}")
            return str(
                replace(Address.parse(client.get_api_url().removesuffix("/api/v2")), settings=settings)
            )
        local = client.get_settings()
        return str(Path(local.persist_directory).resolve()) if local.is_persistent else "Chroma in memory"

    def collections(self) -> list[str]:
        own = self.collection  # a server's address names the tenant and the database
        return [own.name if self.is_server else full_name(own.tenant, own.database, own.name)]

    def pages(self, collection: str) -> Iterator[tuple[list[Point], int]]:
        with explained(collection, "Check that the client is still open"):
            yield from _pages(self.collection)

    @contextmanager
    def marker(self, collection: str) -> Iterator[Marker]:
        with explained(collection, "Check that the client is still open"):
            yield ChromaMarker(self.collection)
