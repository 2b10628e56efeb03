"""Applying a policy: recording each change of status with all that decided it, and replaying one."""

import json
import math
from collections.abc import Iterator
from dataclasses import dataclass, replace
from datetime import UTC, date, datetime
from itertools import chain
from typing import Any

import polars as pl
import sqlalchemy as sa
from sqlalchemy.engine import Connection

from whyforget.model.errors import InputError
from whyforget.model.policy import Policy, RecordedPolicy, policy_toml
from whyforget.model.record import IDENTITY
from whyforget.model.store import Store
from whyforget.model.text import count
from whyforget.model.times import day, iso, parse_as_of
from whyforget.policy.files import read_policy
from whyforget.policy.plan import LIVE_STATUSES, Plan, cut
from whyforget.policy.ranking import rank
from whyforget.policy.registry import scorer_named
from whyforget.policy.scorer import TERM, Row
from whyforget.read.files import File
from whyforget.read.inference import infer_signals
from whyforget.workspace import documents, entries, ledger, snapshots, withdrawals
from whyforget.workspace import withdrawals as prunings
from whyforget.workspace.ledger import Entry
from whyforget.workspace.tables import LEDGER, MEMORY_KEYS, STORES, StoreRow, stamp

_NAMED = dict.fromkeys(IDENTITY, pl.String)


@dataclass(frozen=True)
class Applied:
    seq: int | None
    """The pass's own entry; None if there was nothing new to record."""
    as_of: datetime | None
    changes: dict[str, int]
    """How many memories took each status."""


@dataclass(frozen=True)
class Replay:
    same: bool
    message: str
    pruned: bool = False
    """Its snapshot was pruned, so there is nothing to compare."""


def policy_facts(connection: Connection, store: StoreRow, policy: Policy) -> dict[str, Any]:
    version = documents.save(connection, store, "policy", policy_toml(policy))
    return {"policy": policy.name, "policy_version": version, "cap": policy.cap, "unit": policy.unit}


def current_policy(connection: Connection, store: StoreRow) -> Policy | None:
    version = entries.policy_version(connection, store)
    return None if version is None else saved_policy(connection, store, version)


def saved_policy(connection: Connection, store: StoreRow, version: int) -> Policy | None:
    body = documents.text(connection, store, "policy", version)
    return (
        None if body is None else read_policy(File(f"{store.name}'s policy", body.encode()), installed=False)
    )


def _plan(store: Store, policy: Policy, as_of: str, infer: bool, scope: str | None = None) -> Plan:
    return cut(rank(infer_signals(store) if infer else store, policy, as_of=as_of, scope=scope))


def _as_seen_by(facts: dict[str, Any], store: Store) -> Store:
    """For a pass without these marks, a date in the future or a recorded use moved the store's date."""
    if not facts.get("doubts_future"):
        store = replace(store, read_at=None)
    return replace(store, recorded=0) if facts.get("actions_age", True) else store


def last_pass(connection: Connection, row: StoreRow) -> dict[str, Any]:
    """The facts of the last one that stands; empty if there is none."""
    gone, passes = withdrawals.withdrawn(connection, row), withdrawals.facts_of(connection, row, "apply")
    return next((made for made in reversed(passes.values()) if made["snapshot"] not in gone), {})


def earliest_date(connection: Connection, row: StoreRow) -> datetime | None:
    """No pass goes back before the last one's date. One that has not come yet was a slip, and bars none."""
    last = last_pass(connection, row).get("effective_at")
    return datetime.fromisoformat(last) if last and last <= stamp(datetime.now(UTC)) else None


