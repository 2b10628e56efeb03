"""A plan: a ranking cut at a cap. It deletes nothing; each memory only gets a status."""

from dataclasses import dataclass
from functools import cached_property
from typing import Any

import polars as pl

from whyforget.model.errors import InputError, Notice
from whyforget.model.notebook import Shown
from whyforget.model.policy import LARGEST_CAP
from whyforget.model.record import IDENTITY, TIME, supersedes_itself
from whyforget.model.tallies import Counted, tallied
from whyforget.model.text import Unit, cap_label, size_in
from whyforget.policy.demand import kept_at
from whyforget.policy.ranking import Ranking
from whyforget.policy.scorer import DECIMALS

LIVE_STATUSES = ("kept", "evicted", "faded")


@dataclass(frozen=True, eq=False, repr=False)
class Plan(Shown):
    """What a cap keeps, evicts and leaves faded. It deletes nothing."""

    ranking: Ranking
    cap: int

    @cached_property
    def memories(self) -> pl.DataFrame:
        """The ranking's frame with `status` and `tier`."""
        return self.with_status(self.ranking.memories)

    def with_status(self, memories: pl.DataFrame) -> pl.DataFrame:
        """Adds `status` and `tier` to some rows of the ranking."""
        weak = pl.col("strength").round(DECIMALS) < round(self.ranking.policy.tiers.working, DECIMALS)
        faded, kept = pl.col("faded"), kept_at(self.cap)
        status = pl.when(faded).then(pl.lit("faded")).when(kept).then(pl.lit("kept"))
        tier = pl.when(faded & weak).then(pl.lit("scratch")).when(kept).then(pl.lit("long_term"))
        return memories.with_columns(
            status=pl.coalesce("retired", status, pl.lit("evicted")),
            tier=pl.when(pl.col("retired").is_null()).then(tier.otherwise(pl.lit("working"))),
        )

    @cached_property
    def superseded_here(self) -> pl.Series:
        """The rows that the ledger, and not their source, supersedes."""
        store = self.ranking.store
        recorded = store.events.head(store.recorded).filter(kind="supersede")
        if recorded.is_empty():
            return self.ranking.memories["row"].clear()
        gone = self.memories.filter(status="superseded")
        ours = gone.join(recorded, IDENTITY, "semi").select("row", *IDENTITY)
        successors = {
            (scope, id): by for scope, id, by in gone.select(*IDENTITY, "superseded_by").iter_rows()
        }
        rows = [row for row, scope, id in ours.iter_rows() if not supersedes_itself(successors, (scope, id))]
        return pl.Series(rows, dtype=gone["row"].dtype)

    @cached_property
    def counts(self) -> dict[str, int]:
        """Memories by status. The live statuses are always there."""
        counts = self.memories["status"].value_counts().sort("status")
        return dict.fromkeys(LIVE_STATUSES, 0) | dict(counts.iter_rows())

    _json_fields = ("cap", "counts")

    def _json(self) -> dict[str, Any]:
        columns = ("scope", "id", "content", "salience", "strength", "rank", "tier", "status")
        return super()._json() | {
            "as_of": self.ranking.as_of,
            "as_of_by_scope": self.ranking.as_of_by_scope,
            "unit": self.ranking.policy.unit,
            "problems": self.notices,
            "memories": self.memories.select(*columns, **self.ranking.place),
        }

    def _headline(self) -> str:
        counts = ", ".join(f"{number:,} {status}" for status, number in self.counts.items())
        return f"{counts} at {cap_label(self.cap, self.ranking.policy.unit)}"

    def _table(self) -> pl.DataFrame:
        shown = self.memories["scope", "rank", "id", "content", "strength", "status"]
        return shown.sort("scope", "rank", nulls_last=True)

    @property
    def notices(self) -> tuple[Notice, ...]:
        return (*self.ranking.notices, *self.cap_notices)

    @cached_property
    def cap_notices(self) -> tuple[Notice, ...]:
        """What the cap has no room for."""
        crowded, users = self.ranking.memories.select(
            (pl.col("in_grace") & ~kept_at(self.cap)).sum(),
            pl.col("scope").filter("pinned", pl.col("filled") > self.cap).n_unique(),
        ).row(0)
        notices = []
        if crowded:
            opening = "The cap holds, and has no room for "
            mend = " still in grace. Raise the cap, or shorten grace_days."
            notices.append(tallied("grace-exceeds-cap", opening, Counted(crowded, "new memory"), mend))
        if users:
            cap = cap_label(self.cap, self.ranking.policy.unit)
            opening = f"Pinned and protected memories alone exceed {cap} for "
            effect = ". They all stay, and nothing else does."
            notices.append(tallied("pins-exceed-cap", opening, Counted(users, "user"), effect))
        return tuple(notices)


def to_demote(plan: Plan) -> pl.Expr:
    """What the agent should no longer find: the downloaded plan lists these, and a pass hides them."""
    return pl.col("status").is_in(["evicted", "faded"]) | pl.col("row").is_in(plan.superseded_here.implode())


def cut(ranking: Ranking, cap: int | None = None) -> Plan:
    """Cut a ranking at a cap, by default its policy's.

    >>> cut(rank(load_store("priya")), 16).counts["kept"]
    16
    """
    if cap is not None and not 1 <= cap <= LARGEST_CAP:
        raise InputError("`cap`", f"{cap} is not a cap", "Use a whole number, 1 or more")
    return Plan(ranking, ranking.policy.cap if cap is None else cap)


@dataclass(frozen=True, eq=False)
class Moves:
    """Memories of the later plan that became retrievable, and that stopped being so, best first."""

    came_in: pl.DataFrame
    went_out: pl.DataFrame


def moves(before: Plan, after: Plan) -> Moves:
    """Compare two plans of the same store."""
    now, kept = after.memories["row", "scope", "id", "content", "rank", "status"], pl.col("status") == "kept"
    was_kept = pl.col("row").is_in(before.memories["row", "status"].filter(kept)["row"].implode())
    changed = now.filter(kept != was_kept).sort("scope", "rank", nulls_last=True)
    return Moves(changed.filter(kept), changed.filter(~kept))


def cap_in(unit: Unit, plan: Plan) -> int:
    """The cap in another unit that keeps the same memories of one scope, and is as full."""
    old, new = plan.memories.filter(status="kept").select("size", new=size_in(unit)).sum().row(0)
    return max(1, int(new if plan.counts["evicted"] else -(-new * plan.cap // max(1, old))))


# Past a thousand years is never, and keeps dates within what Python can hold.
_NEVER_AFTER_DAYS = 365_000


def fade_days(ranking: Ranking) -> pl.Expr:
    """The column `fade_day`: the first whole day of age on which a memory has faded.

    0 if it never reached the floor. Null if it never fades or is not live.
    """
    age = ranking.fading.day
    fades = age.is_between(0, _NEVER_AFTER_DAYS)
    if grace := ranking.policy.grace_days:
        age = pl.max_horizontal(age, grace - (pl.col("clock") - pl.col("created_at")).dt.total_days())
    ages = pl.col("retired").is_null() & ~pl.col("pinned") & pl.col("clock").is_not_null()
    return pl.when(fades & ages).then(age).cast(pl.Int64).alias("fade_day")


def fades_at(ranking: Ranking) -> pl.Expr:
    """`fade_days` as dates, counted from each memory's clock. A faded memory's is never ahead of as-of."""
    date = pl.col("clock") + pl.duration(days=fade_days(ranking))
    overdue = pl.col("faded") & (date > pl.col("as_of"))
    return pl.when(overdue).then("as_of").otherwise(date).cast(TIME).alias("fades_at")
