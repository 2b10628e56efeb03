"""What a seal is a keyed digest of. The manual's "Canonical bytes" says the same for an auditor."""

import hashlib
import hmac
import json
from collections.abc import Sequence
from typing import Any, NamedTuple

import numpy as np
import polars as pl
import sqlalchemy as sa
from sqlalchemy.engine import Connection

from whyforget.audit import contents, listings
from whyforget.audit.bulk import among, read_frame
from whyforget.audit.listings import DamagedError, Listing, Numbers
from whyforget.audit.tables import DOCUMENTS, SNAPSHOTS, STORES, USES, VERSIONS

_LISTED = "2:"
"""Begins the seal of a snapshot's listing. One without it is of the snapshot's rows, written out whole."""


class Part(NamedTuple):
    store_key: str
    kind: str
    """`snapshot`, `policy` or `exam`."""
    number: int


def canonical(values: Sequence[Any]) -> bytes:
    return json.dumps(list(values), separators=(",", ":"), ensure_ascii=True, default=repr).encode()


class _RowHashes:
    def __init__(self, connection: Connection, table: sa.Table, only: sa.ColumnElement[bool]) -> None:
        texts = [name for name in table.c.keys()[1:] if name != "stood"]
        rows = read_frame(connection, sa.select(*table.c["id", *texts]).where(only)).sort("id")
        counted = (pl.format("{}:{}", pl.col(name).str.len_bytes(), name).fill_null("-") for name in texts)
        written = rows.select(pl.concat_str(counted).cast(pl.Binary)).to_series().to_list()
        self._ids = rows["id"].to_numpy()
        self._hashes = np.frombuffer(b"".join([hashlib.sha256(row).digest() for row in written]), "V32")

    def of(self, ids: Numbers) -> str:
        held = ids[np.isin(ids, self._ids)]
        return hashlib.sha256(self._hashes[np.searchsorted(self._ids, held)].tobytes()).hexdigest()


class Digests:
    """Of the workspace as it is now. For `many` snapshots, each shared row is read and hashed only once."""

    def __init__(self, connection: Connection, *, many: bool = True) -> None:
        self._connection = connection
        self._all = {table: _RowHashes(connection, table, sa.true()) for table in (VERSIONS, USES) if many}

    def seal(self, part: Part) -> str:
        if part.kind != "snapshot":
            own = self._rows(DOCUMENTS, store_key=part.store_key, kind=part.kind, version=part.number)
            return self._keyed(part, [own])
        own = self._rows(SNAPSHOTS, store_key=part.store_key, number=part.number)
        return _LISTED + self._keyed(part, [own, *(self._listed(row[0]) for row in own)])

    def holds(self, part: Part, seal: str) -> bool:
        try:
            is_whole = part.kind == "snapshot" and not str(seal).startswith(_LISTED)
            return seal == (self._of_whole_rows(part) if is_whole else self.seal(part))
        except DamagedError:
            return False

    def _listed(self, snapshot_id: int) -> list[Any]:
        if (row := listings.stored(self._connection, snapshot_id)) is None:
            return []
        listing = Listing.unpacked(row)
        own = [hashlib.sha256(value).hexdigest() if isinstance(value, bytes) else value for value in row]
        return [*own, self._hash(VERSIONS, listing.versions), self._hash(USES, listing.uses)]

    def _hash(self, table: sa.Table, ids: Numbers) -> str:
        if table in self._all:
            return self._all[table].of(ids)
        return _RowHashes(self._connection, table, among(self._connection, table.c.id, ids.tolist())).of(ids)

    def _of_whole_rows(self, part: Part) -> str:
        """As revision 0001 stored and sealed them."""
        tables = [own := self._rows(SNAPSHOTS, store_key=part.store_key, number=part.number)]
        for id, *_ in own:
            for read in (contents.records, contents.uses):
                tables.append([(id, *row) for row in read(self._connection, id).rows()])
        return self._keyed(part, tables)

    def _rows(self, table: sa.Table, **where: Any) -> list[tuple[Any, ...]]:
        query = sa.select(table).filter_by(**where).order_by(*table.primary_key)
        return list(map(tuple, self._connection.execute(query).all()))

    def _keyed(self, part: Part, values: Sequence[Any]) -> str:
        secret = self._connection.scalar(sa.select(STORES.c.secret).where(STORES.c.key == part.store_key))
        return hmac.digest(str(secret).encode(), canonical(values), "sha256").hex()
