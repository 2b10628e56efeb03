"""The pass: hiding what a plan forgets in its live store, and recording that."""

import shlex
from collections.abc import Iterator
from dataclasses import replace
from datetime import UTC, date, datetime
from pathlib import Path
from typing import Any

import polars as pl

from whyforget.caps.estimate import Correction as Correction
from whyforget.caps.service import by_search
from whyforget.enforcement.guards import alone, holds, name_guards, pass_guards, store_guards
from whyforget.enforcement.remains import remains_in
from whyforget.enforcement.saving import as_read, is_saved_as, read_again, remember, workspace_to_write
from whyforget.enforcement.status import logged_hits
from whyforget.health.ranking import stuck_notices
from whyforget.model.enforcement import CHANGE, HELD, Enforcement, Pass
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
from whyforget.model.text import count, join_and, quote
from whyforget.model.times import day
from whyforget.policy.files import with_saved_cap
from whyforget.policy.plan import to_demote
from whyforget.sources.live.live import Live, Marker
from whyforget.sources.opening import live_named, load_policy, markable, under_name
from whyforget.sources.saved import open_workspace
from whyforget.study import Study
from whyforget.workspace.location import local_actor
from whyforget.workspace.marking import MarkLedger, has_other_ids, unrecorded
from whyforget.workspace.snapshots import check_name
from whyforget.workspace.tables import stamp
from whyforget.workspace.workspace import Workspace

MOST_NAMED = 20
_OTHER_IDS = Notice(
    "other-ids",
    "Hidden memories have other users or ids than the ledger knows them by."
    " Read the store with the options of its last sync, such as `group_namespaces=True`.",
)


def check_pass_date(when: datetime, earliest: datetime | None) -> None:
    if when.date() > max(datetime.now(UTC).date(), date.today()):  # noqa: DTZ011
        mend = "Leave it out. To see what would be hidden by then, use `plan`"
        raise InputError("`as_of`", f"{day(when)} has not come yet, so a pass cannot be dated then", mend)
    if earliest and when < earliest:
        problem = f"{day(when)} is earlier than the last pass, of {day(earliest)}"
        raise InputError("`as_of`", problem, "Leave it out, or give a later date")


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
    ledger = ledger_of(name, workspace, actor, reason)
    live = live_named(store, name, ledger.workspace, options, afresh=afresh)
    if live.enforcement and live.enforcement.paused and not resume:
        return Pass(changes=CHANGE.to_frame(), paused=True)
    chosen = _policy(live, name, policy, cap, ledger)
    try:
        study = _opened(live, log, policy=chosen, exam=exam, as_of=as_of, progress=progress)
    except EmptyStoreError:
        if not ledger.is_saved:
            raise
        guards = tuple(store_guards(ledger.workspace.load(name), None))
        if yes and not force:
            ledger.record_stopped([guard.kind for guard in guards])
        return Pass(changes=CHANGE.to_frame(), guards=guards, forced=force)
    study = study.replace(scope=scope, uses_only=uses_only if log else study.uses_only)
    return study.sync(
        name, yes=yes, force=force, resume=resume, workspace=ledger.workspace, actor=actor, reason=reason
    )


def _policy(live: Live, name: str, given: Any, cap: int | None, ledger: MarkLedger) -> Policy:
    saved = live.policy()
    chosen = with_saved_cap(
        load_policy(given or saved or "default", {} if cap is None else {"cap": cap}), saved
    )
    if not chosen.names_a_cap:
        synced = [other for other, has_synced in ledger.workspace.names_of(live.place).items() if has_synced]
        mend = "Give one with `cap`; `sweep` recommends one"
        if synced and name not in synced:
            mend = f"This store is synced under another name. {choose_from(name, synced)}"
        raise InputError(name, "no cap was given, and none is saved under this name", mend)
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


