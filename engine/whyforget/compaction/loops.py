"""Two ways to compact again and again: from the last summary, or from the originals."""

import math
from collections.abc import Callable
from dataclasses import dataclass

import polars as pl

from whyforget.exam.sweep import exact
from whyforget.model.errors import InputError, choose_from
from whyforget.model.text import count
from whyforget.policy.ranking import Ranking

MOST_ROUNDS = 1000


@dataclass(frozen=True, eq=False)
class DropRule:
    kept_first: pl.Expr
    """`claim` numbers the claims oldest first."""
    cost: str


DROP_RULES = {
    "tail": DropRule(pl.col("claim"), "Loses the newest facts, so old ones can look current."),
    "head": DropRule(-pl.col("claim"), "Loses long-standing facts that were said only once."),
    "longest": DropRule(pl.col("content").str.len_chars(), "Loses the detail: procedures and reasons."),
    "weakest": DropRule(pl.col("rank"), "Repeats the policy's blind spots."),
}


@dataclass(frozen=True, eq=False)
class Loop:
    rounds: tuple[pl.DataFrame, ...]
    """The claims held after each round, from round 0."""
    idempotent: bool
    """Running the job a second time left the same claims as the first."""

    @property
    def claims(self) -> list[int]:
        return [held.height for held in self.rounds]

    @property
    def shares(self) -> list[float]:
        return [held / self.claims[0] for held in self.claims]

    @property
    def survivors(self) -> list[str]:
        return self.rounds[-1]["id"].to_list()


@dataclass(frozen=True, eq=False)
class Drift:
    keep: float
    drop: str
    naive: Loop
    rederived: Loop

    @property
    def sentence(self) -> str:
        naive, rederived = self.naive, self.rederived
        return (
            f"After {count(len(naive.rounds) - 1, 'round')}, naive compaction holds {naive.claims[-1]:,} of "
            f"{count(naive.claims[0], 'claim')} ({naive.shares[-1]:.0%}). "
            f"Re-derived from the originals, it holds {rederived.claims[-1]:,} ({rederived.shares[-1]:.0%})."
        )


def claims_of(ranking: Ranking) -> pl.DataFrame:
    """One scope's live memories, by creation time, then position. Undated ones come first."""
    live = ranking.within(None).live.sort("created_at", "position", "row")
    return live.select("row", "id", "content", "created_at", "rank", claim=pl.int_range(pl.len()))


def compact(claims: pl.DataFrame, keep: float, drop: str) -> pl.DataFrame:
    kept = max(1, math.floor(claims.height * exact(keep)))
    return claims.sort(DROP_RULES[drop].kept_first, "claim").head(kept).sort("claim")


def check_settings(keep: float, drop: str) -> None:
    if not 0 < keep <= 1:
        raise InputError(
            "--keep", f"{keep:g} is out of range", "Use a share above 0 and up to 1, such as 0.7"
        )
    if drop not in DROP_RULES:
        raise InputError("--drop", f"there is no drop rule {drop!r}", choose_from(drop, DROP_RULES))


def drift(ranking: Ranking, *, keep: float = 0.7, rounds: int = 4, drop: str = "tail") -> Drift:
    check_settings(keep, drop)
    if not 0 <= rounds <= MOST_ROUNDS:
        raise InputError(
            "--rounds", f"{rounds} is out of range", f"Use a whole number from 0 to {MOST_ROUNDS:,}"
        )
    originals = claims_of(ranking)
    if originals.is_empty():
        raise InputError(
            ranking.store.name, "there are no live memories to compact", "Choose another scope or date"
        )
    naive = _run(lambda last: compact(last, keep, drop), originals, rounds)
    rederived = _run(lambda _: compact(originals, keep, drop), originals, rounds)
    return Drift(keep, drop, naive, rederived)


def _run(job: Callable[[pl.DataFrame], pl.DataFrame], originals: pl.DataFrame, rounds: int) -> Loop:
    held = [originals]
    for _ in range(max(rounds, 2)):
        held.append(job(held[-1]))
    return Loop(tuple(held[: rounds + 1]), idempotent=held[1]["id"].equals(held[2]["id"]))
