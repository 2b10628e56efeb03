"""The pass: hiding what a plan forgets in its live store, and recording that."""

import shlex
from collections.abc import Iterator
from dataclasses import replace
from datetime import UTC, date, datetime
from pathlib import Path
from typing import Any

import polars as pl

from whyforget.caps.service import by_search
from whyforget.enforcement.marks import Marker, locked
from whyforget.enforcement.remains import remains_in
from whyforget.enforcement.saving import as_read, is_saved_as, read_again, remember, workspace_to_write
from whyforget.enforcement.status import logged_hits
from whyforget.health.holds import holds
from whyforget.health.ranking import stuck
from whyforget.model.enforcement import CHANGE, Enforcement, Pass
from whyforget.model.errors import (
    BusyError,
    EmptyStoreError,
    InputError,
    Notice,
    Progress,
    UnusableLogError,
    choose_from,
)
from whyforget.model.exam import Exam
from whyforget.model.memo import memo_for
from whyforget.model.policy import Policy
from whyforget.model.reading import ReadOptions, Upload
from whyforget.model.record import IDENTITY
from whyforget.model.store import IS_THERE, Store
from whyforget.model.text import count, first_few, join_and, quote
from whyforget.model.times import day
from whyforget.policy.files import with_saved_cap
from whyforget.policy.plan import to_demote
from whyforget.read.identity import unrelated
from whyforget.sources.live.live import Live
from whyforget.sources.opening import live_named, load_policy, markable, under_name
from whyforget.sources.saved import open_workspace
from whyforget.study import Study
from whyforget.workspace.marking import MarkLedger, has_other_ids, unmarked, unrecorded
from whyforget.workspace.tables import stamp
from whyforget.workspace.workspace import Workspace

MOST_GOING = 0.5
"""Of the visible memories, in one pass."""
LEAST_LEFT = 0.5
"""Of the memories that the store had last time."""
MOST_NAMED = 20


def sync(
    store: Any = None,
    *,
    name: str,
    policy: str | Path | Policy | None = None,
    cap: int | None = None,
    log: str | Path | Upload | None = None,
    uses_only: bool = False,
    exam: str | Path | Exam | None = None,
    as_of: str | date | None = None,
    scope: str | None = None,
    yes: bool = False,
    force: bool = False,
    resume: bool = False,
    afresh: bool = False,
    workspace: str | Path | Workspace | None = None,
    options: ReadOptions | None = None,
    actor: str | None = None,
    reason: str = "",
    progress: Progress | None = None,
) -> Pass:
    """Hide what the policy saved as `name` forgets, restore what it keeps, and record both.

    `store` is a path, an address, or the agent's own mem0 `Memory`, Chroma collection or LangGraph store.
    The name remembers it, with its `options` and `log`, unless told to start `afresh`.
    Without `yes` nothing is written.
    """
    ledger = MarkLedger.to_write(open_workspace(workspace), name, actor, reason)
    live = live_named(store, name, ledger.workspace, options, afresh=afresh)
    if live.enforcement and live.enforcement.paused and not resume:
        return Pass(paused=True)
    chosen = _policy(live, ledger, policy, cap)
    try:
        study = _opened(live, log, policy=chosen, exam=exam, as_of=as_of, progress=progress)
    except EmptyStoreError:
        if not ledger.is_saved:
            raise
        guards = tuple(_store_guards(ledger, live.emptied()))
        if yes and not force:
            ledger.record_stopped(guards)
        return Pass(guards=guards, forced=force)
    study = study.replace(scope=scope, uses_only=uses_only if log else study.uses_only)
    return study.sync(
        name, yes=yes, force=force, resume=resume, workspace=ledger.workspace, actor=actor, reason=reason
    )


def _policy(live: Live, ledger: MarkLedger, given: str | Path | Policy | None, cap: int | None) -> Policy:
    saved, changes = live.policy(), {} if cap is None else {"cap": cap}
    chosen = with_saved_cap(load_policy(given or saved or "default", changes), saved)
    if not chosen.names_a_cap:
        mend = "Give one with `cap`; `sweep` recommends one"
        if (synced := ledger.synced_names(live.place)) and ledger.name not in synced:
            mend = f"This store is synced under another name. {choose_from(ledger.name, synced)}"
        raise InputError(ledger.name, "no cap was given, and none is saved under this name", mend)
    return chosen


def _opened(live: Live, log: str | Path | Upload | None, **how: Any) -> Study:
    """A log may be between rotations. Before the first pass, one that is not there was mistyped."""
    try:
        return Study.open(live, log=log, **how)
    except UnusableLogError as error:
        is_missing = isinstance(log, str | Path) and not Path(log).exists()
        if is_missing and not (live.enforcement and live.enforcement.last_pass):
            raise
        return Study.open(live.without_log(error), **how)