def ledger_of(
    name: str, workspace: str | Path | Workspace | None, actor: str | None, reason: str
) -> MarkLedger:
    check_name(name)
    opened = open_workspace(workspace) if isinstance(workspace, str | Path | None) else workspace
    return MarkLedger(opened, name, actor or local_actor(), reason)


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
    ledger = MarkLedger(workspace_to_write(study, workspace), name, actor or local_actor(), reason)
    if not is_saved_as(study, name, ledger.workspace) and (study.saved or ledger.is_saved):
        study = read_again(study, live := under_name(live, name, ledger.workspace))
    before = live.enforcement or Enforcement(name=name)
    if before.paused and not resume:
        return Pass(changes=CHANGE.to_frame(), paused=True)
    study = _as_enforced(study, before)
    if not yes:
        return _preview(study, live, ledger, force)[0]
    with alone(live.place, ledger.workspace, name):
        if ledger.is_saved and ledger.workspace.enforcement(name).last_change != before.last_change:
            problem = "another sync or restore has run since the store was read, so nothing was written"
            raise BusyError(name, problem, "Try again")
        preview, changes, recorded = _preview(study, live, ledger, force)
        if preview.stopped:
            _record_stop(study, live, ledger, preview)
            return preview
        return _carry_out(study, live, ledger, preview, changes, recorded)


def _as_enforced(study: Study, before: Enforcement) -> Study:
    """With every user at hand, no use that was only guessed, and a date that a pass may have."""
    whole = study.replace(scope=None)
    if (store := whole.store.without_estimates()) is not whole.store:
        whole = whole.replace(store=store, memo=memo_for(store))
    if isinstance(when := store.date_meant(study.as_of), datetime):
        check_pass_date(when, before.as_of)
    return whole.replace(scope=study.scope, as_of=when)


def _preview(
    study: Study, live: Live, ledger: MarkLedger, force: bool
) -> tuple[Pass, pl.DataFrame, pl.DataFrame]:
    """Also the changes with their place in the store's listing, and what the ledger says so far."""
    plan, observed, recorded = study.plan(), study.store.observed(), ledger.recorded()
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
    changes, left = (
        pl.concat([changes, erased], how="diagonal_relaxed"),
        tuple(remains_in(live, study.store)),
    )
    names = [name for name, has_synced in ledger.workspace.names_of(live.place).items() if has_synced]
    guards = (
        *name_guards(ledger.name, names),
        *([_OTHER_IDS] if has_other_ids(recorded, observed) else []),
        *(store_guards(ledger.workspace.load(ledger.name), study.store) if ledger.is_saved else ()),
        *pass_guards(memories),
    )
    preview = Pass(
        changes=changes.select(list(CHANGE)),
        holds=held.select(list(HELD)),
        guards=guards,
        forced=force,
        unmarked=tuple(unrecorded(recorded, observed).filter(kind="unmarked").select(IDENTITY).to_dicts()),
        setting=f"Policy {study.policy.name} at {study.policy.cap_label}"
        + (f", as of {day(study.ranking.as_of)}." if study.ranking.as_of else "."),
        remains=left,
        notices=(
            *(Notice("erased", f"{each.sentence} {'; '.join(each.calls)}") for each in left),
            *_cautions(study, ledger, names),
            *plan.notices,
            *stuck_notices(plan),
        ),
    )
    return preview, changes, recorded


