"""The workspace: stores as dated snapshots, their policies and exams, and the ledger."""

from collections.abc import Collection, Iterator, Mapping, Sequence
from contextlib import contextmanager, suppress
from dataclasses import astuple, replace
from datetime import date, datetime
from pathlib import Path
from typing import Any

import polars as pl
import sqlalchemy as sa

from whyforget.model.enforcement import Enforcement, Setup, SignOff
from whyforget.model.errors import AlreadyErasedError, InputError, NotPurgedError
from whyforget.model.exam import Exam
from whyforget.model.policy import Policy
from whyforget.model.previews import Effects, Pruning, Remain
from whyforget.model.record import Event
from whyforget.model.store import Store
from whyforget.read.dating import given
from whyforget.recall.vectors import drop_vectors
from whyforget.workspace import (
    actions,
    decisions,
    documents,
    enforcement,
    importing,
    ledger,
    pruning,
    snapshots,
)
from whyforget.workspace.database import Database
from whyforget.workspace.decisions import Applied, Replayed
from whyforget.workspace.entries import Entries
from whyforget.workspace.erasure import Erasure
from whyforget.workspace.importing import Imported
from whyforget.workspace.ledger import Verification
from whyforget.workspace.log_erasure import erase_from_log
from whyforget.workspace.open_store import OpenStore, check_name, ensure_store, every_store, find_store
from whyforget.workspace.snapshots import Snapshot
from whyforget.workspace.tables import LEDGER, LISTINGS, Query
from whyforget.workspace.tombstones import Eraser


