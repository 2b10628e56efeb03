"""The classic orders that a policy must beat: by age, time to live, last use, number of uses and lot."""

import numpy as np
import polars as pl
from numpy.typing import NDArray

from whyforget.model.errors import Notice
from whyforget.model.policy import Policy
from whyforget.model.state import days_since
from whyforget.policy.scorer import DECIMALS, IDLE_DAYS, LAST_ACCESS, Fading, Row, Scorer, TermLabel
from whyforget.policy.scorers import inputs

HALVED_AT_DAYS = 30


class Recency(Scorer):
    """The newest memories stay. Use counts for nothing, and nothing fades.

    strength = 1 ÷ (1 + age ÷ 30 days), which only shows the order: the clock itself decides it.
    """

    name = "recency"
    summary = "The newest memories stay. Nothing fades."
    words_read = ("age_days",)

    def score(self, state: pl.DataFrame, policy: Policy) -> pl.DataFrame:
        newness = 1 / (1 + pl.col("age_days").clip(lower_bound=0) / HALVED_AT_DAYS)
        return inputs.scored(state, {"recency": newness}, pl.col("clock").dt.epoch("us"))

    def word_terms(self, row: Row, policy: Policy) -> dict[str, TermLabel]:
        if row["age_days"] is None:
            return {"recency": TermLabel("no date, so oldest", "absent")}
        return {"recency": TermLabel(f"{inputs.whole_days(row['age_days'])} old")}


class LeastRecent(Scorer):
    """Least recently used, the classic cache rule: the memory idle for longest goes first.

    strength = 1 ÷ (1 + idle ÷ 30 days), which only shows the order: the last access itself decides it.
    """

    name = "lru"
    summary = "The least recently used memories go first. Nothing fades."
    words_read = inputs.IDLE_WORDS

    def score(self, state: pl.DataFrame, policy: Policy) -> pl.DataFrame:
        freshness = 1 / (1 + IDLE_DAYS / HALVED_AT_DAYS)
        return inputs.scored(state, {"recency": freshness}, LAST_ACCESS.dt.epoch("us"))

    def word_terms(self, row: Row, policy: Policy) -> dict[str, TermLabel]:
        return {"recency": inputs.idle_label(row)}

    def notices(self, live: pl.DataFrame, policy: Policy) -> list[Notice]:
        return inputs.access_notices(live)


class LeastFrequent(Scorer):
    """Least frequently used, the classic cache rule: the memory with the fewest uses goes first.

    strength = uses ÷ (uses + 1), which only shows the order: the count itself decides it.
    """

    name = "lfu"
    summary = "The least often used memories go first, and the oldest among equals. Nothing fades."
    words_read = ("access_count", "access_count_origin")

    def score(self, state: pl.DataFrame, policy: Policy) -> pl.DataFrame:
        uses = pl.col("access_count")
        return inputs.scored(state, {"use": uses / (uses + 1)}, uses)

    def word_terms(self, row: Row, policy: Policy) -> dict[str, TermLabel]:
        return {"use": inputs.uses_label(row)}

    def notices(self, live: pl.DataFrame, policy: Policy) -> list[Notice]:
        return inputs.use_notices(live, "such a memory ranks as unused, the oldest going first")


_ROWS_AT_ONCE = 20_000


def _mixed(values: NDArray[np.uint64]) -> NDArray[np.uint64]:
    values = values + np.uint64(0x9E3779B97F4A7C15)
    values = (values ^ (values >> np.uint64(30))) * np.uint64(0xBF58476D1CE4E5B9)
    values = (values ^ (values >> np.uint64(27))) * np.uint64(0x94D049BB133111EB)
    return values ^ (values >> np.uint64(31))


def _draws(keys: pl.Series, seed: int) -> pl.Series:
    """Each byte is mixed with its offset and the seed; a key's draw is the mixed sum."""
    lengths = keys.str.len_bytes().cast(pl.Int64).to_numpy()
    starts = lengths.cumsum() - lengths
    octets = np.frombuffer(keys.str.join("").item().encode(), dtype=np.uint8)
    placed = (np.arange(octets.size) - starts.repeat(lengths)) * 256 + octets
    salt = _mixed(np.array([seed], dtype=np.uint64))
    sums = np.add.reduceat(_mixed(placed.astype(np.uint64) ^ salt), starts)
    return pl.Series((_mixed(sums) >> np.uint64(11)) / 2**53)


