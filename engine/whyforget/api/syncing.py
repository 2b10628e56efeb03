"""Putting a cap into effect in a live store, and taking it back. Nothing else writes to one."""

from collections.abc import Iterator
from contextlib import nullcontext
from dataclasses import replace
from datetime import date, datetime
from pathlib import Path
from typing import TYPE_CHECKING, Any

import polars as pl

from whyforget.analysis.guards import name_guards, pass_guards, store_guards
from whyforget.analysis.newcomers import stuck_notices
from whyforget.api.loading import load_exam, load_policy, source_of, with_signals
from whyforget.audit.location import local_actor
from whyforget.audit.locking import alone
from whyforget.formats.inference import infer_signals
from whyforget.model.errors import EmptyStoreError, InputError, Notice, choose_from
from whyforget.model.exam import Exam
from whyforget.model.marks import Marks
from whyforget.model.passes import CHANGE, Pass
from whyforget.model.policy import Policy
from whyforget.model.progress import Progress
from whyforget.model.reading import ReadOptions, Upload
from whyforget.model.record import IDENTITY
from whyforget.model.store import Store
from whyforget.model.text import cap_label, count, join_and
from whyforget.model.times import day, parse_as_of
from whyforget.policy.plan import Plan, cut
from whyforget.policy.ranking import rank
from whyforget.sources.live.live import Live
from whyforget.sources.saved import open_workspace

if TYPE_CHECKING:
    from whyforget.audit.enforcing import Enforcement
    from whyforget.audit.workspace import Workspace

_NO_POLICY = "No policy is saved under this name and none was given, so the default is used."

_FOR_EVERYONE = "This policy and cap replace the saved ones: a sync without `scope` holds every user to them."

_OTHER_IDS = "hidden memories have other users or ids than the ledger knows them by"
_SAME_OPTIONS = "Read the store with the options of its last sync, such as `group_namespaces=True`"
_OTHER_IDS_GUARD = Notice("other-ids", f"{_OTHER_IDS.capitalize()}. {_SAME_OPTIONS}.")

_AGAIN = "The next sync hides again what the policy does not keep. Pin that, raise the cap or stop the syncs."


def sync(
    store: Any,
    *,
    name: str,
    policy: str | Path | Policy | None = None,
    cap: int | None = None,
    log: str | Path | Upload | None = None,
    exam: str | Path | Exam | None = None,
    as_of: str | date | None = None,
    scope: str | None = None,
    yes: bool = False,
    force: bool = False,
    shown: Pass | None = None,
    workspace: "str | Path | Workspace | None" = None,
    options: ReadOptions | None = None,
    actor: str | None = None,
    reason: str = "",
    progress: Progress | None = None,
) -> Pass:
    """Hide what the policy saved as `name` evicts or fades, restore what it keeps, and record both.

    `store` is a path, an address, or the agent's own mem0 `Memory`, Chroma collection or LangGraph store.
    Without `yes` nothing is written. With `shown`, an earlier preview, it refuses to change anything else.
    """
    live, books = _opened(store, name, workspace, options, actor, reason)
    with alone(live.place, books.workspace, name) if yes else nullcontext():
        last = books.last_snapshot()
        try:
            read = live.read(progress)
        except EmptyStoreError:
            if last is None:
                raise
            return Pass(changes=CHANGE.to_frame(), guards=tuple(store_guards(last, None)), forced=force)
        assert read.marks is not None
        saved = books.workspace.saved_policy(name) if last is not None else None
        chosen = load_policy(policy or saved or "default", None if cap is None else {"cap": cap})
        asked = exam if isinstance(exam, Exam | None) else load_exam(exam)

        snapshot = _with_uses(read, live.options, log, last)
        prospect = books.as_it_would_load(snapshot)
        as_of = _no_earlier(as_of, prospect, books.last_pass_date())
        ranked = infer_signals(prospect) if live.options.infer else prospect
        plan = cut(rank(ranked, chosen, as_of=as_of, scope=scope))
        observed = _observed(read)
        memories = _with_marks(plan, observed)
        found = books.unrecorded(memories.select(*IDENTITY, "was_hidden"))
        names = _synced_from(live, books)
        guards = (
            *name_guards(name, names),
            *([_OTHER_IDS_GUARD] if books.knows_by_other_ids(observed) else []),
            *(store_guards(last, read) if last is not None else ()),
            *pass_guards(plan, memories, asked or (None if last is None else last.exam)),
        )
        changes = memories.filter(pl.col("was_hidden") != pl.col("is_hidden")).with_columns(
            change=pl.when("is_hidden").then(pl.lit("hidden")).otherwise(pl.lit("restored"))
        )
        notices = [*plan.notices, *stuck_notices(plan), *_cautions(name, names, len(read) - len(prospect))]
        if not (policy or cap or saved):
            notices.append(Notice("no-policy", _NO_POLICY))
        if scope is not None and saved is not None and chosen != saved:
            notices.append(Notice("for-everyone", _FOR_EVERYONE))
        preview = Pass(
            changes=changes.select(list(CHANGE)),
            guards=guards,
            forced=force,
            unmarked=tuple(found.filter(kind="unmarked").select(IDENTITY).to_dicts()),
            setting=_setting(plan),
            notices=tuple(notices),
        )
        if not yes or preview.stopped:
            return preview
        if shown and not (shown.changes.equals(preview.changes) and shown.guards == guards):
            problem = "the store has changed since the preview, so nothing was written"
            raise InputError(name, problem, "Look at the new preview")

        number = books.save_snapshot(snapshot, read.marks.read_at)
        books.record_found(found)
        who: dict[str, Any] = {"actor": books.actor, "reason": reason}
        books.workspace.save(name, exam=asked, **who)
        books.workspace.apply(name, chosen, as_of=as_of, scope=scope, infer=live.options.infer, **who)
        # Someone may have pinned a memory meanwhile. Only what the ledger decided is carried out.
        changes = changes.join(books.standing(), IDENTITY, "left", maintain_order="left").filter(
            pl.col("status") == pl.col("was").fill_null("superseded")
        )
        if changes.height or name not in names:
            facts = {"snapshot": number, "forced": [guard.kind for guard in guards]}
            books.record_sync(live.place, read.marks.read_at, facts)
        return replace(
            preview, changes=_write(live, read.marks, books, changes), written=True, snapshot=number
        )


