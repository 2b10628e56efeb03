"""The workspace: stores as dated snapshots, their policies and exams, and the ledger."""

import tomllib
from collections.abc import Collection, Iterable, Iterator, Mapping, Sequence
from contextlib import contextmanager, suppress
from dataclasses import dataclass, replace
from datetime import date, datetime
from pathlib import Path
from typing import Any

import polars as pl
import sqlalchemy as sa
import tomli_w
from sqlalchemy.engine import Connection

from whyforget.model.enforcement import Enforcement, Setup, SignOff
from whyforget.model.errors import AlreadyErasedError, InputError, NotPurgedError
from whyforget.model.exam import Exam
from whyforget.model.policy import Policy, policy_toml
from whyforget.model.previews import Effects, Pruning, Remain
from whyforget.model.record import Event, Identity
from whyforget.model.store import Store
from whyforget.policy.files import read_policy
from whyforget.read.dating import given
from whyforget.read.exams import exam_toml
from whyforget.read.files import File
from whyforget.recall.vectors import drop_vectors
from whyforget.workspace import actions, decisions, documents, enforcement, ledger, snapshots, withdrawals
from whyforget.workspace import actions as undoing
from whyforget.workspace import erasure as pruning
from whyforget.workspace import snapshots as importing
from whyforget.workspace import withdrawals as prunings
from whyforget.workspace.database import Database
from whyforget.workspace.decisions import Applied, Replay
from whyforget.workspace.entries import Entries
from whyforget.workspace.erasure import Erasure
from whyforget.workspace.ledger import Entry, Verification
from whyforget.workspace.log_erasure import erase_from_log
from whyforget.workspace.snapshots import Snapshot
from whyforget.workspace.tables import LEDGER, LISTINGS, StoreRow
from whyforget.workspace.tombstones import Eraser


@dataclass(frozen=True)
class Imported:
    seq: int
    snapshot: int
    memories: int
    left_out: int
    """Erased memories, which no import brings back."""
    added: bool = True
    """False if the store had this export already; the rest then describes that snapshot."""


def _unerased(connection: Connection, store: StoreRow, body: str) -> str:
    """A policy's or an exam's TOML without erased wordings."""
    return tomli_w.dumps(Eraser(connection, store.key).clean_document(tomllib.loads(body)))


def exam_facts(connection: Connection, store: StoreRow, exam: Exam) -> dict[str, int]:
    """Make this the store's exam; an empty one leaves it with none. Gives what an entry says of it."""
    body = _unerased(connection, store, exam_toml(exam)) if exam.questions or exam.rules else ""
    return {"exam_version": documents.save(connection, store, "exam", body)}