def apply(
    connection: Connection,
    row: StoreRow,
    policy: Policy,
    *,
    actor: str,
    as_of: str | date | None,
    scope: str | None,
    infer: bool,
    reason: str,
) -> Applied:
    store = snapshots.load(connection, row)
    when = store.default_as_of if as_of is None else parse_as_of(as_of)
    asked = when if isinstance(when, str) else stamp(when)
    plan = _plan(store, policy, asked, infer, scope)
    # The whole store's date, so that passes over single scopes can be compared.
    effective = store.latest if isinstance(when, str) else when
    previous = last_pass(connection, row)
    # An older pass may be dated by an action, which must not bar the store's own date.
    reached = _as_seen_by(previous, store).latest if isinstance(when, str) else when
    if effective and reached and (last := earliest_date(connection, row)) and reached < last:
        problem = f"the as-of date, {day(effective)}, is earlier than the last pass's"
        mend = f"Use `as_of={iso(last)!r}` or later; `plan` can look at any date"
        raise InputError(row.name, problem, mend)
    setting = policy_facts(connection, row, policy)
    facts = setting | {
        "effective_at": effective and stamp(effective),
        "as_of": asked,
        "snapshot": snapshots.snapshot_rows(connection, row)[-1].number,
        "infer": infer,
        "actions_age": False,
    }
    if (edition := plan.ranking.scorer.edition) > 1:
        facts["edition"] = edition
    if scope is not None:
        facts["one_user"] = True  # so its policy does not become everyone's
    if store.horizon:
        facts["doubts_future"] = True
    following = snapshots.following_to(connection, row)
    if following.ids:
        facts["follows_memories"] = True
    known = plan.memories.join(
        entries.statuses(connection, row, following), ["scope", "id"], "left", maintain_order="left"
    )
    # A memory that its source retired before any pass saw it is no decision of ours.
    changed = known.filter(
        pl.col("status").ne_missing(pl.col("was")),
        pl.col("status").is_in(LIVE_STATUSES) | pl.col("was").is_not_null(),
    )
    if changed.is_empty() and facts.items() <= previous.items() and _is_settled(connection, row, facts):
        return Applied(None, effective, {})
    seq = ledger.last(connection)[0] + 1
    made = _decisions(plan, changed, setting | {"pass": seq})
    ledger.append(connection, row, actor, chain([Entry("apply", None, facts, {"reason": reason})], made))
    return Applied(seq, effective, dict(changed["status"].value_counts().sort("status").iter_rows()))


def _is_settled(connection: Connection, row: StoreRow, facts: dict[str, Any]) -> bool:
    """Whether a pass that repeats the last one would also leave the store's policy as it is."""
    return "one_user" in facts or (
        "one_user" not in last_pass(connection, row)
        and entries.policy_version(connection, row) == facts["policy_version"]
    )


def _decisions(plan: Plan, memories: pl.DataFrame, setting: dict[str, Any]) -> Iterator[Entry]:
    """`memories` are rows of the plan, with the status that each `was` given before."""
    terms = pl.selectors.starts_with(TERM)
    signals = [name.removeprefix(TERM) for name in memories.select(terms).columns]
    effective_at = pl.col("as_of").dt.strftime("%Y-%m-%dT%H:%M:%S%.6fZ")
    figures = memories.select(
        *IDENTITY, "status", "was", "rank", "salience", "strength", effective_at, pl.concat_list(terms)
    )
    for figure, (listed, words) in zip(figures.iter_rows(), _labelled(plan, memories, signals), strict=True):
        scope, id, status, was, place, salience, strength, at, values = figure
        facts = {
            **setting,
            "status": status,
            "was": was,
            "rank": place,
            "salience": salience,
            "strength": strength,
            "effective_at": at,
            "terms": [{"signal": signals[term], "value": values[term]} for term in listed],
        }
        yield Entry(status if status in LIVE_STATUSES else "retired", (scope, id), facts, words)


def _labelled(
    plan: Plan, memories: pl.DataFrame, signals: list[str]
) -> Iterator[tuple[list[int], dict[str, list[str]]]]:
    """For each memory, which of the `signals` are recorded, and their labels."""
    scorer, policy = plan.ranking.scorer, plan.ranking.policy
    places = {signal: place for place, signal in enumerate(signals)}

    def label(row: Row) -> tuple[list[int], dict[str, list[str]]]:
        said = {
            places[signal]: "; ".join(filter(None, (wording.label, wording.evidence)))
            for signal, wording in scorer.word_terms(row, policy).items()
            if signal in places and (wording.origin != "absent" or row["counts"][places[signal]])
        }
        return list(said), {"labels": list(said.values())}

    counts = pl.concat_list(pl.selectors.starts_with(TERM) != 0)
    if scorer.words_read is None:
        return map(label, memories.with_columns(counts=counts).iter_rows(named=True))
    read = memories.select(*scorer.words_read, counts=counts)
    first_alike = read.with_row_index().select(pl.first("index").over(read.columns)).to_series()
    firsts = first_alike.unique()
    labels = dict(zip(firsts, map(label, read[firsts].iter_rows(named=True)), strict=True))
    return (labels[first] for first in first_alike)