def restore(
    store: Any,
    *,
    name: str,
    id: str | None = None,
    scope: str | None = None,
    pin: bool = False,
    yes: bool = False,
    workspace: "str | Path | Workspace | None" = None,
    options: ReadOptions | None = None,
    actor: str | None = None,
    reason: str = "",
    progress: Progress | None = None,
) -> Pass:
    """Remove the mark from every memory, from one user's, or from the one with this `id`, and record that.

    With `pin`, that memory is pinned too, so that the next sync leaves it. Without `yes` nothing is written.
    """
    live, books = _opened(store, name, workspace, options, actor, reason)
    if pin and id is None:
        raise InputError("`pin`", "it is for one memory", "Name it with `id`")
    with alone(live.place, books.workspace, name) if yes else nullcontext():
        if (names := _synced_from(live, books)) and name not in names:
            problem = (
                "this store is not synced under that name"
                if books.is_saved
                else "the workspace has no such store"
            )
            raise InputError(name, problem, choose_from(name, names))
        read = live.read(progress)
        assert read.marks is not None
        if books.knows_by_other_ids(_observed(read)):  # it would go on calling them hidden
            raise InputError(name, _OTHER_IDS, f"{_SAME_OPTIONS}. If they were moved, force a sync first")
        memories = _chosen(read, id, scope)
        found = books.unrecorded(memories.select(*IDENTITY, "was_hidden"))
        changes = memories.filter("was_hidden").with_columns(
            change=pl.lit("restored"), status=pl.lit("hidden")
        )
        preview = Pass(
            changes=changes.select(list(CHANGE)),
            unmarked=tuple(found.filter(kind="unmarked").select(IDENTITY).to_dicts()),
            notices=(Notice("hidden-again", _AGAIN),) if changes.height and not pin else (),
        )
        if not yes:
            return preview
        if not books.is_saved:  # the marks outlived their workspace
            books.save_snapshot(read, read.marks.read_at)
        books.record_found(found)
        if pin:
            books.workspace.record(
                name, "pin", str(id), scope=memories["scope"][0], actor=books.actor, reason=reason
            )
        if changes.height:
            books.record_restore([None] if id is None and scope is None else changes.select(IDENTITY).rows())
        return replace(preview, changes=_write(live, read.marks, books, changes), written=True)


def can_sync(store: Any, options: ReadOptions | None = None) -> bool:
    source = source_of(store, options=options)
    return isinstance(source, Live) and source.can_mark


