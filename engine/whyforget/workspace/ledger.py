"""The hash chain: adding entries to it, and proving that it is whole."""

import hashlib
import hmac
import secrets
from collections.abc import Iterable, Iterator, Sequence
from contextlib import suppress
from dataclasses import dataclass, field, replace
from datetime import UTC, datetime
from itertools import chain, islice
from typing import Any

import sqlalchemy as sa
from sqlalchemy.engine import Connection

from whyforget.model.errors import InputError
from whyforget.model.record import Identity
from whyforget.model.text import count, first_few
from whyforget.read.rows import dump_json
from whyforget.workspace import seals
from whyforget.workspace.open_store import Facts, OpenStore, parsed
from whyforget.workspace.seals import canonical
from whyforget.workspace.tables import (
    DETAILS,
    ITS_MEMORY,
    ITS_WORDS,
    LEDGER,
    MEMORY_KEYS,
    STORES,
    Query,
    insert_rows,
    stamp,
)

VERSION = 1
GENESIS = "0" * 64
PAGE = 5000
"""How many entries are in memory at once, when many are written or read."""


@dataclass(frozen=True)
class Entry:
    kind: str
    memory: Identity | None = None
    facts: dict[str, Any] = field(default_factory=dict)
    """Chained for ever, so never a memory's text."""
    words: dict[str, Any] = field(default_factory=dict)
    """Committed to, and erasable."""


def _hash(values: Sequence[Any]) -> str:
    return hashlib.sha256(canonical(values)).hexdigest()


def memory_key(secret: str, memory: Identity) -> str:
    return hmac.digest(secret.encode(), canonical(memory), "sha256").hex()[:32]


def last(connection: Connection) -> tuple[int, str]:
    """The newest entry's number and hash."""
    row = connection.execute(sa.select(LEDGER).order_by(LEDGER.c.seq.desc()).limit(1)).first()
    return (row.seq, row.hash) if row else (0, GENESIS)


def in_pages(
    connection: Connection, query: Query, after: int | None = None
) -> Iterator[Sequence[sa.Row[Any]]]:
    """The rows of a query that has the ledger's `seq`, in that order, and `after` that entry."""
    query = query.order_by(LEDGER.c.seq).limit(PAGE)
    while page := connection.execute(query if after is None else query.where(LEDGER.c.seq > after)).all():
        yield page
        after = page[-1].seq


def append(saved: OpenStore, entries: Iterable[Entry]) -> int:
    """Within a write. Gives the first new entry's number."""
    if not (actor := saved.actor).strip():
        raise InputError("`actor`", "the ledger needs to know who is acting", "Give a name")
    connection, now = saved.connection, stamp(datetime.now(UTC))
    before, previous = last(connection)
    numbered = enumerate(entries, start=before + 1)
    while page := list(islice(numbered, PAGE)):
        chained, details, identities = [], [], {}
        for seq, entry in page:
            key = committed = None
            if entry.memory is not None:
                key = memory_key(saved.secret, entry.memory)
                identities[key] = entry.memory
            if words := {name: value for name, value in entry.words.items() if value}:
                details.append((seq, secrets.token_hex(16), dump_json(words)))
                committed = _hash(details[-1][1:])
            sealed = {"seals": seals.due(connection)} if entry.kind in seals.SEALING else {}
            facts = dump_json(entry.facts | sealed)
            columns = seq, VERSION, now, actor, entry.kind, saved.key, key, facts, committed, previous
            previous = _hash(columns)
            chained.append((*columns, previous))
        insert_rows(connection, LEDGER, chained)
        insert_rows(connection, DETAILS, details)
        name_memories(saved, identities)
    return before + 1


def record(saved: OpenStore, kind: str, facts: Facts, memory: Identity | None = None) -> int:
    """Append one entry with the write's reason, about a memory or else the whole store."""
    return append(saved, [Entry(kind, memory, facts, {"reason": saved.reason})])


def name_memories(saved: OpenStore, identities: dict[str, Identity]) -> None:
    named = [(key, saved.key, *memory) for key, memory in identities.items()]
    insert_rows(saved.connection, MEMORY_KEYS, named, "ON CONFLICT DO NOTHING")


