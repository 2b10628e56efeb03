"""What is known to have happened."""

from dataclasses import dataclass
from datetime import date
from functools import cached_property, partial

import polars as pl

from whyforget.analysis.diff import Diff, diff
from whyforget.analysis.exports import Export, in_order, snapshot_export
from whyforget.api.loading import with_signals
from whyforget.api.memo import for_every_policy, remembered
from whyforget.api.setting import Setting
from whyforget.audit.flapping import flapping
from whyforget.audit.inquiry.answer import Answer, inquire, with_simulation
from whyforget.audit.inquiry.case import Case
from whyforget.audit.inquiry.evidence import facts_table
from whyforget.audit.inquiry.question import Period, read_question
from whyforget.audit.inquiry.timeline import course, store_on
from whyforget.formats.registry import traits_of
from whyforget.model.errors import InputError, choose_from
from whyforget.sources.source import Source


class Auditing(Setting):
    def exports(self) -> list[Export]:
        """The store as it was on each known date, oldest first."""
        found: list[Export] = self.memo("exports", self.source.exports)
        return found

    @for_every_policy
    def changes(self, later: int = -1) -> Diff:
        """What the source did between an export, counted from 0, and the one before it."""
        return diff(self.exports()[later - 1], self.exports()[later], scope=self.scope)

    def ledger(self) -> pl.DataFrame | None:
        """The store's entries, oldest first; None unless it is in the workspace."""
        saved = self.saved
        return self.memo("ledger", lambda: saved.workspace.log(saved.name)) if saved else None

    def flapping(self) -> pl.DataFrame:
        """The memories of a saved store that went in and out from one pass to the next."""
        ledger = self.ledger()
        assert ledger is not None
        return flapping(ledger if self.scope is None else ledger.filter(scope=self.scope))

    def case(self) -> Case:
        """All that the exports and the ledger say, side by side."""
        prepare = partial(with_signals, options=self.options, log=self.log)
        case: Case = self.memo("case", lambda: Case(self.exports(), self.ledger(), prepare))
        return case

    @remembered
    def inquire(self, scope: str, complaint: str, dates: tuple[date, ...] = ()) -> list["Inquiry"]:
        """An answer for each memory that a user's complaint may be about, the likeliest first."""
        period = Period.of(*dates) if dates else None
        question = read_question(scope, complaint, self.case().latest_for(scope), period)
        return [Inquiry(self, answer) for answer in inquire(self.case(), question)]

    @remembered
    def store_on(self, scope: str, day: date | None) -> pl.DataFrame:
        """A user's memories at the end of a day, each with its status and the cause of that."""
        return store_on(self.case(), scope, Period.of(day).end if day else None, self.policy)


@dataclass(frozen=True, eq=False)
class Inquiry:
    """One memory that a complaint may be about."""

    study: Auditing
    evidence: Answer

    @cached_property
    def answer(self) -> Answer:
        """The evidence, and then what the policy would have done."""
        return with_simulation(
            self.study.case(), self.evidence, self.study.policy, self.study.source.policy()
        )

    @cached_property
    def course(self) -> pl.DataFrame:
        return course(self.study.case(), self.answer, self.study.policy)

    @property
    def events(self) -> pl.DataFrame:
        return facts_table(self.evidence.facts)

    def dossier(self, *, unowned_text: bool = False) -> bytes:
        from whyforget.present.report.dossier import dossier  # Plotly is slow to import

        head = self.study.saved.workspace.head() if self.study.saved else None
        return dossier(self.study.case(), self.answer, self.course, head=head, unowned_text=unowned_text)


def changes_between(old: Source, new: Source, history: Source | None, scope: str | None) -> Diff:
    """Two exports in the order given, with the source system's own history if there is one."""
    stores, known = [old.read(), new.read()], None if history is None else history.read()
    scopes = stores[0].scopes | stores[1].scopes
    if scope is not None and scope not in scopes:
        raise InputError("`scope`", f"neither export has a scope {scope!r}", choose_from(scope, scopes))
    if known is not None and not traits_of(known.format).is_history:
        raise InputError(
            known.name, "this is not a mem0 history", "Name mem0's history.db, or leave out `history`"
        )
    before, after = (
        snapshot_export(export.listed or export.store, taken_at, export.history) if taken_at else export
        for export, taken_at in zip(in_order(stores, known), (old.taken_at(), new.taken_at()), strict=True)
    )
    return diff(before, after, scope=scope)
