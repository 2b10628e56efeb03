"""What time does to the store, and what could be done about it."""

from dataclasses import dataclass, field
from datetime import date, datetime

import polars as pl

from whyforget.caps import lifespans
from whyforget.model.notebook import Shown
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
