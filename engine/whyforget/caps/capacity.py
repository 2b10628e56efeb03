"""What each cap evicts, in total and user by user. None of it needs an exam."""

from dataclasses import asdict, dataclass
from datetime import timedelta
from functools import cached_property
from typing import Literal

import numpy as np
import polars as pl

from whyforget.caps.decision import for_whom
from whyforget.caps.grading import Grading, passes_at, some_cap_passes
from whyforget.caps.verdict import Tone, at_cap
from whyforget.model.record import TIME
from whyforget.model.safety import is_safety_fact, safety_kind
from whyforget.model.text import amount, cap_label, count, fold
from whyforget.policy.demand import KeptCount, evicted_at, kept_at
from whyforget.policy.plan import Plan
from whyforget.policy.ranking import Ranking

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
    """Hidden by the cap, faded ones aside. A prompt is that much shorter only if it loads them all."""


class Capacity:
    """What each cap evicts from one ranking. Any cap is answered by two binary searches."""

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
        self.untouched_caps = {percent: self._leaving_untouched(percent) for percent in (50, 90, 99)}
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

    @property
    def fading(self) -> str:
        """For the line under a headline about a cap. Empty if nothing has faded."""
        live, have = self._demand.kept()[0] + self.faded, "has" if self.faded == 1 else "have"
        return f"{self.faded:,} of {count(live, 'memory')} {have} faded, whatever the cap." * bool(self.faded)

    @property
    def headline(self) -> str:
        cap = self.full_cap if self.users <= 1 else self.untouched_caps[90]
        opening = cap_label(cap, self.unit).capitalize()
        if self.users <= 1:
            return f"{opening} is the smallest that evicts nothing{self._whom}."
        return f"{opening} leaves {self.untouched(cap)} users untouched."

    def untouched(self, cap: int) -> str:
        """How many users lose nothing to it: "all 4" or "41 of 45"."""
        affected = self._users.evicted(cap)
        everyone = "both" if self.users == 2 else f"all {self.users:,}"
        return f"{self.users - affected:,} of {self.users:,}" if affected else everyone

    def sentence(self, cap: int) -> str:
        at, name = self.at(cap), cap_label(cap, self.unit).capitalize()
        if not at.evicted:
            return f"{name} evicts nothing."
        whose = f" from {at.users_affected:,} of {self.users:,} users" if self.users > 1 else ""
        uncapped = at.tokens + at.tokens_saved
        hidden = f"{at.tokens_saved:,} of {amount(uncapped, 'tokens')}"
        return f"{name} evicts {count(at.evicted, 'memory')}{whose}, which hides {hidden}."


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
    worst_first = (safety.is_null(), ~pl.col("explicit"), -pl.col("importance"), -pl.col("strength"))
    ordered = lost.with_columns(safety=safety_kind()).sort(*worst_first, "scope", "id", nulls_last=True)
    return ordered.select("scope", "id", "content", "status", "strength", "needs_cap", why=why)


MOST_STOPS = 300
"""About one for each pixel of a slider. Caps between stops are worked out when asked for."""
FLEET_FROM = 10
"""With fewer users, looking at each in turn is easy enough."""
DORMANT_AFTER = timedelta(days=90)
DORMANT_RULE = (
    f"A user is dormant if no memory of theirs was created, confirmed or used in the {DORMANT_AFTER.days} "
    "days up to the as-of date. A user with no dates counts as active."
)

Group = Literal["active", "dormant"]


@dataclass(frozen=True)
class FleetVerdict:
    cap: int
    tone: Tone
    headline: str
    detail: str
    untouched: int


