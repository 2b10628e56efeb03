"""Seals: keyed digests of snapshots, policies and exams, chained in the entry that wrote them."""

import hashlib
import hmac
import json
from collections import Counter
from collections.abc import Collection, Iterator, Sequence
from contextlib import contextmanager, suppress
from typing import Any, NamedTuple

import numpy as np
import orjson
import polars as pl
import sqlalchemy as sa
from sqlalchemy.engine import Connection

from whyforget.workspace import contents
from whyforget.workspace.contents import DamagedError, Integers, Listing
from whyforget.workspace.open_store import OpenStore, every_store
from whyforget.workspace.tables import (
    DOCUMENTS,
    LEDGER,
    LISTINGS,
    SNAPSHOTS,
    STORES,
    USES,
    VERSIONS,
    among,
    read_frame,
)

_LISTED = "2:"
"""Begins the seal of a snapshot's listing. One without it is of the snapshot's rows, written out whole."""


class Sealed(NamedTuple):
    store_key: str
    kind: str
    """`snapshot`, `policy` or `exam`."""
    number: int


def canonical(values: Sequence[Any]) -> bytes:
    """Compact ASCII JSON. orjson is much faster, and differs only in leaving DEL and above unescaped."""
    try:
        if (written := orjson.dumps(values)).isascii() and 0x7F not in written:
            return written
    except TypeError:
        pass  # half of a surrogate pair, or a cell that was altered to bytes
    return json.dumps(values, separators=(",", ":"), default=repr).encode()


class _RowHashes:
    def __init__(self, connection: Connection, table: sa.Table, only: sa.ColumnElement[bool]) -> None:
        texts = [name for name in table.c.keys()[1:] if name != "stood"]
        rows = read_frame(connection, sa.select(*table.c["id", *texts]).where(only)).sort("id")
        counted = (pl.format("{}:{}", pl.col(name).str.len_bytes(), name).fill_null("-") for name in texts)
        written = rows.select(pl.concat_str(counted).cast(pl.Binary)).to_series().to_list()
        self._ids = rows["id"].to_numpy()
        self._hashes = np.frombuffer(b"".join([hashlib.sha256(row).digest() for row in written]), "V32")

    def of(self, ids: Integers) -> str:
        held = ids[np.isin(ids, self._ids)]
        return hashlib.sha256(self._hashes[np.searchsorted(self._ids, held)].tobytes()).hexdigest()


class Digests:
    """The workspace's digests as they are now. With `many`, a row that snapshots share is hashed once."""

    def __init__(self, connection: Connection, *, many: bool = True) -> None:
        self._connection = connection
        self._all = {table: _RowHashes(connection, table, sa.true()) for table in (VERSIONS, USES) if many}

    def seal(self, part: Sealed) -> str:
        if part.kind != "snapshot":
            own = self._rows(DOCUMENTS, store_key=part.store_key, kind=part.kind, version=part.number)
            return self._keyed(part, [own])
        own = self._rows(SNAPSHOTS, store_key=part.store_key, number=part.number)
        return _LISTED + self._keyed(part, [own, *(self._listed(row[0]) for row in own)])

    def holds(self, part: Sealed, seal: str) -> bool:
        try:
            is_whole = part.kind == "snapshot" and not str(seal).startswith(_LISTED)
            return seal == (self._of_whole_rows(part) if is_whole else self.seal(part))
        except DamagedError:
            return False

    def _listed(self, snapshot_id: int) -> list[Any]:
        row = self._connection.execute(sa.select(LISTINGS).filter_by(snapshot_id=snapshot_id)).first()
        if row is None:
            return []
        listing = Listing.unpacked(row)
        own = [hashlib.sha256(value).hexdigest() if isinstance(value, bytes) else value for value in row]
        return [*own, self._hash(VERSIONS, listing.versions), self._hash(USES, listing.uses)]

    def _hash(self, table: sa.Table, ids: Integers) -> str:
        if table in self._all:
            return self._all[table].of(ids)
        return _RowHashes(self._connection, table, among(self._connection, table.c.id, ids.tolist())).of(ids)

    def _of_whole_rows(self, part: Sealed) -> str:
        """As revision 0001 stored and sealed them."""
        tables = [own := self._rows(SNAPSHOTS, store_key=part.store_key, number=part.number)]
        for id, *_ in own:
            for read in (contents.records, contents.uses):
                tables.append([(id, *row) for row in read(self._connection, id).rows()])
        return self._keyed(part, tables)

    def _rows(self, table: sa.Table, **where: Any) -> list[tuple[Any, ...]]:
        query = sa.select(table).filter_by(**where).order_by(*table.primary_key)
        return list(map(tuple, self._connection.execute(query).all()))

    def _keyed(self, part: Sealed, values: Sequence[Any]) -> str:
        secret = self._connection.scalar(sa.select(STORES.c.secret).where(STORES.c.key == part.store_key))
        return hmac.digest(str(secret).encode(), canonical(values), "sha256").hex()


SEALING = ("import", "save", "apply", "sign-off", "erase", "prune")
"""The kinds of entry that write content. One without `seals` is from before there were any."""
_DUE = "parts to seal"


