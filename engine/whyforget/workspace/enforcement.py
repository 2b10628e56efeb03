"""Saving and reading what a name remembers of its live store."""

import hmac
import json
import os
import tomllib
from datetime import datetime

import sqlalchemy as sa
import tomli_w
from sqlalchemy.engine import Connection

from whyforget.model.enforcement import Enforcement, Setup, Tally
from whyforget.model.policy import Policy
from whyforget.model.record import MARKS
from whyforget.workspace import decisions, documents, ledger, withdrawals
from whyforget.workspace.ledger import Entry
from whyforget.workspace.tables import LEDGER, STORES, StoreRow


def digest(row: StoreRow, place: str) -> str:
    """An address may name a person, so the chain holds only this."""
    return hmac.digest(row.secret.encode(), os.fsencode(place), "sha256").hex()[:16]


def names_of(connection: Connection, place: str) -> dict[str, bool]:
    """The names that a live store is saved under, the likeliest first, and whether each has synced it."""
    found = []
    for stored in connection.execute(sa.select(STORES)).mappings().all():
        row = StoreRow(**stored)
        query = sa.select(LEDGER.c.seq, LEDGER.c.facts).where(
            LEDGER.c.store_key == row.key, LEDGER.c.facts.contains('"source"')
        )
        for kind in ("sync", "save"):
            last = connection.execute(
                query.filter_by(kind=kind).order_by(LEDGER.c.seq.desc()).limit(1)
            ).first()
            if last and json.loads(last.facts)["source"] == digest(row, place):
                found.append((kind == "sync", last.seq, row.name))
                break
    return {name: has_synced for has_synced, _, name in sorted(found, reverse=True)}


def setup_of(connection: Connection, row: StoreRow) -> Setup:
    return Setup.model_validate(tomllib.loads(documents.text(connection, row, "setup") or ""))


def remember(connection: Connection, row: StoreRow, setup: Setup, place: str | None, actor: str) -> None:
    """`place` is the live store's, if it is one. Nothing is written if nothing is new."""
    is_known = place is None or row.name in names_of(connection, place)
    if is_known and setup == setup_of(connection, row):
        return
    body = tomli_w.dumps(setup.model_dump(exclude_defaults=True))
    facts: dict[str, str | int] = {"setup_version": documents.save(connection, row, "setup", body)}
    if place is not None:
        facts["source"] = digest(row, place)
    ledger.append(connection, row, actor, [Entry("save", None, facts)])


def sign_off_of(connection: Connection, row: StoreRow, policy: Policy) -> int | None:
    """The last sign-off that stands, if it is of this very policy."""
    entries = withdrawals.facts_of(connection, row, "sign-off", "undo")
    undone = {facts.get("undoes") for facts in entries.values()}
    valid = [seq for seq, facts in entries.items() if "undoes" not in facts and seq not in undone]
    if valid and decisions.saved_policy(connection, row, entries[valid[-1]]["policy_version"]) == policy:
        return valid[-1]
    return None


def enforcement_of(connection: Connection, row: StoreRow) -> Enforcement:
    about_the_store = sa.select(LEDGER.c.kind, LEDGER.c.at, LEDGER.c.facts).where(
        LEDGER.c.store_key == row.key,
        LEDGER.c.kind.in_(("apply", "sync", "stopped", "restore")),
        LEDGER.c.memory_key.is_(None),
    )
    applied, version, held, stopped_by = {}, None, 0, ()
    since = last_pass = paused = None
    passes: list[datetime] = []
    tallies: list[Tally] = []
    for kind, written, recorded in connection.execute(about_the_store.order_by(LEDGER.c.seq)):
        at, facts = datetime.fromisoformat(written), json.loads(recorded)
        if kind == "apply":
            applied = facts
        elif kind == "stopped":
            stopped_by = tuple(facts["guards"])
        elif kind == "restore":
            paused, version = at, None
        else:
            last_pass, paused, stopped_by = at, None, ()
            if tally := facts.get("tally"):
                tallies.append(Tally._make([*map(datetime.fromisoformat, tally[:2]), *tally[2:]]))
            if not applied.get("one_user"):
                passes.append(at)
                if version != applied.get("policy_version"):
                    since, tallies = at, []
                version, held = applied.get("policy_version"), facts.get("held", 0)
    policy = None if version is None else decisions.saved_policy(connection, row, version)
    changes = sa.select(sa.func.max(LEDGER.c.seq)).where(
        LEDGER.c.store_key == row.key, LEDGER.c.kind.in_(("sync", "restore", *MARKS))
    )
    signed = sign_off_of(connection, row, policy) if policy else None
    return Enforcement(
        name=row.name,
        setup=setup_of(connection, row),
        policy=policy,
        since=since if policy else None,
        sign_off=signed,
        target=withdrawals.facts_of(connection, row, "sign-off")[signed].get("target") if signed else None,
        passes=tuple(passes),
        tallies=tuple(tallies) if policy else (),
        last_pass=last_pass,
        as_of=decisions.earliest_date(connection, row),
        held=held,
        paused=paused,
        stopped_by=stopped_by,
        last_change=connection.scalar(changes) or 0,
    )
