"""What a cap buys: a shorter prompt if the agent loads its memories, cleaner hits if it retrieves them."""

import math
from dataclasses import dataclass

import polars as pl

from whyforget.model.errors import InputError
from whyforget.model.notebook import Shown
from whyforget.model.record import IDENTITY, in_file
from whyforget.model.text import amount, cap_label, count, size_in
from whyforget.policy.demand import evicted_at, kept_at
from whyforget.policy.ranking import Ranking

MONTH_DAYS = 30
_POOR = "stale, superseded or duplicate"


@dataclass(frozen=True)
class Pricing:
    price: float | None = None
    """Of a million prompt tokens, in any currency."""
    rate: float | None = None
    """Requests a day, of all the users in view."""

    def __post_init__(self) -> None:
        for name, value in (("price", self.price), ("rate", self.rate)):
            if value is not None and not (math.isfinite(value) and value >= 0):
                raise InputError(f"`{name}`", f"{value:g} is not an amount", "Give a number of 0 or more")
        if (self.price is None) != (self.rate is None):
            given, missing = ("price", "rate") if self.rate is None else ("rate", "price")
            raise InputError(f"`{given}`", "money takes both a price and a rate", f"Give `{missing}` too")


@dataclass(frozen=True)
class HitCounts:
    logged: int
    poor: int
    """Of memories that are surely stale, superseded or duplicate today."""
    poor_hidden: int
    """Those of them that the cap hides."""


class Benefit(Shown):
    """What a `cap` buys, in `sentences`. The `headline` is empty unless the cap to set buys nothing."""

    money_per_month: float | None = None

    def __init__(
        self, ranking: Ranking, chosen: int | None, hits: HitCounts | None, pricing: Pricing
    ) -> None:
        """It is of the `chosen` cap, or else the policy's. `hits` takes a log that names them."""
        self.cap, self.unit = chosen or ranking.policy.cap, ranking.policy.unit
        self.hits, self.pricing, self._users = hits, pricing, len(ranking.demand.users)
        (kept, tokens), (contenders, uncapped) = ranking.demand.kept(self.cap), ranking.demand.kept()
        self._evicts, saved = kept < contenders, uncapped - tokens
        if loads := "loaded-whole" in ranking.scorer.traits:
            # A topic file is read on demand, so it was never in every prompt.
            topics = ranking.memories.filter(evicted_at(self.cap), in_file("role") == "topic")
            saved -= topics.select(size_in("tokens").sum()).item()
        self.agent = "unknown" if loads == (hits is not None) else "loads" if loads else "retrieves"
        self.tokens_per_request = 0.0 if self.agent == "retrieves" else saved / max(1, self._users)
        """Estimated. A request loads one user's memories, so this is the average user's saving."""
        if pricing.price is not None and pricing.rate is not None:
            self.money_per_month = self.tokens_per_request * pricing.rate * MONTH_DAYS * pricing.price / 1e6
        is_no_cleaner = hits.poor_hidden == 0 if hits else loads
        self.buys_nothing = not self._evicts or (not self.tokens_per_request and is_no_cleaner)
        why = "takes nothing out of the prompt" if self._evicts else "hides nothing today"
        if self._evicts and hits:
            why = f"saves no prompt tokens, and hides no {_POOR} hit"
        self.headline = f"You may not need a cap: the one to set {why}." * bool(chosen and self.buys_nothing)

    @property
    def sentences(self) -> tuple[str, ...]:
        cap = cap_label(self.cap, self.unit)
        if not self._evicts:
            return (f"Today {cap} hides nothing, so it saves nothing. It only limits growth.",)
        storage = "A hidden memory still takes storage."
        if self.agent == "loads":
            return (f"Your agent loads its memory file, so {cap} saves {self._saving}", storage)
        if self.agent == "retrieves":
            known = "The log shows that your agent retrieves its top few"
            return (f"{known}, so {cap} saves no prompt tokens. {storage}", self._cleaner)
        return (
            f"If your agent loads all its memories, {cap} saves {self._saving}",
            f"If it retrieves its top few, the cap saves no prompt tokens. {self._cleaner} {storage}",
        )

    @property
    def _saving(self) -> str:
        each = self.tokens_per_request
        tokens = "under 1 estimated token" if 0 < each < 1 else amount(round(each), "tokens")
        when = "on every request" if self._users <= 1 else f"a request, averaged over {self._users:,} users"
        if (money := self.money_per_month) is None:
            return f"{tokens} {when}."
        price, rate = (f"{number:,.10g}" for number in (self.pricing.price, self.pricing.rate))
        saved = "under 0.01" if 0 < money < 0.01 else f"about {money:,.2f}"
        return (
            f"{tokens} {when}. At {price} for a million tokens and {rate} requests a day,"
            f" that is {saved} in {MONTH_DAYS} days, in the price's currency."
        )

    @property
    def _cleaner(self) -> str:
        if (hits := self.hits) is None:
            return f"It may then get fewer {_POOR} hits, which a search log would show."
        logged = count(hits.logged, "logged hit")
        if not hits.poor:
            return f"Of {logged}, none is of a memory known to be {_POOR}."
        return (
            f"Of {logged}, {hits.poor:,} went to memories that are {_POOR} today,"
            f" and the cap hides {f'{hits.poor_hidden:,}' if hits.poor_hidden else 'none'} of those hits."
        )

    _json_fields = (
        *("cap", "agent", "buys_nothing", "headline", "sentences"),
        *("tokens_per_request", "money_per_month", "hits"),
    )

    def _headline(self) -> str:
        return self.headline or self.sentences[0]

    def _table(self) -> pl.DataFrame:
        return pl.DataFrame({"What the cap buys": self.sentences})


def count_hits(ranking: Ranking, cap: int, hits: pl.DataFrame, poor: pl.DataFrame) -> HitCounts:
    """`poor` has the `row` of each poor memory, and for a copy the row of its `original`."""
    memories = ranking.memories.select("row", *IDENTITY, "needs_cap")
    # Hiding a copy along with its original loses the fact, which is no gain.
    original = pl.col("original")
    is_safe = original.is_null() | original.is_in(memories.filter(kept_at(cap))["row"].implode())
    gains = memories.join(poor, "row").group_by(IDENTITY).agg(gain=(evicted_at(cap) & is_safe).any())
    found = hits.join(gains, IDENTITY)
    return HitCounts(hits.height, found.height, int(found["gain"].sum()))
