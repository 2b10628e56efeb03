"""What one cap would have done to a log's searches, and which cap to set by them."""

from collections.abc import Sequence
from dataclasses import dataclass
from datetime import date, datetime
from functools import cached_property
from itertools import chain
from typing import Any, Literal

import numpy as np
import polars as pl
from numpy.typing import NDArray

from whyforget.caps.decision import Decision, for_whom
from whyforget.caps.grading import passes_at
from whyforget.caps.outlook import FARTHEST_DAYS, FEWEST_DAYS, FEWEST_SEARCHES, Outlook
from whyforget.caps.replay import NO_CAP, Replayed, Traffic, fallback_notices, replay
from whyforget.caps.sweep import percent
from whyforget.model.errors import Notice, Progress
from whyforget.model.notebook import Shown
from whyforget.model.policy import Policy
from whyforget.model.record import IDENTITY, SEARCH
from whyforget.model.store import Store
from whyforget.model.text import Unit, amount, count, quote, size_in
from whyforget.model.times import day
from whyforget.policy.explain import Explanation, explain
from whyforget.policy.plan import cut
from whyforget.policy.ranking import Ranking, rank


@dataclass(frozen=True, eq=False, repr=False)
class RealMisses(Shown):
    """Recorded, not simulated: they are the same under any policy or cap that is tried here."""

    searches: int
    misses: pl.DataFrame
    """For each search that was kept from a hit that counts, the best such hit. The latest is last."""

    @property
    def sentence(self) -> str:
        searches = count(self.searches, "logged search", "logged searches")
        if self.misses.is_empty():
            return f"Recorded: no memory was kept from the agent in {searches}."
        return f"Recorded: {self.misses.height:,} of {searches} really missed a hidden memory."

    _json_fields = ("sentence", "searches", "misses")

    def _json(self) -> dict[str, Any]:
        return {"cause": "recorded"} | super()._json()

    def _headline(self) -> str:
        return self.sentence

    def _table(self) -> pl.DataFrame:
        return self.misses


def logged_hits(store: Store, scope: str | None, until: datetime | None) -> pl.DataFrame:
    """Those that the log names, and none that is estimated."""
    return (SEARCH.to_frame() if store.searches is None else store.searches).filter(
        ~pl.col("estimated"),
        pl.lit(True) if scope is None else pl.col("scope") == scope,
        pl.lit(True) if until is None else pl.col("at") <= until,
    )


def real_misses_of(store: Store, scope: str | None = None, until: datetime | None = None) -> RealMisses:
    hits = logged_hits(store, scope, until)
    misses = (
        hits.filter("hidden")
        .unique("search", keep="first", maintain_order=True)
        .join(store.records.select(*IDENTITY, "content"), IDENTITY, "left", maintain_order="left")
        .select(pl.col("at").alias("time"), "scope", "question", "id", "content")
    )
    return RealMisses(hits["search"].n_unique(), misses)


Part = Literal["all", "earlier", "later"]


@dataclass(frozen=True, eq=False)
class Curve:
    """The searches that each cap serves, exactly."""

    traffic: Traffic
    run: Replayed
    top: int
    """A cap that evicts nothing on any night."""

    @cached_property
    def needs(self) -> NDArray[np.int64]:
        """For each search, the smallest cap that keeps its hits visible; `NO_CAP` if one had faded."""
        return self.traffic.by_search(self.run.hit_needs)

    def looks(self, cap: int) -> NDArray[np.bool_]:
        """Whether each search falls back to the hidden memories."""
        return cap < self.run.looks_below

    def served(self, cap: int) -> NDArray[np.bool_]:
        return (self.needs <= cap) | self.looks(cap)

    @cached_property
    def caps(self) -> NDArray[np.int64]:
        """Ascending: 1, each cap at which a search's fate changes, and `top`."""
        steps = np.unique(np.concatenate([[1, self.top], self.needs, self.run.looks_below]))
        return steps[(steps > 0) & (steps < NO_CAP)]

    def _among(self, part: Part) -> NDArray[np.bool_]:
        return np.equal(self.traffic.is_later, part == "later") | (part == "all")

    def counts(self, among: NDArray[np.bool_]) -> NDArray[np.int64]:
        """For each of `caps`, how many of these searches it serves."""
        needs = self.needs[among]
        looking = np.minimum(needs, self.run.looks_below[among])
        within, not_looking = (
            np.searchsorted(np.sort(each), self.caps, "right") for each in (needs, looking)
        )
        return within + len(needs) - not_looking

    def share(self, cap: int, part: Part = "all") -> float:
        served = self.served(cap)[self._among(part)]
        return float(served.mean()) if len(served) else 1.0

    def outlook(self, unit: Unit, target: float) -> Outlook:
        searches = self.traffic.searches.select(
            "scope", "night", needs=self.needs, looks_below=self.run.looks_below
        )
        return Outlook(searches, self.traffic.store.records, unit, target)

    def table(self) -> pl.DataFrame:
        """A row holds from its cap until the next row's."""
        return pl.DataFrame({"cap": self.caps, "served": self.counts(self._among("all")) / len(self.needs)})


