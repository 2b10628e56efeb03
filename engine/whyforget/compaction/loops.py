"""Two ways to compact again and again: from the last summary, or from the originals."""

import math
from collections.abc import Callable, Iterable
from dataclasses import dataclass
from functools import cached_property
from typing import Any

import numpy as np
import polars as pl

from whyforget.caps.grading import FORBIDDEN, Grading, question_name
from whyforget.caps.sweep import exact
from whyforget.model.errors import InputError, choose_from
from whyforget.model.notebook import Shown
from whyforget.model.text import count, join_and, quote, size_in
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
    grading: Grading | None = None

    @property
    def sentence(self) -> str:
        naive, rederived = self.naive, self.rederived
        return (
            f"After {count(len(naive.claims) - 1, 'round')}, naive compaction holds {naive.claims[-1]:,} of "
            f"{count(naive.claims[0], 'claim')} ({naive.shares[-1]:.0%}). "
            f"Re-derived from the originals, it holds {rederived.claims[-1]:,} ({rederived.shares[-1]:.0%})."
        )

    @cached_property
    def _broken(self) -> pl.DataFrame | None:
        """The questions that naive compaction breaks; None if no question applies."""
        if self.grading is None or self.grading.questions.is_empty():
            return None
        return breaking_rounds(self.naive, self.grading).drop_nulls("claim")

    def lost(self, most: int | None = None) -> pl.DataFrame:
        """Each lost claim, with the round of each loop that loses it, and the questions that then break.

        Of more than `most`, it lists those that break a question, and then the first to go.
        """
        claims = self.naive.originals
        breaks = pl.DataFrame(schema={"row": claims["row"].dtype, "breaks": pl.String})
        if (broken := self._broken) is not None:
            breaks = broken.group_by("row").agg(breaks=pl.col("id").str.join(", "))
        rounds = _lost_in(self.naive, claims).astype(np.int16)
        harmless = ~claims["row"].is_in(breaks["row"].implode()).to_numpy()
        lost = np.flatnonzero(rounds < len(self.naive.claims))
        listed = np.sort(lost[np.lexsort((rounds[lost], harmless[lost]))[:most]])
        shown = lost_rounds(
            self.rederived, claims[listed].with_columns(naive=rounds[listed].astype(np.int64))
        )
        shown = shown.join(breaks, "row", "left", maintain_order="left").sort("naive", maintain_order=True)
        return shown.select("id", "content", "naive", pl.col("lost_in").alias("rederived"), "breaks")

    @property
    def breaks_sentence(self) -> str:
        """The first question that naive compaction breaks, or else the first claim that it alone loses."""
        if (broken := self._broken) is not None:
            if broken.is_empty():
                return "No question breaks."
            first = broken.row(0, named=True)
            others = (
                f", and {count(broken.height - 1, 'more question')} by the last round"
                if broken.height > 1
                else ""
            )
            loses = f"Round {first['breaks_in']} loses {quote(first['claim'], 60)}"
            return f"{loses} and breaks {question_name(first)}{others}."
        only_naive = lost_rounds(self.naive, self.rederived.held(-1)).drop_nulls("lost_in")
        if only_naive.is_empty():
            return "Both loops lose the same claims."
        first = only_naive.row(only_naive["lost_in"].arg_min() or 0, named=True)
        return f"Round {first['lost_in']} loses {quote(first['content'], 60)}, which re-deriving keeps."

    @property
    def idempotence_sentence(self) -> str:
        def verdict(loop: Loop) -> str:
            return "the same claims (idempotent)" if loop.idempotent else "other claims (not idempotent)"

        return f"Run twice, naive leaves {verdict(self.naive)}; re-derived leaves {verdict(self.rederived)}."

    def _json(self) -> dict[str, Any]:
        def described(loop: Loop) -> dict[str, Any]:
            lost = lost_rounds(loop).drop_nulls("lost_in").select("id", "content", round="lost_in")
            fields = {
                "claims": loop.claims,
                "survivors": loop.survivors,
                "idempotent": loop.idempotent,
                "lost": lost,
            }
            if self.grading is not None:
                fields["questions"] = breaking_rounds(loop, self.grading).select("id", "breaks_in")
            return fields

        return {"naive": described(self.naive), "rederived": described(self.rederived)}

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