class Random(Scorer):
    """A seeded random order: the baseline that a policy must beat.

    strength = a hash of (seed, scope, id), spread evenly over 0–1. The hash is built on the SplitMix64
    mixer (Steele, Lea and Flood, 2014), because Polars' own may change between versions and machines.
    """

    name = "random"
    summary = "A seeded random order, as a baseline. Nothing fades."
    words_read = ()

    def prepare(self, state: pl.DataFrame, policy: Policy) -> pl.DataFrame:
        keys = state.select(key=pl.format("{}:{}{}", pl.col("scope").str.len_bytes(), "scope", "id"))
        draws = [_draws(part["key"], policy.options.seed) for part in keys.iter_slices(_ROWS_AT_ONCE)]
        return state.with_columns(draw=pl.concat([pl.Series(dtype=pl.Float64), *draws], rechunk=True))

    def score(self, state: pl.DataFrame, policy: Policy) -> pl.DataFrame:
        return inputs.scored(state, {"chance": pl.col("draw")}, pl.col("draw"))

    def word_terms(self, row: Row, policy: Policy) -> dict[str, TermLabel]:
        return {"chance": TermLabel(f"random draw, seed {policy.options.seed}")}

    def notices(self, live: pl.DataFrame, policy: Policy) -> list[Notice]:
        message = (
            f"This is one random order, from seed {policy.options.seed}; options.seed gives another. "
            "A forecast reuses recent memories' draws for those to come, so its dates are only a guide."
        )
        return [Notice("variant", message)]


def _start(policy: Policy) -> pl.Expr:
    return LAST_ACCESS if policy.options.ttl_refresh_on_use else pl.col("clock")


def _limit(policy: Policy) -> str:
    days = policy.options.ttl_days
    return f"{days:,.10g} day{'s' * (days != 1)}"


class TimeToLive(Scorer):
    """A time to live, as in LangGraph's store: a memory fades once it has been idle for longer.

    strength = the share of its time that is left = max(0, 1 − idle days ÷ time to live)

    A write starts the time again, and so does a use unless `ttl_refresh_on_use` is off. A floor of 0 promises
    that nothing fades, here too. Source: `store/base/__init__.py` in langgraph-checkpoint 4.4.2.
    """

    name = "ttl"
    summary = "A time to live: a memory fades once it has been idle for too long."
    traits = ("time-to-live",)
    can_fade = True
    words_read = inputs.IDLE_WORDS

    def score(self, state: pl.DataFrame, policy: Policy) -> pl.DataFrame:
        left = 1 - days_since(_start(policy)) / policy.options.ttl_days
        scored = inputs.scored(state, {"time_left": left.clip(0, 1)}, _start(policy).dt.epoch("us"))
        return scored.with_columns(
            faded=(left.round(DECIMALS) < 0).fill_null(False) & (policy.tiers.long_term > 0)
        )

    def word_terms(self, row: Row, policy: Policy) -> dict[str, TermLabel]:
        row = row if policy.options.ttl_refresh_on_use else row | {"last_used_at": None}
        idle = inputs.idle_label(row, f"the time to live is {_limit(policy)}", unused="")
        if idle.origin == "absent":
            idle = TermLabel("no date, so it never runs out", "absent")
        return {"time_left": idle}

    def notices(self, live: pl.DataFrame, policy: Policy) -> list[Notice]:
        undated = "such a memory never fades, but a cap evicts it first"
        limit = f"The time to live is {_limit(policy)} (options.ttl_days; LangGraph sets none)."
        if not policy.tiers.long_term:
            limit += " Fading is off, so a memory outlasts it while the cap has room."
        renewal, lacking = "A use does not renew it.", inputs.undated_notices
        if policy.options.ttl_refresh_on_use:
            renewal = "A use renews it, as LangGraph documents; its SQLite store does so only when told to."
            lacking = inputs.access_notices
        return [Notice("variant", f"{limit} {renewal}"), *lacking(live, undated)]

    def fading(self, policy: Policy) -> Fading:
        renewed_after = pl.col("age_days") - days_since(_start(policy))
        day = (renewed_after + policy.options.ttl_days).round(6).floor() + 1
        reason = f"its time to live of {_limit(policy)} has run out"
        return Fading(pl.when(policy.tiers.long_term > 0).then(day), reason=reason)
