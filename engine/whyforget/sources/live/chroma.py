"""Chroma: a folder, a server, or a collection that is already open."""

import os
import sqlite3
from collections import defaultdict
from collections.abc import Iterator, Sequence
from contextlib import contextmanager
from dataclasses import dataclass, field, replace
from pathlib import Path
from typing import Any

from whyforget.model.marks import HIDDEN, MARK_KEY
from whyforget.sources.live.address import Address, explained
from whyforget.sources.live.points import Database, Marker, Point, not_installed, sqlite_file

FILE = "chroma.sqlite3"
_PAGE = 5_000
_IN_DEFAULT_DATABASE = """
    collections join databases on databases.id = database_id
    and databases.name = 'default_database' and tenant_id = 'default_tenant'
"""
_SEGMENT = f"""
    select segments.id from {_IN_DEFAULT_DATABASE} join segments on collection = collections.id
    where scope = 'METADATA' and collections.name = ?
"""
_ROWS = """
    select id, embedding_id, strftime('%Y-%m-%dT%H:%M:%SZ', created_at) from embeddings not indexed
    where segment_id = ? and id > ? order by id limit ?
"""


def _library(place: str) -> Any:
    try:
        import chromadb
    except ImportError:
        raise not_installed(place, "chromadb", "chroma") from None
    return chromadb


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
class ChromaFolder(Database):
    """Read from its SQLite file, because opening a client may write to it."""

    folder: Path

    @staticmethod
    def is_at(folder: Path) -> bool:
        return (folder / FILE).is_file()

    @property
    def place(self) -> str:
        return str(self.folder.resolve())

    def collections(self) -> list[str]:
        with sqlite_file(self.folder / FILE) as database:
            return [
                name for (name,) in database.execute(f"select collections.name from {_IN_DEFAULT_DATABASE}")
            ]

    def pages(self, collection: str) -> Iterator[tuple[list[Point], int]]:
        with sqlite_file(self.folder / FILE) as database:
            segment, last = (database.execute(_SEGMENT, [collection]).fetchone() or [None])[0], -1
            [(total,)] = database.execute("select count(*) from embeddings where segment_id = ?", [segment])
            while True:
                # A transaction a page, so that no record is torn and the agent never waits long to write.
                database.execute("begin")
                if not (rows := database.execute(_ROWS, [segment, last, _PAGE]).fetchall()):
                    return
                last = rows[-1][0]
                keys = _metadata(database, segment, rows[0][0], last)
                database.rollback()
                yield [_stored(id, keys[row], added_at) for row, id, added_at in rows], total

    @contextmanager
    def marker(self, collection: str) -> Iterator[Marker]:
        chromadb = _library(self.place)
        mend = (
            "Check that the folder can be written to, and install the version of chromadb that the agent uses"
        )
        # Migrating the folder would lock out an agent with an older chromadb.
        settings = chromadb.Settings(anonymized_telemetry=False, migrations="validate")
        # Chroma shares one client for each spelling of a path, and refuses other settings for it.
        own = f"{self.place}{os.sep}."
        with explained(self.place, mend), chromadb.PersistentClient(own, settings) as client:
            yield ChromaMarker(client.get_collection(collection, embedding_function=None))


def _metadata(database: sqlite3.Connection, segment: str, first: int, last: int) -> dict[int, dict[str, Any]]:
    def values(table: str) -> Iterator[tuple[int, str, Any]]:
        query = f"""
            select id, key, coalesce(string_value, int_value, float_value), bool_value
            from {table} join embeddings using (id)
            where id between ? and ? and +segment_id = ? order by {table}.rowid
        """
        for row, key, value, flag in database.execute(query, [first, last, segment]):
            yield row, key, value if flag is None else bool(flag)

    keys: dict[int, dict[str, Any]] = defaultdict(dict)
    for row, key, value in values("embedding_metadata"):
        keys[row][key] = value
    if database.execute("select 1 from sqlite_master where name = 'embedding_metadata_array'").fetchall():
        for row, key, value in values("embedding_metadata_array"):
            keys[row].setdefault(key, []).append(value)
    return keys


def _stored(id: str, keys: dict[str, Any], added_at: str | None) -> Point:
    metadata = {key: value for key, value in keys.items() if not key.startswith("chroma:")}
    return Point.of(id, metadata, keys.get("chroma:document"), added_at)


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
            return [each.name for each in client.list_collections()]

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
        return [self.collection.name]

    def pages(self, collection: str) -> Iterator[tuple[list[Point], int]]:
        with explained(collection, "Check that the client is still open"):
            yield from _pages(self.collection)

    @contextmanager
    def marker(self, collection: str) -> Iterator[Marker]:
        with explained(collection, "Check that the client is still open"):
            yield ChromaMarker(self.collection)
