"""Chroma: its folder, a server, or a collection that is already open."""

import os
import sqlite3
import sys
from collections import defaultdict
from collections.abc import Iterator, Sequence
from contextlib import contextmanager
from dataclasses import dataclass, field, replace
from pathlib import Path
from typing import Any

from whyforget.model.errors import EmptyStoreError, InputError
from whyforget.model.record import HIDDEN, MARK_KEY
from whyforget.sources.live.clients import explained, needing
from whyforget.sources.live.points import (
    Collection,
    Pages,
    Point,
    ServerAddress,
    VectorDatabase,
    chroma_settings,
    sqlite_file,
)

FILE = "chroma.sqlite3"
_PAGE = 5_000
_KNOWN_VERSIONS = range(4, 7)
"""Of the metadata tables. Up to the sixth, a key with a text is one row of `embedding_metadata`."""
_COLLECTIONS = """
    select tenant_id, databases.name, collections.name, segments.id
    from collections join databases on databases.id = database_id
    join segments on collection = collections.id and scope = 'METADATA'
"""


def _full_name(tenant: str, database: str, collection: str) -> str:
    """Of a collection in a folder, such as `prod/memories`. Chroma's defaults are left out."""
    if tenant != "default_tenant":
        return f"{tenant}/{database}/{collection}"
    return collection if database == "default_database" else f"{database}/{collection}"


@dataclass(frozen=True)
class _ByClient:
    """Reads and marks through Chroma's client, which has no conditional update."""

    collection: Any

    def _get(self, **which: Any) -> list[Point]:
        found = self.collection.get(**which)
        return list(map(Point.of, found["ids"], found["metadatas"], found["documents"]))

    def pages(self) -> Pages:
        total, offset = self.collection.count(), 0
        while page := self._get(limit=_PAGE, offset=offset):
            yield page, total
            offset += len(page)

    def fetch(self, ids: Sequence[Any]) -> list[Point]:
        return self._get(ids=list(ids))

    def write(self, points: Sequence[Point], hidden: bool) -> None:
        marks = [{MARK_KEY: HIDDEN if hidden else None} for _ in points]
        self.collection.update(ids=[point.id for point in points], metadatas=marks)


@dataclass(frozen=True)
class ChromaServer(VectorDatabase):
    address: ServerAddress

    @property
    def place(self) -> str:
        return str(self.address)

    @contextmanager
    def _connected(self) -> Iterator[Any]:
        with needing(self.place, "chromadb", "chroma"):
            import chromadb
        key = self.address.key or os.environ.get("CHROMA_API_KEY")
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

    @contextmanager
    def opened(self, name: str) -> Iterator[Collection]:
        with self._connected() as client:
            yield _ByClient(client.get_collection(name, embedding_function=None))


@dataclass(frozen=True, eq=False)
class OpenChroma(VectorDatabase):
    """The agent's own collection. Its file is not touched: a second SQLite in a process breaks its locks."""

    collection: Any = field(repr=False)

    @property
    def place(self) -> str:
        client = self.collection._client
        if hasattr(client, "get_api_url"):
            address = ServerAddress.parse(client.get_api_url().removesuffix("/api/v2"))
            settings = {"tenant": self.collection.tenant, "database": self.collection.database}
            return str(replace(address, settings=chroma_settings(settings)))
        local = client.get_settings()
        return str(Path(local.persist_directory).resolve()) if local.is_persistent else "Chroma in memory"

    def collections(self) -> list[str]:
        own = self.collection  # a server's address names the tenant and the database
        return [own.name if "://" in self.place else _full_name(own.tenant, own.database, own.name)]

    @contextmanager
    def opened(self, name: str) -> Iterator[Collection]:
        with explained(name, "Check that the client is still open"):
            yield _ByClient(self.collection)


def _collections(database: sqlite3.Connection) -> dict[str, tuple[str, ...]]:
    """By full name: the tenant, the database, the collection's own name and its segment."""
    return {_full_name(*row[:3]): row for row in database.execute(_COLLECTIONS).fetchall()}


