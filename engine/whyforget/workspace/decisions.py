"""Applying a policy: recording each change of status with all that decided it, and replaying one."""

import json
import math
from collections.abc import Iterator
from dataclasses import dataclass, replace
from datetime import UTC, date, datetime
from functools import partial

import polars as pl
import sqlalchemy as sa
from sqlalchemy.engine import Connection

from whyforget.model.errors import InputError
from whyforget.model.policy import Policy, RecordedPolicy
from whyforget.model.record import IDENTITY
from whyforget.model.store import Store
from whyforget.model.text import count
from whyforget.model.times import day, iso, parse_as_of
from whyforget.policy.plan import LIVE_STATUSES, Plan, cut
from whyforget.policy.ranking import rank
from whyforget.policy.registry import scorer_named
from whyforget.policy.scorer import TERM, Row
from whyforget.read.inference import infer_signals
from whyforget.workspace import documents, entries, ledger, snapshots
from whyforget.workspace.following import Following
from whyforget.workspace.ledger import Entry
from whyforget.workspace.open_store import Facts, OpenStore, every_store
from whyforget.workspace.tables import LEDGER, stamp, stamps

_NAMED = dict.fromkeys(IDENTITY, pl.String)


@dataclass(frozen=True)
class Applied:
    seq: int | None
    """The pass's own entry; None if there was nothing new to record."""
    as_of: datetime | None
    changes: dict[str, int]
    """How many memories took each status."""


@dataclass(frozen=True)
class Replayed:
    same: bool
    message: str
    pruned: bool = False
    """Its snapshot was pruned, so there is nothing to compare."""


def _plan(store: Store, policy: Policy, as_of: str, infer: bool, scope: str | None = None) -> Plan:
    return cut(rank(infer_signals(store) if infer else store, policy, as_of=as_of, scope=scope))


def _as_seen_by(facts: Facts, store: Store) -> Store:
    """For a pass without these marks, a date in the future or a recorded use moved the store's date."""
    if not facts.get("doubts_future"):
        store = replace(store, read_at=None)
    return replace(store, recorded=0) if facts.get("actions_age", True) else store


def _last_pass(saved: OpenStore) -> Facts:
    """The facts of the last one whose snapshot was not withdrawn; empty if there is none."""
    gone, passes = saved.withdrawn(), reversed(saved.facts("apply").values())
    return next((made for made in passes if made["snapshot"] not in gone), {})


def earliest_date(saved: OpenStore) -> datetime | None:
    """No pass goes back before the last one's date. One that has not come yet was a slip, and bars none."""
    last = _last_pass(saved).get("effective_at")
    return datetime.fromisoformat(last) if last and last <= stamp(datetime.now(UTC)) else None


def apply(
    saved: OpenStore, policy: Policy, as_of: str | date | None, scope: str | None, infer: bool
) -> Applied:
    store = snapshots.load(saved)
    when = store.default_as_of if as_of is None else parse_as_of(as_of)
    asked = when if isinstance(when, str) else stamp(when)
    plan = _plan(store, policy, asked, infer, scope)
    # The whole store's date, so that passes over single scopes can be compared.
    effective = store.latest if isinstance(when, str) else when
    previous = _last_pass(saved)
    # An older pass may be dated by an action, which must not bar the store's own date.
    reached = _as_seen_by(previous, store).latest if isinstance(when, str) else when
    if effective and reached and (last := earliest_date(saved)) and reached < last:
        problem = f"the as-of date, {day(effective)}, is earlier than the last pass's"
        mend = f"Use `as_of={iso(last)!r}` or later; `plan` can look at any date"
        raise InputError(saved.name, problem, mend)
    setting = documents.save_policy(saved, policy)
    facts = setting | {
        "effective_at": effective and stamp(effective),
        "as_of": asked,
        "snapshot": saved.snapshots()[-1].number,
        "infer": infer,
        "actions_age": False,
    }
    if (edition := plan.ranking.scorer.edition) > 1:
        facts["edition"] = edition
    if scope is not None:
        facts["one_user"] = True  # so its policy does not become everyone's
    if store.horizon:
        facts["doubts_future"] = True
    if (following := Following(saved)).ids:
        facts["follows_memories"] = True
    known = plan.memories.join(entries.statuses(saved, following), IDENTITY, "left", maintain_order="left")
    # A memory that its source retired before any pass saw it is no decision of ours.
    changed = known.filter(
        pl.col("status").ne_missing(pl.col("was")),
        pl.col("status").is_in(LIVE_STATUSES) | pl.col("was").is_not_null(),
    )
    # Over every user, a pass that repeats the last one may still have to make its policy the store's.
    is_saved = "one_user" not in previous and documents.policy_version(saved) == facts["policy_version"]
    if changed.is_empty() and facts.items() <= previous.items() and (is_saved or scope is not None):
        return Applied(None, effective, {})
    seq = ledger.record(saved, "apply", facts)
    ledger.append(saved, _decisions(plan, changed, setting | {"pass": seq}))
    return Applied(seq, effective, dict(changed["status"].value_counts().sort("status").iter_rows()))


