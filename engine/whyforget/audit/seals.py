"""Seals: keyed digests of snapshots, policies and exams, chained in the entry that wrote them."""

import json
from collections import Counter
from collections.abc import Collection, Iterator
from contextlib import contextmanager
from typing import Any

import sqlalchemy as sa
from sqlalchemy.engine import Connection

from whyforget.audit import upkeep
from whyforget.audit.digests import Digests, Part
from whyforget.audit.tables import DOCUMENTS, LEDGER, SNAPSHOTS, STORES

SEALING = ("import", "save", "apply", "sign-off", "erase", "prune")
"""The kinds of entry that write content. One without `seals` is from before there were any."""
_DUE = "parts to seal"


def wrote(connection: Connection, part: Part) -> None:
    """Have this transaction's next entry seal the part."""
    connection.info.setdefault(_DUE, []).append(part)


def due(connection: Connection) -> list[list[Any]]:
    """The `seals` of the entry that is being added."""
    parts = connection.info.pop(_DUE, [])
    digests = Digests(connection, many=sum(part.kind == "snapshot" for part in parts) > 1)
    return [[*part, digests.seal(part)] for part in parts]


@contextmanager
def renewing(connection: Connection, only: Collection[Part] | None = None) -> Iterator[None]:
    """Have the next entry seal again what is changed within. A seal that was already broken stays so."""
    sealed = {part: digest for part, (_, digest) in _expected(connection).items() if digest}
    before = Digests(connection)
    whole = [part for part in sealed if (only is None or part in only) and before.holds(part, sealed[part])]
    yield
    after = Digests(connection)
    for part in whole:
        if not after.holds(part, sealed[part]):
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
    return faults or [(None, said) for said in upkeep.faults(connection, names)], unsealed