@dataclass(frozen=True)
class Verification:
    ok: bool
    entries: int
    head: str | None
    first_bad: int | None
    message: str
    content_checked: bool = False
    """Whether snapshots, policies and exams were compared with their seals."""
    unsealed: tuple[str, ...] = ()
    """Those that were saved before there were seals, for which nothing vouches."""

    @property
    def content(self) -> str:
        """What is known of the content, when nothing is broken."""
        if not self.content_checked:
            return "Snapshots, policies and exams were not checked."
        if self.unsealed:
            return f"It cannot vouch for what an older whyforget saved: {first_few(self.unsealed, 6)}."
        return "Every snapshot, policy and exam is as recorded."


def verify(connection: Connection | None, head: str | None, content: bool = True) -> Verification:
    """`head` is a hash kept elsewhere, which must be in the chain: entries made since then are fine."""
    wanted = None if head is None else head.strip().lower()
    if wanted is not None and (len(wanted) != len(GENESIS) or wanted.strip("0123456789abcdef")):
        raise InputError("`head`", "this is not a head hash", "Copy all 64 characters from the report")
    no_head = "Broken: no entry has that head hash, so the chain was cut off or rewritten since."
    if connection is None:
        return Verification(False, 0, None, None, no_head)
    entries = connection.scalar(sa.select(sa.func.count()).select_from(LEDGER)) or 0
    newest = last(connection)[1] if entries else None
    if fault := next(_faults(connection), None):
        return Verification(False, entries, newest, fault[0], f"Broken: entry {fault[0]:,} {fault[1]}.")
    whole = f"The chain of {count(entries, 'entry')} is whole"
    if wanted is None:
        whole += ". Only a head hash kept elsewhere can show that it was not cut off or rewritten."
    elif found := connection.scalar(sa.select(LEDGER.c.seq).where(LEDGER.c.hash == wanted)):
        whole += f", and entry {found:,} has that head hash."
    else:
        return Verification(False, entries, newest, None, no_head)
    faults, unsealed = seals.check(connection) if content else ([], [])
    checked = Verification(not faults, entries, newest, None, "", content, tuple(unsealed))
    if faults:
        broken = first_few([fault for _, fault in faults], 6)
        return replace(checked, first_bad=faults[0][0], message=f"Broken: {broken}.")
    return replace(checked, message=f"{whole} {checked.content}")


def _faults(connection: Connection) -> Iterator[tuple[int, str]]:
    erased: set[int] = set()
    for facts in connection.scalars(sa.select(LEDGER.c.facts).filter_by(kind="erase")):
        with suppress(KeyError, TypeError):  # that entry was altered, which its own hash shows
            erased.update(parsed(facts)["details"])
    joined = *DETAILS.c["salt", "words"], *MEMORY_KEYS.c["scope", "memory_id"], STORES.c.secret
    query = sa.select(LEDGER, *joined).outerjoin(DETAILS, ITS_WORDS).outerjoin(MEMORY_KEYS, ITS_MEMORY)
    query = query.outerjoin(STORES, STORES.c.key == LEDGER.c.store_key)
    linked, expected = GENESIS, 0
    rows: Iterable[Sequence[Any]] = chain.from_iterable(in_pages(connection, query))
    for expected, (*columns, hash, salt, words, scope, id, secret) in enumerate(rows, start=1):
        seq, *_, key, _, committed, previous = columns
        if seq != expected:
            yield expected, "is missing"
        if hash != _hash(columns):
            yield seq, "was altered"
        if previous != linked:
            yield max(1, seq - 1), f"was rewritten, or entry {seq:,} was: they no longer link"
        if words is None:
            if committed is not None and seq not in erased:
                yield seq, "has lost its reason or labels, and no erasure accounts for that"
        elif _hash([salt, words]) != committed:
            yield seq, "has an altered reason or label"
        if secret is None:
            yield seq, "names a store that is missing"
        if key and key != memory_key(str(secret), (scope, id)):
            yield seq, "no longer names the same memory"
        linked = hash
    if connection.scalar(sa.select(sa.exists().where(DETAILS.c.seq > expected))):
        yield expected + 1, "is missing"