def curves(traffic: Traffic, policies: Sequence[Policy], progress: Progress | None = None) -> list[Curve]:
    runs = replay(traffic, policies, progress)
    return [Curve(traffic, run, ceiling(traffic, policy)) for run, policy in zip(runs, policies, strict=True)]


def ceiling(traffic: Traffic, policy: Policy) -> int:
    """A cap that evicts nothing on any night."""
    sizes = traffic.store.records.select("scope", size=size_in(policy.unit)).group_by("scope").sum()
    return max(1, int(sizes.select(pl.col("size").max()).item()))


def share(served: float) -> str:
    """Rounding never makes it all or none."""
    whole = round(100 * served)
    if 0 < served < 1 and whole in (0, 100):
        return "under 1%" if whole == 0 else "over 99%"
    return f"{whole}%"


@dataclass(frozen=True, eq=False, repr=False)
class Backtest(Shown):
    """The share of logged `searches` that a cap would have `served`, its `misses`, and the `curve`."""

    policy: Policy
    target: float
    caps: Curve
    decision: "TrafficDecision"
    real_misses: RealMisses
    """What the log records. All else here is simulated."""

    @property
    def traffic(self) -> Traffic:
        return self.caps.traffic

    @property
    def searches(self) -> int:
        return self.traffic.searches.height

    @cached_property
    def _served(self) -> pl.DataFrame:
        return self.traffic.searches.with_columns(served=self.caps.served(self.policy.cap))

    @property
    def served(self) -> float:
        return float(self._served["served"].sum() / self.searches)

    @property
    def passed(self) -> bool:
        """On the recent searches in which the cap would bind."""
        return self.decision.outlook.passes(self.policy.cap)

    @property
    def curve(self) -> pl.DataFrame:
        own = pl.DataFrame({"cap": [self.policy.cap], "served": [self.served]})
        return pl.concat([self.caps.table(), own]).unique("cap").sort("cap")

    @property
    def cap_for_target(self) -> int | None:
        """The cap to set, as `choose_cap` gives it."""
        return self.decision.cap

    @property
    def notices(self) -> tuple[Notice, ...]:
        return self.traffic.notices + (fallback_notices(self.traffic) if self.policy.recall.fallback else ())

    @property
    def looked(self) -> int:
        """How many searches fell back to the hidden memories."""
        return int(self.caps.looks(self.policy.cap).sum())

    @property
    def found_hidden(self) -> int:
        """How many of those were served by a hidden memory."""
        return int((self.caps.looks(self.policy.cap) & (self.caps.needs > self.policy.cap)).sum())

    @property
    def fallback_note(self) -> str:
        if not self.policy.recall.fallback:
            return ""
        return (
            f"With fallback, {self.looked:,} of {count(self.searches, 'search', 'searches')} looked among"
            f" the hidden memories, and a hidden one served {self.found_hidden:,}. Whether a hit was weak"
            " is judged by whyforget's own search by words, not by your store's."
        )

    @cached_property
    def misses(self) -> pl.DataFrame:
        """For each search that was not served, its best memory that was hidden, and why, that night."""
        needs = pl.Series(self.caps.run.hit_needs)
        return (
            self.traffic.hits.with_columns(
                content=self.traffic.store.records["content"][self.traffic.hits["row"]],
                status=pl.when(needs == NO_CAP).then(pl.lit("faded")).otherwise(pl.lit("evicted")),
                needs_cap=needs.set(needs == NO_CAP, None),
            )
            .filter(needs > self.policy.cap, ~self._served["served"][self.traffic.hits["search"]])
            .unique("search", keep="first", maintain_order=True)
            .select(pl.col("at").alias("time"), "scope", "question", "id", "content", "status", "needs_cap")
        )

    def by_week(self) -> pl.DataFrame:
        """Weeks start on Monday."""
        return self._tally(pl.col("at").dt.truncate("1w").dt.date().alias("week")).sort("week")

    def by_user(self) -> pl.DataFrame:
        """The one who missed most comes first."""
        return self._tally(pl.col("scope")).sort("missed", "scope", descending=[True, False])

    def _tally(self, key: pl.Expr) -> pl.DataFrame:
        return self._served.group_by(key).agg(searches=pl.len(), missed=(~pl.col("served")).sum())

    def why(self, miss: int) -> Explanation:
        """A row of `misses`, explained as it stood at the midnight before."""
        missed = self.misses.row(miss, named=True)
        night = missed["time"].replace(hour=0, minute=0, second=0, microsecond=0)
        then = self.traffic.known_on(night)
        return explain(
            cut(rank(then, self.policy, as_of=night, scope=missed["scope"])), missed["id"], missed["scope"]
        )

    @property
    def sentence(self) -> str:
        days, label = self.traffic.days, self.policy.cap_label
        period = "that day" if days == 1 else f"these {days:,} days"
        what = (
            "their best memory" if self.traffic.hits.height == self.searches else "one of their best memories"
        )
        lost = f"{share(1 - self.served)} of searches would have missed {what}"
        if not self.misses.height:
            lost = "every search would have been served"
        return f"Had {label} been on for {period}, {lost}{' (estimated)' * self.traffic.is_estimated}."

    @property
    def detail(self) -> str:
        tally = f"That is {self.misses.height:,} of {count(self.searches, 'search', 'searches')}."
        outlook = self.decision.outlook
        if outlook.judged(self.policy.cap).all():
            return tally
        return f"{tally} Lately it serves {served_lately(outlook, self.policy.cap)}."

    _json_fields = ("searches", "served", "cap_for_target", "curve", "misses", "sentence", "real_misses")

    def _json(self) -> dict[str, Any]:
        looks = {"looked": self.looked, "found_hidden": self.found_hidden, "note": self.fallback_note}
        return super()._json() | {
            "cap": self.policy.cap,
            "estimated": self.traffic.is_estimated,
            "cause": "simulated",
            "served_lately": self.decision.outlook.share(self.policy.cap),
            "holds_until": self.decision.holds_until,
            "worst_user": self.decision.worst_user,
            "too_short": self.decision.too_short,
            "fallback": looks if self.fallback_note else None,
            "by_week": self.by_week(),
            "by_user": self.by_user(),
        }

    def _headline(self) -> str:
        return self.sentence

    def _table(self) -> pl.DataFrame:
        return self.misses