def _cautions(study: Study, ledger: MarkLedger, names: list[str]) -> Iterator[Notice]:
    try:
        if study.can_check and not (gate := study.check()).passed:
            yield Notice("fails-gate", f"This cap does not pass the gate. {gate.grounds}")
    except InputError as error:
        yield Notice("fails-gate", f"The gate could not judge this cap. {error}")
    signed = ledger.workspace.log(ledger.name, kinds=["sign-off"]) if ledger.is_saved else None
    stands = signed is not None and not signed["undone"].all()
    if stands and study.scope is None and not ledger.workspace.sign_off_of(ledger.name, study.policy):
        yield Notice("not-signed", "The last sign-off is of another cap or policy, not of this one.")
    if study.scope is not None and study.policy != study.source.policy():
        whose = f"This cap is for {quote(study.scope)} alone, and is not saved"
        yield Notice("one-user", f"{whose}: the next pass over every user replaces it.")
    if gone := sorted(study.store.known_users - study.store.scopes.keys()):
        name, user = shlex.quote(ledger.name), shlex.quote(gone[0])
        erase = f"whyforget erase {name} --scope {user} --all --reason WHY"
        who = join_and(
            [
                *map(quote, gone[:MOST_NAMED]),
                *([f"{len(gone) - MOST_NAMED:,} more"] * (len(gone) > MOST_NAMED)),
            ]
        )
        message = f"The workspace still holds {count(len(gone), 'user')} who left the source: {who}."
        yield Notice("left-source", f"{message} To erase one: {erase}")
    if ledger.name in names and (others := [other for other in names if other != ledger.name]):
        yield Notice(
            "two-names", f"This store is also synced as {join_and(others)}, which may undo this pass."
        )


def _record_stop(study: Study, live: Live, ledger: MarkLedger, stopped: Pass) -> None:
    kinds = [guard.kind for guard in stopped.guards]
    if "another-name" in kinds:  # it is that name's pass which did not happen
        ledger = replace(ledger, name=next(iter(ledger.workspace.names_of(live.place))))
    elif not ledger.is_saved:
        ledger.save_snapshot(*as_read(study))
    ledger.record_stopped(kinds)


def _carry_out(
    study: Study, live: Live, ledger: MarkLedger, preview: Pass, changes: pl.DataFrame, recorded: pl.DataFrame
) -> Pass:
    workspace, name, (snapshot, read_at) = ledger.workspace, ledger.name, as_read(study)
    who: dict[str, Any] = {"actor": ledger.actor, "reason": ledger.reason}
    number = ledger.save_snapshot(snapshot, read_at)
    remember(study, name, workspace, ledger.actor)
    ledger.record_found(unrecorded(recorded, study.store.observed()))
    workspace.save(name, exam=study.exam, **who)
    workspace.apply(
        name, study.policy, as_of=study.as_of, scope=study.scope, infer=study.options.infer, **who
    )
    # Someone may have pinned a memory meanwhile. Only what the ledger decided is carried out.
    decided = ledger.recorded().select(*IDENTITY, decided="was")
    changes = changes.join(decided, IDENTITY, "left", maintain_order="left").filter(
        (pl.col("change") == "restored")
        | (pl.col("status") == "erased")
        | (pl.col("status") == pl.col("decided").fill_null("superseded"))
    )
    facts = {
        "snapshot": number,
        "forced": [each.kind for each in preview.guards],
        "held": len(preview.held),
    } | _tally(study, live.enforcement)
    ledger.record_sync(live.place, read_at, facts)
    written = Marker(live, study.store, ledger.record_written).write(changes)
    noted = recorded.filter(mark="held").join(decided, [*IDENTITY]).filter(pl.col("was") == pl.col("decided"))
    ledger.record_held(preview.holds.join(noted, IDENTITY, "anti", maintain_order="left"))
    return replace(preview, changes=written, written=True, snapshot=number)


def _tally(study: Study, before: Enforcement | None) -> dict[str, Any]:
    """A `Tally` of the searches that no pass has counted yet."""
    if before is None or before.since is None:
        return {}
    counted = before.tallies[-1].last if before.tallies else before.since
    hits, _ = logged_hits(before, study.store)
    new = by_search(hits.filter(pl.col("at").is_between(counted, datetime.now(UTC), "right")))
    if new.is_empty():
        return {}
    return {"tally": [stamp(new["at"][0]), stamp(new["at"][-1]), new.height, new["missed"].sum()]}
