"""Two ways to compact again and again: from the last summary, or from the originals."""

import math
from dataclasses import dataclass
from functools import cached_property
from typing import Any

import numpy as np
import polars as pl

from whyforget.caps.grading import FORBIDDEN, Grading, question_name
from whyforget.caps.sweep import exact
from whyforget.model.errors import InputError, choose_from
from whyforget.model.notebook import Shown
from whyforget.model.safety import is_safety_fact
from whyforget.model.text import count, join_and, quote, size_in
from whyforget.policy.ranking import Ranking

MOST_ROUNDS = 1000
DROP_RULES = {
    "tail": (pl.col("order"), "Loses the newest facts, so old ones can look current."),
    "head": (-pl.col("order"), "Loses long-standing facts that were said only once."),
    "longest": (pl.col("content").str.len_chars(), "Loses the detail: procedures and reasons."),
    "weakest": (pl.col("rank"), "Repeats the policy's blind spots."),
}
"""The order in which each rule keeps the claims, and what that costs."""


@dataclass(frozen=True, eq=False)
class Loop:
    originals: pl.DataFrame
    """The claims, oldest first, each with the round that it is `lost_in`; null if it survives."""
    claims: list[int]
    """How many are held after each round, from round 0."""
    idempotent: bool
    """Running the job a second time left the same claims as the first."""

    @property
    def kept(self) -> pl.DataFrame:
        return self.originals.filter(pl.col("lost_in").is_null())

    @property
    def lost(self) -> pl.DataFrame:
        return self.originals.drop_nulls("lost_in")

    @property
    def survivors(self) -> list[str]:
        return self.kept["id"].to_list()


@dataclass(frozen=True, eq=False, repr=False)
class Drift(Shown):
    """What repeated compaction holds: from the last summary (`naive`), and from the originals."""

    naive: Loop
    rederived: Loop
    grading: Grading | None = None

    @property
    def sentence(self) -> str:
        total, naive, rederived = self.naive.claims[0], self.naive.claims[-1], self.rederived.claims[-1]
        return (
            f"After {count(len(self.naive.claims) - 1, 'round')}, naive compaction holds {naive:,} of "
            f"{count(total, 'claim')} ({naive / total:.0%}). "
            f"Re-derived from the originals, it holds {rederived:,} ({rederived / total:.0%})."
        )

    @property
    def both(self) -> pl.DataFrame:
        """The claims, each with the round in which the `naive` and the `rederived` loop lose it."""
        again = self.rederived.originals["lost_in"]
        return self.naive.originals.select("row", "order", "id", "content", naive="lost_in", rederived=again)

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
        lost = self.both.drop_nulls("naive")
        broken = lost.clear() if self._broken is None else self._broken
        lost = lost.join(broken.group_by("row").agg(breaks=pl.col("id").str.join(", ")), "row", "left")
        if most is not None:
            lost = lost.bottom_k(most, by=[pl.col("breaks").is_null(), "naive", "order"])
        return lost.sort("naive", "order").drop("row", "order")

    @property
    def headline(self) -> str:
        """A broken question or a lost safety fact goes before a count."""
        if self._broken is not None and self._broken.height:
            return f"Compaction breaks {question_name(self._broken.row(0, named=True))}."
        lost = self.both.drop_nulls("naive")
        for fact in lost.filter(is_safety_fact()).sort("naive", "order")["content"].head(1):
            return f"Compaction loses a safety fact: {quote(fact, 70)}."
        return f"Compaction loses {lost.height:,} of {count(self.both.height, 'claim')}."

    @property
    def breaks_sentence(self) -> str:
        """The first question that naive compaction breaks, or else the first claim that it alone loses."""
        if (broken := self._broken) is not None:
            if broken.is_empty():
                return "No question breaks."
            first, more = broken.row(0, named=True), broken.height - 1
            others = f", and {count(more, 'more question')} by the last round" * bool(more)
            loses = f"Round {first['breaks_in']} loses {quote(first['claim'], 60)}"
            return f"{loses} and breaks {question_name(first)}{others}."
        only_naive = self.both.filter(pl.col("naive").is_not_null(), pl.col("rederived").is_null())
        if (at := only_naive["naive"].arg_min()) is None:
            return "Both loops lose the same claims."
        round, content = only_naive["naive", "content"].row(at)
        return f"Round {round} loses {quote(content, 60)}, which re-deriving keeps."

    @property
    def idempotence_sentence(self) -> str:
        left = {True: "the same claims (idempotent)", False: "other claims (not idempotent)"}
        naive, rederived = left[self.naive.idempotent], left[self.rederived.idempotent]
        return f"Run twice, naive leaves {naive}; re-derived leaves {rederived}."

    def _json(self) -> dict[str, Any]:
        def described(loop: Loop) -> dict[str, Any]:
            fields = {name: getattr(loop, name) for name in ("claims", "survivors", "idempotent")}
            fields["lost"] = loop.lost.select("id", "content", round="lost_in")
            if self.grading is not None:
                fields["questions"] = breaking_rounds(loop, self.grading).select("id", "breaks_in")
            return fields

        return {"naive": described(self.naive), "rederived": described(self.rederived)}

    def _table(self) -> pl.DataFrame:
        held = {"naive": self.naive.claims, "rederived": self.rederived.claims}
        return pl.DataFrame(held).with_row_index("round")


