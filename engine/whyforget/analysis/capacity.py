"""What each cap evicts and saves, which can be told without an exam."""

from dataclasses import asdict, dataclass
from functools import cached_property

import numpy as np
import polars as pl

from whyforget.analysis.safety import is_safety_fact, safety_kind
from whyforget.exam.decision import for_whom
from whyforget.exam.verdict import faded_lead
from whyforget.model.text import amount, cap_label, count
from whyforget.policy.keeping import KeptCount
from whyforget.policy.plan import Plan
from whyforget.policy.ranking import Ranking

UNTOUCHED_PERCENTS = (50, 90, 99)
MOST_ROWS = 500


@dataclass(frozen=True)
class AtCap:
    cap: int
    users_affected: int
    """Users that lose a memory to the cap."""
    evicted: int
    tokens: int
    """Retrievable, and estimated."""
    tokens_saved: int
    """Against no cap. Faded memories are no saving of the cap's."""


class Capacity:
    """Prepared once for a ranking, after which any cap costs two binary searches."""

    caveat = (
        "This is capacity, not correctness: it counts what is evicted, and only an exam can say "
        "whether anything needed is lost."
    )

    def __init__(self, ranking: Ranking) -> None:
        self.unit, self._whom = ranking.policy.unit, for_whom(ranking)
        self._demand = ranking.demand
        self._users = KeptCount(self._demand.users)
        self.users = len(self._demand.users)
        """Users that had a memory by the as-of date."""
        self.faded = self._demand.faded
        self.full_cap = self._leaving_untouched(100)
        self.untouched_caps = {percent: self._leaving_untouched(percent) for percent in UNTOUCHED_PERCENTS}
        """The smallest caps that evict nothing from at least so many percent of users."""

    def _leaving_untouched(self, percent: int) -> int:
        enough = -(-self.users * percent // 100)
        return int(self._users.needs_cap[enough - 1]) if enough else 1

    def at(self, cap: int) -> AtCap:
        (kept, tokens), (contenders, uncapped) = self._demand.kept(cap), self._demand.kept()
        return AtCap(cap, self._users.evicted(cap), contenders - kept, tokens, uncapped - tokens)

    @cached_property
    def curve(self) -> pl.DataFrame:
        """`AtCap` for each cap at which something changes; an even choice of them if they are many."""
        caps = np.union1d(self._demand.caps, [1])
        if len(caps) > MOST_ROWS:
            marked = list(self.untouched_caps.values())
            spread = np.linspace(1, caps[-1], MOST_ROWS - len(marked))
            caps = np.union1d(caps[np.searchsorted(caps, spread, side="right") - 1], marked)
        return pl.DataFrame([asdict(self.at(cap)) for cap in caps.tolist()])

    def faded_lead(self, cap: int) -> str:
        """What a headline about this cap opens with, if more memories have faded than it evicts."""
        contenders, _ = self._demand.kept()
        return faded_lead(self.faded, self.at(cap).evicted, contenders + self.faded)

    @property
    def headline(self) -> str:
        cap = self.full_cap if self.users <= 1 else self.untouched_caps[90]
        opening = self.faded_lead(cap) + cap_label(cap, self.unit).capitalize()
        if self.users <= 1:
            return f"{opening} is the smallest that evicts nothing{self._whom}."
        return f"{opening} leaves {self.untouched(cap)} users untouched."

    def untouched(self, cap: int) -> str:
        """How many users lose nothing to it: "all 4" or "41 of 45"."""
        affected = self._users.evicted(cap)
        return f"{self.users - affected:,} of {self.users:,}" if affected else f"all {self.users:,}"

    def sentence(self, cap: int) -> str:
        at, name = self.at(cap), cap_label(cap, self.unit).capitalize()
        if not at.evicted:
            return f"{name} evicts nothing, and so saves nothing."
        whose = f" from {at.users_affected:,} of {self.users:,} users" if self.users > 1 else ""
        uncapped = at.tokens + at.tokens_saved
        saved = f"{at.tokens_saved:,} of {amount(uncapped, 'tokens')}"
        return f"{name} evicts {count(at.evicted, 'memory')}{whose}, and saves {saved}."


def worst_losses(plan: Plan) -> pl.DataFrame:
    """Evicted memories and faded safety facts: scope, id, content, status, strength, needs_cap and `why`.

    Safety facts come first, then what users asked to have remembered, then by importance and strength.
    """
    columns = ("scope", "id", "content", "status", "strength", "needs_cap", "explicit", "importance")
    memories = plan.memories.select(columns)
    lost = pl.concat(
        [memories.filter(status="evicted"), memories.filter(status="faded").filter(is_safety_fact())]
    )
    safety = pl.col("safety")
    why = pl.coalesce(
        pl.format("safety: {}", safety),
        pl.when("explicit").then(pl.lit("asked to remember")),
        pl.format("importance {}", pl.col("importance").round(2)),
        pl.lit("among the strongest evicted"),
    )
    return (
        lost.with_columns(safety=safety_kind())
        .sort(
            safety.is_not_null(),
            "explicit",
            "importance",
            "strength",
            "scope",
            "id",
            descending=[True, True, True, True, False, False],
            nulls_last=True,
        )
        .select("scope", "id", "content", "status", "strength", "needs_cap", why=why)
    )