class Workspace:
    """A SQLite file or a PostgreSQL database. Reading creates nothing; each write is one transaction."""

    def __init__(self, location: str | Path | None = None) -> None:
        self.database = Database(location)
        self.place = self.database.place

    def __repr__(self) -> str:
        return f"<Workspace at {self.place}>"

    @contextmanager
    def reading(self, name: str) -> Iterator[tuple[Connection, StoreRow]]:
        with self.database.reading() as connection:
            store = snapshots.find_store(connection, name, self.place)
            assert connection is not None
            yield connection, store

    @contextmanager
    def writing(self, name: str) -> Iterator[tuple[Connection, StoreRow]]:
        with self.reading(name):
            pass  # a mistyped name or path must not leave an empty workspace behind
        with self.database.writing() as connection:
            yield connection, snapshots.find_store(connection, name, self.place)

    def names(self) -> list[str]:
        """The stores' names."""
        with self.database.reading() as connection:
            return snapshots.store_names(connection)

    def snapshots(self, name: str, *, withdrawn: bool = False, pruned: bool = False) -> list[Snapshot]:
        """Oldest first, by when they were taken. Those that were `withdrawn` or `pruned` only if asked."""
        with self.reading(name) as (connection, store):
            every = snapshots.described(connection, store)
        return [each for each in every if (withdrawn or not each.withdrawn) and (pruned or not each.pruned)]

    def load(
        self, name: str, snapshot: int | None = None, *, withdrawn: bool = False, aligned: bool = False
    ) -> Store:
        """The newest snapshot, or a numbered one, with the ledger's actions. Nothing is inferred.

        If `aligned`, each memory has its id in the newest snapshot that holds it, as in `log`.
        """
        with self.reading(name) as (connection, store):
            aside = withdrawals.withdrawn(connection, store) - prunings.pruned(connection, store.key).keys()
            if not withdrawn and snapshot in aside:
                mend = "To bring it back, undo that entry of the ledger"
                raise InputError(name, f"snapshot {snapshot} was withdrawn", mend)
            loaded = snapshots.load(connection, store, snapshot)
            if snapshot is None or not aligned:
                return loaded
            return snapshots.following_to(connection, store).store(loaded, snapshot)

    def saved_policy(self, name: str) -> Policy | None:
        """The policy last applied, saved or signed off."""
        with self.reading(name) as (connection, store):
            return decisions.current_policy(connection, store)

    @contextmanager
    def choosing(self, name: str, snapshot: int | None = None, **which: Any) -> Iterator[Entries]:
        """A store's entries, narrowed by any of `Log`'s filters."""
        with self.reading(name) as (connection, store):
            yield Entries(connection, store, snapshots.following_to(connection, store, snapshot), **which)

    def log(
        self,
        name: str,
        *,
        scope: str | None = None,
        id: str | None = None,
        snapshot: int | None = None,
        kinds: Sequence[str] | None = None,
        with_reason: bool = False,
        last: int | None = None,
    ) -> pl.DataFrame:
        """A store's entries, or the `last` so many, oldest first. Only those that are given are read.

        Ids that do not last are those of the newest snapshot, or of `snapshot`.
        """
        with self.choosing(name, snapshot, scope=scope, id=id, kinds=kinds, with_reason=with_reason) as log:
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
        with self.database.reading() as connection:
            seq, head = ledger.last(connection) if connection else (0, "")
        return head if seq else None

    def erasures(self) -> int:
        """How many there have been. A cache must be dropped when this grows."""
        with self.database.reading() as connection:
            query = sa.select(sa.func.count()).where(LEDGER.c.kind == "erase")
            query = query.where(~LEDGER.c.facts.contains('"part_of"'))  # one that reached further
            return (connection and connection.scalar(query)) or 0

    def sizes(self) -> tuple[int, int]:
        """How many entries and records `verify` would check."""
        with self.database.reading() as connection:
            records = connection and connection.scalar(sa.func.sum(LISTINGS.c.memories))
            return ledger.last(connection)[0] if connection else 0, records or 0

    def verify(self, head: str | None = None, *, content: bool = True) -> Verification:
        """Check the chain, that it holds any `head`, and the `content` of snapshots, policies and exams."""
        with self.database.reading() as connection:
            if connection is None and head is None:
                raise InputError(self.place, "there is no workspace here to verify", "Check `workspace`")
            return ledger.verify(connection, head, content)

    def replay(self, seq: int) -> Replay:
        """Work a pass or a decision out again from what was recorded."""
        with self.database.reading() as connection:
            return decisions.replay(connection, seq, self.place)

    def holding(self, store: Store, name: str, *, is_newest: bool = True) -> Imported | None:
        """The snapshot that this export already is, if any."""
        if name not in self.names():
            return None
        with self.reading(name) as (connection, row):
            same = importing.same_snapshot(connection, row, store, is_newest=is_newest)
            if same is None:
                return None
            size = snapshots.describe(connection, same).memories
            return Imported(same.id, same.number, size, len(store) - size, added=False)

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
        snapshots.check_name(name)
        store = given(store.holding(None).without_estimates(), taken_at)
        with self.database.writing() as connection:
            row = snapshots.ensure_store(connection, name)
            seq = ledger.last(connection)[0] + 1
            place = importing.sorts_at(connection, row, store.export_date, before)
            number, left_out = snapshots.add_snapshot(connection, row, store, seq, place)
            exam = {} if store.exam is None else exam_facts(connection, row, store.exam)
            memories = len(store) - left_out
            facts = {
                **exam,
                "snapshot": number,
                "memories": memories,
                **importing.date_facts(row, store),
            }
            ledger.append(connection, row, actor, [Entry("import", None, facts, {"reason": reason})])
        return Imported(seq, number, memories, left_out)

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
        with self.writing(name) as (connection, store):
            facts: dict[str, Any] = {}
            if policy is not None:
                policy = read_policy(
                    File("policy", _unerased(connection, store, policy_toml(policy)).encode())
                )
                if policy != decisions.current_policy(connection, store):
                    facts |= decisions.policy_facts(connection, store, policy)
            if exam is not None:
                before = documents.text(connection, store, "exam") or ""
                if before or exam.questions or exam.rules:
                    version = exam_facts(connection, store, exam)
                    facts |= version if before != documents.text(connection, store, "exam") else {}
            if not facts:
                return None
            return ledger.append(connection, store, actor, [Entry("save", None, facts, {"reason": reason})])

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
        with self.writing(name) as (connection, store):
            return decisions.apply(
                connection, store, policy, actor=actor, as_of=as_of, scope=scope, infer=infer, reason=reason
            )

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
        with self.writing(name) as (connection, store):
            entry = actions.entry(connection, store, kind, id, scope, value, at, reason)
            seq = ledger.append(connection, store, actor, [entry])
            actions.check_no_circle(connection, store, [entry])
        return seq

    def record_all(self, name: str, events: Sequence[Event], *, actor: str, reason: str = "") -> range:
        """All or none. Gives the entries' numbers."""
        with self.writing(name) as (connection, store):
            entries = [
                actions.entry(connection, store, each.kind, each.id, each.scope, each.value, each.at, reason)
                for each in events
            ]
            first = ledger.append(connection, store, actor, entries)
            actions.check_no_circle(connection, store, entries)
        return range(first, first + len(entries))

    def record_sign_off(
        self, name: str, terms: SignOff, exam: Exam | None, *, actor: str, reason: str
    ) -> int:
        """Also saves the policy, and the `exam` that it was judged by."""
        with self.writing(name) as (connection, store):
            facts = decisions.policy_facts(connection, store, terms.policy) | terms.facts()
            if exam is not None:
                facts |= exam_facts(connection, store, exam)
            return ledger.append(
                connection, store, actor, [Entry("sign-off", None, facts, {"reason": reason})]
            )

    def sign_off_of(self, name: str, policy: Policy) -> int | None:
        """The last sign-off that stands, if it is of this very policy."""
        with self.reading(name) as (connection, store):
            return enforcement.sign_off_of(connection, store, policy)

    def enforcement(self, name: str) -> Enforcement:
        with self.reading(name) as (connection, store):
            return enforcement.enforcement_of(connection, store)

    def names_of(self, place: str) -> dict[str, bool]:
        """The names that a live store is saved under, the likeliest first, and whether each has synced it."""
        with self.database.reading() as connection:
            return {} if connection is None else enforcement.names_of(connection, place)

    def remember(self, name: str, setup: Setup, place: str | None, *, actor: str) -> None:
        with self.writing(name) as (connection, store):
            enforcement.remember(connection, store, setup, place, actor)

    def with_record(self, name: str, listed: Store) -> Store:
        """A live store with the ledger's actions, remembered uses and exam, and without what was erased."""
        with self.reading(name) as (connection, store):
            return snapshots.with_record(connection, store, listed)

    def withdraw(self, name: str, snapshot: int, *, actor: str, reason: str) -> int:
        """Set aside a snapshot that was saved by mistake, with its exam and its passes. It stays stored."""
        if not reason.strip():
            raise InputError("`reason`", "a withdrawal needs a reason", "Say why, for the ledger")
        with self.writing(name) as (connection, store):
            return ledger.append(
                connection, store, actor, [undoing.withdrawal(connection, store, snapshot, reason)]
            )

    def undo(self, name: str, seq: int, *, actor: str, reason: str = "") -> int:
        """Cancel an action, a sign-off or a withdrawal, by a later entry."""
        with self.writing(name) as (connection, store):
            return ledger.append(connection, store, actor, [undoing.undo(connection, store, seq, reason)])

    def pruning_effects(
        self, name: str, *, before: date | None = None, older_than: int | None = None
    ) -> Pruning:
        """What `prune` would do."""
        with self.reading(name) as (connection, store):
            return pruning.pruning_effects(connection, store, pruning.pruning_cutoff(before, older_than))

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
        with self.writing(name) as (connection, store):
            done = pruning.pruning_effects(connection, store, pruning.pruning_cutoff(before, older_than))
            if shown and replace(shown, before=done.before) != done:
                problem = "the store has changed since the preview, so nothing was pruned"
                raise InputError(name, problem, "Look at the new preview, and prune again")
            if not done.snapshots:
                return done
            done = replace(done, seq=pruning.prune(connection, store, done, actor, reason))
        with suppress(NotPurgedError):
            self.database.purge()
            return replace(done, freed=True)
        return done

    @contextmanager
    def eraser(self, name: str, incoming: Iterable[Identity] = ()) -> Iterator[Eraser]:
        with self.reading(name) as (connection, store):
            yield Eraser(connection, store.key, incoming=incoming)

    def erasure_effects(
        self, name: str, id: str | None, *, scope: str | None = None, leave: Collection[str] = ()
    ) -> Effects:
        """What `erase` would do."""
        with self.reading(name) as (connection, store):
            return Erasure(connection, store, id, scope, leave).effects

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
            with self.writing(name) as (connection, store):
                erasure = Erasure(connection, store, id, scope, leave)
                if shown not in (None, erasure.effects):
                    problem = "the workspace has changed since the preview, so nothing was erased"
                    raise InputError(name, problem, "Look at the new preview, and erase again")
                drop_vectors()  # first, so that a cache that cannot be removed stops the erasure whole
                erasure.carry_out(actor, reason)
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
                setup = self.enforcement(name).setup
                if setup.log and Path(setup.log).is_file():
                    with self.eraser(name) as eraser:
                        erase_from_log(Path(setup.log), eraser, leaving.get(name), setup.options)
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
