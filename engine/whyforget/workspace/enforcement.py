"""Saves and loads a name's enforcement: its live store's address, its log and its sign-off."""

import json
import os
import tomllib
from datetime import datetime

import sqlalchemy as sa
import tomli_w
from sqlalchemy.engine import Connection

from whyforget.model.enforcement import Enforcement, SearchCount, Setup
from whyforget.model.policy import Policy
from whyforget.model.record import MARKS
from whyforget.workspace import decisions, documents, ledger
from whyforget.workspace.open_store import OpenStore, every_store
from whyforget.workspace.tables import LEDGER


def digest(saved: OpenStore, place: str) -> str:
    """An address may name a person, so the chain holds only this."""
    return saved.digest(os.fsencode(place))[:16]


def names_of(connection: Connection, place: str) -> dict[str, bool]:
    """The names that a live store is saved under, the likeliest first, and whether each has synced it."""
    found = []
    for saved in every_store(connection).values():
        about_it = saved.select(LEDGER, "seq", "facts").where(LEDGER.c.facts.contains('"source"'))
        for kind in ("sync", "save"):
            last = connection.execute(about_it.filter_by(kind=kind).order_by(sa.desc("seq")).limit(1)).first()
            if last and json.loads(last.facts)["source"] == digest(saved, place):
                found.append((kind == "sync", last.seq, saved.name))
                break
    return {name: has_synced for has_synced, _, name in sorted(found, reverse=True)}


def setup_of(saved: OpenStore) -> Setup:
    return Setup.model_validate(tomllib.loads(documents.text(saved, "setup") or ""))


def remember(saved: OpenStore, setup: Setup, place: str | None) -> None:
    """`place` is the live store's, if it is one. Nothing is written if nothing is new."""
    is_known = place is None or saved.name in names_of(saved.connection, place)
    if is_known and setup == setup_of(saved):
        return
    body = tomli_w.dumps(setup.model_dump(exclude_defaults=True))
    facts: dict[str, str | int] = {"setup_version": documents.save(saved, "setup", body)}
    if place is not None:
        facts["source"] = digest(saved, place)
    ledger.record(saved, "save", facts)


def sign_off_of(saved: OpenStore, policy: Policy) -> int | None:
    """The last sign-off that stands, if it is of this very policy."""
    last = max(entries := saved.in_force("sign-off"), default=None)
    return last if last and documents.saved_policy(saved, entries[last]["policy_version"]) == policy else None


def enforcement_of(saved: OpenStore) -> Enforcement:
    about_the_store = saved.select(LEDGER, "kind", "at", "facts", memory_key=None)
    about_the_store = about_the_store.where(LEDGER.c.kind.in_(("apply", "sync", "stopped", "restore")))
    applied, version, held, stopped_by = {}, None, 0, ()
    since = last_pass = paused = None
    passes: list[datetime] = []
    tallies: list[SearchCount] = []
    for kind, written, recorded in saved.rows(about_the_store.order_by(LEDGER.c.seq)):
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
                tallies.append(SearchCount._make([*map(datetime.fromisoformat, tally[:2]), *tally[2:]]))
            if not applied.get("one_user"):
                passes.append(at)
                if version != applied.get("policy_version"):
                    since, tallies = at, []
                version, held = applied.get("policy_version"), facts.get("held", 0)
    policy = None if version is None else documents.saved_policy(saved, version)
    changes = saved.select(LEDGER).where(LEDGER.c.kind.in_(("sync", "restore", *MARKS)))
    signed = sign_off_of(saved, policy) if policy else None
    return Enforcement(
        name=saved.name,
        setup=setup_of(saved),
        policy=policy,
        since=since if policy else None,
        sign_off=signed,
        target=saved.facts("sign-off")[signed].get("target") if signed else None,
        passes=tuple(passes),
        tallies=tuple(tallies) if policy else (),
        last_pass=last_pass,
        as_of=decisions.earliest_date(saved),
        held=held,
        paused=paused,
        stopped_by=stopped_by,
        last_change=saved.connection.scalar(changes.with_only_columns(sa.func.max(LEDGER.c.seq))) or 0,
    )