class Workspace:
    """A SQLite file or a PostgreSQL database. Reading creates nothing; each write is one transaction."""

    def __init__(self, location: str | Path | None = None) -> None:
        self.database = Database(location)
        self.place = self.database.place

    def __repr__(self) -> str:
        return f"<Workspace at {self.place}>"

    @contextmanager
    def reading(self, name: str) -> Iterator[OpenStore]:
        with self.database.reading() as connection:
            yield find_store(connection, name, self.place)

    @contextmanager
    def writing(self, name: str, actor: str, reason: str = "") -> Iterator[OpenStore]:
        with self.reading(name):
            pass  # a mistyped name or path must not leave an empty workspace behind
        with self.database.writing() as connection:
            yield replace(find_store(connection, name, self.place), actor=actor, reason=reason)

    def _value(self, query: Query) -> Any:
        with self.database.reading() as connection:
            return connection and connection.scalar(query)

    def names(self) -> list[str]:
        """The stores' names."""
        with self.database.reading() as connection:
            return list(every_store(connection))

    def snapshots(self, name: str, *, withdrawn: bool = False, pruned: bool = False) -> list[Snapshot]:
        """Oldest first, by when they were taken. Those that were `withdrawn` or `pruned` only if asked."""
        with self.reading(name) as saved:
            return snapshots.described(saved, withdrawn=withdrawn, pruned=pruned)

    def load(self, name: str, snapshot: int | None = None, *, withdrawn: bool = False) -> Store:
        """The newest snapshot, or a numbered one, with the ledger's actions. Nothing is inferred."""
        with self.reading(name) as saved:
            if not withdrawn and snapshot in saved.withdrawn() - saved.pruned().keys():
                mend = "To bring it back, undo that entry of the ledger"
                raise InputError(name, f"snapshot {snapshot} was withdrawn", mend)
            return snapshots.load(saved, snapshot)

    def saved_policy(self, name: str) -> Policy | None:
        """The policy last applied, saved or signed off."""
        with self.reading(name) as saved:
            return documents.current_policy(saved)

    @contextmanager
    def choosing(self, name: str, **which: Any) -> Iterator[Entries]:
        with self.reading(name) as saved:
            yield Entries(saved, **which)

    def log(self, name: str, *, last: int | None = None, **which: Any) -> pl.DataFrame:
        """A store's entries, or the `last` so many, oldest first. Only those that are given are read.

        They can be narrowed to a `scope`, an `id`, some `kinds`, and those `with_reason`.
        """
        with self.choosing(name, **which) as log:
            return pl.concat(map(log.read, log.pages(last)))

    def log_pages(self, name: str, *, last: int | None = None, **which: Any) -> Iterator[pl.DataFrame]:
        """As `log`, a few thousand entries at a time. No writer waits while a page is being used."""
        with self.choosing(name, **which) as log:
            pages = log.pages(last)

        def read(page: pl.Series) -> pl.DataFrame:
            with self.choosing(name, **which) as log:
                return log.read(page)

        return map(read, pages)

    def log_size(self, name: str, **which: Any) -> int:
        """How many entries `log` would give, without reading them."""
        with self.choosing(name, **which) as log:
            return log.count()

    def head(self) -> str | None:
        """The newest entry's hash. Keep it elsewhere, and give it to `verify` later."""
        head: str | None = self._value(sa.select(LEDGER.c.hash).order_by(LEDGER.c.seq.desc()).limit(1))
        return head

    def erasures(self) -> int:
        """How many there have been. A cache must be dropped when this grows."""
        is_first = ~LEDGER.c.facts.contains('"part_of"')  # one erasure may take several entries
        return self._value(sa.select(sa.func.count()).where(LEDGER.c.kind == "erase", is_first)) or 0

    def sizes(self) -> tuple[int, int]:
        """How many entries and records `verify` would check."""
        entries, records = sa.func.max(LEDGER.c.seq), sa.func.sum(LISTINGS.c.memories)
        return self._value(sa.select(entries)) or 0, self._value(sa.select(records)) or 0

    def verify(self, head: str | None = None, *, content: bool = True) -> Verification:
        """Check the chain, that it holds any `head`, and the `content` of snapshots, policies and exams."""
        with self.database.reading() as connection:
            if connection is None and head is None:
                raise InputError(self.place, "there is no workspace here to verify", "Check `workspace`")
            return ledger.verify(connection, head, content)

    def replay(self, seq: int) -> Replayed:
        """Work a pass or a decision out again from what was recorded."""
        with self.database.reading() as connection:
            return decisions.replay(connection, seq, self.place)

    def holding(self, store: Store, name: str, *, is_newest: bool = True) -> Imported | None:
        """The snapshot that this export already is, if any."""
        with self.database.reading() as connection:
            saved = every_store(connection).get(name)
            return importing.same_snapshot(saved, store, is_newest) if saved else None

    def import_store(
        self,
        store: Store,
        name: str,
        *,
        actor: str,
        taken_at: datetime | None = None,
        reason: str = "",
        before: int | None = None,
    ) -> Imported:
        """Add a snapshot, and save the store's exam if it has one.

        A known date gives it its place. Otherwise it is the newest, or comes `before` that snapshot.
        """
        check_name(name)
        store = given(store.holding(None).without_estimates(), taken_at)
        with self.database.writing() as connection:
            saved = replace(ensure_store(connection, name), actor=actor, reason=reason)
            return importing.add(saved, store, before)

    def save(
        self,
        name: str,
        *,
        policy: Policy | None = None,
        exam: Exam | None = None,
        actor: str,
        reason: str = "",
    ) -> int | None:
        """Save a policy, an exam or both with a store. Gives the entry's number; None if neither is new."""
        with self.writing(name, actor, reason) as saved:
            return documents.save_changed(saved, policy, exam)

    def apply(
        self,
        name: str,
        policy: Policy,
        *,
        actor: str,
        as_of: str | date | None = None,
        scope: str | None = None,
        infer: bool = True,
        reason: str = "",
    ) -> Applied:
        """Run a policy on the newest snapshot, and record each change of status."""
        with self.writing(name, actor, reason) as saved:
            return decisions.apply(saved, policy, as_of, scope, infer)

    def record(
        self,
        name: str,
        kind: str,
        id: str,
        *,
        actor: str,
        scope: str | None = None,
        reason: str = "",
        value: str | None = None,
        at: datetime | None = None,
    ) -> int:
        """Record a use, confirm, pin, unpin, retype (to `value`) or supersede (by the id `value`)."""
        with self.writing(name, actor, reason) as saved:
            return actions.record(saved, [(scope, id, kind, at, value)]).start

    def record_all(self, name: str, events: Sequence[Event], *, actor: str, reason: str = "") -> range:
        """All or none. Gives the entries' numbers."""
        with self.writing(name, actor, reason) as saved:
            return actions.record(saved, map(astuple, events))

    def record_sign_off(
        self, name: str, terms: SignOff, exam: Exam | None, *, actor: str, reason: str
    ) -> int:
        """Also saves the policy, and the `exam` that it was judged by."""
        with self.writing(name, actor, reason) as saved:
            facts = documents.save_policy(saved, terms.policy) | terms.facts()
            return ledger.record(saved, "sign-off", facts | documents.save_exam(saved, exam))

    def sign_off_of(self, name: str, policy: Policy) -> int | None:
        """The last sign-off that stands, if it is of this very policy."""
        with self.reading(name) as saved:
            return enforcement.sign_off_of(saved, policy)

    def enforcement(self, name: str) -> Enforcement:
        with self.reading(name) as saved:
            return enforcement.enforcement_of(saved)

    def names_of(self, place: str) -> dict[str, bool]:
        """The names that a live store is saved under, the likeliest first, and whether each has synced it."""
        with self.database.reading() as connection:
            return {} if connection is None else enforcement.names_of(connection, place)

    def remember(self, name: str, setup: Setup, place: str | None, *, actor: str) -> None:
        with self.writing(name, actor) as saved:
            enforcement.remember(saved, setup, place)

    def with_record(self, name: str, listed: Store) -> Store:
        """A live store with the ledger's actions, remembered uses and exam, and without what was erased."""
        with self.reading(name) as saved:
            return snapshots.with_record(saved, listed)

    def withdraw(self, name: str, snapshot: int, *, actor: str, reason: str) -> int:
        """Set aside a snapshot that was saved by mistake, with its exam and its passes. It stays stored."""
        if not reason.strip():
            raise InputError("`reason`", "a withdrawal needs a reason", "Say why, for the ledger")
        with self.writing(name, actor, reason) as saved:
            return actions.withdraw(saved, snapshot)

    def undo(self, name: str, seq: int, *, actor: str, reason: str = "") -> int:
        """Cancel an action, a sign-off or a withdrawal, by a later entry."""
        with self.writing(name, actor, reason) as saved:
            return actions.undo(saved, seq)

    def pruning_effects(
        self, name: str, *, before: date | None = None, older_than: int | None = None
    ) -> Pruning:
        """What `prune` would do."""
        with self.reading(name) as saved:
            return pruning.preview(saved, before, older_than)

    def prune(
        self,
        name: str,
        *,
        actor: str,
        reason: str,
        before: date | None = None,
        older_than: int | None = None,
        shown: Pruning | None = None,
    ) -> Pruning:
        """Remove the snapshots from `before` a date, or `older_than` so many days, but never the newest.

        This cannot be undone. It refuses to do anything but what the preview `shown` said.
        """
        if not reason.strip():
            raise InputError("`reason`", "pruning needs a reason", "Say why, for the ledger")
        with self.writing(name, actor, reason) as saved:
            done = pruning.preview(saved, before, older_than)
            if shown and replace(shown, before=done.before) != done:
                problem = "the store has changed since the preview, so nothing was pruned"
                raise InputError(name, problem, "Look at the new preview, and prune again")
            if not done.snapshots:
                return done
            done = replace(done, seq=pruning.prune(saved, done))
        with suppress(NotPurgedError):
            self.database.purge()
            return replace(done, freed=True)
        return done

    def erasure_effects(
        self, name: str, id: str | None, *, scope: str | None = None, leave: Collection[str] = ()
    ) -> Effects:
        """What `erase` would do."""
        with self.reading(name) as saved:
            return Erasure(saved, id, scope, leave).effects

    def erase(
        self,
        name: str,
        id: str | None,
        *,
        actor: str,
        reason: str,
        scope: str | None = None,
        leave: Collection[str] = (),
        shown: Effects | None = None,
    ) -> Effects:
        """Destroy every wording of a memory, in the workspace and the remembered logs. This cannot be undone.

        With None as `id`, all that the store holds of the user `scope` goes. The memories in `leave` keep
        their quotation. It refuses if the workspace has changed since the preview `shown`.
        """
        if not reason.strip():
            raise InputError("`reason`", "an erasure needs a reason", "Say why, without quoting the memory")
        leaving = {name: scope} if id is None else {}
        try:
            with self.writing(name, actor, reason) as saved:
                erasure = Erasure(saved, id, scope, leave)
                if shown not in (None, erasure.effects):
                    problem = "the workspace has changed since the preview, so nothing was erased"
                    raise InputError(name, problem, "Look at the new preview, and erase again")
                drop_vectors()  # first, so that a cache that cannot be removed stops the erasure whole
                erasure.carry_out()
        except AlreadyErasedError as error:  # the first attempt may not have finished its purge
            self._purge(leaving)
            error.problem += ", and its free space has now been purged"
            error.mend = "There is nothing more to do"
            raise
        self._purge(leaving)
        return erasure.effects

    def _purge(self, leaving: Mapping[str, str | None]) -> None:
        """`leaving` gives the user whose lines go from a name's log."""
        drop_vectors()  # whatever a search cached meanwhile
        try:
            for name in self.names():
                with self.reading(name) as saved:
                    setup = enforcement.setup_of(saved)
                    if setup.log and Path(setup.log).is_file():
                        erase_from_log(Path(setup.log), Eraser(saved), leaving.get(name), setup.options)
        finally:
            self.database.purge()

    # These two need a study or the live store, so they reach up from this layer.

    def sign_off(self, name: str, policy: Policy, *, actor: str, reason: str = "") -> int:
        """Record that someone answers for this policy's cap. One that fails the gate needs a `reason`."""
        from whyforget.enforcement.signing import sign_off_saved

        return sign_off_saved(self, name, policy, actor=actor, reason=reason)

    def remains(self, name: str) -> list[Remain]:
        """Each `place` outside the workspace that holds erased text, with the `calls` that delete it."""
        from whyforget.enforcement.remains import remains

        return remains(self, name)