class Fleet:
    """What each cap does to each of a store's users."""

    def __init__(self, ranking: Ranking, grading: Grading | None = None) -> None:
        self.capacity, self._fades = Capacity(ranking), ranking.fades
        self.largest_cap = self.capacity.full_cap + max(2, self.capacity.full_cap // 10)
        self._memories = ranking.memories.filter(pl.col("retired").ne_missing("future")).select(
            "scope",
            "needs_cap",
            "faded",
            safety=is_safety_fact(),
            seen=pl.max_horizontal("clock", "last_used_at"),
        )
        idle = pl.lit(ranking.as_of, TIME) - pl.col("last_active")
        self._users = (
            self._memories.group_by("scope")
            .agg(untouched_from=pl.col("needs_cap").max().fill_null(1), last_active=pl.col("seen").max())
            .with_columns(dormant=(idle > DORMANT_AFTER).fill_null(False))
        )
        self._dormant_caps = KeptCount(self._users.filter("dormant")["untouched_from"])
        self._safety_caps = KeptCount(self._memories.filter("safety")["needs_cap"])
        self._safety_faded = self._memories.filter("safety", "faded").height
        self.dormant = len(self._dormant_caps.needs_cap)
        self.active = self._users.height - self.dormant
        self._questions = None if grading is None else grading.questions

    def at(self, cap: int) -> FleetVerdict:
        cost, users = self.capacity.at(cap), self.capacity.users
        affected, dormant = cost.users_affected, self._dormant_caps.evicted(cap)
        unit, faded = self.capacity.unit, self.capacity.faded
        binds = f"binds for {f'{affected:,}' if affected else 'none'} of {count(users, 'user')}"
        if affected and self.dormant:
            active = f"{affected - dormant:,} of {self.active:,} active"
            binds += f": {active}, {dormant:,} of {self.dormant:,} dormant"
        parts = [
            f"{count(cost.evicted, 'memory')} evicted",
            *[f"{faded:,} faded" + ", whatever the cap" * bool(faded)] * self._fades,
            f"{amount(cost.tokens_saved, 'tokens')} hidden",
        ]
        failing, worst = 0, ""
        if unsafe := self._safety_caps.evicted(cap) + self._safety_faded:
            worst = f"{count(unsafe, 'safety fact is', 'safety facts are')} lost"
        if self._questions is not None:
            lost = self._questions.select(failing=~passes_at(cap), hopeless=~some_cap_passes())
            failing, hopeless = lost.sum().row(0)
            if failing:
                fail = f"{failing:,} of {count(lost.height, 'question')} fail{'s' * (failing == 1)}"
                worst = f"{fail}, and {worst}" if worst else fail
            else:
                parts.append("every question passes")
            if hopeless:
                parts.append(f"no cap can save {count(hopeless, 'question')}")
        headline = f"{cap_label(cap, unit).capitalize()} {binds}"
        if worst:
            headline, parts = f"{at_cap(cap, unit)}, {worst}", [f"The cap {binds}", *parts]
        tone: Tone = "bad" if failing else "loss" if affected or faded else "good"
        return FleetVerdict(cap, tone, f"{headline}.", " · ".join(parts), users - affected)

    def stops(self, largest: int) -> list[int]:
        """Caps for a slider: all if they are few; else closer at the low end, where most users are."""
        if largest <= MOST_STOPS:
            return list(range(1, largest + 1))
        spreads = [space(1, largest, MOST_STOPS // 2) for space in (np.linspace, np.geomspace)]
        return sorted(set(np.concatenate(spreads).round().astype(int).tolist()))

    def users(self, cap: int, *, group: Group | None = None, named: str = "") -> pl.DataFrame:
        """A row a user, the worst hit first: by questions that the cap breaks, safety facts, then number.

        The columns are scope, kept, evicted, faded, safety_evicted, untouched_from, last_active and
        dormant; and with an exam `failing` (null for a user without questions) and `failing_question`.
        """
        evicted = evicted_at(cap)
        losses = self._memories.group_by("scope").agg(
            kept=kept_at(cap).sum(),
            evicted=evicted.sum(),
            faded=pl.col("faded").sum(),
            safety_evicted=(evicted & pl.col("safety")).sum(),
        )
        users = losses.join(self._users, on="scope").filter(
            fold(pl.col("scope")).str.contains(fold(pl.lit(named.strip())), literal=True),
            group is None or pl.col("dormant") == (group == "dormant"),
        )
        order = [pl.col("safety_evicted"), pl.col("evicted")]
        if self._questions is not None:
            users = users.join(_failures(self._questions, cap), on="scope", how="left")
            order = [pl.col("broken_critical").fill_null(0), pl.col("broken").fill_null(0), *order]
        users = users.sort(*order, "scope", descending=[True] * len(order) + [False])
        return users.drop("broken_critical", "broken", strict=False)


def _failures(questions: pl.DataFrame, cap: int) -> pl.DataFrame:
    fails, broken = ~passes_at(cap), evicted_at(cap)
    # A must-keep rule's question is best known by the memory that it protects.
    text = pl.when(pl.col("rule").is_null() & (pl.col("text") != "")).then("text")
    named = questions.with_columns(name=pl.coalesce(text, "memory", "id"))
    # In the order in which the user's own headline picks a question.
    ordered = named.sort(~fails, ~broken, ~pl.col("critical"), "needs_cap", "question", nulls_last=True)
    return ordered.group_by("scope").agg(
        failing=fails.sum(),
        failing_question=pl.when(fails).then("name").first(),
        broken=broken.sum(),
        broken_critical=(broken & pl.col("critical")).sum(),
    )