def served_lately(outlook: Outlook, cap: int) -> str:
    """Such as "91% of the 120 searches since 3 May 2026"."""
    judged = outlook.searches.filter(outlook.judged(cap))
    searches = count(judged.height, "search", "searches")
    return f"{share(outlook.share(cap))} of the {searches} since {day(judged['night'][0])}"


@dataclass(frozen=True, eq=False, repr=False)
class TrafficDecision(Shown):
    """The `cap` to set by a log, None if no cap reaches the target, with a `sentence` that says so."""

    cap: int | None
    answer: str
    basis: str
    parts: tuple[str, ...]
    """What the cap is made of, for whoever asks."""
    caps: Curve
    outlook: Outlook

    @property
    def too_short(self) -> bool:
        return self.outlook.is_too_short

    @property
    def confirmed(self) -> bool:
        """There is a cap, and the log is long enough to stand on."""
        return self.cap is not None and not self.too_short

    @property
    def holds_until(self) -> date | None:
        return None if self.cap is None else self.outlook.holds_until(self.cap)

    @property
    def worst_user(self) -> dict[str, Any] | None:
        return None if self.cap is None else self.outlook.worst_user(self.cap)

    @property
    def sentence(self) -> str:
        return f"{self.answer} {self.basis}".strip()

    _json_fields = ("cap", "sentence", "parts", "holds_until", "worst_user", "too_short", "confirmed")

    def _json(self) -> dict[str, Any]:
        return super()._json() | {"curve": self.caps.table()}

    def _headline(self) -> str:
        return self.sentence

    def _table(self) -> pl.DataFrame:
        return self.caps.table()