def _lost_in(loop: Loop, claims: pl.DataFrame) -> np.ndarray:
    """One past the last round for a survivor."""
    return np.searchsorted(-np.array(loop.claims), -claims["place"].to_numpy())


def lost_rounds(loop: Loop, claims: pl.DataFrame | None = None) -> pl.DataFrame:
    """The claims, or some of them, each with the round that it is `lost_in`; null if it survives."""
    claims = loop.originals if claims is None else claims
    rounds = pl.lit(pl.Series(_lost_in(loop, claims)))
    return claims.with_columns(lost_in=pl.when(rounds < len(loop.claims)).then(rounds))


def breaking_rounds(loop: Loop, grading: Grading) -> pl.DataFrame:
    """Each question that has needs, with the round that it `breaks_in` and the `claim` whose loss does it.

    Null if it never breaks; 0 if a need is not among the claims to begin with.
    """
    needs = grading.evidence.links.filter(pl.col("group") != FORBIDDEN)
    needed = loop.originals.filter(pl.col("row").is_in(needs["row"].drop_nulls().implode()))
    claims = lost_rounds(loop, needed).select(
        "row", claim="content", until=pl.col("lost_in").fill_null(len(loop.claims))
    )
    needs = needs.join(claims, "row", "left")
    until = pl.col("until")
    first_gone = (
        needs.with_columns(until.fill_null(0))
        .sort("until", "row", descending=True)
        .unique(["question", "group"], keep="first")
        .sort("until", "group")
        .unique("question", keep="first")
    )
    breaks = until < len(loop.claims)
    found = first_gone.select(
        "question", "row", breaks_in=pl.when(breaks).then(until), claim=pl.when(breaks).then("claim")
    )
    questions = grading.questions.select("question", "id", "text", "critical", "rule").join(found, "question")
    return questions.sort("breaks_in", ~pl.col("critical"), "question", nulls_last=True)


@dataclass(frozen=True, eq=False)
class RuleCost:
    """What one drop rule costs in a single round."""

    drop: str
    cost: str
    lost: pl.DataFrame
    tokens_kept: int
    broken: list[str] | None
    """The ids of the questions that it breaks; None without an exam."""


def rule_costs(ranking: Ranking, grading: Grading | None, keep: float) -> list[RuleCost]:
    ends = []
    for name, rule in DROP_RULES.items():
        loop = drift(ranking, keep=keep, rounds=1, drop=name).rederived
        lost = loop.originals.filter(pl.col("place") >= loop.claims[1])
        broken = (
            None if grading is None else breaking_rounds(loop, grading).filter(breaks_in=1)["id"].to_list()
        )
        tokens = int(loop.originals["tokens"].sum()) - int(lost["tokens"].sum())
        ends.append(RuleCost(name, rule.cost, lost, tokens, broken))
    return ends


def rule_costs_sentence(ends: Iterable[RuleCost]) -> str:
    ends = list(ends)
    losers = np.bincount(pl.concat(end.lost["row"] for end in ends).to_numpy())
    if not losers.any():
        return "At this ratio nothing is dropped."
    disputed = np.count_nonzero((losers > 0) & (losers < len(ends)))
    dropped = count(ends[0].lost.height, "claim")
    opening = f"Each rule drops {dropped}; the choice of rule decides the fate of {disputed:,}."
    if ends[0].broken is None:
        return opening
    harmless = [f"the {end.drop}" for end in ends if not end.broken]
    if not harmless:
        return f"{opening} Every rule breaks a question."
    return f"{opening} Dropping {join_and(harmless, 'or')} breaks no question."
