"""What trying a use, a confirmation, a pin or another type does to a memory, and to the others."""

from dataclasses import dataclass

import polars as pl

from whyforget.model.errors import InputError
from whyforget.model.text import count, quote
from whyforget.policy.plan import Plan, moves


@dataclass(frozen=True)
class Position:
    status: str
    rank: int | None
    strength: float
    type: str


@dataclass(frozen=True, eq=False)
class Effect:
    id: str
    content: str
    before: Position
    after: Position
    displaced: pl.DataFrame
    """The other memories of its scope that stop being retrievable."""
    admitted: pl.DataFrame
    """The others that become retrievable."""

    @property
    def headline(self) -> str:
        name, before, after = quote(self.content, 60), self.before, self.after
        if after.rank is None:
            state = "not yet created" if after.status == "future" else after.status
            return f"{name} is {state} on this date, and no what-if changes that."
        if before.status == after.status:
            place = "at" if before.rank == after.rank else f"going from rank {before.rank:,} to"
            return f"{name} stays {after.status}, {place} rank {after.rank:,}."
        verb = "climbs back" if after.status == "kept" else "goes"
        return f"{name} {verb} from {before.status} to {after.status}, at rank {after.rank:,}."

    @property
    def detail(self) -> str:
        if self.displaced.is_empty():
            return "Nobody is displaced."
        others = self.displaced.height - 1
        rest = f" and {count(others, 'other')}" if others else ""
        return f"Displaced: {quote(self.displaced['content'][0], 80)}{rest}."

    @property
    def before_and_after(self) -> pl.DataFrame:
        columns = {
            name: [at.status, "–" if at.rank is None else f"{at.rank:,}", f"{at.strength:.3f}", at.type]
            for name, at in (("as it is", self.before), ("with what-ifs", self.after))
        }
        return pl.DataFrame({"": ["status", "rank", "strength", "type"]} | columns)


def effect(before: Plan, after: Plan, scope: str, id: str) -> Effect:
    """Compare a plan without what-ifs and the same plan with them, from one memory's side."""
    was, now = (plan.memories.filter(scope=scope, id=id) for plan in (before, after))
    if now.is_empty():
        raise InputError("What if", f"this user has no memory {id!r}", "Choose another memory")
    was_at, now_at = (
        Position(*row.select("status", "rank", "strength", "type").row(0)) for row in (was, now)
    )
    moved, others = moves(before, after), (pl.col("scope") == scope) & (pl.col("id") != id)
    return Effect(
        id, now["content"][0], was_at, now_at, moved.went_out.filter(others), moved.came_in.filter(others)
    )


def first_outside(plan: Plan) -> tuple[str, str] | None:
    """The scope and id of the best memory that is not kept, or else of the weakest that is."""
    live = plan.memories.select("scope", "id", "rank", "status").drop_nulls("rank").sort("rank")
    outside = live.filter(pl.col("status") != "kept")
    found = live.tail(1) if outside.is_empty() else outside
    return None if found.is_empty() else (found["scope"][0], found["id"][0])