def _decisions(plan: Plan, memories: pl.DataFrame, setting: Facts) -> Iterator[Entry]:
    """`memories` are rows of the plan, with the status that each `was` given before."""
    terms = pl.selectors.starts_with(TERM)
    signals = [name.removeprefix(TERM) for name in memories.select(terms).columns]
    recorded = pl.struct("status", "was", "rank", "salience", "strength", effective_at=stamps("as_of"))
    figures = memories.select(*IDENTITY, recorded, pl.concat_list(terms))
    labels = _labelled(plan, memories, signals)
    for (scope, id, own, values), (listed, words) in zip(figures.iter_rows(), labels, strict=True):
        facts = setting | own | {"terms": [{"signal": signals[n], "value": values[n]} for n in listed]}
        yield Entry(own["status"] if own["status"] in LIVE_STATUSES else "retired", (scope, id), facts, words)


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


def replay(connection: Connection | None, seq: int, place: str) -> Replayed:
    """Run a pass again from what was recorded, for one of its decisions or for all."""
    entry = connection and connection.execute(sa.select(LEDGER).where(LEDGER.c.seq == seq)).first()
    if connection is None or not entry or entry.kind not in ("apply", *entries.DECISIONS):
        raise InputError(place, f"entry {seq} is not a pass or a decision", "Find one with `log`")
    saved = next(each for each in every_store(connection).values() if each.key == entry.store_key)
    first, passes = json.loads(entry.facts).get("pass", seq), saved.facts("apply")
    facts = passes.get(first, {})
    policy = documents.saved_policy(saved, facts["policy_version"]) if "policy_version" in facts else None
    if policy is None:
        return Replayed(False, f"The pass or the policy behind entry {seq:,} is missing. Run `verify`.")
    if act := saved.pruned().get(facts["snapshot"]):
        message = f"Entry {seq:,} cannot be replayed: snapshot {facts['snapshot']} was {act}."
        return Replayed(False, message, pruned=True)
    policy = RecordedPolicy(**dict(policy), edition=facts.get("edition", 1))
    if policy.edition > scorer_named(policy.name).edition:
        message = f"Entry {seq:,} was recorded by a newer edition of its policy. Upgrade to replay it."
        return Replayed(False, message)
    if not (store := snapshots.load(saved, facts["snapshot"], first, follow="follows_memories" in facts)):
        return Replayed(False, f"Entry {seq:,} does not replay: its memories have been erased since.")
    plan = _plan(_as_seen_by(facts, store), policy, facts["as_of"], facts["infer"])
    # That one decision; or for a pass, the entries up to the next.
    end = min((each for each in passes if each > first), default=ledger.last(connection)[0])
    recorded = saved.entries(LEDGER.c.facts).where(LEDGER.c.seq <= (end if seq == first else seq))
    memories, replayed = plan.memories.with_columns(was=None), 0
    for page in ledger.in_pages(connection, recorded, seq - 1):
        chosen = [(row, figures) for row in page if (figures := json.loads(row.facts)).get("pass") == first]
        named = pl.DataFrame([(row.scope, row.id) for row, _ in chosen], _NAMED, orient="row")
        theirs = memories.join(named, IDENTITY, "semi")
        again = {made.memory: made.facts for made in _decisions(plan, theirs, {})}
        for row, figures in chosen:
            if not _agree(figures, again.get((row.scope, row.id))):
                why = "Its inputs have changed."
                if saved.rows(sa.select(LEDGER.c.seq).filter_by(kind="erase").where(LEDGER.c.seq > first)):
                    why = "A memory has been erased since, which changes ranks."
                return Replayed(False, f"Entry {row.seq:,} does not replay to the recorded result. {why}")
        replayed += len(chosen)
    return Replayed(True, f"Replayed {count(replayed, 'decision')} to the recorded status, rank and terms.")


def _agree(recorded: Facts, again: Facts | None) -> bool:
    def figures(facts: Facts) -> list[float]:
        return [facts["strength"], facts["salience"], *(term["value"] for term in facts["terms"])]

    if again is None or any(recorded[name] != again[name] for name in ("status", "rank")):
        return False
    old, new = figures(recorded), figures(again)
    return len(old) == len(new) and all(map(partial(math.isclose, abs_tol=1e-9), old, new))
