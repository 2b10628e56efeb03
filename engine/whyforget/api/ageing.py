"""What time does to the store, and what could be done about it."""

from dataclasses import dataclass, field
from datetime import date, datetime

import polars as pl

from whyforget.analysis import lifespans, tiers
from whyforget.analysis.what_if import Effect, effect, first_outside
from whyforget.api.memo import remembered
from whyforget.api.setting import Setting
from whyforget.model.notebook import Shown
from whyforget.model.text import count
from whyforget.model.times import within_calendar
from whyforget.policy.plan import Plan

_A_YEAR = 365.0


@dataclass(frozen=True, eq=False, repr=False)
class Lifespans(Shown):
    """What has faded, or is evicted. Under one half-life for all, also what `lingers` and what `vanishes`."""

    sentence: str
    detail: str
    plan: Plan
    types: pl.DataFrame
    """Each type with its own half-life."""
    usual_days: float
    """The half-life of an untyped memory, or a year if that never decays."""
    lingers: pl.DataFrame = field(default_factory=pl.DataFrame)
    vanishes: pl.DataFrame = field(default_factory=pl.DataFrame)

    @property
    def chart_note(self) -> str:
        return lifespans.points_note(self.plan)

    def _headline(self) -> str:
        return self.sentence

    def _table(self) -> pl.DataFrame:
        return self.types


@dataclass(frozen=True, eq=False, repr=False)
class TierHistory(Shown):
    """The `counts` of each tier over a `span` of dates, with the study's own `day` in words."""

    sentence: str
    detail: str
    note: str
    counts: pl.DataFrame
    span: tuple[date, date]
    day: date
    latest: datetime
    """The end of the record."""

    def _headline(self) -> str:
        return self.sentence

    def _table(self) -> pl.DataFrame:
        return self.counts


class Ageing(Setting):
    @remembered
    def lifespans(self, one_for_all: float | None = None) -> Lifespans | None:
        """Each type's half-life at work, or `one_for_all` days for every type. None without half-lives."""
        if not lifespans.has_lifespans(self.ranking):
            return None
        plan = self.plan()
        types, usual = lifespans.types(plan), lifespans.usual_half_life(self.ranking) or _A_YEAR
        if one_for_all is None:
            evicted = count(plan.counts["evicted"], "memory")
            detail = f"The cap evicts {evicted}. A faded memory stays in the store."
            if not self.ranking.fades:
                detail = "Fading is off, so a half-life only decides what the cap evicts first."
            return Lifespans(lifespans.summary(plan), detail, plan, types, usual)
        shared = self.replace(policy=lifespans.with_one_half_life(self.policy, one_for_all)).plan()
        moved = lifespans.one_for_all(plan, shared)
        detail = "To linger is to become retrievable; to vanish is to stop being so. All stay in the store."
        return Lifespans(moved.sentence, detail, shared, types, usual, moved.lingers, moved.vanishes)

    def tiers(self) -> TierHistory | None:
        """The tiers from the first memory to a year past the last. None if no memory has a date."""
        plan, span, latest = self.plan(), tiers.span(self.ranking), tiers.end_of_record(self.ranking)
        if span is None or latest is None:
            return None
        memories = self.ranking.memories.height
        dates, what_ifs = tiers.spread(*span, memories), tiers.what_ifs_to_chart(self.what_ifs, memories)
        # Only what-ifs tie the counts to the as-of date, so without them another date computes nothing again.
        key = ("tiers", self.state_key if what_ifs else self.scope, self.policy.fingerprint, span)
        counts = tiers.through_as_of(self.memo(key, lambda: tiers.tiers_by_date(plan, dates, what_ifs)), plan)
        faded = " or faded, scratch ones have faded further" * self.ranking.fades
        note = (
            f"Long-term memories are kept. Working ones are evicted{faded}, "
            "and retired ones are superseded, expired or deleted at the source. This policy is "
            f"simulated on {len(dates)} dates, joined by straight lines. "
            "Uses that have no date count on every date."
        )
        if what_ifs != self.what_ifs:
            note += " For a user with so many memories, the chart counts what-ifs on the as-of date alone."
        day = within_calendar((self.ranking.as_of or latest).date())
        return TierHistory(*tiers.tier_sentences(plan), note, counts, span, day, latest)

    def what_if_effect(self, id: str | None = None) -> Effect | None:
        """What the `what_ifs` do to a memory of one scope, and to the others.

        Without the `id` of one, it is the best memory that is not kept. None if none is live.
        """
        one = self.within_one_scope()
        before = one.replace(what_ifs=()).plan()
        is_stored = id is not None and (one.ranking.memories["id"] == id).any()
        chosen = (str(one.scope), str(id)) if is_stored else first_outside(before)
        return None if chosen is None else effect(before, one.plan(), *chosen)
