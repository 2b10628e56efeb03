"""The one model of a store's past: each version of each memory in its exports, beside its ledger."""

from collections.abc import Callable, Sequence
from dataclasses import dataclass, replace
from datetime import datetime
from functools import cached_property
from typing import Any, Self

import polars as pl

from whyforget.history.exports import Export, as_runs, with_endings
from whyforget.model.policy import Policy
from whyforget.model.previews import Pruned
from whyforget.model.record import IDENTITY, RECORD, TIME, Identity, in_file
from whyforget.model.store import Store
from whyforget.model.text import count, join_and
from whyforget.model.times import day
from whyforget.policy.explain import Explanation, explain
from whyforget.policy.plan import Plan, cut
from whyforget.policy.ranking import rank
from whyforget.policy.scorer import Row
from whyforget.read.registry import holds_history

_TEXTS = dict.fromkeys(("kind", "actor", *IDENTITY), pl.String)
_NO_ENTRIES = pl.DataFrame(
    schema={"seq": pl.Int64, "undone": pl.Boolean, "at": TIME, "effective_at": TIME, **_TEXTS}
)


def oldest_in(memories: pl.DataFrame) -> datetime | None:
    first: datetime | None = memories.select(pl.col("created_at").min()).item()
    return first


@dataclass(frozen=True, eq=False)
class Case:
    exports: Sequence[Export]
    """Oldest first."""
    ledger: Callable[..., pl.DataFrame | None] | None
    """`Study.ledger`, if the store has one."""
    prepare: Callable[[Store], Store]
    """Adds the signals that a simulation uses."""

    def entries(self, **which: Any) -> pl.DataFrame:
        """The ledger's entries of a `user`, an `id` or some `kinds`; none if there is no ledger."""
        found = self.ledger and self.ledger(**which)
        return _NO_ENTRIES if found is None else found

    def of_users(self, users: Sequence[str]) -> Self:
        """A case that may leave out the other users, if that is quicker to read."""
        return self

    def of_ids(self, *ids: str) -> Self:
        """If a memory has the first of these ids, a case that may leave out the users who have none."""
        return self

    @cached_property
    def runs(self) -> pl.DataFrame:
        """Each record that stood unchanged from `first_export` to `export`, both counted from 0.

        They are in the order in which that `export` lists them, and `came` orders them as the first does.
        """
        return as_runs(export.store.records for export in self.exports)

    @cached_property
    def histories(self) -> list[int]:
        """The exports that include the source's history."""
        return [number for number, export in enumerate(self.exports) if holds_history(export.store)]

    @cached_property
    def versions(self) -> pl.DataFrame:
        """`runs` with their owners, their endings and their dates."""
        dates = pl.lit(pl.Series([*(export.taken_at for export in self.exports), None], dtype=TIME))
        created = pl.col("created_at")
        if len(self.exports) > 1:
            # Each dated version of a file dates its notes afresh.
            created = pl.when(in_file("file").is_null()).then(created).otherwise(created.min().over(IDENTITY))
        return with_endings(self._owned(self.runs), len(self.exports)).with_columns(
            created_at=created,
            first_seen=dates.gather("first_export"),
            last_seen=dates.gather("export"),
            next_export=dates.gather(pl.col("export") + 1),
        )

    def _owned(self, records: pl.DataFrame) -> pl.DataFrame:
        """A history names no user, but any export that has the id does."""
        if not self.histories:
            return records.with_columns(unowned=False)
        unowned = (pl.col("scope") == "") & pl.col("export").is_in(self.histories)
        named = self.runs.lazy().filter(~unowned).sort("came").unique("id", keep="first")
        owners = named.select("id", owner="scope").collect()
        return records.join(owners, on="id", how="left", maintain_order="left").with_columns(
            scope=pl.when(unowned).then(pl.coalesce("owner", "scope")).otherwise("scope"),
            unowned=unowned & pl.col("owner").is_null(),
        )

    @cached_property
    def memories(self) -> pl.DataFrame:
        """Every memory's last version. One that `vanished` went between `last_seen` and `next_export`."""
        return self.versions.unique(IDENTITY, keep="last", maintain_order=True)

    def memories_of(self, user: str | None) -> pl.DataFrame:
        """A user's memories in any status, with the deletions that name no user."""
        if user is None:
            return self.memories
        return self.memories.filter((pl.col("scope") == user) | (pl.col("unowned") & pl.col("deleted")))

    @cached_property
    def wordings(self) -> pl.DataFrame:
        """Replaced texts. Unless `recorded`, one changed between `last_seen` and `replaced_at`."""
        reworded = self.versions.filter(pl.col("rewordings").list.len() > 0).sort("came")
        recorded = reworded.select(*IDENTITY, "rewordings").explode("rewordings").unnest("rewordings")
        recorded = recorded.with_columns(last_seen=pl.lit(None, TIME), recorded=True)
        new, seen = (pl.col(name).shift(-1).over(IDENTITY) for name in ("content", "first_seen"))
        noticed = self.versions.select(*IDENTITY, "content", replaced_at=seen, last_seen="last_seen", new=new)
        noticed = noticed.filter(pl.col("content") != pl.col("new")).select(pl.exclude("new"), recorded=False)
        noticed = noticed.join(recorded, on=[*IDENTITY, "content"], how="anti", maintain_order="left")
        both = pl.concat([recorded.unique(maintain_order=True), noticed])
        return both.sort("replaced_at", maintain_order=True)

    @cached_property
    def scopes(self) -> list[str]:
        """Memories that name no user make a scope only where there is no other."""
        return self.memories.filter(~pl.col("unowned"))["scope"].unique(maintain_order=True).to_list() or [""]

    @cached_property
    def latest(self) -> datetime | None:
        """The last moment of which the exports know. What is done here later does not move it."""
        dates = [at for export in self.exports for at in (export.taken_at, export.store.latest)]
        return max(filter(None, dates), default=None)

    def latest_for(self, scope: str | None) -> datetime | None:
        """Where each scope has a calendar of its own, another's later dates must not age this one."""
        if scope is None or self.exports[-1].store.default_as_of != "latest-per-scope":
            return self.latest
        dates = [export.store.latest_per_scope.get(scope) for export in self.exports]
        return max(filter(None, dates), default=self.latest)

    @cached_property
    def first_created(self) -> datetime | None:
        whole = self.exports[-1].store.whole
        return (whole and whole.first_created) or oldest_in(self.memories)

    def span(self, scope: str | None = None) -> tuple[datetime, datetime] | None:
        """From the first memory to the last moment known; None if nothing has a date."""
        if (latest := self.latest_for(scope)) is None:
            return None
        first = self.first_created if latest == self.latest else oldest_in(self.memories.filter(scope=scope))
        return min(filter(None, [first, self.exports[0].taken_at, latest])), latest

    @property
    def coverage(self) -> str:
        if (span := self.span()) is None:
            return "give no dates"
        return f"cover {day(span[0])} to {day(span[1])}" + " (estimated)" * self.exports[-1].estimated

    @property
    def basis(self) -> str:
        dates = [export.when for export in self.exports[-3:] if export.taken_at]
        when = f", {'most recently ' * (len(self.exports) > 3)}of {join_and(dates)}" if dates else ""
        others = "; the source's history" * bool(self.histories) + "; the ledger" * bool(self.ledger)
        return count(len(self.exports), "export") + when + others

    @cached_property
    def pruned(self) -> Pruned | None:
        """The last time that old snapshots were emptied."""
        entries = self.entries(kinds=("prune",)).select("seq", "at", "actor")
        return Pruned(*entries.row(-1)) if entries.height else None

    @property
    def pruning_caution(self) -> str:
        caution = f"Earlier snapshots were {self.pruned}, and what only they held is unknown."
        return caution if self.pruned else ""

    def store_of(self, scope: str) -> Store:
        """One user's memories from every export, those that vanished counting as deleted once missed."""
        wordings = self.wordings.filter(scope=scope).group_by("id")
        earlier = wordings.agg(rewordings=pl.struct("content", "replaced_at"))
        records = self.memories.filter(scope=scope).drop("rewordings")
        records = records.join(earlier, on="id", how="left", maintain_order="left").with_columns(
            deleted_at=pl.when("vanished").then("next_export").otherwise("deleted_at"),
            retired_as=pl.when("vanished").then(pl.lit("deleted")).otherwise("retired_as"),
        )
        return self._store(records, self.exports[-1])

    def last_listing(self, memory: Row) -> Store:
        """The memory's user in the last export that has it."""
        export = self.exports[memory["export"]]
        listed = self._owned(export.store.records.with_columns(export=pl.lit(memory["export"])))
        return self._store(listed.filter(scope=memory["scope"]), export)

    def _store(self, records: pl.DataFrame, export: Export) -> Store:
        return self.prepare(replace(export.store, records=records.select(list(RECORD)), inferred=None))