def run_pass(
    study: Study,
    name: str | None = None,
    *,
    yes: bool = False,
    force: bool = False,
    resume: bool = False,
    workspace: str | Path | Workspace | None = None,
    actor: str | None = None,
    reason: str = "",
) -> Pass:
    """Hide what the plan forgets, but for what a pass holds, and restore the rest.

    `name` is the store's in the workspace, unless it has one. Without `yes` nothing is written.
    """
    live = markable(study.source)
    if (name := name or (study.saved.name if study.saved else None)) is None:
        raise InputError(study.store.name, "a pass is recorded under a name", "Give one, as `name`")
    if study.what_ifs:
        raise InputError(name, "what-ifs cannot be put into effect", "Record them first, or drop them")
    ledger = MarkLedger.to_write(workspace_to_write(study, workspace), name, actor, reason)
    if not is_saved_as(study, name, ledger.workspace) and (study.saved or ledger.is_saved):
        study = read_again(study, live := under_name(live, name, ledger.workspace))
    before = live.enforcement or Enforcement(name=name)
    if before.paused and not resume:
        return Pass(paused=True)
    study = _as_enforced(study, before)
    if not yes:
        return _preview(study, live, ledger, ledger.recorded(), force)
    with locked(live, ledger):
        if ledger.is_saved and ledger.workspace.enforcement(name).last_change != before.last_change:
            problem = "another sync or restore has run since the store was read, so nothing was written"
            raise BusyError(name, problem, "Try again")
        preview = _preview(study, live, ledger, recorded := ledger.recorded(), force)
        if not preview.stopped:
            return _carry_out(study, live, ledger, recorded, preview)
        if any(guard.kind == "another-name" for guard in preview.guards):  # that name's pass did not happen
            ledger = replace(ledger, name=ledger.synced_names(live.place)[0])
        elif not ledger.is_saved:
            ledger.save_snapshot(as_read(study))
        ledger.record_stopped(preview.guards)
        return preview


def _as_enforced(study: Study, before: Enforcement) -> Study:
    """With every user at hand, no use that was only guessed, and a date that a pass may have."""
    whole = study.replace(scope=None)
    if (store := whole.store.without_estimates()) is not whole.store:
        whole = whole.replace(store=store, memo=memo_for(store))
    if isinstance(when := store.date_meant(study.as_of), datetime):
        if when.date() > max(datetime.now(UTC).date(), date.today()):  # noqa: DTZ011
            mend = "Leave it out. To see what would be hidden by then, use `plan`"
            raise InputError("`as_of`", f"{day(when)} has not come yet, so a pass cannot be dated then", mend)
        if before.as_of and when < before.as_of:
            problem = f"{day(when)} is earlier than the last pass, of {day(before.as_of)}"
            raise InputError("`as_of`", problem, "Leave it out, or give a later date")
    return whole.replace(scope=study.scope, as_of=when)


def _preview(study: Study, live: Live, ledger: MarkLedger, recorded: pl.DataFrame, force: bool) -> Pass:
    """`recorded` is what the ledger says so far."""
    plan, observed, synced = study.plan(), study.store.observed(), ledger.synced_names(live.place)
    held = holds(plan, study.exam)
    # What the source itself retired keeps its mark as it is.
    by_source = pl.col("retired").is_not_null() & ~pl.col("row").is_in(plan.superseded_here.implode())
    hides = to_demote(plan) & ~pl.col("row").is_in(held["row"].implode())
    memories = (
        plan.memories.select("row", *IDENTITY, "content", "status", "retired")
        .join(observed.drop("content"), IDENTITY, maintain_order="left")
        .with_columns(is_hidden=pl.when(by_source).then("was_hidden").otherwise(hides))
    )
    changes = memories.filter(pl.col("was_hidden") != pl.col("is_hidden")).with_columns(
        change=pl.when("is_hidden").then(pl.lit("hidden")).otherwise(pl.lit("restored"))
    )
    # What was erased stays hidden until its owner deletes it.
    erased = observed.filter("is_erased", "is_there", ~pl.col("was_hidden"))
    erased = erased if study.scope is None else erased.filter(scope=study.scope)
    erased = erased.with_columns(change=pl.lit("hidden"), status=pl.lit("erased"))
    left = tuple(remains_in(live, study.store))
    as_of = f", as of {day(study.ranking.as_of)}" if study.ranking.as_of else ""
    return Pass(
        changes=pl.concat(each.select(list(CHANGE)) for each in (changes, erased)),
        holds=held.drop("row"),
        guards=tuple(_guards(study.store, ledger, synced, has_other_ids(recorded, observed), memories)),
        forced=force,
        unmarked=unmarked(unrecorded(recorded, observed)),
        setting=f"Policy {study.policy.name} at {study.policy.cap_label}{as_of}.",
        remains=left,
        notices=(
            *(Notice("erased", f"{each.sentence} {'; '.join(each.calls)}") for each in left),
            *_cautions(study, ledger, synced),
            *plan.notices,
            *(Notice(each.kind, f"{each.message} {each.mend}") for each in stuck(plan)),
        ),
    )