def claims_of(ranking: Ranking) -> pl.DataFrame:
    """One scope's live memories, in `order` of creation, then position. Undated ones come first."""
    live = ranking.within(None).memories["row", "id", "content", "created_at", "position", "rank"]
    claims = live.drop_nulls("rank").sort("created_at", "position", "row")
    return claims.select("row", "id", "content", "rank", order=pl.int_range(pl.len()))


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
    claims = claims_to_compact(ranking, rounds)
    return Drift(compact(claims, keep, drop, rounds), compact(claims, keep, drop, rounds, rederive=True))


def compact(claims: pl.DataFrame, keep: float, drop: str, rounds: int = 1, *, rederive: bool = False) -> Loop:
    """Each round starts from the last one's claims, or with `rederive` from the originals."""
    if not 0 < keep <= 1:
        mend = "Use a share above 0 and up to 1, such as 0.7"
        raise InputError("`keep`", f"{keep:g} is out of range", mend)
    if drop not in DROP_RULES:
        raise InputError("`drop`", f"there is no drop rule {drop!r}", choose_from(drop, DROP_RULES))
    # A rule orders any part of the claims as it orders them all, so a round only has to count.
    held = [claims.height]
    for _ in range(max(rounds, 2)):
        held.append(max(1, math.floor(held[0 if rederive else -1] * exact(keep))))
    places = claims.select(DROP_RULES[drop][0].rank("ordinal").cast(pl.Int64)).to_series().to_numpy()
    lost_in = pl.Series(np.searchsorted(-np.array(held), -places, "right"))
    originals = claims.with_columns(lost_in=pl.when(lost_in <= rounds).then(lost_in))
    return Loop(originals, held[: rounds + 1], idempotent=held[1] == held[2])


def failed_groups(grading: Grading, rows: pl.Series) -> pl.DataFrame:
    """The `question` and `group` of each need that these memories lack, and each forbid that they hold."""
    links = grading.evidence.links
    held = rows.filter(rows.is_in(links["row"].drop_nulls().implode()))  # so that few are indexed
    groups = links.group_by("question", "group").agg(held=pl.col("row").is_in(held.implode()).any())
    return groups.filter(pl.col("held") == (pl.col("group") == FORBIDDEN))


def breaking_rounds(loop: Loop, grading: Grading) -> pl.DataFrame:
    """Each question that has needs, with the round that it `breaks_in` and the `claim` whose loss does it.

    Null if it never breaks; 0 if a need is not among the claims to begin with.
    """
    needs = grading.evidence.links.filter(pl.col("group") != FORBIDDEN)
    needed = loop.originals.filter(pl.col("row").is_in(needs["row"].drop_nulls().implode()))
    claims = needed.select("row", claim="content", until=pl.col("lost_in").fill_null(len(loop.claims)))
    until = pl.col("until")
    # A group of needs holds until its last memory goes, and a question until its first group does.
    first_gone = (
        needs.join(claims, "row", "left")
        .with_columns(until.fill_null(0))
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


class RuleCost:
    """What one drop rule costs in a single round."""

    def __init__(self, claims: pl.DataFrame, grading: Grading | None, keep: float, drop: str) -> None:
        loop = compact(claims, keep, drop)
        self.drop, self.cost, self.lost = drop, DROP_RULES[drop][1], loop.lost
        self.tokens_kept: int = loop.kept.select(size_in("tokens").sum()).item()
        self.broken = breaking_rounds(loop, grading).filter(breaks_in=1)["id"].to_list() if grading else None
        """The ids of the questions that it breaks; None without an exam."""


def rule_costs(ranking: Ranking, grading: Grading | None, keep: float) -> list[RuleCost]:
    claims = claims_to_compact(ranking, 1)
    return [RuleCost(claims, grading, keep, drop) for drop in DROP_RULES]


def rule_costs_sentence(ends: list[RuleCost]) -> str:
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
