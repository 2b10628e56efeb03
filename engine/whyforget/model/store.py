"""A store: records plus dated events."""

from collections.abc import Callable, Iterable
from dataclasses import dataclass, field, replace
from datetime import UTC, date, datetime, timedelta
from functools import cached_property

import polars as pl

from whyforget.model.errors import InputError, Notice, UnknownUserError, choose_from
from whyforget.model.exam import Exam
from whyforget.model.notebook import Shown
from whyforget.model.policy import Policy
from whyforget.model.record import ESTIMATED, TIME, Event, Marks, event_frame
from whyforget.model.state import derive_state
from whyforget.model.text import count
from whyforget.model.times import AsOf, ExportDate, parse_as_of

TIMES = ("created_at", "confirmed_at", "last_used_at", "deleted_at")
IS_THERE = pl.col("deleted_at").is_null() & pl.col("retired_as").ne_missing("deleted")
CLOCK_SLACK = timedelta(days=1)
"""Time zones and slow clocks explain a date this far ahead."""


@dataclass(frozen=True, eq=False)
class Whole:
    """Store-wide facts, such as its users and latest dates, for a store that is only partly loaded."""

    scopes: dict[str, int]
    """As `Store.scopes`. Empty for a cluster's partition, which knows only its own users."""
    landmarks: pl.DataFrame
    """As `Store.landmarks`. The newest two serve a part that holds all the records of its own scopes."""
    first_created: datetime | None = None


@dataclass(frozen=True, eq=False)
class Part:
    """For a store read for one user: its records as they were read, and a way to load more."""

    given: "Store"
    """Before a log and inferred signals were added."""
    holding: Callable[["Store", str | None, Exam | None], "Store"]


