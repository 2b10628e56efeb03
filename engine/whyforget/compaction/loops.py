"""Two ways to compact again and again: from the last summary, or from the originals."""

import math
from collections.abc import Callable
from dataclasses import dataclass

import polars as pl

from whyforget.exam.certificate import exact
from whyforget.model.errors import InputError, choose_from
from whyforget.model.notebook import Shown
from whyforget.model.text import count, size_in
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
    originals: pl.DataFrame
    """The claims, oldest first, each with its `place` in the order that the drop rule keeps them."""
    claims: list[int]
    """How many are held after each round, from round 0: those with the first places."""
    idempotent: bool
    """Running the job a second time left the same claims as the first."""

    def held(self, round: int) -> pl.DataFrame:
        return self.originals.filter(pl.col("place") < self.claims[round])

    @property
    def shares(self) -> list[float]:
        return [held / self.claims[0] for held in self.claims]

    @property
    def survivors(self) -> list[str]:
        return self.held(-1)["id"].to_list()


@dataclass(frozen=True, eq=False, repr=False)
class Drift(Shown):
    """What repeated compaction holds: from the last summary (`naive`), and from the originals."""

    keep: float
    drop: str
    naive: Loop
    rederived: Loop

    @property
    def sentence(self) -> str:
        naive, rederived = self.naive, self.rederived
        return (
            f"After {count(len(naive.claims) - 1, 'round')}, naive compaction holds {naive.claims[-1]:,} of "
            f"{count(naive.claims[0], 'claim')} ({naive.shares[-1]:.0%}). "
            f"Re-derived from the originals, it holds {rederived.claims[-1]:,} ({rederived.shares[-1]:.0%})."
        )

    def _headline(self) -> str:
        return self.sentence

    def _table(self) -> pl.DataFrame:
        return pl.DataFrame({"naive": self.naive.claims, "rederived": self.rederived.claims}).with_row_index(
            "round"
        )


def claims_of(ranking: Ranking) -> pl.DataFrame:
    """One scope's live memories, by creation time, then position. Undated ones come first."""
    live = ranking.within(None).live("row", "id", "content", "created_at", "position", "rank")
    claims = live.sort("created_at", "position", "row")
    return claims.with_columns(claim=pl.int_range(pl.len()), tokens=size_in("tokens"))


def _place(drop: str) -> pl.Expr:
    return DROP_RULES[drop].kept_first.rank("ordinal").cast(pl.Int64) - 1


def _kept(claims: int, keep: float) -> int:
    return max(1, math.floor(claims * exact(keep)))


def compact(claims: pl.DataFrame, keep: float, drop: str) -> tuple[pl.DataFrame, pl.DataFrame]:
    """The claims that one round keeps, and those that it drops."""
    stays = claims.select(_place(drop) < _kept(claims.height, keep)).to_series()
    return claims.filter(stays), claims.filter(~stays)


def check_settings(keep: float, drop: str) -> None:
    if not 0 < keep <= 1:
        raise InputError(
            "`keep`", f"{keep:g} is out of range", "Use a share above 0 and up to 1, such as 0.7"
        )
    if drop not in DROP_RULES:
        raise InputError("`drop`", f"there is no drop rule {drop!r}", choose_from(drop, DROP_RULES))


def claims_to_compact(ranking: Ranking, rounds: int) -> pl.DataFrame:
    if not 0 <= rounds <= MOST_ROUNDS:
        mend = f"Use a whole number from 0 to {MOST_ROUNDS:,}"
        raise InputError("`rounds`", f"{rounds} is out of range", mend)
    if (claims := claims_of(ranking)).is_empty():
        mend = "Choose another user or date"
        raise InputError(ranking.store.name, "there are no live memories to compact", mend)
    return claims


def drift(ranking: Ranking, *, keep: float = 0.7, rounds: int = 4, drop: str = "tail") -> Drift:
    """Compact one scope for some `rounds`, each of which keeps the share `keep` by the rule `drop`.

    >>> drift(rank(load_store("priya")), keep=0.5).rederived.idempotent
    True
    """
    check_settings(keep, drop)
    originals = claims_to_compact(ranking, rounds).select(
        "row", "id", "content", "rank", "tokens", place=_place(drop)
    )
    naive = _run(lambda last: _kept(last, keep), originals, rounds)
    rederived = _run(lambda _: _kept(originals.height, keep), originals, rounds)
    return Drift(keep, drop, naive, rederived)


def _run(job: Callable[[int], int], originals: pl.DataFrame, rounds: int) -> Loop:
    """A rule orders any part of the claims as it orders them all, so a round only has to count."""
    held = [originals.height]
    for _ in range(max(rounds, 2)):
        held.append(job(held[-1]))
    return Loop(originals, held[: rounds + 1], idempotent=held[1] == held[2])