def wrote(saved: OpenStore, kind: str, number: int) -> None:
    """Have this transaction's next entry seal the part."""
    saved.connection.info.setdefault(_DUE, []).append(Sealed(saved.key, kind, number))


def due(connection: Connection) -> list[list[Any]]:
    """The `seals` of the entry that is being added."""
    parts = connection.info.pop(_DUE, [])
    digests = Digests(connection, many=sum(part.kind == "snapshot" for part in parts) > 1)
    return [[*part, digests.seal(part)] for part in parts]


@contextmanager
def renewing(connection: Connection, only: Collection[Sealed] | None = None) -> Iterator[None]:
    """Have the next entry seal again what is changed within. A seal that was already broken stays so."""
    sealed = {part: digest for part, (_, digest) in _expected(connection).items() if digest}
    before = Digests(connection)
    whole = [part for part in sealed if (only is None or part in only) and before.holds(part, sealed[part])]
    yield
    after = Digests(connection)
    connection.info.setdefault(_DUE, []).extend(part for part in whole if not after.holds(part, sealed[part]))


def _expected(connection: Connection) -> dict[Sealed, tuple[int, str | None]]:
    """Each part that the ledger accounts for, with its entry and its newest seal, if it has one."""
    expected: dict[Sealed, tuple[int, str | None]] = {}
    exams: Counter[str] = Counter()
    entries = sa.select(LEDGER).where(LEDGER.c.kind.in_(SEALING)).order_by(LEDGER.c.seq)
    for entry in connection.execute(entries):
        try:
            facts, key = json.loads(entry.facts), entry.store_key
            if "seals" in facts:
                expected |= {Sealed(*seal[:3]): (entry.seq, seal[3]) for seal in facts["seals"]}
                continue
            # An older import may have saved an exam, and does not say so.
            exams[key] = facts.get("exam_version", exams[key] + (entry.kind == "import"))
            named = {"snapshot": facts.get("snapshot"), "policy": facts.get("policy_version")}
            for kind, number in (named | {"exam": exams[key]}).items():
                if number:
                    expected.setdefault(Sealed(key, kind, number), (entry.seq, None))
        except (ValueError, TypeError, LookupError, AttributeError):
            continue  # that entry was altered, which its own hash shows
    return expected


def check(connection: Connection) -> tuple[list[tuple[int | None, str]], list[str]]:
    """Each fault with the entry that it contradicts, and the parts that are older than seals."""
    names = {store.key: store.name for store in every_store(connection).values()}
    snapshots = sa.select(SNAPSHOTS.c.store_key, sa.literal("snapshot"), SNAPSHOTS.c.number)
    documents = sa.select(DOCUMENTS.c.store_key, DOCUMENTS.c.kind, DOCUMENTS.c.version)
    held = [Sealed(*row) for query in (snapshots, documents) for row in connection.execute(query)]
    expected, digests = _expected(connection), Digests(connection)
    faults: list[tuple[int | None, str]] = []
    unsealed = []
    for part in expected | dict.fromkeys(held):
        name = f"{part.kind} {part.number} of {names.get(part.store_key, 'a missing store')}"
        seq, seal = expected.get(part, (None, None))
        if seq is None:
            faults.append((None, f"{name} was added with no entry"))
        elif part not in held:
            if seal or part.kind != "exam":
                faults.append((seq, f"{name} was removed after entry {seq:,}"))
        elif seal is None:
            unsealed.append(name)
        elif not digests.holds(part, seal):
            faults.append((seq, f"{name} was altered after entry {seq:,}"))
    # An altered listing leaves rows out of step too, which would add nothing.
    return faults or [(None, said) for said in _unsealed_faults(connection, names)], unsealed


def _unsealed_faults(connection: Connection, names: dict[str, str]) -> Iterator[str]:
    """What no seal covers: rows that no snapshot lists, and each version's note of where it stood."""
    pruned = {(saved.key, number) for saved in every_store(connection).values() for number in saved.pruned()}
    rows = connection.execute(sa.select(SNAPSHOTS))
    snapshots = {row.id: row.store_key for row in rows if (row.store_key, row.number) not in pruned}
    for row in connection.execute(sa.select(LISTINGS)).all():
        key = snapshots.pop(row.snapshot_id, None)
        with suppress(DamagedError):  # which is said below
            if key != row.store_key or row.memories != len(Listing.unpacked(row).versions):
                yield f"listing {row.snapshot_id} does not fit its snapshot"
    for id in snapshots:
        yield f"the snapshot that entry {id} imported was emptied, and no pruning accounts for that"
    keys = sa.union(*(sa.select(table.c.store_key) for table in (VERSIONS, USES, LISTINGS)))
    for key in connection.scalars(keys).all():
        name = names.get(key, "a missing store")
        try:
            misplaced, unused = contents.out_of_step(connection, key)
        except DamagedError as error:
            yield error.problem
            continue
        for id, stood in misplaced.sort("id").iter_rows():
            yield f"version {id} of {name} {'misstates where it stood' if stood else 'is in no snapshot'}"
        yield from (f"use {id} of {name} is in no snapshot" for id in unused)