def decide_by_traffic(
    caps: Curve, ranking: Ranking, by_exam: Decision | None, target: float, at_least: int | None = None
) -> TrafficDecision:
    """The cap that should serve the next two weeks' searches, moved as far as the exam requires."""
    unit, whom = ranking.policy.unit, for_whom(ranking) + " (estimated)" * caps.traffic.is_estimated
    outlook = caps.outlook(unit, target)
    if outlook.cap is None or outlook.minimum_cap is None:
        answer = f"No cap serves {percent(target)} of the searches{whom}."
        basis = f"The best serves {served_lately(outlook, caps.top)}, and the rest had faded."
        return TrafficDecision(None, answer, f"{basis} Try another policy.", (), caps, outlook)
    cap, of_exam = outlook.cap, ""
    parts = [
        f"Serving {percent(target)} of the recent searches takes {amount(outlook.minimum_cap, unit)}.",
        f"Allowing for chance and for the store's growth, it takes {amount(cap, unit)}.",
    ]
    if by_exam is not None:
        cap, of_exam = _with_exam(outlook, max(cap, at_least or 0), by_exam)
        parts.append(by_exam.minimum_sentence)
    grounds = [f"It serves {served_lately(outlook, cap)}.", _lasting(outlook, cap), of_exam]
    if worst := outlook.worst_user(cap):
        theirs = f"{share(worst['served'])} of {count(worst['searches'], 'search', 'searches')}"
        grounds.insert(1, f"The user served worst is {quote(worst['scope'])}, with {theirs}.")
    answer = f"Set the cap to {amount(cap, unit)}{whom}{', for now' * outlook.is_too_short}."
    said = " ".join(filter(None, grounds))
    said += " It evicts nothing today." * (cap >= ranking.full_cap)
    return TrafficDecision(cap, answer, said, tuple(parts), caps, outlook)


def _with_exam(outlook: Outlook, wanted: int, by_exam: Decision) -> tuple[int, str]:
    """The nearest cap that passes the whole gate, a larger one first, and what the exam had to say."""
    swept, steps = by_exam.sweep, by_exam.sweep.curve["cap"]
    larger = (
        outlook.passing_from(cap) for cap in (wanted, *steps.filter(steps > wanted)) if swept.meets(cap)
    )
    smaller = (cap - 1 for cap in steps.filter(steps.is_between(2, wanted)).reverse())
    both = (cap for cap in chain(larger, smaller) if cap and swept.meets(cap) and outlook.passes(cap))
    critical = swept.grading.questions.filter("critical")
    needed = critical.select(pl.col("needs_cap").max()).item() or 0
    if (cap := next(both, None)) is None:
        cap = outlook.passing_from(max(wanted, needed)) or wanted
        failing = critical.filter(~passes_at(cap)).height
        fails = count(failing, "critical question") if failing else "the exam"
        return cap, f"It still fails {fails}: no cap passes both the exam and the log."
    if cap < wanted:
        return cap, "A larger cap would keep a memory that the exam forbids."
    asker = "A critical question" if needed == cap else "The exam"
    return cap, f"{asker} needs that much." * (cap > (outlook.cap or 0))


def _lasting(outlook: Outlook, cap: int) -> str:
    if outlook.is_too_short:
        has = f"{count(outlook.searches.height, 'search', 'searches')} in {count(outlook.days, 'day')}"
        return (
            f"The log is too short to tell whether it will hold: it has {has}. Keep logging until it has"
            f" {FEWEST_SEARCHES} searches and {FEWEST_DAYS} days, then choose again."
        )
    if (until := outlook.holds_until(cap)) is None:
        return f"At the store's present growth it should hold for over {FARTHEST_DAYS} days."
    return f"As the store grows, it should hold until about {day(until)}; choose again by then."
