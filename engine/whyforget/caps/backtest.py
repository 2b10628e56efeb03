"""What one cap would have done to a log's searches, and which cap to set by them."""

from datetime import date, datetime
from functools import cached_property
from itertools import chain
from typing import Any

import polars as pl

from whyforget.caps.decision import Decision, for_whom
from whyforget.caps.grading import passes_at
from whyforget.caps.outlook import FARTHEST_DAYS, FEWEST_DAYS, FEWEST_SEARCHES, Outlook
from whyforget.caps.replay import NO_CAP, Replay, hits_in
from whyforget.model.errors import Notice
from whyforget.model.notebook import Shown
from whyforget.model.policy import Policy
from whyforget.model.record import IDENTITY
from whyforget.model.store import Store
from whyforget.model.text import amount, count, percent, quote
from whyforget.model.times import day
from whyforget.policy.explain import Explanation, explain
from whyforget.policy.plan import cut
from whyforget.policy.ranking import Ranking, rank


def named_hits(store: Store, scope: str | None, until: datetime | None) -> pl.DataFrame:
    """Those that the log names, and none that is estimated."""
    return hits_in(store, scope, until).filter(~pl.col("estimated"))


class RealMisses(Shown):
    """Logged searches that really wanted a hidden memory. Trying another cap does not change them."""

    def __init__(self, store: Store, hits: pl.DataFrame) -> None:
        self.searches = hits["search"].n_unique()
        self.misses = (
            hits.filter("hidden")
            .unique("search", keep="first", maintain_order=True)
            .join(store.records.select(*IDENTITY, "content"), IDENTITY, "left", maintain_order="left")
            .select(pl.col("at").alias("time"), "scope", "question", "id", "content")
        )
        """For each search that was kept from a hit that counts, the best such hit. The latest is last."""
        searches = count(self.searches, "logged search", "logged searches")
        self.sentence = f"Recorded: no memory was kept from the agent in {searches}."
        if self.misses.height:
            self.sentence = f"Recorded: {self.misses.height:,} of {searches} really missed a hidden memory."

    _json_fields = ("sentence", "searches", "misses")

    def _json(self) -> dict[str, Any]:
        return {"cause": "recorded"} | super()._json()

    def _table(self) -> pl.DataFrame:
        return self.misses


def share(served: float) -> str:
    """Rounding never makes it all or none."""
    whole = round(100 * served)
    if 0 < served < 1 and whole in (0, 100):
        return "under 1%" if whole == 0 else "over 99%"
    return f"{whole}%"


def served_lately(outlook: Outlook, cap: int) -> str:
    """Such as "91% of the 120 searches since 3 May 2026"."""
    judged = outlook.searches.filter(outlook.judged(cap))
    searches = count(judged.height, "search", "searches")
    return f"{share(outlook.share(cap))} of the {searches} since {day(judged['night'][0])}"


class TrafficDecision(Shown):
    """The `cap` to set by a log, None if no cap reaches the target, with a `sentence` that says so.

    It should serve the next two weeks' searches, and is moved as far as the exam requires.
    """

    cap: int | None = None
    parts: tuple[str, ...] = ()
    """What the cap is made of, for whoever asks."""
    holds_until: date | None = None
    worst_user: dict[str, Any] | None = None

    def __init__(
        self, run: Replay, ranking: Ranking, by_exam: Decision | None, target: float, at_least: int | None
    ) -> None:
        unit, whom = ranking.policy.unit, for_whom(ranking) + run.traffic.label
        searches = run.traffic.searches.select("scope", "night", needs=run.needs, looks_below=run.looks_below)
        self.outlook = outlook = Outlook(searches, run.traffic.store.records, unit, target)
        self.run, self.too_short = run, outlook.is_too_short
        if outlook.cap is None or outlook.minimum_cap is None:
            self.answer = f"No cap serves {percent(target)} of the searches{whom}."
            best = f"The best serves {served_lately(outlook, run.top)}, and the rest had faded."
            self.basis = f"{best} Try another policy."
            return
        cap, of_exam, of_worst = outlook.cap, "", ""
        self.parts = (
            f"Serving {percent(target)} of the recent searches takes {amount(outlook.minimum_cap, unit)}.",
            f"Allowing for chance and for the store's growth, it takes {amount(cap, unit)}.",
        )
        if is_blind := self.too_short and not run.needs.any():  # any cap would have served every search
            cap = max(cap, ranking.full_cap)
            self.parts = ("No cap would have hidden any hit, since each was new that day or pinned.",)
        if by_exam is not None:
            cap, of_exam = _with_exam(outlook, max(cap, at_least or 0), by_exam)
            self.parts += (by_exam.minimum_sentence,)
        self.cap, self.holds_until, self.worst_user = cap, outlook.holds_until(cap), outlook.worst_user(cap)
        if worst := self.worst_user:
            theirs = f"{share(worst['served'])} of {count(worst['searches'], 'search', 'searches')}"
            of_worst = f"The user served worst is {quote(worst['scope'])}, with {theirs}."
        serves, lasts = f"It serves {served_lately(outlook, cap)}.", _lasting(outlook, self.holds_until)
        serves = self.parts[0] if is_blind else serves
        idle = "It evicts nothing today." * (cap >= ranking.full_cap)
        self.answer = f"Set the cap to {amount(cap, unit)}{whom}{', for now' * self.too_short}."
        self.basis = " ".join(filter(None, (serves, of_worst, lasts, of_exam, idle)))

    @property
    def sentence(self) -> str:
        return f"{self.answer} {self.basis}"

    _json_fields = ("cap", "sentence", "parts", "holds_until", "worst_user", "too_short")

    def _json(self) -> dict[str, Any]:
        confirmed = self.cap is not None and not self.too_short
        return super()._json() | {"confirmed": confirmed, "curve": self.run.curve()}

    def _table(self) -> pl.DataFrame:
        return self.run.curve()


