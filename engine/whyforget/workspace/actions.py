"""A person's action on a memory, a withdrawal or an undo, as a ledger entry."""

from collections.abc import Collection, Iterable
from datetime import UTC, datetime

import polars as pl

from whyforget.model.errors import InputError, choose_from, no_memory
from whyforget.model.record import IDENTITY, Identity, supersedes_itself
from whyforget.workspace import ledger, snapshots
from whyforget.workspace.entries import ACTIONS
from whyforget.workspace.ledger import Entry
from whyforget.workspace.open_store import OpenStore
from whyforget.workspace.tables import LEDGER, stamp
from whyforget.workspace.versions import versions_in

Action = tuple[str | None, str, str, datetime | None, str | None]
"""The fields of an `Event`, whose scope may be left to be found."""


def record(saved: OpenStore, actions: Iterable[Action]) -> range:
    """Gives the entries' numbers."""
    entries = [_entry(saved, action) for action in actions]
    first = ledger.append(saved, entries)
    if superseded := [each.memory for each in entries if each.kind == "supersede" and each.memory]:
        _check_no_circle(saved, superseded)
    return range(first, first + len(entries))


def _entry(saved: OpenStore, action: Action) -> Entry:
    scope, id, kind, at, value = action
    if kind not in ACTIONS:
        raise InputError(saved.name, f"{kind!r} cannot be recorded", choose_from(kind, ACTIONS))
    value = (value or "").strip()
    if kind in ("retype", "supersede") and value in ("", id if kind == "supersede" else ""):
        wanted = "the new type" if kind == "retype" else "the id of another memory, which replaces it"
        raise InputError(saved.name, f"{kind} lacks its value", f"Give {wanted}")
    memory, facts = _identify(saved, id, scope), {"effective_at": stamp(at or datetime.now(UTC))}
    if kind == "retype":
        facts["value"] = value
    if kind == "supersede":
        successor = _identify(saved, value, memory[0])
        facts["successor"] = ledger.memory_key(saved.secret, successor)
        ledger.name_memories(saved, {facts["successor"]: successor})
    return Entry(kind, memory, facts, {"reason": saved.reason})


def _identify(saved: OpenStore, id: str, scope: str | None) -> Identity:
    """The one memory meant, in the newest snapshot."""
    held = versions_in(saved, saved.snapshots()[-1:], "memory_id", [id])
    if not (users := {each.scope for each in held if scope in (None, each.scope)}):
        raise no_memory(saved.name, id, scope)
    check_one_user(saved, id, users)
    return users.pop(), id


def check_one_user(saved: OpenStore, id: str, users: Collection[str]) -> None:
    if len(users) > 1:
        mend = f"Give `scope`. {choose_from('', sorted(users))}"
        raise InputError(saved.name, f"{len(users):,} users have a memory {id!r}", mend)


def _check_no_circle(saved: OpenStore, superseded: list[Identity]) -> None:
    """Memories that supersede each other would all go. The error undoes the entries just appended."""
    store = snapshots.load(saved)
    by_source = store.records.select(*IDENTITY, value="superseded_by").drop_nulls()
    links = pl.concat([by_source, store.events.filter(kind="supersede").select(*IDENTITY, "value")])
    successors = {(scope, id): by for scope, id, by in links.iter_rows()}
    for memory in superseded:
        if supersedes_itself(successors, memory):
            problem = f"{memory[1]!r} already supersedes {successors[memory]!r}, so both would be lost"
            raise InputError(saved.name, problem, "Undo that entry first; `log` has its number")


def withdraw(saved: OpenStore, snapshot: int) -> int:
    numbers = [row.number for row in saved.snapshots()]
    if snapshot not in numbers:
        problem = "is already withdrawn" if snapshot in saved.withdrawn() else "does not exist"
        if act := saved.pruned().get(snapshot):
            problem = f"was {act}"
        raise InputError(saved.name, f"snapshot {snapshot} {problem}", "See `stores` for the numbers")
    if len(numbers) == 1:
        mend = "Import the right export under this name first, then withdraw this one"
        raise InputError(saved.name, f"snapshot {snapshot} is all that this store has", mend)
    return ledger.record(saved, "withdraw", {"snapshot": snapshot})


def undo(saved: OpenStore, seq: int) -> int:
    if (facts := saved.facts(*ACTIONS, "sign-off", "withdraw").get(seq)) is None:
        mend = "Choose an action, a sign-off or a withdrawal from `log`. For an import, use `withdraw`"
        mend += "; a decision changes with the next pass"
        raise InputError(saved.name, f"entry {seq} cannot be undone", mend)
    if seq in saved.undone():
        raise InputError(saved.name, f"entry {seq} is already undone", "To bring it back, record it again")
    if facts["kind"] == "withdraw" and (act := saved.pruned().get(facts["snapshot"])):
        raise InputError(saved.name, f"snapshot {facts['snapshot']} was {act}", "Import its export again")
    named = saved.rows(saved.entries().where(LEDGER.c.seq == seq))
    return ledger.record(saved, "undo", {"undoes": seq}, (named[0].scope, named[0].id) if named else None)