def _opened(
    store: Any,
    name: str,
    workspace: "str | Path | Workspace | None",
    options: ReadOptions | None,
    actor: str | None,
    reason: str,
) -> tuple[Live, "Enforcement"]:
    # The database libraries are slow to import.
    from whyforget.audit.enforcing import Enforcement
    from whyforget.audit.snapshots import check_name

    check_name(name)
    opened = open_workspace(workspace) if isinstance(workspace, str | Path | None) else workspace
    source = source_of(
        store, options=options, workspace=workspace if isinstance(workspace, str | Path) else None
    )
    if not (isinstance(source, Live) and source.can_mark):
        mend = (
            "Name the live store: LangGraph's SQLite file or database, mem0's folder or database, or Chroma's"
        )
        raise InputError(source.names()[0], "this store can only be read, not marked", mend)
    return source, Enforcement(opened, name, actor or local_actor(), reason)


def _synced_from(live: Live, books: "Enforcement") -> list[str]:
    from whyforget.audit.enforcing import synced_from

    return synced_from(books.workspace, live.place)


def _with_uses(
    read: Store, options: ReadOptions, log: str | Path | Upload | None, last: Store | None
) -> Store:
    from whyforget.audit.enforcing import with_earlier_uses

    logged = with_signals(read, options.model_copy(update={"infer": False}), log)
    return with_earlier_uses(logged.without_estimates(), last)


def _no_earlier(as_of: str | date | None, store: Store, last_pass: datetime | None) -> str | date | None:
    """Deleting the newest memory must not turn the clock back, and nor may a date."""
    when = None if as_of is None else parse_as_of(as_of)
    if not isinstance(when, datetime):
        return last_pass if last_pass and last_pass > (store.latest or last_pass) else as_of
    if last_pass and when < last_pass:
        problem = f"{day(when)} is earlier than the last pass, of {day(last_pass)}"
        raise InputError("`as_of`", problem, "Leave it out, or give a later date")
    return when


def _observed(read: Store) -> pl.DataFrame:
    assert read.marks is not None
    return read.records.select(*IDENTITY, "content", was_hidden=read.marks.hidden).with_row_index("listed")


def _with_marks(plan: Plan, observed: pl.DataFrame) -> pl.DataFrame:
    """What the source itself retired keeps its mark as it is. What the ledger superseded is hidden."""
    store = plan.ranking.store
    superseded = store.events.filter(kind="supersede").select(*IDENTITY, by_ledger=True).unique()
    memories = plan.memories.select("row", *IDENTITY, "status", "retired")
    memories = memories.join(observed, IDENTITY, maintain_order="left")
    status = pl.col("status")
    hides = status.is_in(["evicted", "faded"]) | (
        (status == "superseded") & pl.col("by_ledger").fill_null(False)
    )
    return memories.join(superseded, IDENTITY, "left", maintain_order="left").with_columns(
        is_hidden=hides | ((status != "kept") & pl.col("was_hidden"))
    )


def _chosen(read: Store, id: str | None, scope: str | None) -> pl.DataFrame:
    memories = _observed(read)
    if scope is not None:
        memories = memories.filter(scope=read.one_scope(scope))
    if id is None:
        return memories
    memories = memories.filter(id=id)
    if memories.is_empty():
        raise InputError(read.name, f"there is no memory {id!r}", "See `plan` for the ids")
    hidden = memories.filter("was_hidden")
    if (memories := hidden if hidden.height else memories).height > 1:
        mend = f"Add `scope`. {choose_from('', memories['scope'])}"
        raise InputError(read.name, f"{memories.height:,} users have a memory {id!r}", mend)
    return memories


def _write(live: Live, marks: Marks, books: "Enforcement", changes: pl.DataFrame) -> pl.DataFrame:
    """Restoring comes first, so that a pass which dies half way has hidden too little, not too much."""
    done: list[int] = []
    for change in ("restored", "hidden"):
        wanted = changes.filter(change=change)
        handles = [marks.handles[listed] for listed in wanted["listed"]]
        for batch in live.mark(handles, change == "hidden") if handles else ():
            written = wanted[list(batch)] if batch else wanted.clear()
            books.record_written(change, written.select(IDENTITY).rows())
            done.extend(written["listed"])
    outcome = pl.when(pl.col("listed").is_in(done)).then("change").otherwise(pl.lit("left alone"))
    return changes.with_columns(change=outcome).select(list(CHANGE))


def _setting(plan: Plan) -> str:
    policy, when = plan.ranking.policy, plan.ranking.as_of
    return f"Policy {policy.name} at {cap_label(policy.cap, policy.unit)}" + (
        f", as of {day(when)}." if when else "."
    )


def _cautions(name: str, names: list[str], erased: int) -> Iterator[Notice]:
    if erased:
        yield Notice(
            "erased",
            f"The live store still holds {count(erased, 'erased memory')}. Delete that there too.",
        )
    if name in names and (others := [other for other in names if other != name]):
        yield Notice(
            "two-names", f"This store is also synced as {join_and(others)}, which may undo this pass."
        )