def _with_exam(outlook: Outlook, wanted: int, swept: Decision) -> tuple[int, str]:
    """The nearest cap that passes the whole gate, a larger one first, and what the exam had to say."""
    steps = swept.curve["cap"]
    larger = map(outlook.passing_from, filter(swept.meets, (wanted, *steps.filter(steps > wanted))))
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


def _lasting(outlook: Outlook, until: date | None) -> str:
    if outlook.is_too_short:
        has = f"{count(outlook.searches.height, 'search', 'searches')} in {count(outlook.days, 'day')}"
        return (
            f"The log is too short to tell whether it will hold: it has {has}. Keep logging until it has"
            f" {FEWEST_SEARCHES} searches and {FEWEST_DAYS} days, then choose again."
        )
    if until is None:
        return f"At the store's present growth it should hold for over {FARTHEST_DAYS} days."
    return f"As the store grows, it should hold until about {day(until)}; choose again by then."


class Backtest(Shown):
    """The share of logged `searches` that a cap would have `served`, its `misses`, and the `curve`.

    All of it is simulated, but for the `real_misses` that the log records.
    """

    def __init__(self, policy: Policy, decision: TrafficDecision, real_misses: RealMisses) -> None:
        self.policy, self.decision, self.real_misses = policy, decision, real_misses
        self._run, self.traffic, self.outlook = decision.run, decision.run.traffic, decision.outlook
        self._served, looks = self._run.served(policy.cap), policy.cap < self._run.looks_below
        self.searches, self.served = len(self._served), float(self._served.mean())
        self.cap_for_target = decision.cap
        """The cap to set, as `choose_cap` gives it."""
        self.passed = self.outlook.passes(policy.cap)
        """On the recent searches in which the cap would bind."""
        self.looked = int(looks.sum())
        """How many searches fell back to the hidden memories."""
        self.found_hidden = int((looks & (self._run.needs > policy.cap)).sum())
        """How many of those were served by a hidden memory."""

    @property
    def curve(self) -> pl.DataFrame:
        own = pl.DataFrame({"cap": [self.policy.cap], "served": [self.served]})
        return pl.concat([self._run.curve(), own]).unique("cap").sort("cap")

    @property
    def notices(self) -> tuple[Notice, ...]:
        if not (wordless := self.policy.recall.fallback and int((~self.traffic.has_words).sum())):
            return self.traffic.notices
        searches = count(wordless, "search", "searches")
        message = f"The log has no question for {searches}. A search without one cannot fall back."
        return (*self.traffic.notices, Notice("fallback-without-questions", message))

    @property
    def fallback_note(self) -> str:
        return self.policy.recall.fallback * (
            f"With fallback, {self.looked:,} of {count(self.searches, 'search', 'searches')} looked among"
            f" the hidden memories, and a hidden one served {self.found_hidden:,}. Whether a hit was weak"
            " is judged by whyforget's own search by words, not by your store's."
        )

    @cached_property
    def misses(self) -> pl.DataFrame:
        """For each search that was not served, its best memory that was hidden, and why, that night."""
        hits, needs = self.traffic.hits, pl.Series(self._run.hit_needs)
        return (
            hits.with_columns(
                content=self.traffic.store.records["content"][hits["row"]],
                status=pl.when(needs == NO_CAP).then(pl.lit("faded")).otherwise(pl.lit("evicted")),
                needs_cap=needs.set(needs == NO_CAP, None),
            )
            .filter(needs > self.policy.cap, ~pl.Series(self._served)[hits["search"]])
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
        searches = self.traffic.searches.with_columns(missed=~self._served)
        return searches.group_by(key).agg(searches=pl.len(), missed=pl.col("missed").sum())

    def why(self, miss: int) -> Explanation:
        """A row of `misses`, explained as it stood at the midnight before."""
        time, scope, id = self.misses["time", "scope", "id"].row(miss)
        night = time.replace(hour=0, minute=0, second=0, microsecond=0)
        then = rank(self.traffic.known_on(night), self.policy, as_of=night, scope=scope)
        return explain(cut(then), id, scope)

    @property
    def sentence(self) -> str:
        period = "that day" if self.outlook.days == 1 else f"these {self.outlook.days:,} days"
        is_one = self.traffic.hits.height == self.searches
        what = "their best memory" if is_one else "one of their best memories"
        lost = f"{share(1 - self.served)} of searches would have missed {what}"
        if not self.misses.height:
            lost = "every search would have been served"
        return f"Had {self.policy.cap_label} been on for {period}, {lost}{self.traffic.label}."

    @property
    def detail(self) -> str:
        spoken_of = self.misses.height or self.searches
        tally = f"That is {spoken_of:,} of {count(self.searches, 'search', 'searches')}."
        if self.outlook.judged(self.policy.cap).all():
            return tally
        return f"{tally} Lately it serves {served_lately(self.outlook, self.policy.cap)}."

    _json_fields = ("searches", "served", "cap_for_target", "curve", "misses", "sentence", "real_misses")

    def _json(self) -> dict[str, Any]:
        looks = {"looked": self.looked, "found_hidden": self.found_hidden, "note": self.fallback_note}
        return super()._json() | {
            "cap": self.policy.cap,
            "estimated": self.traffic.is_estimated,
            "cause": "simulated",
            "served_lately": self.outlook.share(self.policy.cap),
            **{name: getattr(self.decision, name) for name in ("holds_until", "worst_user", "too_short")},
            "fallback": looks if self.fallback_note else None,
            "by_week": self.by_week(),
            "by_user": self.by_user(),
        }

    def _table(self) -> pl.DataFrame:
        return self.misses