def _guards(
    store: Store, ledger: MarkLedger, synced: list[str], other_ids: bool, memories: pl.DataFrame
) -> Iterator[Notice]:
    """What stops a whole pass. `memories` says whether each `was_hidden`, and `is_hidden` after it."""
    if synced and ledger.name not in synced:  # a mistyped name, whose pass would undo the real one's
        harm = f"A pass as {ledger.name} would ignore the policy, pins and uses saved there."
        yield Notice("another-name", f"This store is synced as {join_and(synced)}. {harm}")
    if other_ids:
        found = "Hidden memories have other users or ids than the ledger knows them by."
        mend = "Read the store with the options of its last sync, such as `group_namespaces=True`."
        yield Notice("other-ids", f"{found} {mend}")
    if ledger.is_saved:
        yield from _store_guards(ledger, store)
    visible = memories.filter(~pl.col("was_hidden"), pl.col("retired").is_null())
    if (going := visible.filter("is_hidden").height) > MOST_GOING * visible.height:
        message = f"{going:,} of the {visible.height:,} visible memories would go in one pass."
        yield Notice("too-many", message)


def _store_guards(ledger: MarkLedger, now: Store) -> Iterator[Notice]:
    last = ledger.workspace.load(ledger.name)
    # A source's history also lists what it has deleted.
    had, has = (each.records.filter(IS_THERE).height for each in (last, now))
    if has < LEAST_LEFT * had:
        yield Notice("shrunk", f"The store has {count(has, 'memory')}, and had {had:,} last time.")
    elif now and (why := unrelated(last, now)):
        yield Notice("another-store", f"This looks like another store than the one that was saved. {why}")


def _cautions(study: Study, ledger: MarkLedger, synced: list[str]) -> Iterator[Notice]:
    """What is worth knowing, and stops nothing."""
    try:
        if study.can_check and not (gate := study.check()).passed:
            yield Notice("fails-gate", f"This cap does not pass the gate. {gate.grounds}")
    except InputError as error:
        yield Notice("fails-gate", f"The gate could not judge this cap. {error}")
    workspace, name = ledger.workspace, ledger.name
    is_signed = ledger.is_saved and not workspace.log(name, kinds=["sign-off"])["undone"].all()
    if is_signed and study.scope is None and not workspace.sign_off_of(name, study.policy):
        yield Notice("not-signed", "The last sign-off is of another cap or policy, not of this one.")
    if study.scope is not None and study.policy != study.source.policy():
        whose = f"This cap is for {quote(study.scope)} alone, and is not saved"
        yield Notice("one-user", f"{whose}: the next pass over every user replaces it.")
    if gone := sorted(study.store.known_users - study.store.scopes.keys()):
        who = first_few(gone, MOST_NAMED, quote)
        erase = shlex.join(["whyforget", "erase", name, "--scope", gone[0], "--all", "--reason", "WHY"])
        message = f"The workspace still holds {count(len(gone), 'user')} who left the source: {who}."
        yield Notice("left-source", f"{message} To erase one: {erase}")
    if name in synced and (others := [other for other in synced if other != name]):
        message = f"This store is also synced as {join_and(others)}, which may undo this pass."
        yield Notice("two-names", message)


def _carry_out(study: Study, live: Live, ledger: MarkLedger, recorded: pl.DataFrame, preview: Pass) -> Pass:
    workspace, name, snapshot = ledger.workspace, ledger.name, as_read(study)
    who: dict[str, Any] = {"actor": ledger.actor, "reason": ledger.reason}
    number = ledger.save_snapshot(snapshot)
    remember(study, name, workspace, ledger.actor)
    ledger.record_found(unrecorded(recorded, study.store.observed()))
    workspace.save(name, exam=study.exam, **who)
    workspace.apply(
        name, study.policy, as_of=study.as_of, scope=study.scope, infer=study.options.infer, **who
    )
    # Someone may have pinned a memory meanwhile. Only what the ledger decided is carried out.
    decided = ledger.recorded().select(*IDENTITY, decided="was")
    changes = preview.changes.join(decided, IDENTITY, "left", maintain_order="left").filter(
        (pl.col("change") == "restored")
        | (pl.col("status") == "erased")
        | (pl.col("status") == pl.col("decided").fill_null("superseded"))
    )
    facts = {"snapshot": number, "forced": [each.kind for each in preview.guards], "held": len(preview.held)}
    ledger.record_sync(live.place, snapshot, facts | _new_searches(study, live.enforcement))
    written = Marker(live, study.store, ledger.record_written).write(changes.drop("decided"))
    noted = recorded.filter(mark="held").join(decided, IDENTITY).filter(pl.col("was") == pl.col("decided"))
    ledger.record_held(preview.holds.join(noted, IDENTITY, "anti", maintain_order="left"))
    return replace(preview, changes=written, written=True, snapshot=number)


def _new_searches(study: Study, before: Enforcement | None) -> dict[str, Any]:
    """A `SearchCount` of the searches that no pass has counted yet."""
    if before is None or before.since is None:
        return {}
    counted = before.tallies[-1].last if before.tallies else before.since
    hits, _ = logged_hits(before, study.store)
    new = by_search(hits.filter(pl.col("at").is_between(counted, datetime.now(UTC), "right")))
    if new.is_empty():
        return {}
    return {"tally": [stamp(new["at"][0]), stamp(new["at"][-1]), new.height, new["missed"].sum()]}