@dataclass(frozen=True)
class _InFile:
    """The rows of one collection, which Chroma calls a segment."""

    database: sqlite3.Connection
    name: str

    @property
    def id(self) -> str | None:
        """Looked up each time, since the agent may delete the collection."""
        found = _collections(self.database).get(self.name)
        return found[3] if found else None

    def _rows(self, condition: str, values: Sequence[Any]) -> dict[int, Point]:
        """Call it in a transaction, so that no record is torn."""
        chosen = f"select * from embeddings where {condition}"

        def metadata(table: str) -> Iterator[tuple[int, str, Any]]:
            query = f"""
                select id, key, coalesce(cast(string_value as text), int_value, float_value), bool_value
                from {table} where id in (select id from ({chosen})) order by rowid
            """
            for row, key, value, flag in self.database.execute(query, values):
                yield row, key, value if flag is None else bool(flag)

        keys: dict[int, dict[str, Any]] = defaultdict(dict)
        for row, key, value in metadata("embedding_metadata"):
            keys[row][key] = value
        lists = "embedding_metadata_array"
        if self.database.execute("select 1 from sqlite_master where name = ?", [lists]).fetchall():
            for row, key, value in metadata(lists):
                keys[row].setdefault(key, []).append(value)
        query = f"select id, embedding_id, strftime('%Y-%m-%dT%H:%M:%SZ', created_at) from ({chosen})"
        return {row: _point(id, keys[row], at) for row, id, at in self.database.execute(query, values)}

    def _with_ids(self, ids: Sequence[Any]) -> dict[int, Point]:
        return self._rows(
            f"segment_id = ? and embedding_id in ({', '.join('?' * len(ids))})", [self.id, *ids]
        )

    def pages(self) -> Pages:
        [(total,)] = self.database.execute("select count(*) from embeddings where segment_id = ?", [self.id])
        last = -1
        while True:
            with self.database:  # a transaction a page, so that the agent never waits long to write
                self.database.execute("begin")
                page = self._rows("+segment_id = ? and id > ? order by id limit ?", [self.id, last, _PAGE])
            if not page:
                return
            last = max(page)
            yield [page[row] for row in sorted(page)], total

    def fetch(self, ids: Sequence[Any]) -> list[Point]:
        with self.database:
            self.database.execute("begin")
            return list(self._with_ids(ids).values())

    def write(self, points: Sequence[Point], hidden: bool) -> None:
        """Compares and writes in one transaction."""
        read = {point.id: point for point in points}
        with self.database as database:
            database.execute("begin immediate")
            same = [(row, MARK_KEY) for row, now in self._with_ids(list(read)).items() if now == read[now.id]]
            database.executemany("delete from embedding_metadata where id = ? and key = ?", same)
            if hidden:
                insert = "insert into embedding_metadata (id, key, string_value) values (?, ?, ?)"
                database.executemany(insert, [(*each, HIDDEN) for each in same])


def _point(id: str, keys: dict[str, Any], added_at: str | None) -> Point:
    metadata = {key: value for key, value in keys.items() if not key.startswith("chroma:")}
    return Point.of(id, metadata, keys.get("chroma:document"), added_at)


@dataclass(frozen=True)
class ChromaFolder(VectorDatabase):
    """A Chroma folder, read and marked in its SQLite file.

    A second client must never open it: each client saves its own copy of the vector index, so the vectors
    that the agent adds meanwhile would be lost.
    """

    folder: Path

    @property
    def place(self) -> str:
        return str(self.folder.resolve())

    def collections(self) -> list[str]:
        with sqlite_file(self.folder / FILE) as database:
            return list(_collections(database))

    def pages(self, name: str) -> Pages:
        with sqlite_file(self.folder / FILE) as database:
            yield from _InFile(database, name).pages()

    @contextmanager
    def opened(self, name: str) -> Iterator[Collection]:
        if settings := self._open_here():
            with sqlite_file(self.folder / FILE) as database:
                tenant, database_name, own_name, _ = _collections(database)[name]
            connect = sys.modules["chromadb"].PersistentClient
            with (
                explained(self.place, "Check that the folder can be written to"),
                connect(settings.persist_directory, settings, tenant, database_name) as client,
            ):
                yield _ByClient(client.get_collection(own_name, embedding_function=None))
            return
        triggers = "select 1 from sqlite_master where type = 'trigger' and tbl_name = 'embedding_metadata'"
        with sqlite_file(self.folder / FILE, writing=True) as database:
            [(version,)] = database.execute("select max(version) from migrations where dir = 'metadb'")
            if version not in _KNOWN_VERSIONS or database.execute(triggers).fetchall():
                problem = f"its schema (metadata version {version}) is not known, so nothing was written"
                mend = "Name its server, or call whyforget.sync(collection, name=...) inside the agent"
                raise InputError(str(self.folder), problem, mend)
            yield _InFile(database, name)

    def _open_here(self) -> Any:
        """The settings of this process's client, if any: two SQLites in it ignore each other's locks."""
        if (shared := sys.modules.get("chromadb.api.shared_system_client")) is None:
            return None
        for path, system in list(shared.SharedSystemClient._identifier_to_system.items()):
            if system.settings.is_persistent and str(Path(path).resolve()) == self.place:
                return system.settings
        return None
