"""A time to live, as in LangGraph's store: a memory fades once it has been idle for longer.

strength = the share of its time that is left = max(0, 1 − idle days ÷ time to live)

A write starts the time again, and so does a use unless `ttl_refresh_on_use` is off.
LangGraph's table shows its last read as `expires_at` − `ttl_minutes`, which is read as the last use.
Source: `store/base/__init__.py` in langgraph-checkpoint 4.4.2.
"""

import polars as pl

from whyforget.model.errors import Notice
from whyforget.model.policy import Policy
from whyforget.model.state import days_since
from whyforget.policy.scorer import DECIMALS, LAST_ACCESS, Fading, Row, Scorer, TermLabel
from whyforget.policy.scorers import inputs


def _start(policy: Policy) -> pl.Expr:
    return LAST_ACCESS if policy.options.ttl_refresh_on_use else pl.col("clock")


def _fades(policy: Policy) -> pl.Expr:
    """A floor of 0 promises that nothing fades, under any policy."""
    return pl.lit(policy.tiers.long_term > 0)


def _limit(policy: Policy) -> str:
    days = policy.options.ttl_days
    return f"{days:,.10g} day{'s' * (days != 1)}"


class TimeToLive(Scorer):
    traits = ("time-to-live",)
    can_fade = True
    words_read = inputs.IDLE_WORDS

    def score(self, state: pl.DataFrame, policy: Policy) -> pl.DataFrame:
        left = 1 - days_since(_start(policy)) / policy.options.ttl_days
        scored = inputs.scored(state, {"time_left": left.clip(0, 1)}, _start(policy).dt.epoch("us"))
        return scored.with_columns(faded=(left.round(DECIMALS) < 0).fill_null(False) & _fades(policy))

    def word(self, row: Row, policy: Policy) -> dict[str, TermLabel]:
        idle = inputs.idle_label(row if policy.options.ttl_refresh_on_use else row | {"last_used_at": None})
        if idle.origin == "absent":
            return {"time_left": TermLabel("no date, so it never runs out", "absent")}
        since = idle.label.partition(",")[0]
        return {"time_left": TermLabel(since, evidence=f"the time to live is {_limit(policy)}")}

    def notices(self, live: pl.DataFrame, policy: Policy) -> list[Notice]:
        undated = "such a memory never fades, but a cap evicts it first"
        limit = f"The time to live is {_limit(policy)} (options.ttl_days; LangGraph sets none)."
        if not policy.tiers.long_term:
            limit += " Fading is off, so a memory outlasts it while the cap has room."
        if not policy.options.ttl_refresh_on_use:
            return [
                Notice("variant", f"{limit} A use does not renew it."),
                *inputs.lacking(live, pl.col("clock").is_null(), "undated", "date", undated),
            ]
        renewal = "A use renews it, as LangGraph documents; its SQLite store does so only when told to."
        return [Notice("variant", f"{limit} {renewal}"), *inputs.access_notices(live, undated)]

    def fading(self, policy: Policy) -> Fading:
        renewed_after = pl.col("age_days") - days_since(_start(policy))
        day = pl.when(_fades(policy)).then((renewed_after + policy.options.ttl_days).round(6).floor() + 1)
        return Fading(day, reason=f"its time to live of {_limit(policy)} has run out")


SCORER = TimeToLive("ttl", "A time to live: a memory fades once it has been idle for too long.")
