"""Putting a study's cap into effect in its live store."""

import shlex
from collections.abc import Iterator
from dataclasses import replace
from datetime import UTC, date, datetime
from pathlib import Path
from typing import TYPE_CHECKING, Any, Self

import polars as pl

from whyforget.analysis.guards import name_guards, pass_guards, store_guards
from whyforget.analysis.holds import holds
from whyforget.analysis.newcomers import stuck_notices
from whyforget.api.choosing import Choosing
from whyforget.api.erasing import remains_in
from whyforget.api.loading import markable, under_name
from whyforget.api.memo import memo_for, remembered
from whyforget.api.recording import Recording
from whyforget.audit.location import local_actor
from whyforget.audit.locking import alone
from whyforget.model.enforcement import Enforcement
from whyforget.model.errors import BusyError, InputError, Notice
from whyforget.model.passes import CHANGE, HELD, HOLD_REASONS, Pass
from whyforget.model.record import IDENTITY
from whyforget.model.text import count, join_and, quote
from whyforget.model.times import day
from whyforget.policy.plan import to_demote
from whyforget.sources.live.live import Live
from whyforget.sources.live.marking import Marker

if TYPE_CHECKING:
    from whyforget.audit.marking import MarkLedger
    from whyforget.audit.workspace import Workspace

MOST_NAMED = 20
_OTHER_IDS = Notice(
    "other-ids",
    "Hidden memories have other users or ids than the ledger knows them by."
    " Read the store with the options of its last sync, such as `group_namespaces=True`.",
)