@dataclass(frozen=True, eq=False, kw_only=True, repr=False)
class Store(Shown):
    """An agent's memories, exactly as their source gave them. It never changes.

    Get one from `load_store` or `store_from_records`. `records` has one row a memory.
    """

    name: str
    format: str
    records: pl.DataFrame
    """One row a memory, in file order, with the columns of `RECORD`."""
    fingerprint: str = ""
    """SHA-256 of everything that the store was made from. Caches key on this, never on a frame."""
    events: pl.DataFrame = field(default_factory=event_frame)
    recorded: int = 0
    """How many of `events`, from the first, are the ledger's. They do not move `latest`."""
    inferred: pl.DataFrame | None = None
    """Row for row with `records`: `<signal>_inferred`, `<signal>_rule` and `<signal>_words`."""
    uses_logged: bool = False
    """A usage log came with the store, so a memory that it omits is known to be unused."""
    searches: pl.DataFrame | None = None
    """The traffic in a log, with the columns of `SEARCH`."""
    asked: Exam | None = None
    """The questions of a log that has no times."""
    default_as_of: AsOf = "latest"
    not_before: datetime | None = None
    """The date of its last pass, which stands in for an earlier `latest`: a deletion turns no clock back."""
    exam: Exam | None = None
    """The exam that came with the store, if any."""
    policy: Policy | None = None
    """The policy that came with it, as one does with a sample."""
    notices: tuple[Notice, ...] = ()
    dated: ExportDate | None = None
    """When it was exported, if anything but its memories says (see `formats.dating`)."""
    read_at: datetime | None = field(default_factory=lambda: datetime.now(UTC))
    """When it was read or imported, which is what makes a date a future one. With None, no date is."""
    marks: Marks | None = None
    """Only where it was read from a live store."""
    as_listed: "Store | None" = None
    """A live store as it listed itself, with its `marks`, where the ledger's part has been added since."""
    known_users: frozenset[str] = frozenset()
    """Those of whom other exports or snapshots hold memories. They may have left this one."""
    whole: Whole | None = None
    """Only where `records` are some of the store's. Its `scopes` and dates are still those of them all."""
    part: Part | None = field(default=None, init=False)
    """Only where it was read for one user. A changed copy has none, as the rest would lack the change."""

    @property
    def is_partial(self) -> bool:
        """Its `records` are only some of the store's, such as one user's."""
        return self.whole is not None

    def as_part(self, part: Part) -> "Store":
        vars(store := replace(self))["part"] = part
        return store

    def holding(self, scope: str | None, exam: Exam | None = None) -> "Store":
        """With all that this scope and exam need, or with None every record. The rest is read on demand."""
        return self.part.holding(self, scope, exam) if self.part else self

    def observed(self) -> pl.DataFrame:
        """What a live store lists: each memory's place as `listed`, and whether it `was_hidden`.

        One that `is_erased` has no text here. One that only the source's history tells of is not `is_there`.
        """
        listed = self if self.as_listed is None else self.as_listed
        was_hidden = listed.marks.hidden if listed.marks else pl.lit(False)
        rows = listed.records.select("scope", "id", was_hidden=was_hidden, is_there=IS_THERE)
        texts = self.records.select("scope", "id", "content", is_erased=False)
        return (
            rows.with_row_index("listed")
            .join(texts, ["scope", "id"], "left", maintain_order="left")
            .with_columns(pl.col("content").fill_null("[erased]"), pl.col("is_erased").fill_null(True))
        )

    @property
    def live_marks(self) -> Marks | None:
        return self.marks if self.as_listed is None else self.as_listed.marks

    def __len__(self) -> int:
        return self.records.height

    def _headline(self) -> str:
        return f"{self.name}, {count(len(self), 'memory')}, format {self.format}"

    def _table(self) -> pl.DataFrame:
        return self.records.select("scope", "id", "content", "type", "topic", "created_at")

    @cached_property
    def scopes(self) -> dict[str, int]:
        """How many records each scope has, in order of first appearance."""
        if self.whole and self.whole.scopes:
            return self.whole.scopes
        return dict(self.records.group_by("scope", maintain_order=True).len().iter_rows())

    @cached_property
    def horizon(self) -> datetime | None:
        """Dates after this are taken for slips. None if there are none, or if all are: a simulation's."""
        if self.read_at is None:
            return None
        horizon = self.read_at + CLOCK_SLACK
        is_ahead = pl.concat([*self.records.select(TIMES), self._other_times["at"]]) > horizon
        return horizon if is_ahead.any() and not is_ahead.all() else None

    @cached_property
    def _other_times(self) -> pl.DataFrame:
        """The uses and confirmations that came with the store, and the dates of records not loaded."""
        logged = self.events.slice(self.recorded).filter(
            pl.col("scope").is_in(list(self.scopes)), pl.col("kind").is_in(["use", "confirm"])
        )
        return pl.concat([logged["scope", "at"], *([self.whole.landmarks] if self.whole else [])])

    def landmarks(self) -> pl.DataFrame:
        """The `scope` and `at` of the few times that decide `horizon` and `latest_per_scope`."""
        times = [self.records.select("scope", at=name).drop_nulls() for name in TIMES]
        return newest_times(pl.concat([*times, self._other_times.drop_nulls()]), self.read_at, "scope")

    @cached_property
    def latest_per_scope(self) -> dict[str, datetime | None]:
        """Each scope's newest creation, confirmation, use or deletion, by the source or a usage log."""
        newest = pl.max_horizontal(self._unless_ahead(pl.col(name)) for name in TIMES)
        logged = self._other_times.select("scope", at=self._unless_ahead(pl.col("at")))
        times = pl.concat([self.records.select("scope", at=newest), logged])
        return dict(times.group_by("scope", maintain_order=True).agg(pl.col("at").max()).iter_rows())

    @property
    def latest(self) -> datetime | None:
        return max(filter(None, self.latest_per_scope.values()), default=None)

    @property
    def export_date(self) -> ExportDate:
        return self.dated or ExportDate(self.latest)

    def without_estimates(self) -> "Store":
        """What may be saved or enforced: no use that was only guessed."""
        guessed = (self.events["kind"] == "use") & self.events["value"].eq_missing(ESTIMATED)
        return replace(self, events=self.events.filter(~guessed)) if guessed.any() else self

    def one_scope(self, scope: str | None) -> str:
        """The scope meant, for work that cannot cross scopes."""
        if scope is None and len(self.scopes) > 1:
            problem = f"this store has {len(self.scopes):,} users, and this works for one"
            raise InputError(self.name, problem, f"Give `scope`. {choose_from('', self.scopes)}")
        if scope in self.known_users and scope not in self.scopes:
            problem = f"the user {scope!r} has left the store, but other snapshots still hold their memories"
            mend = "See them with `ask` and no complaint. In a workspace, `erase` removes them"
            raise UnknownUserError(self.name, problem, mend)
        if scope is not None and scope not in self.scopes:
            raise UnknownUserError(self.name, f"there is no user {scope!r}", choose_from(scope, self.scopes))
        return next(iter(self.scopes), "") if scope is None else scope

    def at(
        self,
        as_of: str | date | None = None,
        extra_events: Iterable[Event] = (),
        *,
        scope: str | None = None,
    ) -> pl.DataFrame:
        """Every memory as it stood on a date (see `model.state`). Later events are ignored."""
        memories = self.records if self.inferred is None else self.records.hstack(self.inferred)
        memories = memories.with_row_index("row")
        if scope is not None and self.scopes[self.one_scope(scope)] != len(self):
            memories = memories.filter(scope=scope).rechunk()
        when = self.date_meant(as_of)
        events = self.events
        if isinstance(when, str) and not events.is_empty():
            # The ledger's actions do not move `latest`, yet they belong to the latest state.
            is_later = pl.col("at") > self._date(when)
            events = events.filter(pl.col("scope").is_in(list(self.scopes))).sort("at", maintain_order=True)
            events = events.with_columns(at=pl.when(is_later).then(None).otherwise("at"))
        events = pl.concat([events, event_frame(extra_events)])
        memories = memories.with_columns(as_of=self._date(when))
        if self.horizon:
            # It is in the store, so it takes up room: it counts as undated until its date comes.
            created = pl.col("created_at")
            reached = pl.when(created <= pl.col("as_of")).then(created)
            memories = memories.with_columns(reached.otherwise(self._unless_ahead(created)))
        return derive_state(memories, events, uses_logged=self.uses_logged)

    def date_meant(self, as_of: str | date | None) -> AsOf:
        when = self.default_as_of if as_of is None else parse_as_of(as_of)
        if isinstance(when, str) and self.not_before and self.not_before > (self.latest or self.not_before):
            return self.not_before
        return when

    def _unless_ahead(self, time: pl.Expr) -> pl.Expr:
        return pl.when(time <= self.horizon).then(time) if self.horizon else time

    def _date(self, when: AsOf) -> pl.Expr:
        if when == "latest-per-scope":
            latest = self.latest_per_scope
            dates = pl.Series(list(latest.values()), dtype=TIME)
            return pl.col("scope").replace_strict(list(latest), dates, return_dtype=TIME)
        return pl.lit(self.latest if when == "latest" else when, TIME)


def newest_times(times: pl.DataFrame, read_at: datetime | None, *within: str) -> pl.DataFrame:
    """In each group of `scope` and `at`, the newest time that is in the future and the newest that is not."""
    is_ahead = pl.col("at") > (pl.lit(None, TIME) if read_at is None else read_at + CLOCK_SLACK)
    newest = times.group_by(*within, ahead=is_ahead).agg(pl.all().get(pl.col("at").arg_max()))
    return newest.select("scope", "at")
