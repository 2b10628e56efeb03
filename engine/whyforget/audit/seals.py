"""Seals: keyed digests of snapshots, policies and exams, chained in the entry that wrote them."""

import hmac
import json
from collections import Counter
from collections.abc import Iterator, Sequence
from contextlib import contextmanager
from typing import Any, NamedTuple

import sqlalchemy as sa
from sqlalchemy.engine import Connection

from whyforget.audit.tables import DOCUMENTS, LEDGER, RECORDS, SNAPSHOTS, STORES, USAGE

SEALING = ("import", "save", "apply", "sign-off", "erase")
"""The kinds of entry that write content. One without `seals` is from before there were any."""
_DUE = "parts to seal"


class Part(NamedTuple):
    store_key: str
    kind: str
    """`snapshot`, `policy` or `exam`."""
    number: int


def canonical(values: Sequence[Any]) -> bytes:
    return json.dumps(list(values), separators=(",", ":"), ensure_ascii=True, default=repr).encode()


def _digest(connection: Connection, part: Part) -> str:
    def rows(table: sa.Table, **where: Any) -> list[tuple[Any, ...]]:
        query = sa.select(table).filter_by(**where).order_by(*table.primary_key)
        return list(map(tuple, connection.execute(query).all()))

    if part.kind == "snapshot":
        tables = [own := rows(SNAPSHOTS, store_key=part.store_key, number=part.number)]
        tables += [rows(table, snapshot_id=row[0]) for row in own for table in (RECORDS, USAGE)]
    else:
        tables = [rows(DOCUMENTS, store_key=part.store_key, kind=part.kind, version=part.number)]
    secret = connection.scalar(sa.select(STORES.c.secret).where(STORES.c.key == part.store_key))
    return hmac.digest(str(secret).encode(), canonical(tables), "sha256").hex()


def wrote(connection: Connection, part: Part) -> None:
    """Have this transaction's next entry seal the part."""
    connection.info.setdefault(_DUE, []).append(part)


def due(connection: Connection) -> list[list[Any]]:
    """The `seals` of the entry that is being added."""
    return [[*part, _digest(connection, part)] for part in connection.info.pop(_DUE, [])]


@contextmanager
def renewing(connection: Connection) -> Iterator[None]:
    """Have the next entry seal again what is changed within. A seal that was already broken stays so."""
    sealed = {part: digest for part, (_, digest) in _expected(connection).items() if digest}
    whole = [part for part in sealed if _digest(connection, part) == sealed[part]]
    yield
    for part in whole:
        if _digest(connection, part) != sealed[part]:
            wrote(connection, part)


def _expected(connection: Connection) -> dict[Part, tuple[int, str | None]]:
    """Each part that the ledger accounts for, with its entry and its newest seal, if it has one."""
    expected: dict[Part, tuple[int, str | None]] = {}
    exams: Counter[str] = Counter()
    entries = sa.select(LEDGER).where(LEDGER.c.kind.in_(SEALING)).order_by(LEDGER.c.seq)
    for entry in connection.execute(entries):
        try:
            facts, key = json.loads(entry.facts), entry.store_key
            if "seals" in facts:
                expected |= {Part(*seal[:3]): (entry.seq, seal[3]) for seal in facts["seals"]}
                continue
            # An older import may have saved an exam, and does not say so.
            exams[key] = facts.get("exam_version", exams[key] + (entry.kind == "import"))
            named = {"snapshot": facts.get("snapshot"), "policy": facts.get("policy_version")}
            for kind, number in (named | {"exam": exams[key]}).items():
                if number:
                    expected.setdefault(Part(key, kind, number), (entry.seq, None))
        except (ValueError, TypeError, LookupError, AttributeError):
            continue  # that entry was altered, which its own hash shows
    return expected


def check(connection: Connection) -> tuple[list[tuple[int | None, str]], list[str]]:
    """Each fault with the entry that it contradicts, and the parts that are older than seals."""
    names = {store.key: store.name for store in connection.execute(sa.select(STORES))}
    snapshots = sa.select(SNAPSHOTS.c.store_key, sa.literal("snapshot"), SNAPSHOTS.c.number)
    documents = sa.select(DOCUMENTS.c.store_key, DOCUMENTS.c.kind, DOCUMENTS.c.version)
    held = [Part(*row) for query in (snapshots, documents) for row in connection.execute(query)]
    expected = _expected(connection)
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
        elif seal != _digest(connection, part):
            faults.append((seq, f"{name} was altered after entry {seq:,}"))
    return faults, unsealed