def replay(connection: Connection | None, seq: int, place: str) -> Replay:
    """Run a pass again from what was recorded, for one of its decisions or for all."""
    entry = connection and connection.execute(sa.select(LEDGER).where(LEDGER.c.seq == seq)).first()
    if connection is None or not entry or entry.kind not in ("apply", *entries.DECISIONS):
        raise InputError(place, f"entry {seq} is not a pass or a decision", "Find one with `log`")
    first = json.loads(entry.facts).get("pass", seq)
    facts = json.loads(connection.scalar(sa.select(LEDGER.c.facts).where(LEDGER.c.seq == first)) or "{}")
    row = StoreRow(
        **connection.execute(sa.select(STORES).where(STORES.c.key == entry.store_key)).mappings().one()
    )
    if not facts or (policy := saved_policy(connection, row, facts["policy_version"])) is None:
        return Replay(False, f"The pass or the policy behind entry {seq:,} is missing. Run `verify`.")
    if act := prunings.pruned(connection, row.key).get(facts["snapshot"]):
        message = f"Entry {seq:,} cannot be replayed: snapshot {facts['snapshot']} was {act}."
        return Replay(False, message, pruned=True)
    policy = RecordedPolicy(**dict(policy), edition=facts.get("edition", 1))
    if policy.edition > scorer_named(policy.name).edition:
        return Replay(
            False, f"Entry {seq:,} was recorded by a newer edition of its policy. Upgrade to replay it."
        )
    store = snapshots.load(connection, row, facts["snapshot"], first, follow="follows_memories" in facts)
    if not store:
        return Replay(False, f"Entry {seq:,} does not replay: its memories have been erased since.")
    plan = _plan(_as_seen_by(facts, store), policy, facts["as_of"], facts["infer"])
    memories, replayed = plan.memories.with_columns(was=None), 0
    for page in ledger.in_pages(connection, _recorded(connection, row, first, seq), first):
        chosen = [
            (made, figures) for made in page if (figures := json.loads(made.facts)).get("pass") == first
        ]
        named = [(made.scope, made.memory_id) for made, _ in chosen]
        theirs = memories.join(pl.DataFrame(named, _NAMED, orient="row"), IDENTITY, "semi")
        again = {made.memory: made.facts for made in _decisions(plan, theirs, {})}
        for made, figures in chosen:
            if not _agree(figures, again.get((made.scope, made.memory_id))):
                erased = connection.scalar(
                    sa.select(sa.exists().where(LEDGER.c.kind == "erase", LEDGER.c.seq > first))
                )
                why = (
                    "A memory has been erased since, which changes ranks."
                    if erased
                    else "Its inputs have changed."
                )
                return Replay(False, f"Entry {made.seq:,} does not replay to the recorded result. {why}")
        replayed += len(chosen)
    return Replay(True, f"Replayed {count(replayed, 'decision')} to the recorded status, rank and terms.")


def _recorded(connection: Connection, row: StoreRow, first: int, seq: int) -> sa.Select[Any]:
    """That one decision; or for a pass, the entries about memories up to the next pass."""
    query = sa.select(LEDGER.c.seq, LEDGER.c.facts, MEMORY_KEYS.c.scope, MEMORY_KEYS.c.memory_id)
    query = query.join(MEMORY_KEYS, MEMORY_KEYS.c.key == LEDGER.c.memory_key)
    if seq != first:
        return query.where(LEDGER.c.seq == seq)
    later = sa.select(sa.func.min(LEDGER.c.seq)).filter_by(store_key=row.key, kind="apply")
    end = connection.scalar(later.where(LEDGER.c.seq > first)) or ledger.last(connection)[0]
    return query.where(LEDGER.c.seq <= end)


def _agree(recorded: dict[str, Any], again: dict[str, Any] | None) -> bool:
    def figures(facts: dict[str, Any]) -> list[float]:
        return [facts["strength"], facts["salience"], *(term["value"] for term in facts["terms"])]

    if again is None or any(recorded[name] != again[name] for name in ("status", "rank")):
        return False
    old, new = figures(recorded), figures(again)
    return len(old) == len(new) and all(
        math.isclose(*pair, abs_tol=1e-9) for pair in zip(old, new, strict=True)
    )