class Syncing(Choosing, Recording):
    @property
    def enforcement(self) -> Enforcement | None:
        """Whether a cap is in effect, and what the store's name remembers; None if it has no name."""
        return self.memo("enforcement", self.saved.enforcement) if self.saved else None

    def effect_sentence(self) -> str:
        """Whether a cap is in effect, and how many memories are hidden."""
        if (state := self.enforcement) is None:
            return ""
        hidden = self.memo("hidden", self._hidden)
        return (
            f"{state.sentence} {count(hidden, 'memory is', 'memories are')} hidden."
            if hidden
            else state.sentence
        )

    def held_sentence(self, id: str | None = None) -> str:
        """Where a cap is in effect, what a pass holds visible beyond the cap in view: all, or one memory."""
        if self.enforcement is None or not self.enforcement.in_effect:
            return ""
        held = self._holds() if id is None else self._holds().filter(id=id)
        if held.is_empty():
            return ""
        if id is not None:
            return f"A pass holds it visible all the same, because {HOLD_REASONS[held['reason'][0]]}."
        return f"At this cap a pass holds {count(held.height, 'memory')} visible, besides those kept."

    @remembered
    def _holds(self) -> pl.DataFrame:
        return holds(self.plan(), self.exam)

    def _hidden(self) -> int:
        from whyforget.audit.marking import MarkLedger

        assert self.saved is not None
        if self.store.live_marks and not self.store.whole:
            return int(self.store.live_marks.hidden.sum())
        hidden = MarkLedger(self.saved.workspace, self.saved.name, "", "").recorded().filter(mark="hidden")
        return (hidden if self.store.whole else hidden.join(self.store.records, IDENTITY, "semi")).height

    def sync(
        self,
        name: str | None = None,
        *,
        yes: bool = False,
        force: bool = False,
        resume: bool = False,
        workspace: "str | Path | Workspace | None" = None,
        actor: str | None = None,
        reason: str = "",
    ) -> Pass:
        """Hide what the plan forgets, but for what a pass holds, and restore the rest.

        `name` is the store's in the workspace, unless it has one. Without `yes` nothing is written.
        """
        from whyforget.audit.marking import MarkLedger  # the database libraries are slow to import

        live = markable(self.source)
        if (name := name or (self.saved.name if self.saved else None)) is None:
            raise InputError(self.store.name, "a pass is recorded under a name", "Give one, as `name`")
        if self.what_ifs:
            raise InputError(name, "what-ifs cannot be put into effect", "Record them first, or drop them")
        ledger = MarkLedger(self.workspace_to_write(workspace), name, actor or local_actor(), reason)
        study = self
        if not self._is(name, ledger.workspace) and (self.saved or ledger.is_saved):
            study = self.reading(live := under_name(live, name, ledger.workspace))
        before = live.enforcement or Enforcement(name=name)
        if before.paused and not resume:
            return Pass(changes=CHANGE.to_frame(), paused=True)
        study = study._as_enforced(before)
        if not yes:
            return study._preview(live, ledger, force)[0]
        with alone(live.place, ledger.workspace, name):
            if ledger.is_saved and ledger.workspace.enforcement(name).last_change != before.last_change:
                problem = "another sync or restore has run since the store was read, so nothing was written"
                raise BusyError(name, problem, "Try again")
            preview, changes, recorded = study._preview(live, ledger, force)
            if preview.stopped:
                study._record_stop(live, ledger, preview)
                return preview
            return study._carry_out(live, ledger, preview, changes, recorded)

    def _as_enforced(self, before: Enforcement) -> Self:
        """With every user at hand, no use that was only guessed, and a date that a pass may have."""
        whole = self.replace(scope=None) if self.store.part else self
        if (store := whole.store.without_estimates()) is not whole.store:
            whole = whole.replace(store=store, memo=memo_for(store))
        if isinstance(when := store.date_meant(self.as_of), datetime):
            check_pass_date(when, before.as_of)
        return whole.replace(scope=self.scope, as_of=when)

    def _preview(
        self, live: Live, ledger: "MarkLedger", force: bool
    ) -> tuple[Pass, pl.DataFrame, pl.DataFrame]:
        """Also the changes with their place in the store's listing, and what the ledger says so far."""
        from whyforget.audit.marking import has_other_ids, unrecorded

        plan, observed, recorded = self.plan(), self.store.observed(), ledger.recorded()
        held = holds(plan, self.exam)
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
        erased = erased if self.scope is None else erased.filter(scope=self.scope)
        erased = erased.with_columns(change=pl.lit("hidden"), status=pl.lit("erased"))
        changes, left = (
            pl.concat([changes, erased], how="diagonal_relaxed"),
            tuple(remains_in(live, self.store)),
        )
        names = [name for name, has_synced in ledger.workspace.names_of(live.place).items() if has_synced]
        guards = (
            *name_guards(ledger.name, names),
            *([_OTHER_IDS] if has_other_ids(recorded, observed) else []),
            *(store_guards(ledger.workspace.load(ledger.name), self.store) if ledger.is_saved else ()),
            *pass_guards(memories),
        )
        preview = Pass(
            changes=changes.select(list(CHANGE)),
            holds=held.select(list(HELD)),
            guards=guards,
            forced=force,
            unmarked=tuple(
                unrecorded(recorded, observed).filter(kind="unmarked").select(IDENTITY).to_dicts()
            ),
            setting=f"Policy {self.policy.name} at {self.cap_label}"
            + (f", as of {day(self.ranking.as_of)}." if self.ranking.as_of else "."),
            remains=left,
            notices=(
                *(Notice("erased", f"{each.sentence} {'; '.join(each.calls)}") for each in left),
                *self._cautions(ledger, names),
                *plan.notices,
                *stuck_notices(plan),
            ),
        )
        return preview, changes, recorded

    def _cautions(self, ledger: "MarkLedger", names: list[str]) -> Iterator[Notice]:
        try:
            if self.can_check and not (gate := self.check()).passed:
                yield Notice("fails-gate", f"This cap does not pass the gate. {gate.grounds}")
        except InputError as error:
            yield Notice("fails-gate", f"The gate could not judge this cap. {error}")
        signed = ledger.workspace.log(ledger.name, kinds=["sign-off"]) if ledger.is_saved else None
        stands = signed is not None and not signed["undone"].all()
        if stands and self.scope is None and not ledger.workspace.sign_off_of(ledger.name, self.policy):
            yield Notice("not-signed", "The last sign-off is of another cap or policy, not of this one.")
        if self.scope is not None and self.policy != self.source.policy():
            whose = f"This cap is for {quote(self.scope)} alone, and is not saved"
            yield Notice("one-user", f"{whose}: the next pass over every user replaces it.")
        if gone := sorted(self.store.known_users - self.store.scopes.keys()):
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

    def _record_stop(self, live: Live, ledger: "MarkLedger", stopped: Pass) -> None:
        kinds = [guard.kind for guard in stopped.guards]
        if "another-name" in kinds:  # it is that name's pass which did not happen
            ledger = replace(ledger, name=next(iter(ledger.workspace.names_of(live.place))))
        elif not ledger.is_saved:
            ledger.save_snapshot(*self._as_read())
        ledger.record_stopped(kinds)

    def _carry_out(
        self, live: Live, ledger: "MarkLedger", preview: Pass, changes: pl.DataFrame, recorded: pl.DataFrame
    ) -> Pass:
        from whyforget.audit.marking import unrecorded

        workspace, name, (snapshot, read_at) = ledger.workspace, ledger.name, self._as_read()
        who: dict[str, Any] = {"actor": ledger.actor, "reason": ledger.reason}
        number = ledger.save_snapshot(snapshot, read_at)
        self._remember(name, workspace, ledger.actor)
        ledger.record_found(unrecorded(recorded, self.store.observed()))
        workspace.save(name, exam=self.exam, **who)
        workspace.apply(
            name, self.policy, as_of=self.as_of, scope=self.scope, infer=self.options.infer, **who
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
        }
        ledger.record_sync(live.place, read_at, facts)
        written = Marker(live, self.store, ledger.record_written).write(changes)
        noted = (
            recorded.filter(mark="held").join(decided, [*IDENTITY]).filter(pl.col("was") == pl.col("decided"))
        )
        ledger.record_held(preview.holds.join(noted, IDENTITY, "anti", maintain_order="left"))
        return replace(preview, changes=written, written=True, snapshot=number)


def check_pass_date(when: datetime, earliest: datetime | None) -> None:
    if when.date() > max(datetime.now(UTC).date(), date.today()):  # noqa: DTZ011
        mend = "Leave it out. To see what would be hidden by then, use `plan`"
        raise InputError("`as_of`", f"{day(when)} has not come yet, so a pass cannot be dated then", mend)
    if earliest and when < earliest:
        problem = f"{day(when)} is earlier than the last pass, of {day(earliest)}"
        raise InputError("`as_of`", problem, "Leave it out, or give a later date")