@dataclass(frozen=True, eq=False)
class Audit:
    """A case with the policy that simulates whatever the case does not record."""

    case: Case
    policy: Policy
    applied: Policy
    """The policy that the next pass would run, under which a recorded loss has to be mended."""
    plan: Callable[[str], Plan | None]
    """A user's plan, the very one that every other page shows; None if the store no longer has them."""
    chosen_date: datetime | None
    """The date that was asked for. Later facts are then ignored."""
    hidden: frozenset[Identity]
    """The memories that are marked as hidden, where the store is a live one."""

    def date(self, scope: str) -> datetime | None:
        plan = self.plan(scope)
        return plan.ranking.as_of if plan else self.chosen_date or self.case.latest_for(scope)

    def explain(self, memory: Row, at: datetime | None = None, policy: Policy | None = None) -> Explanation:
        """As of the date in view. With `at`, as of then, ranked among all that the user had then."""
        scope, id, plan = memory["scope"], memory["id"], self.plan(memory["scope"])
        policy = policy or self.policy
        if at is not None:
            plan = cut(rank(self.case.store_of(scope), policy, as_of=at))
        elif plan is None or id not in plan.ranking.memories["id"]:
            plan = cut(rank(self.case.last_listing(memory), policy))
        elif policy != self.policy:
            plan = cut(rank(plan.ranking.store, policy, as_of=self.chosen_date, scope=scope))
        return explain(plan, id, scope)
